---The option `stop`: reasons to end a campaign before its budget.
local acquisition_context = require "apolune.acquisition.context"
local apo_math = require "apolune.trace.math"
local check = require "apolune.base.check"
local fantasy = require "apolune.acquisition.fantasy"
local ranking = require "apolune.advice.ranking"
local responses = require "apolune.model.responses"
local search = require "apolune.plan.search"
local stop_rules = require "apolune.problem.stop_rules"

---A model of fewer runs than this, or than three for each factor, is too often sure and wrong.
local FEWEST_TO_CONVERGE = 10

---@alias apolune.Stop "budget"|"time"|"cost"|"target"|"gain"|"exhausted"|"waiting"

local stop = {}

---Judged as `best` is, so that a lucky reading ends nothing.
---@param snapshot apolune.Snapshot
---@param target table<string, number>
---@return string? id
local function reaching(snapshot, target)
  local ranked, goal = ranking.of(snapshot), snapshot.definition.goal
  for i, run in ipairs(ranked.feasible) do
    local reaches = true
    for _, objective in ipairs(goal.objectives) do
      local wanted, judged = target[objective.name], ranked.judged[i][objective.name]
      if run.censored and run.censored[objective.name] then judged = run.results[objective.name] end
      reaches = reaches
        and not (
          wanted and (goal.is_open(objective, run) or goal.turn(objective, judged) < goal.turn(objective, wanted))
        )
    end
    if reaches and not ranked.suspects[run.id] then return run.id end
  end
  return nil
end

---The greatest expected improvement that a search finds, allowing for the chance of missing the limits.
---@param snapshot apolune.Snapshot
---@return number? gain nil while the models cannot tell
function stop.gain_left(snapshot)
  local now = snapshot.state
  if snapshot.definition.goal.has_only_limits then return nil end
  if #snapshot:current_runs "done" < math.max(FEWEST_TO_CONVERGE, 3 * #snapshot.definition.factors) then return nil end
  for _, objective in ipairs(snapshot.definition.goal.objectives) do
    if not (objective.computed or now:shows_variation(objective.name)) then return nil end
  end
  local models = fantasy.new(snapshot, "prediction")
  if not models.has_feasible then return nil end
  local context = acquisition_context.new(models)
  local function gain(p)
    local objective = snapshot.definition.objective
    if objective then
      return apo_math.log(p.model:expected_improvement(p.x, objective.sign * p.best, objective.sign)) + p.log_feasible
    end
    return (snapshot.definition.goal:is_single() and p.log_gain or p.log_front_gain) + p.log_feasible
  end
  -- Where runs fail the model learns nothing, so its hopes there never fade; the strategy keeps out too.
  local constraints = { context.success and responses.likely_to_work(context.success) }
  local _, value = search.maximize(
    snapshot,
    { score = acquisition_context.score(gain, context), near = models.near, constraints = constraints }
  )
  return value and math.exp(value)
end

---Whether a rule of `stop`, or the budget, says that no more runs are needed. Time is for `run` alone.
---@param snapshot apolune.Snapshot
---@param rules? apolune.StopRules the campaign's by default
---@param budget? integer likewise
---@return apolune.Stop? reason
---@return string? explanation
function stop.reason(snapshot, rules, budget)
  local definition, spent = snapshot.definition, snapshot.state.spent
  rules = rules and stop_rules(rules, definition) or definition.stop
  budget = budget and check.integer("should_stop: the budget", budget, 0) or definition.budget
  local id = rules.target and reaching(snapshot, rules.target --[[@as table]])
  if id then return "target", id .. " has reached the target" end
  if rules.cost and spent >= rules.cost then
    return "cost", ("the runs have cost %.4g of %.4g"):format(spent, rules.cost)
  end
  local gain = rules.gain and stop.gain_left(snapshot)
  if gain and gain < rules.gain then return "gain", ("the next run is expected to gain only %.2g"):format(gain) end
  if budget and snapshot.state:used() >= budget then
    return "budget", ("the budget of %d runs is used"):format(budget)
  end
  return nil
end

return stop
