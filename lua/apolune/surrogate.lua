---The model of one response: a Gaussian process on a warped scale.
local apo_math = require "apolune.math"
local check = require "apolune.check"
local constraint = require "apolune.constraint"
local core = require "apolune.core"
local tables = require "apolune.tables"
local warps = require "apolune.gp.warps"

local AS_FITTED = { multiple = 1.959963984540054, hidden = 0 }
local LEAST_PINNED_NOISE = 1e-10 -- of the prior variance

---@class apolune.Surrogate
---@field gp apolune.GP
---@field warp apolune.Warp
---@field jitter number
---@field notes string[]
---@field runs apolune.Run[] to which it was fitted
---@field placed? apolune.Placed
---@field sampled? string says so, if it rests on only some of the runs
---@field suspects? apolune.Suspect[]
---@field suspect? apolune.Suspect the first, whose message names the others
---@field find_allowance? fun(): apolune.Allowance? which a campaign gives to the models that predict
local Surrogate = { __name = "apolune.Surrogate" }
Surrogate.__index = Surrogate

local surrogate = {}

---@param gp apolune.GP
---@param warp apolune.Warp
---@return apolune.Surrogate
function surrogate.new(gp, warp)
  return setmetatable({ gp = gp, warp = warp, jitter = gp.jitter, notes = gp.notes }, Surrogate)
end

---@param success apolune.GP
---@return function constraint on settings: that a run is more likely to work than not
function surrogate.likely_to_work(success)
  return function(x) return constraint.at_least(success:mean(x), 0) end
end

---@return apolune.Surrogate
function Surrogate:copy() return setmetatable(tables.copy(self), Surrogate) end

---@param x apolune.Settings numbers or symbols
---@return apolune.Value mean
---@return apolune.Value sd
function Surrogate:moments(x)
  check.self("mean", self, Surrogate)
  return self.warp.moments(self.gp:mean(x), self.gp:sd(x))
end

---@param x apolune.Settings
---@return apolune.Value
function Surrogate:mean(x) return (Surrogate.moments(self, x)) end

---@param x apolune.Settings
---@return apolune.Value
function Surrogate:sd(x) return (select(2, Surrogate.moments(self, x))) end

---@param rows apolune.Settings[]
---@param options? { noise?: boolean }
---@return apolune.Array means
---@return apolune.Array deviations
function Surrogate:predict(rows, options)
  check.self("predict", self, Surrogate)
  local centres, spreads = self.gp:predict(rows, options)
  if self.warp == warps.none then return centres, spreads end
  local means, sds = {}, {}
  for i = 1, #centres do
    means[i], sds[i] = self.warp.moments(centres[i], spreads[i])
  end
  return core.array(means, "means"), core.array(sds, "deviations")
end

---A user's own `fit` may give a model that only predicts.
---@param self apolune.Surrogate
---@param rows apolune.Settings[]
---@return apolune.Array
local function latent_means(self, rows) return ((self.gp.means or self.gp.predict)(self.gp, rows)) end

---The best that is expected at any of these settings, on the Gaussian scale and times `sign`. Under noise the top
---reading is luck.
---@param rows apolune.Settings[]
---@param sign integer
---@return number
function Surrogate:best(rows, sign)
  if #rows == 0 then return -math.huge end
  local least, greatest = core.column_summary(latent_means(self, rows), 1)
  return sign > 0 and greatest or -least
end

---The expected improvement on that best, in the response's units.
---@param x apolune.Settings
---@param best number
---@param sign integer
---@return apolune.Value
function Surrogate:expected_gain(x, best, sign)
  local gp = self.gp
  return self.warp.gain(gp:mean(x), gp:sd(x), sign * best, sign)
end

---The logarithm of the probability that the response lies within a limit.
---@param x apolune.Settings
---@param limit apolune.Limit
---@param is_promise? boolean whether to allow for all that an interval does
---@return apolune.Value
function Surrogate:log_within(x, limit, is_promise)
  local mean, sd, forward, log_cdf = self.gp:mean(x), self.gp:sd(x), self.warp.forward, apo_math.log_normal_cdf
  local allowance = is_promise and surrogate.allowance(self) or AS_FITTED
  local more = limit.of == "run" and self.gp.noise_variance + 2 * allowance.hidden or allowance.hidden
  if more > 0 then sd = apo_math.sqrt(sd ^ 2 + more) end
  if allowance ~= AS_FITTED then sd = sd * (allowance.multiple / AS_FITTED.multiple) end
  local min, max = limit.min and forward(limit.min), limit.max and forward(limit.max)
  if not (min and max) then return log_cdf((min and mean - min or max - mean) / sd) end
  -- By symmetry, as a difference of two lower tails, which keeps its digits far from the range.
  local half, off = (max - min) / 2, apo_math.abs(mean - (max + min) / 2)
  local near = log_cdf((half - off) / sd)
  return near + apo_math.log(1 - apo_math.exp(log_cdf((-half - off) / sd) - near))
end

