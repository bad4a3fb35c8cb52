---What the posteriors of several responses say together. They are taken as independent.
local apo_math = require "apolune.trace.math"
local constraint = require "apolune.trace.constraint"
local tables = require "apolune.base.tables"

---@alias apolune.Models table<string, apolune.Posterior> by response

local responses = {}

---@param models apolune.Models
---@param rows apolune.Settings[]
---@return table<string, number>[] means for each row, by response
function responses.means(models, rows)
  local results = tables.map(rows, function() return {} end)
  if #rows == 0 then return results end
  for name, model in pairs(models) do
    local means = model:means(rows)
    for i, result in ipairs(results) do
      result[name] = means[i]
    end
  end
  return results
end

---@param models apolune.Models
---@param limits apolune.Limit[]
---@param x apolune.Settings
---@return apolune.Value log_probability that all are met
function responses.log_feasible(models, limits, x)
  local total = 0
  for _, limit in ipairs(limits) do
    total = total + models[limit.name]:log_within(x, limit)
  end
  return total
end

---@param models apolune.Models
---@param limits apolune.Limit[]
---@return function[] constraints on settings: that each limit is met with its confidence
function responses.chance_constraints(models, limits)
  return tables.map(limits, function(limit)
    local model, least = models[limit.name], math.log(limit.confidence)
    return function(x) return constraint.at_least(model:log_within(x, limit), least) end
  end)
end

---@param success apolune.Posterior of a label that is 1 where a run worked and -1 where it failed
---@return function constraint on settings: that a run is more likely to work than not
function responses.likely_to_work(success)
  return function(x) return constraint.at_least(success:latent_mean(x), 0) end
end

---@param success apolune.Posterior
---@param x apolune.Settings
---@return apolune.Value log_probability that a run works
function responses.log_success(success, x)
  local sd = apo_math.sqrt(success:latent_sd(x) ^ 2 + success.noise_variance)
  return apo_math.log_normal_cdf(success:latent_mean(x) / sd)
end

return responses
