---Whether an entry from a file has the shape that its readers rely on. It may have been damaged, or edited by hand.
local check = require "apolune.base.check"
local json = require "apolune.base.json"

local schema = {}

---@alias apolune.Shape fun(value: any): any

local number, NONE = check.is_finite, {}

local function text(value) return type(value) == "string" end
local function whole(value) return math.type(value) == "integer" end
local function count(value) return whole(value) and value >= 0 and value < 1 << 53 end
local function flag(value) return value == true or value == false end
local function level(value) return text(value) or number(value) end
local function real(value) return math.type(value) end

---@param ... string
---@return apolune.Shape
local function one_of(...)
  local words = { ... }
  return function(value) return check.find(words, value) end
end

---@param shape apolune.Shape
---@return apolune.Shape
local function map_of(shape)
  return function(map)
    if type(map) ~= "table" then return false end
    for name, value in pairs(map) do
      if not (text(name) and shape(value)) then return false end
    end
    return true
  end
end

---@param shape apolune.Shape
---@param least? integer
---@return apolune.Shape
local function list_of(shape, least)
  return function(list)
    if type(list) ~= "table" or #list < (least or 0) then return false end
    local length = 0
    for _ in pairs(list) do
      length = length + 1
      if not shape(list[length]) then return false end
    end
    return true
  end
end

---Fields that are not named here may hold anything.
---@param required table<string, apolune.Shape>
---@param optional? table<string, apolune.Shape>
---@return apolune.Shape
local function record(required, optional)
  optional = optional or NONE
  return function(fields)
    if type(fields) ~= "table" then return false end
    for name, shape in pairs(required) do
      if not shape(fields[name]) then return false end
    end
    for name, value in pairs(fields) do
      local shape = optional[name]
      if shape and not shape(value) then return false end
    end
    return true
  end
end

---The same as map_of(level) or map_of(number), without a call for each value: these are most of a file.
---@param may_be_text boolean
---@return function
local function values_of(may_be_text)
  local type = type
  return function(map)
    if type(map) ~= "table" then return false end
    for _, value in pairs(map) do -- a file's names are always text
      local kind = type(value)
      if not (kind == "number" and value - value == 0 or may_be_text and kind == "string") then return false end
    end
    return true
  end
end

local any_table = record {}

local FACTOR = record({
  name = text,
  kind = one_of("continuous", "integer", "discrete", "categorical", "derived", "block"),
}, {
  unit = text,
  lower = number,
  upper = number,
  step = number,
  log = flag,
  levels = list_of(level, 1),
  given = one_of("context", "drift"),
  when = record { factor = text, levels = list_of(level, 1) },
  was = text,
  earlier = level,
  renamed = list_of(list_of(level, 2)),
})

local function factor(item)
  if not FACTOR(item) then return false end
  if item.kind == "categorical" or item.kind == "discrete" then
    return list_of(item.kind == "discrete" and number or level)(item.levels)
  end
  return not item.levels and (item.lower and item.upper or item.given or item.kind == "derived" or item.kind == "block")
end

local DEFINITION = record({
  factors = list_of(factor, 1),
  responses = list_of(
    record(
      { name = text, goal = one_of("maximize", "minimize", "target", "limit") },
      { unit = text, computed = flag, was = text }
    ),
    1
  ),
}, {
  limits = list_of(record({ name = text, confidence = number }, { min = number, max = number, of = text })),
  targets = map_of(number),
  reference = map_of(number),
  descriptors = map_of(record { coordinates = list_of(list_of(number)) }),
  models = list_of(any_table),
  constraints = list_of(any_table),
  totals = any_table,
  batch = any_table,
  strategy = text,
  seed = whole,
  budget = whole,
  candidates = count,
  spacing = number,
})

local PREFERENCE = record { kind = one_of("weighted", "chebyshev", "desirability"), terms = any_table }

