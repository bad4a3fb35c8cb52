---A least-squares fit as a posterior: Student's t on the scale of its transform.
local apo_math = require "apolune.trace.math"
local posterior = require "apolune.model.posterior"
local tables = require "apolune.base.tables"

---@param fit apolune.Fit
---@return apolune.Posterior
return function(fit)
  local transform, least_df = fit.study.transform, math.huge
  for _, coefficient in ipairs(fit.estimates) do -- in a split plot, the degrees of a mean depend on the settings
    least_df = math.min(least_df, coefficient.df or 1)
  end
  local latent = {
    count = fit.count,
    noise_variance = fit.noise_variance,
    notes = fit.notes,
    factors = fit.factors,
    mean = function(_, x) return fit:latent_mean(x) end,
    sd = function(_, x) return apo_math.sqrt(fit:latent_variance(x)) end,
  }
  return posterior.new(latent, transform --[[@as apolune.Warp]], {
    fit = fit,
    mean = function(_, x) return fit:mean(x) end,
    sd = function(_, x) return fit:sd(x) end,
    predict = function(_, rows, options) return fit:predict(rows, options) end,
    latent_variance = function(_, x) return fit:latent_variance(x) end,
    degrees_of_freedom = function(_, of) return math.max(1, of == "run" and fit.estimate.total_df or least_df) end,
    sample = false,
    intervals = function(_, rows, options)
      local prefix = options.noise and "run_" or ""
      return tables.map(rows, function(row)
        local band = fit:band(row, options.confidence or fit.study.confidence)
        return { mean = band.mean, lower = band[prefix .. "lower"], upper = band[prefix .. "upper"] }
      end)
    end,
  })
end
