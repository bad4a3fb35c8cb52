---Reads a filled sheet into what each row says, without yet looking at what the runs have.
local cells = require "apolune.table.cells"
local check = require "apolune.base.check"
local normalize = require "apolune.base.normalize"
local headers = require "apolune.table.headers"
local labels = require "apolune.table.labels"
local mark = require "apolune.sheet.mark"
local source = require "apolune.table.source"
local tables = require "apolune.base.tables"
local write = require "apolune.sheet.write"

---No factor or response has this name.
local MARK = { name = "" }

---@class apolune.SheetRow
---@field where string
---@field id? string
---@field is_faulty? boolean whether a cell could not be read
---@field mark? string
---@field labels? string of a row without an id
---@field exponents table<string, boolean> the names whose numbers are written with one
---@field settings apolune.Settings those that are not blank
---@field results table<string, number|apolune.Bound>
---@field sd? table<string, number>
---@field mishap? apolune.Mishap

---@param file apolune.TableSource
---@param j integer
---@param unit? string
---@param stored fun(): number[] values that the campaign has already
---@return apolune.CellReader reader
---@return fun(record: apolune.Record): string move to a record, giving its cell
local function column_reader(file, j, unit, stored)
  local at, is_fraction
  local reader = {
    unit = unit,
    parse = function(text) return file:number(text, at, j) end,
    place = function() return file:place(at, j) end,
  }
  function reader.is_fraction()
    if is_fraction ~= nil then return is_fraction end
    local largest = 0
    for _, value in ipairs(stored()) do
      largest = math.max(largest, math.abs(value))
    end
    for _, record in ipairs(file.records) do
      largest = math.max(largest, math.abs(file:number(record[j] or "", record, j) or 0))
    end
    is_fraction = largest > 0 and largest <= 1.5
    return is_fraction
  end
  return reader, function(record)
    at = record
    return record[j] or ""
  end
end

---A level by its text or, failing that, by the number that the text is.
---@param each apolune.Factor
---@param text string
---@param reader apolune.CellReader
---@return apolune.Level
local function level_of(each, text, reader)
  local place = each:find(source.unguarded(text)) or each:find(text) or each:find(reader.parse(text))
  if place then return each:decode(place - 1) end
  return check.fail(
    '%s: "%s" has no level %s%s\n(to keep results with a level that is no longer used, list it in the option retired)',
    reader.place(),
    each.name,
    check.show(source.unguarded(text)),
    check.suggestion(source.unguarded(text), each.levels)
  ) --[[@as any]]
end

---@param each apolune.Factor|apolune.AuxiliaryInput
---@param text string
---@param reader apolune.CellReader
---@return apolune.Level
local function setting_of(each, text, reader)
  if each.kind == "block" then return source.unguarded(text) end
  if each.kind == "categorical" then
    return level_of(each --[[@as apolune.Factor]], text, reader)
  end
  local value = cells.number(text, reader)
  if value then return value end
  local cure = text:find "^%d+[./-]%d+[./-]%d+" and "; a spreadsheet made a date of it, so ask again with --decimal ,"
    or ""
  return check.fail(
    '%s: "%s" is not a number%s%s',
    reader.place(),
    text,
    reader.unit and " in " .. reader.unit or "",
    cure
  ) --[[@as any]]
end

---The first column with a cell of some form.
---@param file apolune.TableSource
---@param pattern string in lower case
---@return string?
local function column_like(file, pattern)
  for j, name in ipairs(file.columns) do
    for _, record in ipairs(file.records) do
      if (record[j] or ""):lower():find(pattern) then return name end
    end
  end
  return nil
end

