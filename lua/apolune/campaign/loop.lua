---The closed loop: ask, evaluate, tell. It is plain Lua, so `evaluate` may yield.
local check = require "apolune.check"
local core = require "apolune.core"
local entries = require "apolune.campaign.entries"
local state = require "apolune.campaign.state"
local stop = require "apolune.campaign.stop"
local tables = require "apolune.tables"

---@class apolune.Campaign
local Campaign = {}

local SHORTAGES = {
  exhausted = "no untried setting is left",
  restricted = "no untried setting is within reach",
  waiting = "the strategy is waiting for results",
}

---A run that was started and never finished may have used its materials, so it is not evaluated again unasked.
---@param campaign apolune.Campaign
---@return apolune.Run[]
local function mark_interrupted(campaign)
  local made = campaign:write(function(now)
    local unfinished = tables.filter(now:runs_in "pending", function(run) return run.started end)
    return tables.map(unfinished, function(run) return { kind = "interrupted", run = run.id } end)
  end)
  return tables.map(made, function(entry) return campaign:snapshot().by_id[entry.run] end)
end

---Whether a rule of `stop`, or the budget, says that no more runs are needed. Time is for `run` alone.
---@param rules? apolune.StopRules the campaign's by default
---@param budget? integer likewise
---@return apolune.Stop? reason
---@return string? explanation
function Campaign:should_stop(rules, budget)
  local reason, explanation = stop.reason(self, rules and stop.checked(rules, self) or self.stop)
  if reason then return reason, explanation end
  budget = budget and check.integer("should_stop: the budget", budget, 0) or self.budget
  if budget and self:snapshot().proposed - self:snapshot().struck >= budget then
    return "budget", ("the budget of %d runs is used"):format(budget)
  end
  return nil
end

---A batch that is begun is finished, unless the time is up.
---@param campaign apolune.Campaign
---@param rules apolune.StopRules
---@param budget? integer
---@return apolune.Run? run already recorded as started
---@return apolune.Stop? reason why there is none
---@return string? explanation
local function next_run(campaign, rules, budget)
  local now = campaign:snapshot()
  for _, run in ipairs(now.runs) do
    if run.state == "pending" and not run.started or run.state == "interrupted" and campaign.repeatable then
      campaign:start(run)
      return state.export(run)
    end
  end
  local reason, explanation = campaign:should_stop(rules, budget)
  if reason then return nil, reason, explanation end
  local n =
    math.min(campaign.plate and campaign.plate.size or 1, (budget or math.maxinteger) - now.proposed + now.struck)
  local context = campaign.measure and check.type("what measure returns", campaign.measure(), "table")
  local runs, shortage = campaign:propose { n = n, start = true, context = context }
  if runs[1] then return runs[1] end
  return nil, shortage == "waiting" and "waiting" or "exhausted", SHORTAGES[shortage]
end

---Records what an `evaluate` function returned.
---@param run apolune.Run
---@param results any
---@param why any
function Campaign:settle(run, results, why)
  if not results and why ~= nil then return self:fail(run, tostring(why)) end
  if results == nil then
    check.fail("evaluate returned nothing for %s; return the results, or nil and a reason", run.id)
  end
  local ok, message = pcall(self.tell, self, run, results)
  if not ok then error(entries.unrecorded(message, entries.shown(run.id, results)), 0) end
end

---Evaluates runs until there is a reason to stop, carrying on where an earlier call stopped.
---@param options? { budget?: integer, stop?: apolune.StopRules, progress?: fun(run: apolune.Run) }
---@return apolune.Run? best
---@return apolune.Stop reason why it stopped
---@return string explanation
function Campaign:run(options)
  options = check.options("run", options, { "budget", "stop", "progress" })
  local progress = check.optional("run: progress", options.progress, "function") or function() end
  if not self.evaluate then
    check.fail "run: the campaign has no evaluate function; give it one, or use ask and tell"
  end
  local rules, budget, began =
    options.stop and stop.checked(options.stop, self) or self.stop, options.budget or self.budget, core.now()
  if not (budget or next(rules)) then check.fail "run: the campaign has no budget, and no other reason to stop" end
  budget = budget and check.integer("run: budget", budget, 0)
  local _ <close> = self.file and core.lock(self.file)
  for _, run in ipairs(mark_interrupted(self)) do
    if not self.repeatable then progress(state.export(run)) end
  end
  while true do
    if rules.seconds and core.now() - began >= rules.seconds then
      return self:best(), "time", ("%s seconds have passed"):format(check.show(rules.seconds))
    end
    local run, reason, explanation = next_run(self, rules, budget)
    if not run then
      ---@cast reason -?
      ---@cast explanation -?
      return self:best(), reason, explanation
    end
    local id = run.id
    self:settle(run, self.evaluate(run.settings, run))
    progress(state.export(self:snapshot().by_id[id]))
  end
end

return Campaign
