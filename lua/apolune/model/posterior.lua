---The posterior of one response: the interface through which every model is predicted, plotted, searched and proven.
---
---It joins a latent model, whose predictions are Gaussian, to a monotone warp from the response's units to that
---model's scale. Methods speak in the response's units unless their name says "latent". Where one takes a single `x`,
---that may hold symbols.
local apo_math = require "apolune.trace.math"
local check = require "apolune.base.check"
local core = require "apolune.core"
local tables = require "apolune.base.tables"
local warps = require "apolune.model.warps"

local NORMAL_975 = 1.959963984540054
local LEAST_FANTASY_NOISE = 1e-10 -- of the prior variance

---@type apolune.Widening
local NO_WIDENING = { variance = 0 }

---What a posterior needs of a model. A Gaussian process and a Bayesian regression have it all, and model/custom.lua
---completes a user's own.
---@class apolune.LatentModel
---@field count integer observations
---@field noise_variance number of a new one
---@field prior_variance? number
---@field jitter number
---@field notes string[]
---@field mean fun(self: any, x: any): apolune.Value
---@field sd fun(self: any, x: any): apolune.Value
---@field predict fun(self: any, rows: any, options?: table): apolune.Array, apolune.Array
---@field means? fun(self: any, rows: any): apolune.Array the first result of `predict`, where that alone is cheaper
---@field posterior? fun(self: any, rows: any): apolune.Array, apolune.Array means and covariance
---@field sample fun(self: any, rows: any, options?: table): apolune.Array
---@field extend fun(self: any, rows: any, values: apolune.Numbers, noise_variance: number): apolune.LatentModel
---@field leave_one_out fun(self: any): apolune.Array, apolune.Array
---@field log_likelihood fun(self: any): number?
---@field hyperparameters fun(self: any): table

---@class apolune.Posterior
---@field latent apolune.LatentModel for model/ alone
---@field gp? any the same as it was fitted, for users
---@field warp apolune.Warp
---@field noise_variance? number of a new run, on the latent scale
---@field jitter number
---@field notes string[]
---@field factors? apolune.Factor[] where the model declares them
---@field runs apolune.Run[] to which a campaign fitted it
---@field fit? apolune.Fit if it is a polynomial
---@field is_computed? boolean whether it is a formula, and so exact
---@field in_blocks? apolune.InBlocks where it has an offset for each block
---@field subset_note? string says so, if it rests on only some of the runs
---@field suspects? apolune.Suspect[]
---@field suspect? apolune.Suspect the first, whose message names the others
---@field find_widening? fun(): apolune.Widening? which a campaign gives to the models that predict
local Posterior = { __name = "apolune.Posterior" }
Posterior.__index = Posterior

local posterior = { Posterior = Posterior }

---@param latent any
---@return apolune.Factor[]? factors if every input is one
local function declared_factors(latent)
  local columns = latent.inputs and latent.inputs.columns or {}
  local are_factors = columns[1] and tables.all(columns, function(column) return column.factor end)
  return latent.factors or are_factors and tables.pluck(columns, "factor") or nil
end

---@param latent apolune.LatentModel
---@param warp? apolune.Warp none by default
---@param own? table fields and methods in place of the usual ones
---@return apolune.Posterior
function posterior.new(latent, warp, own)
  local fields = {
    latent = latent,
    gp = rawget(latent, "original") or latent,
    warp = warp or warps.none,
    noise_variance = latent.noise_variance,
    jitter = latent.jitter,
    notes = latent.notes,
    factors = declared_factors(latent),
    runs = {},
  }
  return setmetatable(tables.copy(fields, own), Posterior)
end

---@return apolune.Posterior
function Posterior:copy() return setmetatable(tables.copy(self), Posterior) end

---@return boolean whether it has seen an observation
function Posterior:has_data() return self.latent.count > 0 end

-- Predictions with the hyperparameters as fitted. Searches and their certificates use these.

---@param x apolune.Settings
---@return apolune.Value
function Posterior:latent_mean(x)
  check.self("latent_mean", self, Posterior)
  return self.latent:mean(x)
end

---@param x apolune.Settings
---@return apolune.Value
function Posterior:latent_sd(x)
  check.self("latent_sd", self, Posterior)
  return self.latent:sd(x)
end

---@param x apolune.Settings
---@return apolune.Value mean
---@return apolune.Value sd
function Posterior:moments(x) return self.warp.moments(self.latent:mean(x), self.latent:sd(x)) end

---@param x apolune.Settings
---@return apolune.Value
function Posterior:mean(x)
  check.self("mean", self, Posterior)
  if self.warp == warps.none then return self.latent:mean(x) end
  return (self:moments(x))
end

