---The `p` that an acquisition is given. Fields are computed when read, so a score pays only for what it uses.
local apo_math = require "apolune.math"
local check = require "apolune.check"
local core = require "apolune.core"
local effort = require "apolune.effort"
local surrogate = require "apolune.surrogate"
local tables = require "apolune.tables"
local utility = require "apolune.strategy.utility"

---A draw is exact at so many settings. Every other one lies near a promising run.
local DRAWN_AT = 128

---@class apolune.Moments
---@field mean apolune.Value
---@field sd apolune.Value
---@field best number
---@field noise_sd number

---@class apolune.Outlook: apolune.Moments in the objective's units, turned so that larger is better
---@field latent apolune.Moments the same on the model's Gaussian scale
---@field warp fun(value: apolune.Value): apolune.Value from the first scale to the second
---@field responses table<string, { mean: apolune.Value, sd: apolune.Value }>
---@field x apolune.Settings
---@field log_feasible apolune.Value
---@field log_gain apolune.Value
---@field log_front_gain apolune.Value
---@field draw apolune.Value
---@field cost apolune.Value
---@field step integer
---@field budget? integer
---@field last? apolune.Settings
---@field model apolune.Surrogate
---@field sample fun(n: integer): apolune.Settings[]
---@field random apolune.Random

---What is the same at every setting.
---@class apolune.Situation
---@field campaign apolune.Campaign
---@field belief apolune.Belief
---@field model? apolune.Surrogate of the objective, if there is only one, to be maximized or minimized
---@field reads_feasible? boolean set once a score has read p.log_feasible
---@field success? apolune.GP
---@field step integer
---@field last? apolune.Settings
---@field key integer
---@field after? apolune.Settings[] the runs of the batch so far
---@field made table<any, any> samples and draws, which every call of the score must share
---@field nudge? { mean: number, sd: number } shares of the deviation that are added to the prediction

local outlook = {}

---@param sign integer
---@param value apolune.Value
---@return apolune.Value
local function turned(sign, value) return sign > 0 and value or -value end

---@param nudge? { mean: number, sd: number }
---@param mean apolune.Value
---@param sd apolune.Value
---@return apolune.Value mean
---@return apolune.Value sd
local function nudged(nudge, mean, sd)
  if not nudge then return mean, sd end
  return mean + nudge.mean * sd, sd + nudge.sd * sd
end

---@param situation apolune.Situation
---@param n integer
---@return apolune.Settings[]
local function sample(situation, n)
  situation.made[n] = situation.made[n] or situation.campaign:sample(n, situation.key, situation.after)
  return situation.made[n]
end

