---Recording what happened: results, failures and experiments made elsewhere.
local check = require "apolune.check"
local core = require "apolune.core"
local factor = require "apolune.factor"
local state = require "apolune.campaign.state"
local tables = require "apolune.tables"

local LARGEST_RESULT = 1e100

---@class apolune.Campaign
local Campaign = {}

---@param now apolune.State
---@param what string
---@param run_or_id any
---@return apolune.Run
local function find_run(now, what, run_or_id)
  local id = type(run_or_id) == "table" and run_or_id.id or run_or_id
  if type(id) ~= "string" then check.refuse(what .. ": the run", "one that ask returned, or its id", run_or_id) end
  if not now.by_id[id] then check.fail("%s: there is no run %s", what, check.show(id)) end
  return now.by_id[id]
end

---A number for each response, from a table of them or from the one number.
---@param campaign apolune.Campaign
---@param where string
---@param given any
---@return table<string, number>
local function by_response(campaign, where, given)
  local name = campaign.objective.name
  if type(given) ~= "table" then given = { [name] = given } end
  for key in pairs(given) do
    if key ~= name then
      check.fail("%s: there is no response %s%s", where, check.show(key), check.suggestion(key, { name }))
    end
  end
  local value = given[name]
  if value == nil then check.fail('%s: "%s" is missing', where, name) end
  if not math.type(value) then check.refuse(('%s: "%s"'):format(where, name), "a number", value) end
  if value - value == 0 and math.abs(value) > LARGEST_RESULT then
    check.refuse(('%s: "%s"'):format(where, name), ("at most %g in size"):format(LARGEST_RESULT), value)
  end
  return { [name] = value }
end

---The entry for a result. One that is NaN or infinite is a failure, and never reaches a model.
---@param campaign apolune.Campaign
---@param where string
---@param results any
---@param sd any
---@return apolune.Entry
local function outcome(campaign, where, results, sd)
  local name = campaign.objective.name
  results = by_response(campaign, where, results)
  if sd ~= nil then
    sd = by_response(campaign, where .. ": sd", sd)
    check.number(where .. ": sd", sd[name], 0)
  end
  if results[name] - results[name] == 0 then return { kind = "measured", results = results, sd = sd } end
  return {
    kind = "failed",
    details = { kind = "impossible", reason = ("%s was %s"):format(name, check.show(results[name])) },
  }
end

---@param run apolune.Run
---@param entry apolune.Entry
---@return boolean
local function says_the_same(run, entry)
  if entry.settings and not tables.equal(entry.settings, run.settings) then return false end
  if entry.kind == "failed" then
    return run.failure == entry.details.kind or run.state == "excluded" and not next(run.results)
  end
  return tables.equal(entry.results, run.results) and (not entry.sd or tables.equal(entry.sd, run.sd))
end

---@param run apolune.Run|string
---@param results table<string, number>|number
---@param options? { actual?: apolune.Settings, sd?: number|table<string, number>, correct?: string }
function Campaign:tell(run, results, options)
  options = check.options("tell", options, { "actual", "sd", "correct" })
  local entry, coordinates = outcome(self, "tell", results, options.sd), self.space.coordinates
  local reason = options.correct ~= nil and check.text("tell: correct", options.correct) or nil
  self:write(function(now)
    local told = find_run(now, "tell", run)
    entry.run = told.id
    if options.actual ~= nil then
      local actual = tables.copy(told.settings, check.type("tell: actual", options.actual, "table"))
      entry.settings = coordinates:decode(coordinates:encode(actual, "tell: actual"))
    end
    if says_the_same(told, entry) then return {} end
    if not next(told.results) and told.failure ~= "impossible" then return { entry } end
    if not reason then
      local before = told.failure and "has failed" or "already has " .. check.show(told.results)
      check.fail('tell: %s %s; to change that, give a reason: { correct = "..." }', told.id, before)
    end
    entry.details = tables.copy(entry.details or {}, { reason = reason })
    if entry.kind == "measured" then
      entry.kind, entry.sd = "corrected", entry.sd or told.sd
    end
    return { entry }
  end)
end

---@param run apolune.Run|string
---@param reason? string
---@param options? { kind?: "impossible"|"lost" }
function Campaign:fail(run, reason, options)
  local kind = check.options("fail", options, { "kind" }).kind or "impossible"
  local details = {
    kind = check.choice("fail: kind", kind, { "impossible", "lost" }),
    reason = reason ~= nil and check.text("fail: the reason", reason) or nil,
  }
  self:write(function(now)
    local failed = find_run(now, "fail", run)
    if next(failed.results) then check.fail("fail: %s already has a result; exclude it instead", failed.id) end
    local entry = { kind = "failed", run = failed.id, details = details }
    return says_the_same(failed, entry) and {} or { entry }
  end)
end

---Records that an experiment begins.
---@param run apolune.Run|string
function Campaign:start(run)
  self:write(function(now)
    local started = find_run(now, "start", run)
    if started.state ~= "pending" and started.state ~= "interrupted" then
      check.fail("start: %s is already %s", started.id, started.state)
    end
    return { not (started.started and started.state == "pending") and { kind = "started", run = started.id } or nil }
  end)
end

---Keeps a run in the record and out of the models.
---@param run apolune.Run|string
---@param reason string
function Campaign:exclude(run, reason)
  local details = { reason = check.text("exclude: the reason", reason) }
  self:write(function(now)
    local excluded = find_run(now, "exclude", run)
    return { excluded.state ~= "excluded" and { kind = "excluded", run = excluded.id, details = details } or nil }
  end)
end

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

---Records an experiment that the campaign did not propose.
---@param settings apolune.Settings
---@param results table<string, number>|number
---@param options? { sd?: number|table<string, number> }
---@return apolune.Run
function Campaign:add(settings, results, options)
  local entries = addition(self, "add", settings, results, options and check.options("add", options, { "sd" }).sd)
  self:write(function(now)
    entries[1].run = now:new_id(1)
    entries[2].run = entries[1].run
    return entries
  end)
  return state.export(self.journal.state.by_id[entries[1].run])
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
---@return fun(settings: apolune.Settings, results: table?): boolean is_known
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
    return #ids > 0
  end
end

---Adds a table of experiments, all or none. Rows that the campaign already has are not added again.
---@param rows table[] keyed by the names of the factors and responses; other columns are ignored
---@return integer added
function Campaign:import(rows)
  rows = check.list("import: the rows", rows)
  local factor_names, objective = self.space.coordinates.names, self.objective.name
  local names = tables.joined(factor_names, { objective })
  local columns = match_columns(rows, names)
  for j, name in ipairs(#rows > 0 and names or {}) do
    if not columns[name] and not (self.factors[j] and self.factors[j]:is_constant()) then
      check.fail('import: the column "%s" is missing%s', name, check.suggestion(name, check.sorted_keys(rows[1])))
    end
  end
  local additions = tables.map(rows, function(row, i)
    local settings = {}
    for _, name in ipairs(factor_names) do
      settings[name] = row[columns[name]]
    end
    return addition(self, ("import: row %d"):format(i), settings, { [objective] = row[columns[objective]] })
  end)
  return #self:write(function(now)
    local is_known, entries = matcher(now, names), {}
    for _, pair in ipairs(additions) do
      if not is_known(pair[1].settings, pair[2].results) then
        pair[1].run = now:new_id(#entries // 2 + 1)
        pair[2].run = pair[1].run
        table.move(pair, 1, 2, #entries + 1, entries)
      end
    end
    return entries
  end) // 2
end

return Campaign
