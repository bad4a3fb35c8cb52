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

---A table's cell, with "<0.5" and "> 99" as bounds.
---@param cell any
---@return any
function reading.of_cell(cell)
  if type(cell) ~= "string" then return cell end
  local sign, rest = cell:match "^%s*([<>])=?%s*(.-)%s*$"
  local value = sign and core.parse_number(rest)
  return value and reading[sign == "<" and "below" or "above"](value) or cell
end

return reading