---@param situation apolune.Situation
---@return apolune.Settings[]
local function drawing_places(situation)
  local campaign, near, random = situation.campaign, situation.belief.near, core.random(situation.key)
  local coordinates = campaign.space.coordinates
  return tables.joined(
    near,
    tables.map(sample(situation, DRAWN_AT), function(far, i)
      if i % 2 == 1 then return far end
      local from, reach = campaign:point_of(near[random(#near)], "a draw"), random() ^ 3
      return coordinates:decode(coordinates:round(tables.map(coordinates:encode(far, "a draw"), function(value, j)
        if campaign.factors[j].given then return 0 end
        if campaign.factors[j].kind == "categorical" then return random() < reach and value or from[j] end
        return from[j] + reach * (value - from[j])
      end)))
    end)
  )
end

---@param situation apolune.Situation
---@param x apolune.Settings
---@return table<string, apolune.Value> objectives
local function drawn(situation, x)
  local made, values = situation.made, {}
  made.places = made.places or situation.campaign:at_present(drawing_places(situation))
  for j, objective in ipairs(situation.belief.goal.objectives) do
    local model = situation.belief.models[objective.name]
    made[objective] = made[objective] or model:draw(made.places, core.key(situation.key, j))
    local shift = situation.nudge and situation.nudge.mean * model:sd(x)
    values[objective.name] = shift and made[objective](x) + shift or made[objective](x)
  end
  return values
end

---@alias apolune.Fields table<string, fun(p: table, situation: apolune.Situation): any>

---Where the goal is one modelled response, to be maximized or minimized.
---@type apolune.Fields
local OF_A_RESPONSE = {
  latent = function(p, situation)
    local gp = situation.model.gp
    local mean, sd = nudged(situation.nudge, turned(situation.campaign.objective.sign, gp:mean(p.x)), gp:sd(p.x))
    return {
      mean = mean,
      sd = sd,
      best = situation.belief.latent_best,
      noise_sd = math.sqrt(gp.noise_variance),
    }
  end,
  log_gain = function(p) return apo_math.log_expected_improvement(p.latent.mean - p.latent.best, p.latent.sd) end,
  mean = function(p, situation)
    local objective = situation.campaign.objective --[[@as apolune.Response]]
    return turned(objective.sign, p.responses[objective.name].mean)
  end,
  sd = function(p, situation) return p.responses[situation.campaign.objective.name].sd end,
  best = function(_, situation)
    local sign = situation.campaign.objective.sign
    return sign * situation.model.warp.inverse(sign * situation.belief.latent_best)
  end,
  noise_sd = function(p, situation)
    local slope = situation.model.warp.slope(situation.campaign.objective.sign * p.best)
    return p.latent.noise_sd / slope
  end,
  warp = function(_, situation)
    local sign, forward = situation.campaign.objective.sign, situation.model.warp.forward
    return function(value) return turned(sign, forward(turned(sign, value))) end
  end,
  model = function(_, situation) return situation.model end,
}

---Where it is a target, a formula or a preference, these speak of its utility.
---@type apolune.Fields
local OF_A_UTILITY = {
  latent = function(p, situation)
    local mean, sd = utility.moments(situation.belief.goal, p.responses)
    return setmetatable({ mean = mean, sd = sd }, { __index = p })
  end,
  log_gain = function(p, situation) return situation.belief:log_utility_gain(p.responses) end,
  mean = function(p) return p.latent.mean end,
  sd = function(p) return p.latent.sd end,
  best = function(_, situation) return situation.belief:best_utility() end,
  noise_sd = function(_, situation)
    local at_best, near = {}, situation.belief.near[1]
    for name, model in pairs(situation.belief.models) do
      local noisy, mean, sd = select(2, model:predict({ near }, { noise = true }))[1], model:moments(near)
      at_best[name] = { mean = mean, sd = math.sqrt(math.max(noisy ^ 2 - sd ^ 2, 0)) }
    end
    return (select(2, utility.moments(situation.belief.goal, at_best)))
  end,
  warp = function()
    return function(value) return value end
  end,
  model = function(_, situation)
    local objectives = situation.belief.goal.objectives
    if #objectives > 1 then check.fail "p.model needs a campaign with one objective; read p.responses" end
    return situation.belief.models[objectives[1].name]
  end,
}

---@type apolune.Fields
local FIELDS = {
  responses = function(p, situation)
    local objective, responses = situation.campaign.objective, {}
    for _, response in ipairs(situation.campaign.responses) do
      local mean, sd
      if response == objective then
        mean, sd = situation.model.warp.moments(turned(response.sign, p.latent.mean), p.latent.sd)
      else
        mean, sd = nudged(situation.nudge, situation.belief.models[response.name]:moments(p.x))
      end
      responses[response.name] = { mean = mean, sd = sd }
    end
    return responses
  end,
  log_front_gain = function(p, situation)
    if situation.belief.goal:is_single() then
      check.fail "hypervolume improvement needs two or more objectives, and no preference"
    end
    return situation.belief:log_front_gain(p.responses)
  end,
  draw = function(p, situation)
    local goal, values, outcome = situation.belief.goal, drawn(situation, p.x), {}
    if goal:is_single() then return goal:utility(values) end
    for name, value in pairs(values) do
      outcome[name] = { mean = value }
    end
    return situation.belief:log_front_gain(outcome, true)
  end,
  log_feasible = function(p, situation)
    situation.reads_feasible = true
    local success = situation.success
    local within = surrogate.log_feasible(situation.belief.models, situation.belief.limits, p.x)
    if not success then return within end
    return within
      + apo_math.log_normal_cdf(success:mean(p.x) / apo_math.sqrt(success:sd(p.x) ^ 2 + success.noise_variance))
  end,
  cost = function(p, situation)
    local cost = situation.campaign.cost
    return cost and cost(p.x, situation.last or p.x) or 1
  end,
  step = function(_, situation) return situation.step end,
  budget = function(_, situation) return situation.campaign.budget end,
  last = function(_, situation) return situation.last end,
  -- Every call of the acquisition sees the same draws, so that it stays one function of the settings.
  random = function(_, situation) return core.random(situation.key) end,
  sample = function(_, situation)
    return function(n) return sample(situation, check.integer("p.sample: n", n, 0, effort.MOST_SPREAD)) end
  end,
}
OF_A_RESPONSE, OF_A_UTILITY = tables.copy(FIELDS, OF_A_RESPONSE), tables.copy(FIELDS, OF_A_UTILITY)

---@param believed apolune.Belief
---@param fields { step: integer, key: integer, last?: apolune.Settings, after?: apolune.Settings[] }
---@return apolune.Situation
function outlook.situation(believed, fields)
  local campaign = believed.campaign
  return tables.copy(fields, {
    campaign = campaign,
    belief = believed,
    model = campaign.objective and believed.models[campaign.objective.name],
    success = campaign:success_model(),
    made = {},
  })
end

---The acquisition as a function of the settings.
---@param acquisition apolune.Acquisition
---@param situation apolune.Situation
---@return fun(x: apolune.Settings): apolune.Value
function outlook.score(acquisition, situation)
  local fields = situation.model and OF_A_RESPONSE or situation.belief.goal:is_single() and OF_A_UTILITY or FIELDS
  local lookup = {
    __index = function(p, name)
      local field = fields[name]
      if not field and OF_A_UTILITY[name] then
        check.fail("p.%s needs a campaign with one objective; use apo.acquisition.log_hvi, or read p.responses", name)
      elseif not field then
        check.fail("p has no field %s%s", check.show(name), check.suggestion(name, check.sorted_keys(fields)))
      end
      local value = field(p, situation)
      p[name] = value
      return value
    end,
  }
  return function(x) return (acquisition(setmetatable({ x = x }, lookup))) end
end

---A tolerance that means the same for every score and in any units: the change in the score if the model's mean
---or its deviation, whichever matters more, were off by `share` of that deviation.
---@param acquisition apolune.Acquisition
---@param situation apolune.Situation
---@param share number
---@return apolune.Tolerance
function outlook.tolerance(acquisition, situation, share)
  return function(settings, value)
    local function scored(mean, sd)
      return outlook.score(acquisition, tables.copy(situation, { nudge = { mean = mean, sd = sd } }))(settings)
    end
    local plain = scored(0, 0)
    local change = math.max(math.abs(scored(share, 0) - plain), math.abs(scored(0, share) - plain))
    if change == 0 or not check.is_finite(change) then change = share * math.abs(value) end
    return change, situation.model and 0.05 * share * situation.model.gp:sd(settings)
  end
end

return outlook
