---What a 95% interval must allow for beyond a model's deviation, which takes the hyperparameters as known.
local core = require "apolune.core"
local tables = require "apolune.tables"

---A fit to few runs often takes their noise for signal. Rival fits have these shares of the results' spread as their
---noise, each with this prior weight where the fit itself has 1.
local RIVAL_NOISES, RIVAL_WEIGHT = { 0.1, 0.25, 0.6 }, 0.6

---More runs than this settle the noise.
local MOST_IN_DOUBT = 200

---@class apolune.Allowance
---@field multiple number of the deviation
---@field hidden number variance of the noise that the fit may have missed

---@param model apolune.Surrogate
---@param name string
---@param fit fun(noise: number): apolune.Surrogate of the same runs
---@return number variance
local function hidden_noise(model, name, fit)
  local values = tables.map(model.runs, function(run) return model.warp.forward(run.results[name]) end)
  local spread, gp = select(4, core.column_summary(core.array(values), 1)), model.gp
  local total, hidden = 1, 0
  for _, share in ipairs(RIVAL_NOISES) do
    local more = (share * spread) ^ 2 - gp.noise_variance
    if more > 0 then
      local weight = RIVAL_WEIGHT
        * math.exp(math.min(fit(share * spread).gp:log_likelihood() - gp:log_likelihood(), 50))
      total, hidden = total + weight, hidden + weight * more
    end
  end
  return hidden / total
end

---A formula's fit has made its own allowance, and a user's own fit or a bare likelihood is taken as it is.
---@param model apolune.Surrogate
---@param response apolune.Response
---@param fit fun(noise: number): apolune.Surrogate of the same runs
---@return (fun(): apolune.Allowance)? find which makes its fits when first called
return function(model, response, fit)
  local options, name, count, found = response.model, response.name, #model.runs, nil
  if count < 2 or options.fit or options.priors == false or type(options.mean) == "function" then return nil end
  return function()
    if found then return found end
    local is_stated = options.noise or tables.filter(model.runs, function(run) return run.sd and run.sd[name] end)[1]
    found = {
      multiple = core.t_quantile(0.975, math.max(count - 1, 3)),
      hidden = (is_stated or count > MOST_IN_DOUBT) and 0 or hidden_noise(model, name, fit),
    }
    return found
  end
end
