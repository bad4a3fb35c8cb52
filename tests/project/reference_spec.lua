---Every public name is set as code on a page of the manual that also names what it belongs to.
local apo = require "apolune"
local process = require "support.process"

local read = process.read

---The blocks and spans of code on each page.
local pages = {}
for path in assert(io.popen "ls docs/*.md"):lines() do
  local code = {}
  local function keep(text)
    code[#code + 1] = text
    return ""
  end
  read(path):gsub("```.-```", keep):gsub("`[^`]+`", keep)
  pages[#pages + 1] = table.concat(code, "\n")
end

local function has_word(page, word) return page:find("%f[%w_-]" .. word:gsub("%p", "%%%0") .. "%f[^%w_-]") end

---Fails with those of `names` that share no page with `owner`.
local function assert_named(owner, names)
  assert(#names > 0, owner .. " has no names")
  local missing = {}
  for _, name in ipairs(names) do
    local is_named = false
    for _, page in ipairs(pages) do
      is_named = is_named or has_word(page, owner) and has_word(page, name)
    end
    if not is_named then missing[#missing + 1] = name end
  end
  table.sort(missing)
  assert(#missing == 0, ("the manual lacks, of %s: %s"):format(owner, table.concat(missing, " ")))
end

local function matches(text, pattern)
  local found = {}
  for each in text:gmatch(pattern) do
    found[#found + 1] = each
  end
  return found
end

---A class whose `__index` is a function keeps its methods in itself, or in that function's table `methods`. In C
---that has no name.
local function methods_of(object)
  local class = debug.getmetatable(object)
  if type(class.__index) == "table" then return class.__index end
  for i = 1, debug.getinfo(class.__index, "u").nups do
    local name, value = debug.getupvalue(class.__index, i)
    if name == "methods" or name == "" then return value end
  end
  return class
end

local X, Y = { 0, 0.3, 0.7, 1 }, { 1, 2, 4, 3 }

local function new_campaign()
  local campaign = apo.campaign { factors = { apo.continuous("t", 0, 1) }, responses = { apo.maximize "y" } }
  for i, t in ipairs(X) do
    campaign:add({ t = t }, { y = Y[i] })
  end
  return campaign
end

local function new_fit() return apo.doe.fit { data = new_campaign():rows(), factors = { "t" }, response = "y" } end

---What the library returns, under the name that the manual gives it, and the methods that only the library calls.
local OBJECTS = {
  model = {
    function() return new_campaign():model "y" end,
    "best degrees_of_freedom expected_improvement has_data latent_means latent_variance log_within members "
      .. "moments sample_path with",
  },
  gp = { function() return apo.gp.new { x = X, y = Y } end, "extend predict_at slips" },
  blr = { function() return apo.blr.new { x = X, y = Y, noise_variance = 0.1 } end },
  design = { function() return apo.doe.factorial { factors = 2 } end },
  fit = { new_fit, "as_posterior band latent_mean latent_variance require_error require_estimable" },
  profiler = { function() return apo.doe.profiler { models = { new_fit() } } end, "in_blocks point require_limits" },
  figure = { function() return apo.plot.figure {} end },
  ["apo.trace"] = {
    function()
      return apo.trace(function(x) return x[1] end, { 0 }, { 1 })
    end,
  },
  ["apo.array"] = { function() return apo.array(X) end },
  ["apo.random"] = { apo.random },
}

describe("the reference", function()
  local function covers_table(owner, fields)
    local names = {}
    for name, value in pairs(fields) do
      names[#names + 1] = owner == "apo" and "apo." .. name or name
      if type(value) == "table" then covers_table(owner .. "." .. name, value) end
    end
    it("names all of " .. owner, function() assert_named(owner, names) end)
  end
  covers_table("apo", apo)

  for owner, case in pairs(OBJECTS) do
    it("names the methods of " .. owner, function()
      local names = {}
      for name, value in pairs(methods_of(case[1]())) do
        local is_method = type(value) == "function" and not name:find "^__"
        if is_method and not has_word(case[2] or "", name) then names[#names + 1] = name end
      end
      assert_named(owner, names)
    end)
  end

  it("names the methods of a campaign, which are those with an entry in C", function()
    local names = {}
    for name, value in pairs(methods_of(new_campaign())) do
      if type(value) == "function" and debug.getinfo(value, "S").what == "C" then names[#names + 1] = name end
    end
    assert_named("campaign", names)
  end)

  local function help(command)
    local folder <close> = process.folder()
    return folder:output(("apolune %s --help"):format(command))
  end
  for _, command in ipairs(matches(help(""):match "Commands:(.*)", "\n   (%l+)")) do
    it("names the command " .. command .. " and its options", function()
      local names = matches(help(command), "[%s[](%-%-%l[%l-]*)")
      assert_named("apolune", { command })
      if #names > 0 then assert_named(command, names) end
    end)
  end

  it("names the functions of apolune.h, and the methods that it serves", function()
    assert_named("apolune.h", matches(read "engine/include/apolune.h", "\nAPO_PUBLIC [^(]-(apo_[%w_]+)%("))
    local folder <close> = process.folder()
    folder:write("methods.lua", 'for name in pairs(require "apolune.host.methods") do print(name) end')
    assert_named("apo_request", matches(folder:output "apolune methods.lua", "%S+"))
  end)
end)
