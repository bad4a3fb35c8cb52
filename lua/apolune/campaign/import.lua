---Experiments that were made elsewhere, and sheets of results.
local addition = require "apolune.campaign.addition"
local cells = require "apolune.sheet.cells"
local check = require "apolune.check"
local entries = require "apolune.campaign.entries"
local faults_of = require "apolune.table.faults"
local headers = require "apolune.sheet.headers"
local labels = require "apolune.sheet.labels"
local numbers = require "apolune.table.numbers"
local outcome = require "apolune.campaign.outcome"
local source = require "apolune.table.source"
local state = require "apolune.campaign.state"
local tables = require "apolune.tables"

local ADD_OPTIONS = { "sd", "related" }

---@class apolune.Campaign
local Campaign = {}

---Records an experiment that the campaign did not propose. In a script that a command loads again and again, the
---same call means the same experiment, and finds it on file.
---@param settings apolune.Settings
---@param results table<string, number|apolune.Bound>|number|apolune.Bound
---@param options? { sd?: number|table<string, number>, related?: string }
---@return apolune.Run
function Campaign:add(settings, results, options)
  options = check.options("add", options, ADD_OPTIONS)
  local pair, id =
    addition.new(self, "add", settings, outcome.entry(self, "add", results, options.sd), options.related), nil
  self:write_result(function() return entries.shown(check.show(settings), results) end, function(now)
    if self.loading then
      self.loading.find = self.loading.find or addition.matcher(self, now)
      id = self.loading.find(pair, "identical") or self.loading.find(pair, "same")
      if id then return {} end
      id = self.loading.find(pair, "more")
      if id then return { entries.told(self, now.by_id[id], pair[2], { where = "add", cure = "use tell" }) } end
    end
    addition.number(self, pair, now, 1)
    id = pair[1].run
    return { pair[1], pair[2] }
  end)
  return state.export(self.journal.state.by_id[id])
end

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
---@param item apolune.Response|apolune.Factor|apolune.Companion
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
---@param rows table[] keyed by the names of the factors and responses; other columns tell replicates apart
---@param options? { related?: string, settings?: apolune.Settings, correct?: string }
---@return integer added
function Campaign:import(rows, options)
  rows, options =
    check.list("import: the rows", rows), check.options("import", options, { "related", "settings", "correct" })
  if options.correct ~= nil then check.text("import: correct", options.correct) end
  if options.related ~= nil then check.text("import: related", options.related) end
  if #rows > self.most_runs then self:refuse_runs(#rows) end
  local factors, common = addition.factors(self), addition.common_settings(self, "import: settings", options.settings)
  local responses = tables.filter(self.responses, function(response) return not response.formula end)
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
  local faults, labels_of = faults_of(), labels.reader(self, keys, columns)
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
      local result = outcome.of_row(self, where, results, failure)
      return addition.new(
        self,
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
  self:write(function(now)
    local made
    made, added = addition.entries(self, now, additions, { correct = options.correct, cure = '{ correct = "..." }' })
    return made
  end)
  return #added
end

---Records everything on a filled sheet, or nothing.
---@param path string
---@param options? apolune.SheetOptions
---@return apolune.SheetReport
function Campaign:tell_sheet(path, options)
  return require "apolune.campaign.sheet"(self, path, options) -- loaded late, since most scripts read no sheet
end

return Campaign
