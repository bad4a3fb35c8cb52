---A value together with its slope, for arithmetic and apo.math. Both may be symbols, so the slope of a formula becomes
---a formula itself. A difference of two nearly equal formulas would serve as well, but has no tight bounds.
local core = require "apolune.core"

local m, TINY = core.math, 1e-150

local Dual = {}
local dual = {}

---@param value apolune.Value
---@param slope apolune.Value
---@return table
function dual.new(value, slope) return setmetatable({ value = value, slope = slope }, Dual) end

---@param given any
---@return apolune.Value value
---@return apolune.Value? slope nil for what has none
local function parts(given)
  if getmetatable(given) ~= Dual then return given, nil end
  return given.value, given.slope
end

---@param given any
---@return apolune.Value
function dual.slope(given) return select(2, parts(given)) or 0 end

local function sign(a) return m.max(-1, m.min(1, a / TINY)) end
local function one() return 1 end
local function minus_one() return -1 end
local function if_first(a, b) return 0.5 + 0.5 * sign(a - b) end
local function if_second(a, b) return if_first(b, a) end

local function by_base(a, b) return b * (math.type(b) and b % 1 == 0 and a or m.max(a, TINY)) ^ (b - 1) end

---Each function, and its derivative in each argument, given the arguments and the result. Roots and powers keep a
---finite one at 0, where a factor's range often ends.
---@type table<string, function[]>
local RULES = {
  add = { function(a, b) return a + b end, one, one },
  subtract = { function(a, b) return a - b end, one, minus_one },
  multiply = { function(a, b) return a * b end, function(_, b) return b end, function(a) return a end },
  divide = { function(a, b) return a / b end, function(_, b) return 1 / b end, function(_, b, v) return -v / b end },
  power = { function(a, b) return a ^ b end, by_base, function(a, _, v) return v * m.log(m.max(a, TINY)) end },
  negate = { function(a) return -a end, minus_one },
  exp = { m.exp, function(_, _, v) return v end },
  log = { m.log, function(a) return 1 / a end },
  sqrt = { m.sqrt, function(_, _, v) return 0.5 / m.max(v, TINY) end },
  sin = { m.sin, m.cos },
  cos = { m.cos, function(a) return -m.sin(a) end },
  tanh = { m.tanh, function(_, _, v) return 1 - v ^ 2 end },
  abs = { m.abs, sign },
  max = { m.max, if_first, if_second },
  min = { m.min, if_second, if_first },
  normal_pdf = { m.normal_pdf, function(a, _, v) return -a * v end },
  normal_cdf = { m.normal_cdf, m.normal_pdf },
}

---The engine's operations call this when they are given a table.
---@param name string
---@param first any
---@param second? any
---@return table
function Dual.__apply(name, first, second)
  local rule = assert(RULES[name], "no rule for the slope")
  local a, a_slope = parts(first)
  local b, b_slope = parts(second)
  local value = rule[1](a, b)
  local by_a, by_b = a_slope and rule[2](a, b, value) * a_slope, b_slope and rule[3](a, b, value) * b_slope
  return dual.new(value, by_a and by_b and by_a + by_b or by_a or by_b)
end

for event, name in pairs { __add = "add", __sub = "subtract", __mul = "multiply", __div = "divide", __pow = "power" } do
  Dual[event] = function(a, b) return Dual.__apply(name, a, b) end
end
function Dual.__unm(a) return Dual.__apply("negate", a) end

return dual
