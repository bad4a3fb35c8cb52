---One view of every kind of model: a fit, a Gaussian process, a Bayesian regression or a campaign's model.
local check = require "apolune.check"
local core = require "apolune.core"
local fits = require "apolune.doe.fit.model"
local linear = require "apolune.doe.linear"
local tables = require "apolune.tables"
local warps = require "apolune.gp.warps"

---Past this, t's bounds are not close; fewer degrees of freedom only overstate a tail.
local MOST_DF = 1000

---A distribution on the scale where the response is normal or Student's t.
---@class apolune.Latent
---@field polynomial? apolune.Fit whose latent mean `mean` is
---@field mean fun(x: apolune.Settings): apolune.Value
---@field variance fun(x: apolune.Settings): apolune.Value
---@field noise_variance? number
---@field df? { run: number, mean: number } nil for the normal distribution
---@field forward fun(value: number): number
---@field inverse fun(latent: number): number

---@class apolune.Forecast
---@field name string
---@field mean fun(x: apolune.Settings): apolune.Value in the response's units
---@field deviations fun(x: apolune.Settings): number?, number? likewise: of the mean, and of a run
---@field interval fun(x: apolune.Settings, confidence: number): apolune.Interval
---@field latent apolune.Latent
---@field factors? apolune.Factor[] where the model declares them
---@field rows? apolune.Settings[] those of a campaign's model
---@field fit? apolune.Fit
---@field polynomial? apolune.Fit the same, where `mean` is its latent mean

local belief = {}

---@param model any
---@param row fun(x: apolune.Settings): any
---@return fun(x: apolune.Settings): number?, number?
local function deviations_of(model, row)
  return function(x)
    local _, own = model:predict { row(x) }
    local _, total = model:predict({ row(x) }, { noise = true })
    return own and own[1], total and total[1]
  end
end

---@param name string
---@param fit apolune.Fit
---@return apolune.Forecast
local function of_fit(name, fit)
  local least_df = MOST_DF -- in a split plot, that of a mean depends on the settings
  for _, coefficient in ipairs(fit.estimates) do
    least_df = math.min(least_df, coefficient.df or 1)
  end
  return {
    name = name,
    fit = fit,
    polynomial = not fit.study.transform.label and fit or nil,
    factors = fit.factors,
    mean = function(x) return fit:mean(x) end,
    deviations = deviations_of(fit, function(x) return x end),
    interval = function(x, confidence) return fit:band(x, confidence) end,
    latent = {
      polynomial = fit,
      mean = function(x) return fit:latent_mean(x) end,
      variance = function(x) return fit:latent_variance(x) end,
      noise_variance = fit.noise_variance,
      df = { run = math.max(1, math.min(fit.estimate.total_df, MOST_DF)), mean = math.max(1, least_df) },
      forward = fit.study.transform.forward,
      inverse = fit.study.transform.inverse,
    },
  }
end

---@param self apolune.Forecast
---@param x apolune.Settings
---@param confidence number
---@return apolune.Interval
local function normal_interval(self, x, confidence)
  local z, latent = core.normal_quantile((1 + confidence) / 2), self.latent
  local mean, variance, inverse = latent.mean(x), latent.variance(x), latent.inverse
  local half, run_half = z * math.sqrt(variance), z * math.sqrt(variance + latent.noise_variance)
  return {
    mean = self.mean(x),
    lower = inverse(mean - half),
    upper = inverse(mean + half),
    run_lower = inverse(mean - run_half),
    run_upper = inverse(mean + run_half),
  }
end

---@param what string
---@param name string
---@param model any
---@param names? string[] the order of the factors, for a model whose inputs have no names
---@return apolune.Forecast
function belief.new(what, name, model, names)
  if getmetatable(model) == fits.Fit then
    model:require_estimable(what)
    return of_fit(name, model)
  end
  local warp = type(model) == "table" and model.warp
  local gp = warp and model.gp or type(model) == "table" and model ---@type any
  if not (gp and gp.mean and gp.sd and gp.predict and gp.noise_variance) then
    check.refuse(("%s: the model of %s"):format(what, name), "made by apo.doe.fit, apo.gp, apo.blr or c:model", model)
  end
  local columns = gp.inputs and gp.inputs.columns or {}
  local is_positional = gp.positional or columns[1] and not columns[1].name
  local function row(x)
    return is_positional and names and tables.map(names, function(key) return x[key] end) or x
  end
  local declared = tables.filter(columns, function(column) return column.factor end)
  local self = {
    name = name,
    factors = gp.factors or #declared > 0 and #declared == #columns and tables.pluck(declared, "factor") or nil,
    rows = model.runs and model.runs[1] and tables.pluck(model.runs, "settings"),
    mean = function(x) return model:mean(row(x)) end,
    deviations = deviations_of(model, row),
    latent = {
      mean = function(x) return gp:mean(row(x)) end,
      variance = function(x) return gp:sd(row(x)) ^ 2 end,
      noise_variance = gp.noise_variance,
      forward = (warp or warps.none).forward,
      inverse = (warp or warps.none).inverse,
    },
  }
  function self.interval(x, confidence) return normal_interval(self, x, confidence) end
  return self
end

---The correlations of the residuals of fits to the same rows. Other pairs count as independent.
---@param beliefs apolune.Forecast[]
---@return number[][]
function belief.correlations(beliefs)
  local function source_of(each) return each.fit and each.fit.study.runs.given end
  local residuals = tables.map(beliefs, function(each)
    local by_row, lost = {}, {}
    for _, other in ipairs(tables.filter(beliefs, function(b) return b.fit and source_of(b) == source_of(each) end)) do
      for _, row in ipairs(other.fit.omitted) do
        lost[row] = true
      end
    end
    for _, run in ipairs(each.fit and each.fit:residuals() or {}) do
      if not lost[run.row] then by_row[#by_row + 1] = run.residual end
    end
    return by_row
  end)

  return tables.map(residuals, function(a, i)
    return tables.map(residuals, function(b, j)
      local size = source_of(beliefs[i]) == source_of(beliefs[j]) and math.sqrt(linear.dot(a, a) * linear.dot(b, b))
        or 0
      return i == j and 1 or size > 0 and linear.dot(a, b) / size or 0
    end)
  end)
end

return belief
