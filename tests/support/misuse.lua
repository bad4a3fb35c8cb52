---Spoils valid calls, one argument or nested entry at a time. Each spoilt call must work or raise a clear error.
---A crash or a hang inside C cannot be caught here: APOLUNE_MISUSE_LOG=1 names each call before it is made.
local apo = require "apolune"
local core = require "apolune.core"

local misuse = {}

local DEEPEST, STRIDE, MOST_STRIDES, MOST_KIB = 4, 100000, 500, 2 ^ 19

---Messages of Lua and of the engine that name no argument.
local UNCLEAR = {
  "%[apolune%] [^:]*:%-?%d+:",
  "^attempt to",
  "^bad argument",
  "no integer representation",
  "not enough memory",
  "out of memory",
  "stack overflow",
  "invalid argument$",
}

---Builds the same arguments each time.
function misuse.giving(...)
  local arguments = table.pack(...)
  return function() return table.unpack(arguments, 1, arguments.n) end
end

local function closed_handle()
  local handle <close> = core.frontier(apo.array {}, apo.array { 0 })
  return handle
end

local function cyclic()
  local loop = {}
  loop[1], loop.self = loop, loop
  return loop
end

---Names and makers. No text here can be created as a file or run as a program.
local BAD = {
  { "nil", function() end },
  { "true", true },
  { "false", false },
  { "0", 0 },
  { "-1", -1 },
  { "0.5", 0.5 },
  { "NaN", 0 / 0 },
  { "math.huge", math.huge },
  { "-math.huge", -math.huge },
  { "1e308", 1e308 },
  { "1e9", 1000000000 },
  { "math.maxinteger", math.maxinteger },
  { "math.mininteger", math.mininteger },
  { '""', "" },
  { "text", "/dev/null/%s" },
  { "binary text", "/dev/null/\xff\0" },
  { "long text", ("x"):rep(100000) },
  { "{}", function() return {} end },
  { "{ {} }", function() return { {} } end },
  { "{ NaN }", function() return { 0 / 0 } end },
  { "{ odd = true }", function() return { odd = true } end },
  { "a list with a hole", function() return { 1, nil, 3 } end },
  { "a cyclic table", cyclic },
  {
    "a function",
    function()
      return function() end
    end,
  },
  { "an array", function() return apo.array { 1 } end },
  { "a closed handle", closed_handle },
}

local function sorted_keys(map)
  local keys = {}
  for key in next, map do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end

