---The option `stop`: reasons to end a campaign before its budget.
local apo_math = require "apolune.math"
local belief = require "apolune.strategy.belief"
local check = require "apolune.check"
local outlook = require "apolune.strategy.outlook"
local surrogate = require "apolune.surrogate"
local tables = require "apolune.tables"

---A model of fewer runs than this, or than three for each factor, is too often sure and wrong.
local FEWEST_TO_CONVERGE = 10

---@class apolune.StopRules
---@field seconds? number
---@field cost? number
---@field target? number|table<string, number>|true
---@field gain? number

---@alias apolune.Stop "budget"|"time"|"cost"|"target"|"gain"|"exhausted"|"waiting"

local stop = {}

---@param given any
---@param campaign apolune.Campaign
---@return apolune.StopRules
function stop.checked(given, campaign)
  local rules = tables.copy(check.options("stop", given, { "seconds", "cost", "target", "gain" }))
  for _, key in ipairs { "seconds", "cost", "gain" } do
    if rules[key] ~= nil then check.positive("stop." .. key, rules[key]) end
  end
  if rules.cost and not campaign.cost then check.fail "stop.cost needs the campaign's option cost" end
  if campaign.goal.has_only_limits and (rules.gain or rules.target ~= nil and rules.target ~= true) then
    check.fail "stop: with only limits there is no gain or value to reach; target = true stops once a run meets them"
  end
  if rules.target == nil or campaign.goal.has_only_limits then return rules end
  local names = tables.pluck(campaign.goal.objectives, "name")
  if type(rules.target) ~= "table" and #names == 1 then rules.target = { [names[1]] = rules.target } end
  if type(rules.target) ~= "table" or not next(rules.target) then
    check.refuse("stop.target", "a table keyed by " .. table.concat(names, ", "), rules.target)
  end
  for name, value in pairs(check.options("stop.target", rules.target, names)) do
    check.number("stop.target." .. name, value)
  end
  return rules
end

---Judged as `best` is, so that a lucky reading ends nothing.
---@param campaign apolune.Campaign
---@param target table<string, number>
---@return string? id
local function reaching(campaign, target)
  local verdict, goal = campaign:verdict(), campaign.goal
  for i, run in ipairs(verdict.feasible) do
    local reaches = true
    for _, objective in ipairs(goal.objectives) do
      local wanted, judged = target[objective.name], verdict.judged[i][objective.name]
      if run.censored and run.censored[objective.name] then judged = run.results[objective.name] end
      reaches = reaches
        and not (
          wanted and (goal.is_open(objective, run) or goal.turn(objective, judged) < goal.turn(objective, wanted))
        )
    end
    if reaches and not verdict.suspects[run.id] then return run.id end
  end
  return nil
end

---The greatest expected improvement that a search finds, allowing for the chance of missing the limits.
---@param campaign apolune.Campaign
---@return number? gain nil while the models cannot tell
function stop.gain_left(campaign)
  local now = campaign:snapshot()
  if campaign.goal.has_only_limits then return nil end
  if #campaign:current_runs "done" < math.max(FEWEST_TO_CONVERGE, 3 * #campaign.factors) then return nil end
  for _, objective in ipairs(campaign.goal.objectives) do
    if not (objective.computed or now:shows_variation(objective.name)) then return nil end
  end
  local believed = belief.new(campaign, "prediction")
  if not believed.has_feasible then return nil end
  local situation = outlook.situation(believed, { step = now.proposed + 1, key = campaign.seed })
  local function gain(p)
    local objective = campaign.objective
    if objective then
      return apo_math.log(p.model:expected_gain(p.x, believed.latent_best, objective.sign)) + p.log_feasible
    end
    return (campaign.goal:is_single() and p.log_gain or p.log_front_gain) + p.log_feasible
  end
  -- Where runs fail the model learns nothing, so its hopes there never fade; the strategy keeps out too.
  local constraints = { situation.success and surrogate.likely_to_work(situation.success) }
  local _, value =
    campaign:search { score = outlook.score(gain, situation), near = believed.near, constraints = constraints }
  return value and math.exp(value)
end

---@param campaign apolune.Campaign
---@param rules apolune.StopRules
---@return apolune.Stop? reason
---@return string? explanation
function stop.reason(campaign, rules)
  local id = rules.target and reaching(campaign, rules.target --[[@as table]])
  if id then return "target", id .. " has reached the target" end
  local spent = campaign:snapshot().spent
  if rules.cost and spent >= rules.cost then
    return "cost", ("the runs have cost %.4g of %.4g"):format(spent, rules.cost)
  end
  local gain = rules.gain and stop.gain_left(campaign)
  if gain and gain < rules.gain then return "gain", ("the next run is expected to gain only %.2g"):format(gain) end
  return nil
end

return stop
