---definition:import: a table of experiments that were made elsewhere.
local addition = require "apolune.journal.addition"
local cells = require "apolune.table.cells"
local check = require "apolune.base.check"
local faults_of = require "apolune.table.faults"
local headers = require "apolune.table.headers"
local labels = require "apolune.table.labels"
local numbers = require "apolune.table.numbers"
local outcome = require "apolune.journal.outcome"
local source = require "apolune.table.source"
local tables = require "apolune.base.tables"

---@param rows table[]
---@return string[]
local function keys_of(rows)
  local keys = {}
  for i, row in ipairs(rows) do
    if type(row) ~= "table" then check.refuse(("import: row %d"):format(i), "a table", row) end
    for key in pairs(row) do
      keys[key] = type(key) == "string" or nil
    end
  end
  return check.sorted_keys(keys)
end

---@param where string
---@param cell any
---@param item apolune.Response|apolune.Factor|apolune.AuxiliaryInput
---@param reader { parse: function, units: table<string, string> }
---@return any value
---@return apolune.Mishap?
local function value_in(where, cell, item, reader)
  if type(cell) ~= "string" then return cell end
  local function place() return ('%s: "%s"'):format(where, item.name) end
  local own = { parse = reader.parse, unit = item.unit or reader.units[item.name], place = place }
  if item.goal then return cells.result(cell, own) end
  function own.is_fraction() return item.upper ~= nil and math.abs(item.upper) <= 1.5 end
  local is_categorical = item.kind == "categorical"
  if cells.is_missing(cell) and not (is_categorical and item:find(cell)) then return nil end
  return not (is_categorical or item.kind == "block") and cells.number(cell, own) or cell
end

---Adds a table of experiments, all or none. Rows that the campaign already has are not added again.
---@param journal apolune.Journal
---@param rows table[] keyed by the names of the factors and responses; other columns tell replicates apart
---@param options? { related?: string, settings?: apolune.Settings, correct?: string }
---@return integer added
return function(journal, rows, options)
  local definition = journal.definition
  rows, options =
    check.list("import: the rows", rows), check.options("import", options, { "related", "settings", "correct" })
  if options.correct ~= nil then check.text("import: correct", options.correct) end
  if options.related ~= nil then check.text("import: related", options.related) end
  definition:check_run_count(#rows)
  local factors, common =
    addition.factors(definition), addition.common_settings(definition, "import: settings", options.settings)
  local responses = tables.filter(definition.responses, function(response) return not response.formula end)
  local items = tables.joined(factors --[[@as table]], responses) ---@type table[]
  local keys = keys_of(rows)
  local below, mark = source.units_of(rows)
  local columns, units = headers.match("import", keys, items, below)
  local reader =
    { units = units, parse = mark and function(text) return numbers.parse(text, mark) end or cells.lone_number }
  for _, item in ipairs(#rows > 0 and items or {}) do
    if
      not (
        columns[item.name]
        or common[item.name] ~= nil
        or item.goal and options.related
        or item.kind == "block"
        or item.when
        or item.kind and item:is_constant()
      )
    then
      local cure = item.goal and "" or "\n(if it had one value, give that in the option settings)"
      check.fail('import: the column "%s" is missing%s', item.name, check.suggestion(item.name, keys) .. cure)
    end
  end
  local faults, labels_of = faults_of(), labels.reader(definition, keys, columns)
  local additions = tables.map(rows, function(row, i)
    local where, settings, results, failure = ("import: row %d"):format(i), {}, {}, nil
    local before = #faults.messages
    for _, each in ipairs(factors) do
      local cell = faults:try(value_in, where, row[columns[each.name]], each, reader)
      settings[each.name] = cell == nil and common[each.name] or cell
    end
    for _, response in ipairs(responses) do
      local result, mishap = faults:try(value_in, where, row[columns[response.name]], response, reader)
      results[response.name], failure = result, cells.worse(failure, mishap)
    end
    local function make()
      local result = outcome.of_row(definition, where, results, failure)
      return addition.new(
        definition,
        where,
        settings,
        result,
        options.related,
        labels_of(function(name) return row[name] end)
      )
    end
    local ok, pair = pcall(make)
    if ok then return pair end
    for _, each in ipairs(factors) do
      local value = settings[each.name]
      if value ~= nil and not each.when then faults:try(addition.check_setting, each, value, where) end
    end
    return #faults.messages == before and faults:try(make)
  end)
  faults:raise()
  local added
  journal:write(function(now)
    local made
    made, added =
      addition.entries(definition, now, additions, { correct = options.correct, cure = '{ correct = "..." }' })
    return made
  end)
  return #added
end
