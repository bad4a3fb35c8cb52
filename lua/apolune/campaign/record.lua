---Recording what became of a run.
local check = require "apolune.check"
local outcome = require "apolune.campaign.outcome"
local tables = require "apolune.tables"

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

---What an entry does to the record of a run.
---@param campaign apolune.Campaign
---@param run apolune.Run
---@param entry apolune.Entry
---@return "nothing"|"adds"|"changes"
local function effect_of(campaign, run, entry)
  local is_moved, has_results = entry.settings and not tables.equal(entry.settings, run.settings), next(run.results)
  if entry.kind == "failed" then
    local is_known = run.failure == entry.details.kind or (run.state == "excluded" or run.related) and not has_results
    if is_known and not is_moved then return "nothing" end
    return (run.failure == "impossible" or has_results and run.state ~= "partial") and "changes" or "adds"
  end
  if run.failure == "impossible" or is_moved and has_results then return "changes" end
  local effect = "nothing"
  for _, name in ipairs(campaign.measured_names) do
    local function field(holder, section) return holder[section] and holder[section][name] end
    if entry.results[name] and not run.results[name] then
      effect = "adds"
    elseif entry.results[name] then
      local is_same = entry.results[name] == run.results[name] and field(entry, "censored") == field(run, "censored")
      if not is_same or field(entry, "sd") and field(entry, "sd") ~= field(run, "sd") then return "changes" end
    end
  end
  return effect
end

---@param campaign apolune.Campaign
---@param run apolune.Run
---@param actual any
---@return apolune.Settings
local function actual_settings(campaign, run, actual)
  local coordinates, where = campaign.space.coordinates, "tell: actual"
  local settings = coordinates:normalize(tables.copy(run.settings, check.type(where, actual, "table")), where)
  for _, derived in ipairs(coordinates.derived) do
    local name = derived.name
    if actual[name] ~= nil and actual[name] ~= settings[name] and actual[name] ~= run.settings[name] then
      check.fail('%s: "%s" is derived; give the factors from which it is computed', where, name)
    end
  end
  return settings
end

---Records some or all of a run's results.
---@param run apolune.Run|string
---@param results table<string, number|apolune.Bound>|number|apolune.Bound
---@param options? { actual?: apolune.Settings, sd?: number|table<string, number>, correct?: string }
function Campaign:tell(run, results, options)
  options = check.options("tell", options, { "actual", "sd", "correct" })
  local entry = outcome.entry(self, "tell", results, options.sd)
  local reason = options.correct ~= nil and check.text("tell: correct", options.correct) or nil
  self:write(function(now)
    local told = find_run(now, "tell", run)
    entry.run, entry.settings = told.id, options.actual ~= nil and actual_settings(self, told, options.actual) or nil
    outcome.compute(self, "tell", entry, entry.settings or told.settings)
    local effect = effect_of(self, told, entry)
    if effect == "nothing" then return {} end
    if effect == "adds" and entry.kind == "failed" and next(told.results) then
      entry.details.reason = ("%s, after %s"):format(entry.details.reason, check.show(told.results))
    end
    if effect == "adds" then return { entry } end
    if not reason then
      local before = told.failure and "has failed" or "already has " .. check.show(told.results)
      check.fail('tell: %s %s; to change that, give a reason: { correct = "..." }', told.id, before)
    end
    entry.kind = entry.kind == "measured" and "corrected" or entry.kind
    entry.details = tables.copy(entry.details or {}, { reason = reason })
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
    local is_rest_lost = failed.state == "partial" and kind == "lost"
    if next(failed.results) and not is_rest_lost then
      check.fail("fail: %s already has a result; exclude it instead", failed.id)
    end
    local entry = { kind = "failed", run = failed.id, details = details }
    return (effect_of(self, failed, entry) == "nothing" or is_rest_lost and failed.reason == details.reason) and {}
      or { entry }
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

return Campaign
