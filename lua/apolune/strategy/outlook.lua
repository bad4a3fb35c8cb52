---The `p` that an acquisition is given. Fields are computed when read, so a score pays only for what it uses.
local apo_math = require "apolune.math"
local check = require "apolune.check"
local core = require "apolune.core"
local surrogate = require "apolune.surrogate"
local tables = require "apolune.tables"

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
---@field log_front_gain apolune.Value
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
---@field model? apolune.Surrogate of the objective, if there is only one
---@field reads_feasible? boolean set once a score has read p.log_feasible
---@field success? apolune.GP
---@field step integer
---@field last? apolune.Settings
---@field key integer
---@field samples table<integer, apolune.Settings[]>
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

local OF_ONE_OBJECTIVE = { "latent", "mean", "sd", "best", "noise_sd", "warp", "model" }

---@type table<string, fun(p: table, situation: apolune.Situation, index: integer): any>
local FIELDS = {
  latent = function(p, situation, index)
    local gp = situation.model.members[index].gp
    local mean, sd = nudged(situation.nudge, turned(situation.campaign.objective.sign, gp:mean(p.x)), gp:sd(p.x))
    return {
      mean = mean,
      sd = sd,
      best = situation.belief.bests[index],
      noise_sd = math.sqrt(gp.noise_variance),
    }
  end,
  responses = function(p, situation, index)
    local objective, responses = situation.campaign.objective, {}
    for _, response in ipairs(situation.campaign.responses) do
      local mean, sd
      if response == objective then
        mean, sd = situation.model.members[index].warp.moments(turned(response.sign, p.latent.mean), p.latent.sd)
      else
        mean, sd = nudged(situation.nudge, situation.belief.models[response.name]:moments(p.x))
      end
      responses[response.name] = { mean = mean, sd = sd }
    end
    return responses
  end,
  log_front_gain = function(p, situation)
    if situation.model then check.fail "hypervolume improvement needs two or more objectives" end
    return situation.belief:log_front_gain(p.responses)
  end,
  mean = function(p, situation)
    local objective = situation.campaign.objective --[[@as apolune.Response]]
    return turned(objective.sign, p.responses[objective.name].mean)
  end,
  sd = function(p, situation) return p.responses[situation.campaign.objective.name].sd end,
  best = function(_, situation, index)
    local sign = situation.campaign.objective.sign
    return sign * situation.model.members[index].warp.inverse(sign * situation.belief.bests[index])
  end,
  noise_sd = function(p, situation, index)
    local slope = situation.model.members[index].warp.slope(situation.campaign.objective.sign * p.best)
    return p.latent.noise_sd / slope
  end,
  warp = function(_, situation, index)
    local sign, forward = situation.campaign.objective.sign, situation.model.members[index].warp.forward
    return function(value) return turned(sign, forward(turned(sign, value))) end
  end,
  log_feasible = function(p, situation)
    situation.reads_feasible = true
    local success = situation.success
    local within = surrogate.log_feasible(situation.belief.models, situation.campaign.goal.limits, p.x)
    if not success then return within end
    return within
      + apo_math.log_normal_cdf(success:mean(p.x) / apo_math.sqrt(success:sd(p.x) ^ 2 + success.noise_variance))
  end,
  step = function(_, situation) return situation.step end,
  budget = function(_, situation) return situation.campaign.budget end,
  last = function(_, situation) return situation.last end,
  model = function(_, situation) return situation.model end,
  -- Every call of the acquisition sees the same draws, so that it stays one function of the settings.
  random = function(_, situation) return core.random(situation.key) end,
  sample = function(_, situation)
    return function(n)
      check.integer("p.sample: n", n, 0)
      situation.samples[n] = situation.samples[n] or situation.campaign:spread(n, { seed = situation.key })
      return situation.samples[n]
    end
  end,
}

---The acquisition as a function of the settings, averaged over the members of the model.
---@param acquisition apolune.Acquisition
---@param situation apolune.Situation
---@return fun(x: apolune.Settings): apolune.Value
function outlook.score(acquisition, situation)
  local members, lookups = situation.model and situation.model.members or { { weight = 1 } }, {}
  for index in ipairs(members) do
    lookups[index] = {
      __index = function(p, name)
        local field = FIELDS[name]
        if not field then
          check.fail("p has no field %s%s", check.show(name), check.suggestion(name, check.sorted_keys(FIELDS)))
        end
        if not situation.model and check.find(OF_ONE_OBJECTIVE, name) then
          check.fail("p.%s needs a campaign with one objective; use apo.acquisition.log_hvi, or read p.responses", name)
        end
        local value = field(p, situation, index)
        p[name] = value
        return value
      end,
    }
  end
  return function(x)
    local total = 0
    for index, member in ipairs(members) do
      local score = acquisition(setmetatable({ x = x }, lookups[index]))
      if #members == 1 then return score end
      total = total + member.weight * score
    end
    return total
  end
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
