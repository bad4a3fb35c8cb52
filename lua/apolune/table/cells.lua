---What people type into the cell of a result or a setting.
local check = require "apolune.base.check"
local numbers = require "apolune.table.numbers"
local censoring = require "apolune.base.censoring"
local units = require "apolune.table.units"
local words = require "apolune.table.words"

local cells = {}

---A share of 1 can pass it by a little, as a yield can pass 100%.
local MOST_FRACTION = 1.5

local SIDES =
  { ["<"] = "below", ["<="] = "below", ["≤"] = "below", [">"] = "above", [">="] = "above", ["≥"] = "above" }

---@class apolune.Mishap
---@field kind "impossible"|"lost"
---@field reason string

---@class apolune.CellReader
---@field parse fun(text: string): number?
---@field place fun(): string starts an error message
---@field unit? string
---@field has_advised? boolean whether an earlier cell was refused with the advice on what to write
---@field is_fraction? fun(): boolean whether the column's other values could be shares of 1

---A number without a table around it.
---@param text string
---@param mark? apolune.DecimalMark of the file that it came from
---@return number? value nil also where it depends on a mark that is not known
function cells.lone_number(text, mark)
  local is_doubtful = text:find "," and numbers.evidence(text) == "either"
  return mark and numbers.parse(text, mark) or not is_doubtful and numbers.is_one(text) or nil
end

---Whether the numbers among some values could be shares of 1.
---@param values any[]
---@return boolean
function cells.are_fractions(values)
  local largest = 0
  for _, value in pairs(values) do
    if check.is_finite(value) then largest = math.max(largest, math.abs(value)) end
  end
  return largest > 0 and largest <= MOST_FRACTION
end

---A number, perhaps with its unit.
---@param text string
---@param reader apolune.CellReader
---@return number?
function cells.number(text, reader)
  local value = reader.parse(text)
  if value then return value end
  local digits, unit = numbers.split_unit(text)
  if not (digits and unit) then return nil end
  value = reader.parse(digits)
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

---A cell that must be a number unless it is missing.
---@param text any what is not text is given back
---@param reader apolune.CellReader
---@return number?
function cells.quantity(text, reader)
  if type(text) ~= "string" then return text end
  local value = cells.number(text, reader)
  if value or words.is_missing(text) then return value end
  local cure = text:find "^%d+[./-]%d+[./-]%d+" and "; a spreadsheet made a date of it, so ask again with --decimal ,"
  return check.fail('%s: "%s" is not a number%s%s', reader.place(), text, units.phrase(reader.unit), cure or "")
end

---@param text any what is not text is given back
---@param reader apolune.CellReader
---@return number|apolune.Bound|nil result
---@return apolune.Mishap? mishap
function cells.result(text, reader)
  if type(text) ~= "string" then return text end
  local value = cells.number(text, reader)
  if value or words.is_missing(text) then return value end
  local sign, rest = text:match "^([<>≤≥=]+)%s*(.*)$"
  value = SIDES[sign] and cells.number(rest, reader)
  if value then return censoring[SIDES[sign]](value) end
  local kind = words.mishap(text)
  if kind then return nil, { kind = kind, reason = text } end
  local advice = '. Write a number%s, a bound such as <0.5, "failed" if the run cannot work, "lost" if it was an '
    .. "accident, or nothing"
  advice, reader.has_advised = reader.has_advised and "" or advice:format(units.phrase(reader.unit)), true
  return check.fail('%s: "%s" is no result%s', reader.place(), text, advice)
end

return cells
