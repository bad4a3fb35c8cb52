---What the model says of settings that have not been run: the best one, and how much any is expected to gain.
local apo_math = require "apolune.math"
local check = require "apolune.check"
local proof = require "apolune.proof"
local surrogate = require "apolune.surrogate"
local tables = require "apolune.tables"
local utility = require "apolune.strategy.utility"

---A proof of the best mean is closed within this share of the model's deviation there.
local SHARE_OF_DEVIATION = 0.005

---Chances of meeting the limits that differ by less count as the same.
local SAME_CHANCE = 1e-3

local optimum = {}

---The user's constraints, and that a run is more likely to work than not.
---@param campaign apolune.Campaign
---@param given any
---@return function[]
local function constraints_of(campaign, given)
  local constraints, success = tables.copy(check.list("constraints", given or {})), campaign:success_model()
  if success then constraints[#constraints + 1] = surrogate.likely_to_work(success) end
  return constraints
end

---@class apolune.BestSetting
---@field settings apolune.Settings
---@field predicted table<string, apolune.Prediction>
---@field chance? number of meeting every limit, where there is no objective
---@field certificate? apolune.Certificate its bound is the best mean, or chance, that any allowed setting can have

---@param campaign apolune.Campaign
---@param near apolune.Settings
---@param options apolune.BestOptions
---@return apolune.BestSetting?
---@return string? reason
function optimum.best_setting(campaign, near, options)
  proof.check("best", options)
  local goal, models, context = campaign.goal, campaign:models(), campaign:present(options.context, "best: context")
  local limits = surrogate.chance_constraints(models, campaign.uncertain_limits)
  local function predicted(x, with_doubt)
    local responses = {}
    for _, objective in ipairs(goal.objectives) do
      local model = models[objective.name]
      responses[objective.name] = with_doubt and { mean = model:mean(x), sd = model:sd(x) } or model:mean(x)
    end
    return responses
  end
  local function doubt(x)
    if campaign.objective then return models[campaign.objective.name]:sd(x) end
    return math.max(select(2, utility.moments(goal, predicted(x, true))), 1e-4 * math.abs(goal:utility(predicted(x))))
  end
  near = campaign.space.coordinates:normalize(tables.copy(near, context), "best")
  local constraints = tables.joined(constraints_of(campaign, options.constraints), limits)
  local settings, _, certificate = campaign:search {
    score = function(x) return goal:utility(predicted(x)) end,
    context = options.context,
    constraints = constraints,
    near = { near },
    repeats = true,
    certify = options.certify,
    time_limit = options.time_limit,
    tolerance = options.tolerance or function(found) return SHARE_OF_DEVIATION * doubt(found) end,
  }
  if not settings and options.constraints then return nil, "no setting was found that meets the constraints" end
  if not settings and #limits > 0 then return nil, "no setting was found that meets the limits with confidence" end
  settings = settings or tables.copy(near)
  if certificate and not goal.preference and goal.objectives[1].sign <= 0 then
    certificate.value, certificate.bound = -certificate.value, -certificate.bound
  end
  return { settings = settings, predicted = campaign:predict(settings), certificate = certificate }
end

---Of the runs that are all but the likeliest to meet every limit again, the one with the widest margin.
---@param campaign apolune.Campaign
---@param runs apolune.Run[]
---@return apolune.Run?
function optimum.likeliest_run(campaign, runs)
  local models, chances, most = campaign:models(), {}, 0
  for i, row in ipairs(campaign:at_present(tables.pluck(runs, "settings"))) do
    chances[runs[i]] = math.exp(surrogate.log_feasible(models, campaign.uncertain_limits, row, true))
    most = math.max(most, chances[runs[i]])
  end
  runs = tables.filter(runs, function(run) return chances[run] >= most - SAME_CHANCE end)
  local means = surrogate.means(models, campaign:at_present(tables.pluck(runs, "settings")))
  return campaign.goal:by_margin(campaign:current_runs "done"):best(runs, means)
end

---@param campaign apolune.Campaign
---@param near? apolune.Run
---@param options apolune.BestOptions
---@return apolune.BestSetting?
---@return string? reason
function optimum.likeliest_setting(campaign, near, options)
  proof.check("best", options)
  local done, context = campaign:current_runs "done", campaign:present(options.context, "best: context")
  if not done[1] then return nil, campaign:verdict().reason end
  local models, start = campaign:models(), tables.copy((near or done[1]).settings, context)
  local settings, value, certificate = campaign:search {
    score = function(x) return surrogate.log_feasible(models, campaign.uncertain_limits, x, true) end,
    context = options.context,
    constraints = constraints_of(campaign, options.constraints),
    near = { campaign.space.coordinates:normalize(start, "best") },
    repeats = true,
    certify = options.certify,
    time_limit = options.time_limit,
    tolerance = options.tolerance or SAME_CHANCE,
  }
  if not (settings and value) then return nil, "no setting was found that meets the constraints" end
  if certificate then
    certificate.value, certificate.bound = math.exp(certificate.value), math.min(math.exp(certificate.bound), 1)
    certificate.gap = certificate.bound - certificate.value
  end
  return {
    settings = settings,
    predicted = campaign:predict(settings),
    chance = math.exp(value),
    certificate = certificate,
  }
end

---@class apolune.Gain
---@field settings apolune.Settings where the most was found
---@field value number the expected improvement there
---@field bound number no allowed setting has more

---@param campaign apolune.Campaign
---@param amount number
---@param options { constraints?: function[], time_limit?: number }
---@return boolean proven
---@return apolune.Gain? gain nil if no setting is allowed, or no run meets the limits
function optimum.gains_at_most(campaign, amount, options)
  local model, sign = campaign:model(), campaign.objective.sign
  local observed = campaign:at_present(tables.pluck(campaign.goal:meeting(campaign:current_runs "done"), "settings"))
  if #observed == 0 then return false end
  local to_beat, models, limits = model:best(observed, sign), campaign:models(), campaign.uncertain_limits
  local best = campaign:best()
  local settings, value, certificate = campaign:search {
    score = function(x)
      local gain = model:expected_gain(x, to_beat, sign)
      return #limits == 0 and gain or gain * apo_math.exp(surrogate.log_feasible(models, limits, x))
    end,
    constraints = constraints_of(campaign, options.constraints),
    near = { best and best.settings },
    repeats = true,
    certify = true,
    time_limit = options.time_limit,
    -- Only the side of `amount` matters. Half of the room is left for better settings found on the way.
    tolerance = function(_, found) return math.max(math.abs(amount - found) / 2, 1e-3 * amount) end,
  }
  if not (settings and certificate) then return false end
  return certificate.bound <= amount, { settings = settings, value = value, bound = certificate.bound }
end

return optimum