---@param models table<string, apolune.Surrogate>
---@param rows apolune.Settings[]
---@return table<string, number>[] means for each row, by response
function surrogate.means(models, rows)
  local results = tables.map(rows, function() return {} end)
  for name, model in pairs(#rows > 0 and models or {}) do
    local means = model.warp == warps.none and latent_means(model, rows) or model:predict(rows)
    for i, result in ipairs(results) do
      result[name] = means[i]
    end
  end
  return results
end

---@param models table<string, apolune.Surrogate>
---@param limits apolune.Limit[]
---@param x apolune.Settings
---@param is_promise? boolean as for log_within
---@return apolune.Value log_probability that all are met, taking the responses as independent
function surrogate.log_feasible(models, limits, x, is_promise)
  local total = 0
  for _, limit in ipairs(limits) do
    total = total + models[limit.name]:log_within(x, limit, is_promise)
  end
  return total
end

---@param models table<string, apolune.Surrogate>
---@param limits apolune.Limit[]
---@return function[] constraints on settings: that each limit is met with its confidence
function surrogate.chance_constraints(models, limits)
  return tables.map(limits, function(limit)
    local model, least = models[limit.name], math.log(limit.confidence)
    return function(x) return constraint.at_least(model:log_within(x, limit, true), least) end
  end)
end

---@param model apolune.Surrogate
---@return apolune.Allowance
function surrogate.allowance(model) return model.find_allowance and model.find_allowance() or AS_FITTED end

---The 95% interval. Noise that the fit missed is in its mean, and once more in a new reading.
---@param model apolune.Surrogate
---@param mean number on the Gaussian scale
---@param sd number
---@param is_reading? boolean whether `sd` includes the noise
---@return number lower
---@return number upper
function surrogate.interval(model, mean, sd, is_reading)
  local allowance = surrogate.allowance(model)
  local reach = allowance.multiple * math.sqrt(sd ^ 2 + (is_reading and 2 or 1) * allowance.hidden)
  return model.warp.inverse(mean - reach), model.warp.inverse(mean + reach)
end

---@class apolune.Prediction
---@field mean number
---@field sd number
---@field lower number with `upper`, the 95% interval
---@field upper number

---@param settings apolune.Settings
---@param options? table as for predict
---@return apolune.Prediction
function Surrogate:prediction(settings, options)
  local means, sds = self.gp:predict({ settings }, options)
  local mean, sd = self.warp.moments(means[1], sds[1])
  if not check.is_finite(mean + sd) then check.fail("the prediction at %s overflows", check.show(settings)) end
  local lower, upper = surrogate.interval(self, means[1], sds[1], options and options.noise)
  return { mean = mean, sd = sd, lower = lower, upper = upper }
end

---@class apolune.Accuracy
---@field count integer runs
---@field rmse number
---@field r_squared number 0 for predicting each run by the mean of the others
---@field coverage number the share of the runs that lie in their 95% interval
---@field runs { id: string, measured: number, predicted: number, lower: number, upper: number }[]

---How well each run is predicted by the others. A bound counts as met from its open side.
---@param name string of the response
---@return apolune.Accuracy
function Surrogate:accuracy(name)
  local means, sds = self.gp:leave_one_out()
  local inverse, runs, squares, covered = self.warp.inverse, {}, 0, 0
  for i, run in ipairs(self.runs) do
    local measured, predicted, side = run.results[name], inverse(means[i]), run.censored and run.censored[name]
    local lower, upper = surrogate.interval(self, means[i], sds[i], true)
    local agrees = side == "below" and predicted <= measured or side == "above" and predicted >= measured
    runs[i] = { id = run.id, measured = measured, predicted = predicted, lower = lower, upper = upper }
    squares = squares + (agrees and 0 or (measured - predicted) ^ 2)
    covered = covered + ((agrees or lower <= measured and measured <= upper) and 1 or 0)
  end
  local count, spread = #runs, select(4, core.column_summary(core.array(tables.pluck(runs, "measured")), 1))
  local rmse = math.sqrt(squares / count)
  local r_squared = 1 - (rmse * (count - 1) / (spread * count)) ^ 2
  return { count = count, rmse = rmse, r_squared = r_squared, coverage = covered / count, runs = runs }
end

---The model as if it had seen these values almost without noise. Where it is surer than rounding lets it record, it
---stays as it is: such a row would wreck the factorization.
---@param model apolune.GP
---@param rows table[]
---@param values? apolune.Numbers its own means by default
---@return apolune.GP
local function pinned(model, rows, values)
  local means, sds = model:predict(rows)
  local least, kept, kept_values = LEAST_PINNED_NOISE * (model.prior_variance or 0), {}, {}
  for i, row in ipairs(rows) do
    if sds[i] ^ 2 > least then
      kept[#kept + 1], kept_values[#kept + 1] = row, (values or means)[i]
    end
  end
  if #kept == 0 then return model end
  return model:extend(kept, kept_values, math.max(1e-4 * select(2, core.column_summary(sds, 1)) ^ 2, least))
end

---One plausible response, as a function that can be traced: a joint draw at these settings, and the model's mean
---given that draw between them.
---@param rows apolune.Settings[]
---@param seed integer
---@return fun(x: apolune.Settings): apolune.Value
function Surrogate:draw(rows, seed)
  local drawn = pinned(self.gp, rows, self.gp:sample(rows, { seed = seed })[1])
  return function(x) return self.warp.inverse(drawn:mean(x)) end
end

---The model as it would be if these settings had given exactly what it predicts (the kriging believer of
---Ginsbourger, Le Riche and Carraro, 2010). Its mean is unchanged, and it has nothing left to learn there.
---@param rows apolune.Settings[]
---@return apolune.Surrogate
function Surrogate:believing(rows)
  check.self("believing", self, Surrogate)
  if #rows == 0 then return self end
  local believed = surrogate.new(pinned(self.gp, rows), self.warp)
  believed.find_allowance = self.find_allowance
  return believed
end

return surrogate