---Adds the path of `value` and of all within it. Objects are not entered, and of a list only the ends are.
local function add_paths(paths, path, value)
  paths[#paths + 1] = path
  if type(value) ~= "table" or getmetatable(value) or #path == DEEPEST then return end
  for _, key in ipairs(sorted_keys(value)) do
    if not math.type(key) or key == 1 or key == #value then
      local longer = { table.unpack(path) }
      longer[#longer + 1] = key
      add_paths(paths, longer, value[key])
    end
  end
end

---Copies what lies on the path, so that valid calls may share tables.
local function replaced(tree, path, depth, value)
  if depth > #path then return value end
  local copy = {}
  for key, item in next, tree do
    copy[key] = item
  end
  copy[path[depth]] = replaced(tree[path[depth]], path, depth + 1, value)
  return copy
end

---Calls `f` under a budget of Lua instructions and memory.
local function guarded(f, arguments)
  local strides, most_kib, overrun = 0, collectgarbage "count" + MOST_KIB, nil
  debug.sethook(function()
    strides = strides + 1
    overrun = strides > MOST_STRIDES and "a runaway loop" or collectgarbage "count" > most_kib and "a huge allocation"
    if overrun then error(overrun, 0) end
  end, "", STRIDE)
  local ok, message = pcall(function() f(table.unpack(arguments, 1, arguments.n)) end)
  debug.sethook()
  return ok, message, overrun
end

---@return string? fault
local function fault_of(f, arguments, valid, options)
  local before = options.state and options.state(table.unpack(valid, 1, valid.n))
  local ok, message, overrun = guarded(f, arguments)
  if overrun then return overrun end
  if ok then return nil end
  if type(message) ~= "string" then return "an error that is a " .. type(message) end
  if #message > 2000 and not message:find "xxxx" then return "a message of " .. #message .. " bytes" end
  for _, pattern in ipairs(UNCLEAR) do
    if message:find(pattern) then return message:sub(1, 200) end
  end
  if options.state and before ~= options.state(table.unpack(valid, 1, valid.n)) then
    return "the state changed, despite: " .. message:sub(1, 200)
  end
end

---@class misuse.Options
---@field use? fun(...: any) is given the results, for what is checked only when it is used
---@field state? fun(...: any): string|number is given the valid arguments; a refused call must not change its answer
---@field skip? fun(place: string, bad: string): any leaves out a call; a place reads like "2.factors.1"

local function add_faults(faults, name, f, build, options)
  local call = options.use and function(...) options.use(f(...)) end or f
  local first, paths = table.pack(build()), {}
  for i = 1, first.n do
    add_paths(paths, { i }, first[i])
  end
  local ok, why = guarded(call, first)
  if not ok then error(("%s: the valid call fails: %s"):format(name, why), 0) end
  for _, path in ipairs(paths) do
    local place, seen = table.concat(path, "."), {}
    for _, bad in ipairs(BAD) do
      if not (options.skip and options.skip(place, bad[1])) then
        local label, value = ("%s: argument %s = %s"):format(name, place, bad[1]), bad[2]
        if os.getenv "APOLUNE_MISUSE_LOG" then io.stderr:write(label, "\n") end
        if type(value) == "function" then value = value() end
        local valid = table.pack(build())
        local fault = fault_of(call, replaced(valid, path, 1, value), valid, options)
        local kind = fault and (fault:match "%[apolune%] [^:]*:%d+:" or fault)
        if fault and not seen[kind] then
          seen[kind], faults[#faults + 1] = true, label .. ": " .. fault
        end
      end
    end
  end
end

local function report(faults)
  if #faults > 0 then error(("%d faults:\n%s"):format(#faults, table.concat(faults, "\n")), 0) end
end

---Spoils one call. Only the options that the valid call gives are spoilt, so give them all.
---@param name string
---@param f function
---@param build fun(): ... returns fresh valid arguments
---@param options? misuse.Options
function misuse.call(name, f, build, options)
  local faults = {}
  add_faults(faults, name, f, build, options or {})
  report(faults)
end

---A builder; or a list of builders, with options of its own; or text that says why the function is left out.
---@alias misuse.Calls table<string, function|table|string>

local function spoil_all(name, functions, calls, options, wrap)
  local faults = {}
  for key, value in pairs(functions) do
    if type(value) == "function" and not key:find "^_" and not calls[key] then
      faults[#faults + 1] = ("%s.%s is not covered"):format(name, key)
    end
  end
  for _, key in ipairs(sorted_keys(calls)) do
    local f, entry = assert(functions[key], name .. " has no " .. key), calls[key]
    local builds = type(entry) == "table" and entry or type(entry) == "function" and { entry } or {}
    local own = setmetatable({ use = builds.use, state = builds.state, skip = builds.skip }, { __index = options })
    for _, build in ipairs(builds) do
      add_faults(faults, name .. "." .. key, f, wrap(build), own)
    end
  end
  report(faults)
end

---Spoils calls of every function of a module, and fails if `calls` lacks one.
---@param name string
---@param module table
---@param calls misuse.Calls
---@param options? misuse.Options
function misuse.functions(name, module, calls, options)
  spoil_all(name, module, calls, options, function(build) return build end)
end

---The same for every method of an object. A builder gets the object, and returns the arguments after it.
---@param name string
---@param make fun(): table a fresh object, or always the same if it cannot change
---@param calls misuse.Calls
---@param options? misuse.Options
function misuse.methods(name, make, calls, options)
  local class = debug.getmetatable(make())
  spoil_all(name, type(class.__index) == "table" and class.__index or class, calls, options, function(build)
    return function()
      local object = make()
      return object, build(object)
    end
  end)
end

return misuse