---Whether its names are distinct, and lead somewhere.
---@param description table
---@return boolean
local function is_coherent(description)
  local named, preference = {}, description.preference ~= "code" and description.preference or nil
  if description.responses[1].goal == "limit" and not (description.limits or NONE)[1] then return false end
  if preference ~= nil and not PREFERENCE(preference) then return false end
  for _, item in ipairs(description.factors) do
    if named[item.name] or item.when and not named[item.when.factor] then return false end
    named[item.name] = item
  end
  for _, item in ipairs(description.responses) do
    if named[item.name] or item.goal == "target" and not (description.targets or NONE)[item.name] then return false end
    local term = preference and preference.terms[item.name]
    local is_term = preference and preference.kind == "weighted" and number or any_table
    if preference and item.goal ~= "limit" and not is_term(term) then return false end
    named[item.name] = item
  end
  for name in pairs(preference and preference.terms or NONE) do
    if not (named[name] or NONE).goal then return false end
  end
  for _, limit in ipairs(description.limits or NONE) do
    if not ((named[limit.name] or NONE).goal and (limit.min or limit.max)) then return false end
  end
  return true
end

local function definition(value)
  local description = text(value) and json.parse(value)
  return DEFINITION(description) and is_coherent(description)
end

local ENTRY = record({ time = text, kind = text }, {
  run = text,
  settings = values_of(true),
  results = values_of(false),
  sd = map_of(number),
  unread = map_of(text),
  censored = map_of(one_of("below", "above")),
  certificate = record({ status = text }, { value = real, bound = real, gap = real }),
  details = record({}, {
    batch = count,
    asked = count,
    cost = number,
    score = real,
    kind = one_of("impossible", "lost"),
    cells = text,
    changes = text,
    job = text,
    key = level,
    note = text,
    reason = text,
    related = text,
    replaces = text,
    replicate_of = text,
    role = text,
    well = function(value) return text(value) and value:find "^%a+%d%d?%d?%d?%d?$" end,
    who = text,
  }),
})

---The details that a kind of entry must have.
local DETAILS = {
  defined = record { definition = definition },
  written = record { digest = text },
  remembered = record { state = function(value) return text(value) and json.parse(value) ~= nil end },
  proposed = record { batch = count },
  failed = record { kind = text },
}
local IS_OF_NO_RUN = { defined = true, written = true, remembered = true }
local HAS_RESULTS = { measured = true, corrected = true, computed = true }

---Whether each setting is a number, unless it is a level or a label, and only what may be is missing.
---@param settings? apolune.Settings
---@param factors table[]
---@return boolean
local function covers(settings, factors)
  if not settings then return false end
  for _, item in ipairs(factors) do
    local value, kind = settings[item.name], item.kind
    if value == nil then
      if not (item.when or kind == "block" or kind == "derived") then return false end
    elseif not (math.type(value) or kind == "categorical" or kind == "block") then
      return false
    end
  end
  return true
end

---@param entry apolune.Entry
---@return boolean
function schema.is_well_formed(entry)
  return ENTRY(entry) and (not DETAILS[entry.kind] or DETAILS[entry.kind](entry.details))
end

---@param now apolune.State
---@param entry apolune.Entry of a known kind
---@param has_gaps? boolean whether earlier entries are missing
---@return boolean
function schema.can_follow(now, entry, has_gaps)
  local kind, description = entry.kind, now.description
  if not schema.is_well_formed(entry) then return false end
  if not description then return kind == "defined" end
  if IS_OF_NO_RUN[kind] then return true end
  if kind == "proposed" or kind == "added" then
    local is_new = entry.run == now:new_id(1) or has_gaps and entry.run ~= nil and not now.by_id[entry.run]
    return is_new and covers(entry.settings, description.factors)
  end
  return now.by_id[entry.run] ~= nil
    and (not entry.settings or covers(entry.settings, description.factors))
    and (entry.results ~= nil) == (HAS_RESULTS[kind] == true)
end

return schema
