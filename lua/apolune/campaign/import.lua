---Experiments that were made elsewhere.
local check = require "apolune.check"
local core = require "apolune.core"
local factor = require "apolune.factor"
local outcome = require "apolune.campaign.outcome"
local reading = require "apolune.campaign.reading"
local state = require "apolune.campaign.state"
local tables = require "apolune.tables"

---@class apolune.Campaign
local Campaign = {}

---@param campaign apolune.Campaign
---@param where string
---@param settings any
---@param results any
---@param options { sd?: any, related?: string }
---@return apolune.Entry[] entries the addition and its outcome, still without an id
local function addition(campaign, where, settings, results, options)
  settings = tables.copy(check.type(where .. ": the settings", settings, "table"))
  for _, input in ipairs(campaign.given_inputs) do
    if input.given == "drift" then settings[input.name] = 0 end
    if input.kind == "block" and settings[input.name] == nil then settings[input.name] = "earlier" end
  end
  local related = options.related ~= nil and { related = check.text(where .. ": related", options.related) } or nil
  local added = { kind = "added", settings = campaign.space.coordinates:normalize(settings, where), details = related }
  local measured = outcome.entry(campaign, where, results, options.sd)
  outcome.compute(campaign, where, measured, added.settings)
  return { added, measured }
end

---@param campaign apolune.Campaign
---@param pair apolune.Entry[]
---@param now apolune.State
---@param ahead integer 1 for the next run
local function number(campaign, pair, now, ahead)
  pair[1].run, pair[2].run = now:new_id(ahead), now:new_id(ahead)
  for _, input in ipairs(campaign.given_inputs) do
    if input.given == "drift" then pair[1].settings[input.name] = #now.runs + ahead + 0.0 end
  end
end

---The factors that a table of earlier runs may state.
---@param campaign apolune.Campaign
---@return (apolune.Factor|apolune.Companion)[]
local function stated_factors(campaign)
  return tables.filter(
    campaign.space.coordinates.declared,
    function(each) return not each.formula and each.given ~= "drift" end
  )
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
---@param values table<string, any>
---@return string
local function fingerprint(names, values)
  return table.concat(
    tables.map(names, function(name)
      local value = values[name] or ""
      return type(value) == "number" and core.format_number(value + 0.0) or value
    end),
    "\0"
  )
end

---Matches rows with the runs that were added before, each run at most once. A run answers both to what was first
---told and to its correction, since the table may or may not have been mended. One that lacks a result also answers
---to a row that brings it.
---@param campaign apolune.Campaign
---@param now apolune.State
---@return fun(pair: apolune.Entry[]): string?, boolean? find gives the id, and whether the row brings more
local function matcher(campaign, now)
  local factors, responses, ids_by_key, matched =
    tables.pluck(stated_factors(campaign), "name"), campaign.measured_names, {}, {}
  local function place_of(settings, related) return fingerprint(factors, settings) .. "\0" .. (related or "") end
  local function file(key, run)
    ids_by_key[key] = ids_by_key[key] or {}
    table.insert(ids_by_key[key], run.id)
  end
  for _, run in ipairs(now.runs) do
    for _, version in ipairs(run.suggested and {} or { run, now.as_added[run.id] }) do
      file(place_of(version.settings, run.related) .. "\0" .. fingerprint(responses, version.results), run)
    end
    if run.state == "partial" and not run.suggested then file(place_of(run.settings), run) end
  end
  return function(pair)
    if not next(ids_by_key) then return nil end
    local place, results =
      place_of(pair[1].settings, pair[1].details and pair[1].details.related), pair[2].results or {}
    local ids = ids_by_key[place .. "\0" .. fingerprint(responses, results)] or {}
    while matched[ids[#ids]] do
      ids[#ids] = nil
    end
    if #ids > 0 then
      matched[ids[#ids]] = true
      return ids[#ids]
    end
    for _, id in ipairs(ids_by_key[place] or {}) do
      if not matched[id] and tables.equal(tables.copy(results, now.by_id[id].results), results) then
        matched[id] = true
        return id, true
      end
    end
    return nil
  end
end

---Records an experiment that the campaign did not propose. In a script that a command loads again and again, the
---same call means the same experiment, and finds it on file.
---@param settings apolune.Settings
---@param results table<string, number|apolune.Bound>|number|apolune.Bound
---@param options? { sd?: number|table<string, number>, related?: string }
---@return apolune.Run
function Campaign:add(settings, results, options)
  local pair = addition(self, "add", settings, results, check.options("add", options, { "sd", "related" }))
  self:write(function(now)
    if self.loading then
      self.loading.find = self.loading.find or matcher(self, now)
      local id, brings_more = self.loading.find(pair)
      pair[2].run = id
      if id then return { brings_more and pair[2] or nil } end
    end
    number(self, pair, now, 1)
    return pair
  end)
  return state.export(self.journal.state.by_id[pair[2].run])
end

---Adds a table of experiments, all or none. Rows that the campaign already has are not added again.
---@param rows table[] keyed by the names of the factors and responses; other columns are ignored
---@param options? { related?: string }
---@return integer added
function Campaign:import(rows, options)
  rows, options = check.list("import: the rows", rows), check.options("import", options, { "related" })
  local factors = stated_factors(self)
  local names = tables.joined(tables.pluck(factors, "name"), self.measured_names)
  local columns = match_columns(rows, names)
  for j, name in ipairs(#rows > 0 and names or {}) do
    local each = factors[j]
    if not (columns[name] or each and (each.kind == "block" or each.when or each:is_constant())) then
      check.fail('import: the column "%s" is missing%s', name, check.suggestion(name, check.sorted_keys(rows[1])))
    end
  end
  local additions = tables.map(rows, function(row, i)
    local settings, results = {}, {}
    for _, each in ipairs(factors) do
      settings[each.name] = row[columns[each.name]]
    end
    for _, name in ipairs(self.measured_names) do
      results[name] = reading.of_cell(row[columns[name]])
    end
    return addition(self, ("import: row %d"):format(i), settings, results, options)
  end)
  local added = 0
  self:write(function(now)
    local find, entries = matcher(self, now), {}
    for _, pair in ipairs(additions) do
      local id, brings_more = find(pair)
      pair[2].run = id
      if not id then
        added = added + 1
        number(self, pair, now, added)
        entries[#entries + 1] = pair[1]
      end
      if brings_more or not id then entries[#entries + 1] = pair[2] end
    end
    return entries
  end)
  return added
end

return Campaign