---@param journal apolune.Journal
---@param path string
---@param options apolune.ReadOptions
---@param common apolune.Settings of the rows without an id, where they give none
---@param faults apolune.Faults takes the cells that cannot be read
---@return apolune.SheetRow[]
---@return string[] missing the factors and responses that have no column
---@return string[] notes of the rows that were left out
return function(journal, path, options, common, faults)
  local definition = journal.definition
  write.check_names(definition.description)
  local file, factors = source.open("tell", path, options), definition.coordinates.declared
  definition:check_run_count(#file.records)
  local responses = tables.filter(definition.responses, function(response) return not response.formula end)
  local deviations = tables.map(
    responses,
    function(response) return { name = "sd of " .. response.name, unit = response.unit } end
  )
  local lineage = journal:current().lineage
  local items = tables.map(
    tables.joined(tables.joined({ { name = "id" } }, factors), tables.joined(responses, deviations)),
    function(item) return { name = item.name, unit = item.unit, names = lineage.names[item.name] } end
  )
  local found, units = headers.match(path, file.columns, items, file.units)
  -- Under some other header, ids would go unseen, and their results be added as new runs.
  found.id = found.id or column_like(file, "^run%-%d%d%d%d+$")
  found[MARK.name] = column_like(file, mark.PATTERN)
  if not tables.first(responses, function(response) return found[response.name] end) then
    check.fail('%s has no column "%s"%s', path, responses[1].name, check.suggestion(responses[1].name, file.columns))
  end
  local rows = tables.map(
    file.records,
    function(record)
      return { where = ("%s, line %d"):format(path, record.line), settings = {}, results = {}, exponents = {} }
    end
  )
  local function read_column(item, stored, take)
    if not found[item.name] then return end
    local reader, cell_of = column_reader(
      file,
      check.find(file.columns, found[item.name]) --[[@as integer]],
      item.unit or units[item.name],
      stored
    )
    local function read_cell(row, text)
      take(row, text, reader)
      return true
    end
    for i, record in ipairs(file.records) do
      local text = cell_of(record)
      if text ~= "" and not faults:try(read_cell, rows[i], text) then rows[i].is_faulty = true end
      rows[i].exponents[item.name] = text:find "%d[eE][-+]?%d" and true or nil
    end
  end

  read_column({ name = "id" }, nil, function(row, text) row.id = normalize(source.unguarded(text)) end)
  read_column(MARK, nil, function(row, text) row.mark = normalize(text):match(mark.PATTERN) end)
  for k, response in ipairs(responses) do
    local name = response.name
    local function stored() return tables.pluck(tables.pluck(journal:current():runs_with(name), "results"), name) end
    read_column(response, stored, function(row, text, reader)
      local result, mishap = cells.result(source.unguarded(text), reader)
      row.results[name], row.mishap = result, cells.worse(row.mishap, mishap)
    end)
    read_column(deviations[k], stored, function(row, text, reader)
      if cells.is_missing(text) then return end
      row.sd = tables.copy(row.sd or {}, {
        [name] = setting_of(deviations[k] --[[@as any]], text, reader),
      })
    end)
  end
  for _, each in ipairs(factors) do
    read_column(each, function() return { each.upper } end, function(row, text, reader)
      local is_level = each.kind == "categorical" and each:find(source.unguarded(text))
      if cells.is_missing(text) and not is_level then return end
      if not (row.id or next(row.results) or row.mishap or row.is_faulty) then return end
      local is_former = each.kind == "categorical" and not is_level
      local present = is_former and journal:translate({ [each.name] = source.unguarded(text) })[each.name]
      row.settings[each.name] = present and each:find(present) and present or setting_of(each, text, reader)
    end)
  end
  local labels_of = labels.reader(definition, file.columns, found)
  for i, row in ipairs(rows) do
    if not row.id then
      row.settings, row.labels =
        tables.copy(common, row.settings), labels_of(function(_, j) return file.records[i][j] end)
    end
  end
  local function is_absent(item) return not found[item.name] and common[item.name] == nil end
  local varying = tables.filter(
    definition.factors,
    function(each) return not (each:is_constant() or each.given == "drift") end
  )
  local absent = tables.filter(varying, is_absent)
  local needed = tables.first(absent, function(each) return not each.when end)
  local outside = needed
    and tables.first(rows, function(row) return not row.id and (next(row.results) or row.mishap) end)
  if outside then
    local cure = ("\n(if it had one value, give --set %s=VALUE)"):format(needed.name)
    check.fail(
      '%s has no id, so it needs a column "%s"%s',
      outside.where,
      needed.name,
      check.suggestion(needed.name, file.columns) .. cure
    )
  end
  -- A sheet without any setting is a plain list of results, and has no misspelt header to point out.
  absent = #absent < #varying and absent or {}
  return rows,
    tables.pluck(tables.joined(absent --[[@as table]], tables.filter(responses, is_absent)), "name"),
    file.notes
end
