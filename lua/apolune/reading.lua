---apo.below and apo.above: a result that is only a bound.
local check = require "apolune.check"
local core = require "apolune.core"

---@class apolune.Bound
---@field side "below"|"above"
---@field value number
local Bound = { __name = "apolune.Bound" }

local reading = { Bound = Bound, SIGNS = { below = "<", above = ">" } }

---@param bound apolune.Bound
---@return string
function Bound.__tostring(bound) return reading.SIGNS[bound.side] .. core.format_number(bound.value) end

---@param value number
---@return apolune.Bound
function reading.below(value)
  return setmetatable({ side = "below", value = check.number("apo.below: the limit", value) }, Bound)
end

---@param value number
---@return apolune.Bound
function reading.above(value)
  return setmetatable({ side = "above", value = check.number("apo.above: the limit", value) }, Bound)
end

---A run's result for a table. A bound is text, so that it is not taken for a reading.
---@param run apolune.Run
---@param name string
---@return number|string|nil
function reading.cell(run, name)
  local value, side = run.results[name], run.censored and run.censored[name]
  return side and reading.SIGNS[side] .. core.format_number(value) or value
end

return reading
