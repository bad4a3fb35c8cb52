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

return Campaign
