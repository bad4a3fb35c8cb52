-- One mean, minimized twice: as gp:mean, and written out with apo.math. The formula is bounded one operation at a
-- time, which cannot see that its terms cancel, so it needs more nodes for the same answer.
--   build/apolune examples/certified/formula.lua [POINTS...]     by default 50 and 200
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local study = require "study"

---The Matérn 5/2 covariance, of numbers or symbols.
---@param fitted table hyperparameters
---@param a apolune.Value[]
---@param b number[]
---@return apolune.Value
local function covariance(fitted, a, b)
  local s = ((a[1] - b[1]) / fitted.lengthscales[1]) ^ 2 + ((a[2] - b[2]) / fitted.lengthscales[2]) ^ 2
  local t = apo.math.sqrt(5 * s)
  return fitted.signal_variance * (1 + t + 5 / 3 * s) * apo.math.exp(-t)
end

---Solves (K + noise) w = y - mean by elimination. The matrix is positive definite, so it needs no pivots.
---@param fitted table hyperparameters
---@param x number[][]
---@param y number[]
---@return number[]
local function weights_of(fitted, x, y)
  local n, rows, weights = #x, {}, {}
  for i = 1, n do
    local row = study.measure(x, function(other) return covariance(fitted, x[i], other) end)
    row[i], row[n + 1] = row[i] + fitted.noise_variance, y[i] - fitted.mean
    for k, earlier in ipairs(rows) do
      local factor = row[k] / earlier[k]
      for j = k, n + 1 do
        row[j] = row[j] - factor * earlier[j]
      end
    end
    rows[i] = row
  end
  for i = n, 1, -1 do
    local rest = rows[i][n + 1]
    for j = i + 1, n do
      rest = rest - rows[i][j] * weights[j]
    end
    weights[i] = rest / rows[i][i]
  end
  return weights
end

study.row("points", "mean", "status", "found", "bound", "nodes")
for _, size in ipairs(#arg > 0 and arg or { "50", "200" }) do
  local n = size:find "^[1-9]%d*$" and math.tointeger(size) or error("POINTS must be whole numbers above 0", 0)
  local x, y = study.peaks_data(n)
  local gp = apo.gp.fit { x = x, y = y }
  local fitted = gp:hyperparameters()
  local weights = weights_of(fitted, x, y)
  local means = {
    ["built-in"] = function(at) return gp:mean(at) end,
    formula = function(at)
      local sum = fitted.mean
      for i, weight in ipairs(weights) do
        sum = sum + weight * covariance(fitted, at, x[i])
      end
      return sum
    end,
  }
  for _, name in ipairs { "built-in", "formula" } do
    local result = apo.solve { minimize = means[name], lower = study.LOWER, upper = study.UPPER }
    study.row(n, name, result.status, result.value, result.bound, result.nodes)
  end
end
