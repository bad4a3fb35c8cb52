---What people type into the cell of a result or a setting.
local check = require "apolune.base.check"
local numbers = require "apolune.table.numbers"
local censoring = require "apolune.base.censoring"
local units = require "apolune.table.units"
local words = require "apolune.table.words"

local cells = { is_missing = words.is_missing }

local SIDES =
  { ["<"] = "below", ["<="] = "below", ["≤"] = "below", [">"] = "above", [">="] = "above", ["≥"] = "above" }

---@class apolune.Mishap
---@field kind "impossible"|"lost"
---@field reason string

---@class apolune.CellReader
---@field parse fun(text: string): number?
---@field place fun(): string starts an error message
---@field unit? string
---@field is_fraction? fun(): boolean whether the column's other values could be shares of 1

---A number without a table around it to show its decimal mark.
---@param text string
---@return number? value nil also where it depends on that mark
function cells.lone_number(text)
  local mark = numbers.evidence(text) or "."
  return (mark ~= "either" or not text:find ",") and numbers.parse(text, mark == "," and "," or ".") or nil
end

---A number, perhaps with its unit.
---@param text string
---@param reader apolune.CellReader
---@return number?
function cells.number(text, reader)
  local value = reader.parse(text)
  if value then return value end
  local digits, unit = numbers.split_unit(text)
  value = digits and reader.parse(digits)
  if not value or reader.unit and units.is_same(unit, reader.unit) then return value end
  if unit ~= "%" or reader.unit and not reader.unit:find "%%" then return nil end
  if not reader.unit and reader.is_fraction and reader.is_fraction() then
    check.fail(
      '%s: %s could be %s or %s; take out the sign, or declare the unit "%%"',
      reader.place(),
      text,
      check.show(value),
      check.show(value / 100)
    )
  end
  return value
end

---@param text string
---@param reader apolune.CellReader
---@return number|apolune.Bound|nil result
---@return apolune.Mishap? mishap
function cells.result(text, reader)
  local value = cells.number(text, reader)
  if value or words.is_missing(text) then return value end
  local sign, rest = text:match "^([<>≤≥=]+)%s*(.*)$"
  value = SIDES[sign] and cells.number(rest, reader)
  if value then return censoring[SIDES[sign]](value) end
  local kind = words.mishap(text)
  if kind then return nil, { kind = kind, reason = text } end
  return check.fail(
    '%s: "%s" is no result. Write a number%s, a bound such as <0.5, "failed" if the run cannot work, '
      .. '"lost" if it was an accident, or nothing',
    reader.place(),
    text,
    reader.unit and " in " .. reader.unit or ""
  )
end

---@param a? apolune.Mishap
---@param b? apolune.Mishap
---@return apolune.Mishap? mishap that speaks for a run which has both
function cells.worse(a, b) return a and (a.kind == "impossible" or not b) and a or b end

return cells
