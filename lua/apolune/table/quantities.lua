---Reads a column of rows whose numbers may be text: 85%, 12 mg, $1200, or the + and - of a factorial.
local cells = require "apolune.table.cells"
local check = require "apolune.base.check"
local headers = require "apolune.table.headers"
local new_faults = require "apolune.table.faults"
local numbers = require "apolune.table.numbers"
local source = require "apolune.table.source"
local tables = require "apolune.base.tables"
local units = require "apolune.table.units"
local words = require "apolune.table.words"

local SIGNS = { ["+"] = 1, ["-"] = -1, ["\u{2212}"] = -1, ["–"] = -1 }

local quantities = {}

---@param text string
---@return string? unit that is well known. A letter right after the digits is none: 3g may name a compound.
local function unit_in(text)
  local digits, unit = numbers.split_unit(text)
  if not (digits and unit and numbers.is_one(digits) and units.is_known(unit)) then return nil end
  return not text:find "^%d+%a$" and unit or nil
end

---Whether a column is coded as + and -, so that a dash is no missing cell.
---@param rows table[]
---@param name any
---@return boolean
function quantities.has_signs(rows, name)
  local has_plus = false
  for _, row in ipairs(rows) do
    local cell = type(row) == "table" and row[name] or nil
    if not (cell == nil or cell == 0 or SIGNS[cell]) then return false end
    has_plus = has_plus or cell == "+"
  end
  return has_plus
end

---@param rows table[]
---@param name any
---@return boolean is_numeric whether the column has numbers, and no more other text than that
---@return string? unit of the first cell that has one, unless there are bare numbers, which may be in another
function quantities.is_numeric(rows, name)
  local count, others, first_unit, has_bare = 0, 0, nil, false
  for _, row in ipairs(rows) do
    local cell = row[name]
    local unit = type(cell) == "string" and unit_in(cell)
    if math.type(cell) or unit then
      count, first_unit, has_bare = count + 1, first_unit or unit, has_bare or check.is_finite(cell) and cell ~= 0
    elseif not (words.is_missing(cell) or words.mishap(cell)) then
      others = others + 1
    end
  end
  return count > 0 and count >= others or quantities.has_signs(rows, name), not has_bare and first_unit or nil
end

---@param rows table[]
---@param name any
---@param place fun(i: integer): string starts an error message
---@param declared? string the unit that the numbers are wanted in
---@return fun(i: integer): number? read gives nil for a missing cell, and refuses one that is no number
function quantities.reader(rows, name, place, declared)
  local stated, mark = source.units_of(rows)
  local own, is_fraction = select(2, quantities.is_numeric(rows, name)), cells.are_fractions(tables.pluck(rows, name))
  local in_header = type(name) == "string" and (name:match "%(([^()]*)%)$" or name:match "%[([^][]*)%]$") or nil
  local is_coded, at = quantities.has_signs(rows, name), 0
  local reader = {
    unit = declared or stated[name] or in_header and units.is_known(in_header) and in_header or own,
    parse = function(text) return cells.lone_number(text, mark) end,
    place = function() return place(at) end,
    is_fraction = function() return is_fraction end,
  }
  return function(i)
    local cell = rows[i][name]
    at = i
    if is_coded and SIGNS[cell] then return SIGNS[cell] end
    if words.is_missing(cell) or words.mishap(cell) then return nil end
    local value = type(cell) == "string" and cells.number(cell, reader) or cell
    if check.is_finite(value) then return value end
    return check.refuse(place(i), "a finite number" .. units.phrase(reader.unit), cell)
  end
end

---A table of settings, such as runs to add to or to predict.
---@param file apolune.TableSource
---@param factors (apolune.Factor|apolune.AuxiliaryInput)[]
---@return table[] rows with each setting under its factor's name
---@return string[] columns likewise
function quantities.settings(file, factors)
  local rows, columns, faults = file:rows(), tables.copy(file.columns), new_faults()
  local found = headers.match(file.path, file.columns, factors --[[@as table]], file.units)
  for _, each in ipairs(tables.filter(factors, function(each) return found[each.name] end)) do
    local header = found[each.name]
    local j = check.find(file.columns, header) --[[@as integer]]
    local read = each.kind ~= "categorical"
      and each.kind ~= "block"
      and quantities.reader(rows, header, function(i) return file:place(file.records[i], j) end, each.unit)
    local is_strict = each.kind == "categorical" and not each.when
    for i, row in ipairs(rows) do
      local value = row[header]
      if read then value = faults:at(i):try(read, i) end
      if value ~= nil and is_strict then faults:at(i):try(each.encode, each, value, file:where(file.records[i])) end
      row[header] = nil
      row[each.name] = value
    end
    columns[j] = each.name
  end
  faults:raise()
  return rows, columns
end

return quantities