---@param x apolune.Settings
---@return apolune.Value
function Posterior:sd(x)
  check.self("sd", self, Posterior)
  return (select(2, self:moments(x)))
end

---@param rows apolune.Settings[]
---@param options? { noise?: boolean }
---@return apolune.Array means
---@return apolune.Array deviations
function Posterior:predict(rows, options)
  check.self("predict", self, Posterior)
  local centres, spreads = self.latent:predict(rows, options)
  if self.warp == warps.none then return centres, spreads end
  local means, sds = {}, {}
  for i = 1, #centres do
    means[i], sds[i] = self.warp.moments(centres[i], spreads[i])
  end
  return core.array(means, "means"), core.array(sds, "deviations")
end

---@param rows apolune.Settings[]
---@return apolune.Array
function Posterior:latent_means(rows) return ((self.latent.means or self.latent.predict)(self.latent, rows)) end

---@param rows apolune.Settings[]
---@return apolune.Array
function Posterior:means(rows)
  check.self("means", self, Posterior)
  return self.warp == warps.none and self:latent_means(rows) or (self:predict(rows))
end

---@param rows apolune.Settings[]
---@return apolune.Array covariance on the latent scale
function Posterior:latent_covariance(rows)
  check.self("latent_covariance", self, Posterior)
  if not self.latent.posterior then check.fail "latent_covariance: the model has no method posterior" end
  return (select(2, self.latent:posterior(rows)))
end

---Joint draws of the response, without noise.
---@param rows apolune.Settings[]
---@param options? { n?: integer, seed?: integer }
---@return number[][] draws each with a value for each row
function Posterior:sample(rows, options)
  check.self("sample", self, Posterior)
  local draws, inverse = self.latent:sample(rows, check.options("sample", options, { "n", "seed" })), self.warp.inverse
  return tables.map(draws:totable(), function(draw)
    return tables.map(draw, function(value) return inverse(value) end)
  end)
end

---@return number? value of the observations on the latent scale; nil if the model has none
function Posterior:log_likelihood()
  check.self("log_likelihood", self, Posterior)
  return self.latent:log_likelihood()
end

---@return table
function Posterior:hyperparameters()
  check.self("hyperparameters", self, Posterior)
  return self.latent:hyperparameters()
end

---The incumbent: the best mean at any of these settings, on the latent scale and times `sign`. Under noise the top
---reading would be partly luck.
---@param rows apolune.Settings[]
---@param sign integer
---@return number
function Posterior:latent_best(rows, sign)
  if #rows == 0 then return -math.huge end
  local least, greatest = core.column_summary(self:latent_means(rows), 1)
  return sign > 0 and greatest or -least
end

---@param x apolune.Settings
---@param latent_best number as from `latent_best`
---@param sign integer
---@return apolune.Value
function Posterior:expected_improvement(x, latent_best, sign)
  return self.warp.gain(self.latent:mean(x), self.latent:sd(x), sign * latent_best, sign)
end

-- What is promised to users. It is wider, since the hyperparameters are not known.

---@return apolune.Widening
function Posterior:widening() return self.find_widening and self.find_widening() or NO_WIDENING end

---@param x apolune.Settings
---@return apolune.Value variance of the mean
function Posterior:latent_variance(x)
  local variance, more = self.latent:sd(x) ^ 2, self:widening().variance
  return more > 0 and variance + more or variance
end

---@return number variance that a single run adds to that
function Posterior:run_variance() return (self.noise_variance or 0) + self:widening().variance end

---@param _ "mean"|"run"
---@return number? df of Student's t on the latent scale; nil for the normal distribution
function Posterior:degrees_of_freedom(_) return self:widening().df end

---@param confidence? number 0.95 by default
---@return number multiple of the latent deviation on each side of an interval
function Posterior:multiple(confidence)
  local df, level = self:degrees_of_freedom "mean", (1 + (confidence or 0.95)) / 2
  return df and core.t_quantile(level, df) or level == 0.975 and NORMAL_975 or core.normal_quantile(level)
end

---@class apolune.IntervalOptions
---@field noise? boolean whether it is for one future run, and not for the mean
---@field confidence? number

---@param self apolune.Posterior
---@param means apolune.Array latent
---@param sds apolune.Array
---@param options apolune.IntervalOptions
---@return number[] lower
---@return number[] upper
local function bounds_around(self, means, sds, options)
  local multiple, inverse, lower, upper = self:multiple(options.confidence), self.warp.inverse, {}, {}
  local more = (options.noise and 2 or 1) * self:widening().variance -- missed noise blurs the mean and the reading
  for i = 1, #means do
    local reach = multiple * math.sqrt(sds[i] ^ 2 + more)
    lower[i], upper[i] = inverse(means[i] - reach), inverse(means[i] + reach)
  end
  return lower, upper
