---Experiments that were made elsewhere.
local check = require "apolune.check"
local core = require "apolune.core"
local factor = require "apolune.factor"
local outcome = require "apolune.campaign.outcome"
local state = require "apolune.campaign.state"
local tables = require "apolune.tables"

---@class apolune.Campaign
local Campaign = {}

---@param campaign apolune.Campaign
---@param where string
---@param settings any
---@param results any
---@param sd any
---@return apolune.Entry[] entries the addition and its outcome, still without an id
local function addition(campaign, where, settings, results, sd)
  local coordinates = campaign.space.coordinates
  settings = coordinates:decode(coordinates:encode(settings, where))
  return { { kind = "added", settings = settings }, outcome(campaign, where, results, sd) }
end

---The key under which each name stands in the rows: itself, or the one that differs only in case and spaces.
---@param rows table[]
---@param names string[]
---@return table<string, string>
local function match_columns(rows, names)
  local headers, columns = {}, {}
  for i, row in ipairs(rows) do
    for header in pairs(check.type(("import: row %d"):format(i), row, "table")) do
      if type(header) == "string" then headers[header] = true end
    end
  end
  for _, name in ipairs(names) do
    local alike = tables.filter(
      check.sorted_keys(headers),
      function(header) return factor.fold(header) == factor.fold(name) and not check.find(names, header) end
    )
    if not headers[name] and #alike > 1 then
      check.fail('import: both "%s" and "%s" could be "%s"', alike[1], alike[2], name)
    end
    columns[name] = headers[name] and name or alike[1]
  end
  return columns
end

---@param names string[]
---@param settings apolune.Settings
---@param results? table<string, number>
---@return string
local function fingerprint(names, settings, results)
  return table.concat(
    tables.map(names, function(name)
      local value = settings[name] or results and results[name] or ""
      return type(value) == "number" and core.format_number(value + 0.0) or value
    end),
    "\0"
  )
end

---Matches rows with the runs that were added before, each run at most once. A run answers both to what was first
---told and to its correction, since the table may or may not have been mended.
---@param now apolune.State
---@param names string[]
---@return fun(settings: apolune.Settings, results: table?): string? find gives the id
local function matcher(now, names)
  local ids_by_key, matched = {}, {}
  for _, run in ipairs(now.runs) do
    for _, version in ipairs(run.suggested and {} or { run, now.as_added[run.id] }) do
      local key = fingerprint(names, version.settings, version.results)
      ids_by_key[key] = ids_by_key[key] or {}
      table.insert(ids_by_key[key], run.id)
    end
  end
  return function(settings, results)
    local ids = next(ids_by_key) and ids_by_key[fingerprint(names, settings, results)] or {}
    while matched[ids[#ids]] do
      ids[#ids] = nil
    end
    if #ids > 0 then matched[ids[#ids]] = true end
    return ids[#ids]
  end
end

---Records an experiment that the campaign did not propose. In a script that a command loads again and again, the
---same call means the same experiment, and finds it on file.
---@param settings apolune.Settings
---@param results table<string, number>|number
---@param options? { sd?: number|table<string, number> }
---@return apolune.Run
function Campaign:add(settings, results, options)
  local entries = addition(self, "add", settings, results, options and check.options("add", options, { "sd" }).sd)
  local id
  self:write(function(now)
    if self.loading then
      self.loading.find = self.loading.find
        or matcher(now, tables.joined(self.space.coordinates.names, self.response_names))
      id = self.loading.find(entries[1].settings, entries[2].results)
      if id then return {} end
    end
    id = now:new_id(1)
    entries[1].run, entries[2].run = id, id
    return entries
  end)
  return state.export(self.journal.state.by_id[id])
end

---Adds a table of experiments, all or none. Rows that the campaign already has are not added again.
---@param rows table[] keyed by the names of the factors and responses; other columns are ignored
---@return integer added
function Campaign:import(rows)
  rows = check.list("import: the rows", rows)
  local factor_names = self.space.coordinates.names
  local names = tables.joined(factor_names, self.response_names)
  local columns = match_columns(rows, names)
  for j, name in ipairs(#rows > 0 and names or {}) do
    if not columns[name] and not (self.factors[j] and self.factors[j]:is_constant()) then
      check.fail('import: the column "%s" is missing%s', name, check.suggestion(name, check.sorted_keys(rows[1])))
    end
  end
  local additions = tables.map(rows, function(row, i)
    local settings, results = {}, {}
    for _, name in ipairs(factor_names) do
      settings[name] = row[columns[name]]
    end
    for _, name in ipairs(self.response_names) do
      results[name] = row[columns[name]]
    end
    return addition(self, ("import: row %d"):format(i), settings, results)
  end)
  return #self:write(function(now)
    local find, entries = matcher(now, names), {}
    for _, pair in ipairs(additions) do
      if not find(pair[1].settings, pair[2].results) then
        pair[1].run = now:new_id(#entries // 2 + 1)
        pair[2].run = pair[1].run
        table.move(pair, 1, 2, #entries + 1, entries)
      end
    end
    return entries
  end) // 2
end

return Campaign
