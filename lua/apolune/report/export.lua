---A model as data, from which assets/predictor.lua computes the same predictions in a browser.
local check = require "apolune.check"
local core = require "apolune.core"
local subject = require "apolune.plot.subject"
local surrogate = require "apolune.surrogate"
local tables = require "apolune.tables"
local warps = require "apolune.gp.warps"

---The page inverts the covariance itself, which takes n³ steps.
local MOST_RUNS = 2000

---Long lists go as text, which is far quicker to write than JSON.
---@param numbers number[]
---@return string
local function packed(numbers)
  return table.concat(tables.map(numbers, function(value) return core.format_number(value, 17) end), " ")
end

---How each factor moves the model's point, found by trying: a level sets some coordinates, and a number sets those that
---are straight lines in it or in its logarithm.
---@param of apolune.PlotSubject
---@param point fun(settings: apolune.Settings): number[]
---@return table? encoding nil if it is not that simple
local function encoding(of, point)
  local base, moves = point(of.at), {}
  for j, factor in ipairs(of.factors) do
    local values = factor.kind == "categorical" and factor.levels
      or { factor.lower, factor.upper, of.at[factor.name], subject.grid(factor, 4)[2] }
    local points = tables.map(values, function(value) return point(tables.copy(of.at, { [factor.name] = value })) end)
    local scale = factor.log and math.log or function(value) return value end
    moves[j] = {}
    for column = 1, #base do
      local seen = tables.pluck(points, column --[[@as any]])
      if tables.filter(seen, function(value) return value ~= base[column] end)[1] then
        local move = { column = column - 1, levels = factor.kind == "categorical" and seen or nil }
        if not move.levels then
          move.from, move.start = scale(values[1]), seen[1]
          move.slope = (seen[2] - seen[1]) / (scale(values[2]) - move.from)
          for k = 3, 4 do
            local miss = move.start + move.slope * (scale(values[k]) - move.from) - seen[k]
            if math.abs(miss) > 1e-9 * (math.abs(seen[1]) + math.abs(seen[2])) then return nil end
          end
        end
        table.insert(moves[j], move)
      end
    end
  end
  return { base = base, moves = moves }
end

---@param kernel apolune.Kernel
---@param inputs apolune.Inputs
---@return table? data nil if a part is a formula
local function kernel_data(kernel, inputs)
  if kernel.kind == "custom" then return nil end
  if kernel.left then
    local left, right = kernel_data(kernel.left, inputs), kernel_data(kernel.right --[[@as any]], inputs)
    return left and right and { kind = kernel.kind, left = left, right = right }
  end
  local given = kernel --[[@as table]]
  local terms = tables.map(given.inputs or {}, function(key, i)
    local place = inputs:place(key)
    return {
      column = place - 1,
      level = kernel.kind == "categorical" or inputs.columns[place].categorical,
      scale = given.lengthscales[i],
      period = given.period and given.period[i],
      offset = given.offset and given.offset[i],
    }
  end)
  return { kind = kernel.kind, variance = kernel.variance, alpha = kernel.alpha, terms = terms }
end

---@param of apolune.PlotSubject
---@return table? data
---@return string? reason
local function of_process(of)
  local model, name = of.model, of.response.name
  if not model.gp then return nil, "it is computed by a formula" end
  local gp, warp = model.gp, model.warp
  local hyper = gp.hyperparameters and gp:hyperparameters() or {}
  if not hyper.kernel then return nil, "its model is not one Gaussian process" end
  local kernel = kernel_data(hyper.kernel, gp.inputs)
  if not kernel or type(hyper.mean) == "function" then return nil, "its model has a formula" end
  if of.campaign:related_tasks(name)[1] then return nil, "its model draws on related data" end
  if #model.runs > MOST_RUNS then return nil, ("its model has more than %d runs"):format(MOST_RUNS) end
  -- Where replicates contradict the stated noise, the variance that was fitted in its place is given as the jitter.
  local x, y, noise, is_overruled = {}, {}, {}, gp.jitter > 0 and gp.jitter == gp.noise_variance
  for i, run in ipairs(model.runs) do
    local value, sd = run.results[name], run.sd and run.sd[name]
    local own = gp.sites and gp.sites.variances[i] or sd and (sd * warp.slope(value)) ^ 2 or gp.noise_variance
    x[i] = packed(gp.inputs:point(model.placed and model.placed(run.settings, run.settings) or run.settings, "a run"))
    y[i], noise[i] = gp.sites and gp.sites.y[i] or warp.forward(value), (is_overruled and 0 or own) + gp.jitter
  end
  return {
    encoding = encoding(of, function(settings) return gp.inputs:point(settings, "the settings") end),
    process = { kernel = kernel, mean = hyper.mean, x = x, y = packed(y), noise = packed(noise) },
    scale = warp == warps.log and "lognormal" or "none",
    multiple = surrogate.allowance(model).multiple,
    hidden = surrogate.allowance(model).hidden,
  }
end

---@param of apolune.PlotSubject
---@return table? data
---@return string? reason
local function of_polynomial(of)
  local fit = of.model --[[@as apolune.Fit]]
  local fitted, transform = fit.estimate, fit.study.transform.label or "none(%s)"
  local scale = transform:match "^(%a+)%(%%s%)$"
  if not check.find({ "none", "log", "sqrt" }, scale) then
    return nil, "it was fitted under a Box-Cox or logit transform"
  end
  if fitted.plots then return nil, "its intervals allow for whole plots" end
  if not fit.noise_variance then return nil, "its fit has no estimate of error" end
  local columns = tables.map(fitted.model.columns, function(column)
    return tables.map(
      column.parts,
      function(part)
        return { column = part.input - 1, power = part.power, contrast = part.contrast and part.contrast:totable() }
      end
    )
  end)
  return {
    encoding = encoding(of, function(settings) return fitted.model:encode(settings, "the settings") end),
    polynomial = {
      columns = columns,
      coefficients = packed(fitted.coefficients:totable()),
      root = tables.map(fitted.root:totable(), packed),
      variance = fitted.variance,
    },
    scale = scale,
    multiple = core.t_quantile((1 + of.confidence) / 2, fit.df),
  }
end

---@param of apolune.PlotSubject
---@return table? data
---@return string? reason why the page cannot compute this response
return function(of)
  local data, reason = (of.campaign and of_process or of_polynomial)(of)
  if data and not data.encoding then return nil, "its model reads computed inputs" end
  return data, reason
end