end

---@class apolune.Prediction
---@field mean number
---@field sd number
---@field lower number with `upper`, the interval
---@field upper number

---@param rows apolune.Settings[]
---@param options? apolune.IntervalOptions
---@return apolune.Prediction[]
function Posterior:intervals(rows, options)
  check.self("intervals", self, Posterior)
  options = check.options("intervals", options, { "noise", "confidence" })
  if options.confidence ~= nil then check.share("intervals: confidence", options.confidence) end
  local means, sds = self.latent:predict(rows, { noise = options.noise })
  local lower, upper = bounds_around(self, means, sds, options)
  return tables.map(lower, function(_, i)
    local mean, sd = self.warp.moments(means[i], sds[i])
    return { mean = mean, sd = sd, lower = lower[i], upper = upper[i] }
  end)
end

---What the other observations predict for each one. Its `mean` is the median, and its interval that of a run.
---@return apolune.Prediction[]
function Posterior:leave_one_out()
  check.self("leave_one_out", self, Posterior)
  local means, sds = self.latent:leave_one_out()
  local lower, upper = bounds_around(self, means, sds, { noise = true })
  return tables.map(lower, function(_, i)
    local median = self.warp.inverse(means[i])
    return { mean = median, sd = sds[i] / self.warp.slope(median), lower = lower[i], upper = upper[i] }
  end)
end

---The logarithm of the probability that the response lies within a limit.
---@param x apolune.Settings
---@param limit apolune.Limit
---@param is_promise? boolean whether it is widened as an interval is
---@return apolune.Value
function Posterior:log_within(x, limit, is_promise)
  local mean, sd, forward, log_cdf = self.latent:mean(x), self.latent:sd(x), self.warp.forward, apo_math.log_normal_cdf
  local widening = is_promise and self:widening() or NO_WIDENING
  local more = limit.of == "run" and self.noise_variance + 2 * widening.variance or widening.variance
  if more > 0 then sd = apo_math.sqrt(sd ^ 2 + more) end
  if widening.df then sd = sd * (self:multiple() / NORMAL_975) end
  local min, max = limit.min and forward(limit.min), limit.max and forward(limit.max)
  if not (min and max) then return log_cdf((min and mean - min or max - mean) / sd) end
  -- By symmetry, as a difference of two lower tails, which keeps its digits far from the range.
  local half, off = (max - min) / 2, apo_math.abs(mean - (max + min) / 2)
  local near = log_cdf((half - off) / sd)
  return near + apo_math.log(1 - apo_math.exp(log_cdf((-half - off) / sd) - near))
end

-- Fantasies: the model as it would be after observations that have not been made.

---The latent model after observing these values almost without noise. A row at which it is already surer than rounding
---is left out, since it would make the covariance matrix singular.
---@param latent apolune.LatentModel
---@param rows apolune.Settings[]
---@param values? apolune.Numbers its own means by default
---@return apolune.LatentModel
local function observed(latent, rows, values)
  local means, sds = latent:predict(rows)
  local least, kept, kept_values = LEAST_FANTASY_NOISE * (latent.prior_variance or 0), {}, {}
  for i, row in ipairs(rows) do
    if sds[i] ^ 2 > least then
      kept[#kept + 1], kept_values[#kept + 1] = row, (values or means)[i]
    end
  end
  if #kept == 0 then return latent end
  return latent:extend(kept, kept_values, math.max(1e-4 * select(2, core.column_summary(sds, 1)) ^ 2, least))
end

---One plausible response, as a function that can be traced: a joint draw at these settings, and the model's mean
---given that draw between them.
---@param rows apolune.Settings[]
---@param seed integer
---@return fun(x: apolune.Settings): apolune.Value
function Posterior:sample_path(rows, seed)
  local drawn = observed(self.latent, rows, self.latent:sample(rows, { seed = seed })[1])
  return function(x) return self.warp.inverse(drawn:mean(x)) end
end

---The posterior if the response had exactly these values. By default they are what it predicts (the kriging believer
---of Ginsbourger, Le Riche and Carraro, 2010), so its mean is unchanged and it has nothing left to learn there.
---@param rows apolune.Settings[]
---@param values? number[]
---@return apolune.Posterior
function Posterior:condition(rows, values)
  check.self("condition", self, Posterior)
  if #check.list("condition: the rows", rows) == 0 then return self end
  local latent_values = values
    and tables.map(
      check.list("condition: the values", values, #rows, #rows),
      function(value, i)
        return check.number(("condition: value %d on the model's scale"):format(i), self.warp.forward(value))
      end
    )
  return posterior.new(observed(self.latent, rows, latent_values), self.warp, { find_widening = self.find_widening })
end

return posterior
