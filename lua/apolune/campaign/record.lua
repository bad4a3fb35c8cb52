---Recording what became of a run.
local check = require "apolune.check"
local entries = require "apolune.campaign.entries"
local outcome = require "apolune.campaign.outcome"

---@class apolune.Campaign
local Campaign = {}

---Writes, and keeps the result in the message if the file cannot take it.
---@param lost fun(): string
---@param decide fun(state: apolune.State): apolune.Entry[]
function Campaign:write_result(lost, decide)
  if not self.file then
    self:write(decide)
    return
  end
  local is_deciding = false
  local ok, message = pcall(self.write, self, function(now)
    is_deciding = true
    local made = decide(now)
    is_deciding = false
    return made
  end)
  if not ok then error(is_deciding and message or entries.unrecorded(message, lost()), 0) end
end

---Records some or all of a run's results.
---@param run apolune.Run|string
---@param results table<string, number|apolune.Bound>|number|apolune.Bound
---@param options? { actual?: apolune.Settings, sd?: number|table<string, number>, correct?: string }
function Campaign:tell(run, results, options)
  options = check.options("tell", options, { "actual", "sd", "correct" })
  local entry = outcome.entry(self, "tell", results, options.sd)
  local reason = options.correct ~= nil and check.text("tell: correct", options.correct) or nil
  local telling = { where = "tell", actual = options.actual, reason = reason, cure = '{ correct = "..." }' }
  local function lost() return entries.shown(tostring(type(run) == "table" and run.id or run), results) end
  self:write_result(
    lost,
    function(now) return { entries.told(self, entries.run_in(now, "tell", run), entry, telling) } end
  )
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
  self:write_result(
    function() return ("%s failed (%s)"):format(type(run) == "table" and run.id or run, details.reason or kind) end,
    function(now) return { entries.failed(self, entries.run_in(now, "fail", run), details, "fail") } end
  )
end

---Takes back a run that will not be made. Its settings are not proposed again, and it leaves the budget.
---@param run apolune.Run|string
---@param reason? string
function Campaign:strike(run, reason)
  reason = reason == nil and "struck out" or check.text("strike: the reason", reason)
  self:write(function(now) return { entries.struck(entries.run_in(now, "strike", run), reason) } end)
end

---Records that an experiment begins.
---@param run apolune.Run|string
function Campaign:start(run)
  self:write(function(now)
    local started = entries.run_in(now, "start", run)
    if started.state ~= "pending" and started.state ~= "interrupted" then
      check.fail("start: %s is already %s", started.id, started.state)
    end
    if started.started and started.state == "pending" then return {} end
    if started.held then check.fail("start: %s is held back, since %s", started.id, started.held) end
    return { { kind = "started", run = started.id } }
  end)
end

---Keeps a run in the record and out of the models.
---@param run apolune.Run|string
---@param reason string
function Campaign:exclude(run, reason)
  check.text("exclude: the reason", reason)
  self:write(function(now) return { entries.excluded(entries.run_in(now, "exclude", run), reason) } end)
end

return Campaign
