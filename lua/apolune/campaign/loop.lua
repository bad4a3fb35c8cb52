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

---@param now apolune.State
---@return apolune.Run[]
local function unfinished(now)
  return tables.filter(now:runs_in "pending", function(run) return run.started end)
end

---A run that was started and never finished may have used its materials, so it is not evaluated again unasked.
---@param resumed table<string, boolean> by id, those that an executor has taken over
---@return apolune.Run[]
function Campaign:mark_interrupted(resumed)
  local made = self:write(function(now)
    local left = tables.filter(unfinished(now), function(run) return not resumed[run.id] end)
    return tables.map(left, function(run) return { kind = "interrupted", run = run.id } end)
  end)
  return tables.map(made, function(entry) return self:snapshot().by_id[entry.run] end)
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
  if budget and self:snapshot():used() >= budget then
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
    local is_due = run.state == "pending" and not run.started or run.state == "interrupted" and campaign.repeatable
    if is_due and not run.held then
      campaign:start(run)
      return state.export(run)
    end
  end
  local reason, explanation = campaign:should_stop(rules, budget)
  if reason then return nil, reason, explanation end
  local n = math.min(campaign.plate and campaign.plate.size or 1, (budget or math.maxinteger) - now:used())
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

---@alias apolune.Next fun(): apolune.Run?, apolune.Stop?, string?

---@param campaign apolune.Campaign
---@param upcoming apolune.Next
---@param report fun(id: string)
---@return apolune.Stop?
---@return string?
local function one_by_one(campaign, upcoming, report)
  while true do
    local run, reason, explanation = upcoming()
    if not run then return reason, explanation end
    local id = run.id
    campaign:settle(run, campaign.evaluate(run.settings, run))
    report(id)
  end
end

---Keeps the workers busy. An error waits for the programs in progress, if it would else cost their results.
---@param pool apolune.Pool
---@param upcoming apolune.Next
---@param report fun(id: string)
---@return apolune.Stop?
---@return string?
local function side_by_side(pool, upcoming, report)
  local run, reason, explanation, failure
  local function guarded(step, ...)
    local ok, message = pcall(step, ...)
    if not ok and pool.runner.outlives_us then error(message, 0) end
    failure = failure or not ok and { message }
  end
  local function fill()
    while pool:has_room() do
      run, reason, explanation = upcoming()
      if not run then return end
      pool:launch(run.id)
    end
  end
  local function conclude(ended)
    if pool:conclude(ended, not failure) then report(ended.run.id) end
  end
  while pool:has_ended() do -- what an earlier call left is learnt from before anything is proposed
    guarded(conclude, pool:next_ended())
  end
  while true do
    if not failure then guarded(fill) end
    if not pool.attempts[1] then break end
    guarded(conclude, pool:next_ended())
  end
  if failure then error(failure[1], 0) end
  return reason, explanation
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
  local executor = type(self.evaluate) == "table" and self.evaluate --[[@as apolune.Executor]]
  local pool <close> = executor and executor:open(self)
  local function report(id) progress(state.export(self:snapshot().by_id[id])) end
  for _, run in ipairs(self:mark_interrupted(pool and pool:resume(unfinished(self:snapshot())) or {})) do
    if not self.repeatable or run.held then report(run.id) end
  end
  local function upcoming()
    if rules.seconds and core.now() - began >= rules.seconds then
      return nil, "time", ("%s seconds have passed"):format(check.show(rules.seconds))
    end
    return next_run(self, rules, budget)
  end
  local reason, explanation = (pool and side_by_side or one_by_one)(pool or self --[[@as any]], upcoming, report)
  ---@cast reason -?
  ---@cast explanation -?
  local held = tables.pluck(tables.filter(self:snapshot().runs, state.is_held_back), "id")
  return self:best(), reason, explanation .. (held[1] and "; held back: " .. table.concat(held, ", ") or "")
end

return Campaign
