---Includes and requires point one way.
local process = require "support.process"

local LUA_HEADERS = { ["lua.h"] = true, ["lauxlib.h"] = true, ["lualib.h"] = true }

local read = process.read

local function files(folder, pattern)
  local listing <close> = assert(io.popen(("find %s -type f -name '%s' | sort"):format(folder, pattern)))
  local paths = {}
  for path in listing:lines() do
    paths[#paths + 1] = path
  end
  return paths
end

---The first cycle among `uses`, a list of names for each name, as text.
local function cycle_in(uses)
  local names, path, place, is_done = {}, {}, {}, {}
  local function visit(name)
    if is_done[name] then return nil end
    path[#path + 1] = name
    if place[name] then return table.concat(path, " -> ", place[name]) end
    place[name] = #path
    for _, used in ipairs(uses[name] or {}) do
      local cycle = visit(used)
      if cycle then return cycle end
    end
    is_done[name], path[#path] = true, nil
  end
  for name in pairs(uses) do
    names[#names + 1] = name
  end
  table.sort(names)
  uses[""] = names
  return visit ""
end

---What a name that is computed from this prefix may be: the modules whose ending is a string in the code or, if there
---are none, all others that share the prefix.
local function candidates(modules, own, prefix)
  local named, all = {}, {}
  for name in pairs(modules) do
    if name ~= own and name:sub(1, #prefix) == prefix then
      all[#all + 1] = name
      if modules[own]:find('"' .. name:sub(#prefix + 1) .. '"', 1, true) then named[#named + 1] = name end
    end
  end
  return #named > 0 and named or all
end

describe("the layers", function()
  it("of the engine use only those above them in the manual's table", function()
    local rank, count = {}, 0
    for folder in read("docs/architecture.md"):match("| `engine/` |(.-)\n\n"):gmatch "\n| `(%a+)/` |" do
      count = count + 1
      rank[folder] = count
    end
    local offences = {}
    for _, path in ipairs(files("engine", "*.[ch]")) do
      local own = assert(rank[path:match "^engine/(%a+)/"], path .. " is in no folder of the table")
      for header in read(path):gmatch '#include ["<]([^">]+)' do
        local used = LUA_HEADERS[header] and "bind" or header:match "^(%a+)/"
        if (rank[used] or 0) > own then offences[#offences + 1] = path .. " includes " .. header end
      end
    end
    assert.same({}, offences)
  end)

  it("of embed/ and bind/ have no cycle, with a source and its header taken as one", function()
    local uses = {}
    for _, path in ipairs(files("engine/embed engine/bind", "*.[ch]")) do
      local own = path:match "^engine/(.*)%."
      uses[own] = uses[own] or {}
      for used in read(path):gmatch '#include "([^"]+)%.h"' do
        if used ~= own then table.insert(uses[own], used) end
      end
    end
    assert.is_true(#uses["embed/engine"] > 2)
    assert.is_nil(cycle_in(uses))
  end)

  it("of Lua modules have no cycle, even through a require that waits for first use", function()
    local modules, uses = {}, {}
    for _, path in ipairs(files("lua/apolune", "*.lua")) do
      local name = path:gsub("^lua/", ""):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
      modules[name] = read(path):gsub("%-%-%-[^\n]*", "")
    end
    for name, code in pairs(modules) do
      uses[name] = {}
      for used in code:gmatch 'require[ (]"(apolune[%w_.]*)"' do
        local meant = used:find "%.$" and candidates(modules, name, used) or { used }
        table.move(meant, 1, #meant, #uses[name] + 1, uses[name])
      end
    end
    assert.is_true(#uses.apolune > 20)
    assert.is_nil(cycle_in(uses))
  end)

  it(
    "would be found in a cycle",
    function() assert.equal("b -> c -> b", cycle_in { a = { "d", "b" }, b = { "d", "c" }, c = { "b" } }) end
  )
end)
