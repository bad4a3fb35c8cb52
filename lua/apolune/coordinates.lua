---An ordered list of factors, and the way between settings and points.
local check = require "apolune.check"
local core = require "apolune.core"
local factor = require "apolune.factor"
local tables = require "apolune.tables"

local MOST_FACTORS, DEFAULT_SPACING = 256, 1e-3

---@class apolune.Coordinates
---@field factors apolune.Factor[]
---@field names string[]
---@field axes table[]
---@field positional? boolean whether functions get x[1], x[2] in place of names
---@field package places table<string, integer>
---@field package strict metatable
local Coordinates = {}
Coordinates.__index = Coordinates

local coordinates = {}

---@param factors apolune.Factor[]
---@param spacing? number
---@return apolune.Coordinates
function coordinates.new(factors, spacing)
  local self = setmetatable({ factors = {}, axes = {}, places = {} }, Coordinates)
  for j, given in ipairs(check.list("factors", factors, 1, MOST_FACTORS)) do
    if getmetatable(given) ~= factor.Factor then
      check.refuse(("factors[%d]"):format(j), "made by apo.continuous, integer, discrete or categorical", given)
    end
    if self.places[given.name] then check.fail('factor "%s" is listed twice', given.name) end
    self.factors[j], self.places[given.name] = given, j
    self.axes[j] = given:axis(spacing or given:size() == math.huge and DEFAULT_SPACING or 0)
  end
  self.names = tables.pluck(self.factors, "name")
  self.strict = { __index = function(_, name) self:place(name) end }
  return self
end

---A box whose variables are numbered.
---@param lower number[]
---@param upper number[]
---@param integer? integer[] the variables that take whole values
---@return apolune.Coordinates
function coordinates.box(lower, upper, integer)
  lower, upper = check.list("lower", lower, 1, MOST_FACTORS), check.list("upper", upper)
  if #lower ~= #upper then check.fail("lower has %d numbers, but upper has %d", #lower, #upper) end
  local whole = {}
  for i, j in ipairs(check.list("integer", integer or {})) do
    whole[check.integer(("integer[%d]"):format(i), j, 1, #lower)] = true
  end
  local self = coordinates.new(tables.map(lower, function(low, j)
    local name = ("x[%d]"):format(j)
    local range = factor.continuous(name, low, upper[j])
    if not whole[j] then return range end
    local first, last = math.ceil(range.lower), math.floor(range.upper)
    if first > last then
      check.fail(
        "%s is an integer, but no whole number lies from %s to %s",
        name,
        check.show(low),
        check.show(upper[j])
      )
    end
    return factor.integer(name, first, last)
  end))
  self.positional = true
  return self
end

---@param name any
---@return integer
function Coordinates:place(name)
  local place = self.places[name]
  if not place then check.fail("there is no factor %s%s", check.show(name), check.suggestion(name, self.names)) end
  return place
end

---A constant factor may be left out.
---@param settings apolune.Settings
---@param where string starts an error message
---@return number[]
function Coordinates:encode(settings, where)
  if type(settings) ~= "table" then check.refuse(where .. ": the settings", "a table", settings) end
  for name in pairs(settings) do
    if not self.places[name] then
      check.fail("%s: there is no factor %s%s", where, check.show(name), check.suggestion(name, self.names))
    end
  end
  local point = {}
  for j, each in ipairs(self.factors) do
    local value = settings[each.name]
    point[j] = value == nil and each:is_constant() and each.lower or each:encode(value, where)
  end
  return point
end

---@param point number[]
---@return apolune.Settings
function Coordinates:decode(point)
  local settings = {}
  for j, each in ipairs(self.factors) do
    settings[self.positional and j or each.name] = each:decode(point[j])
  end
  return settings
end

---Settings on which a misspelt name is an error.
---@param point number[]
---@return apolune.Settings
function Coordinates:strict_settings(point)
  return setmetatable(self:decode(point), not self.positional and self.strict or nil)
end

---The nearest point within the bounds and on the steps.
---@param point number[]
---@return number[]
function Coordinates:round(point) return core.round(self, core.array(point)) end

return coordinates
