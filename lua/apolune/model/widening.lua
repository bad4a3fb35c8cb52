---What a 95% interval must allow for beyond a model's deviation, which takes the hyperparameters as known.
local core = require "apolune.core"
local tables = require "apolune.base.tables"

---A fit to few runs often takes their noise for signal. Rival fits have these shares of the results' spread as their
---noise, each with this prior weight where the fit itself has 1.
local RIVAL_NOISES, RIVAL_WEIGHT = { 0.1, 0.25, 0.6 }, 0.6

---More runs than this settle the noise.
local MOST_UNSETTLED = 200

---@class apolune.Widening
---@field df? number of Student's t, in place of the normal distribution
---@field variance number of the noise that the fit may have missed

---@param model apolune.Posterior
---@param name string
---@param fit fun(noise: number): apolune.Posterior of the same runs
---@return number variance
local function missed_noise(model, name, fit)
  local values = tables.map(model.runs, function(run) return model.warp.forward(run.results[name]) end)
  local spread = select(4, core.column_summary(core.array(values), 1))
  local total, missed = 1, 0
  for _, share in ipairs(RIVAL_NOISES) do
    local more = (share * spread) ^ 2 - model.noise_variance
    if more > 0 then
      local weight = RIVAL_WEIGHT
        * math.exp(math.min(fit(share * spread):log_likelihood() - model:log_likelihood(), 50))
      total, missed = total + weight, missed + weight * more
    end
  end
  return missed / total
end

---A formula's fit has widened its own deviations, and a user's own fit or a bare likelihood is taken as it is.
---@param model apolune.Posterior
---@param response apolune.Response
---@param fit fun(noise: number): apolune.Posterior of the same runs
---@return (fun(): apolune.Widening)? find which makes its fits when first called
return function(model, response, fit)
  local options, name, count, found = response.model, response.name, #model.runs, nil
  if count < 2 or options.fit or options.priors == false or type(options.mean) == "function" then return nil end
  return function()
    if found then return found end
    local is_stated = options.noise or tables.any(model.runs, function(run) return run.sd and run.sd[name] end)
    found = {
      df = math.max(count - 1, 3),
      variance = (is_stated or count > MOST_UNSETTLED) and 0 or missed_noise(model, name, fit),
    }
    return found
  end
end
