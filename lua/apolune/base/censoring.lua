---apo.below and apo.above: a result that is only a bound.
local check = require "apolune.base.check"
local core = require "apolune.core"

---@class apolune.Bound
---@field side "below"|"above"
---@field value number
local Bound = { __name = "apolune.Bound" }

local censoring = { Bound = Bound, SIGNS = { below = "<", above = ">" } }

---@param bound apolune.Bound
---@return string
function Bound.__tostring(bound) return censoring.SIGNS[bound.side] .. core.format_number(bound.value) end

---@param value number
---@return apolune.Bound
function censoring.below(value)
  return setmetatable({ side = "below", value = check.number("apo.below: the limit", value) }, Bound)
end

---@param value number
---@return apolune.Bound
function censoring.above(value)
  return setmetatable({ side = "above", value = check.number("apo.above: the limit", value) }, Bound)
end

---A run's result for a table. A bound is text, so that it is not taken for a reading.
---@param run apolune.Run
---@param name string
---@return number|string|nil
function censoring.cell(run, name)
  local value, side = run.results[name], run.censored and run.censored[name]
  return side and censoring.SIGNS[side] .. core.format_number(value) or value
end

return censoring
