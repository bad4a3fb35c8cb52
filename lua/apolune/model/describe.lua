---A campaign's Gaussian process as plain data, from which its predictions can be worked out again.
local tables = require "apolune.base.tables"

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

---@param model apolune.Posterior
---@param name string of its response
---@return table? data `kernel`, `mean`, `x`, `y`, `noise`, and `point`, which encodes settings as `x` is
---@return string? reason why there is none
return function(model, name)
  if model.is_computed then return nil, "it is computed by a formula" end
  local gp, warp, hyper = model.gp, model.warp, model:hyperparameters()
  if not (hyper.kernel and gp.inputs) then return nil, "its model is not one Gaussian process" end
  local kernel = kernel_data(hyper.kernel, gp.inputs)
  if not kernel or type(hyper.mean) == "function" then return nil, "its model has a formula" end
  if gp ~= model.latent then return nil, "its model is the script's own" end
  local function point(settings) return gp.inputs:point(settings, "the settings") end
  -- Where replicates contradict the stated noise, the variance that was fitted in its place is given as the jitter.
  local x, y, noise, is_overruled = {}, {}, {}, gp.jitter > 0 and gp.jitter == gp.noise_variance
  for i, run in ipairs(model.runs) do
    local value, sd = run.results[name], run.sd and run.sd[name]
    local own = gp.sites and gp.sites.variances[i] or sd and (sd * warp.slope(value)) ^ 2 or gp.noise_variance
    x[i] = point(model.in_blocks and model.in_blocks(run.settings, run.settings) or run.settings)
    y[i], noise[i] = gp.sites and gp.sites.y[i] or warp.forward(value), (is_overruled and 0 or own) + gp.jitter
  end
  return { kernel = kernel, mean = hyper.mean, x = x, y = y, noise = noise, point = point }
end
