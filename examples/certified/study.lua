---What the studies in this folder share. They follow the jaxglobal notebook "Optimizing over trained Gaussian
---processes", which repeats the cases of Schweidtmann et al. (arXiv:2005.10902).
local apo = require "apolune"

local study = { LOWER = { -3, -3 }, UPPER = { 3, 3 }, TRUE_MINIMIZER = { 0.228, -1.626 } }

---Several hills and wells on [-3, 3]^2. The deepest is -6.551.
---@param x number[]
---@return number
function study.peaks(x)
  local a, b = x[1], x[2]
  return 3 * (1 - a) ^ 2 * math.exp(-a ^ 2 - (b + 1) ^ 2)
    - 10 * (a / 5 - a ^ 3 - b ^ 5) * math.exp(-a ^ 2 - b ^ 2)
    - math.exp(-(a + 1) ^ 2 - b ^ 2) / 3
end

---Points of which, along every axis, one lies in each of `n` equal slices.
---@param n integer
---@param lower number[]
---@param upper number[]
---@param random apolune.Random
---@return number[][]
function study.latin_hypercube(n, lower, upper, random)
  local points = {}
  for i = 1, n do
    points[i] = {}
  end
  for j = 1, #lower do
    for i = 1, n do
      local other = random(i)
      points[i][j] = points[other][j]
      points[other][j] = lower[j] + (upper[j] - lower[j]) * (i - random:uniform()) / n
    end
  end
  return points
end

---@param points number[][]
---@param f fun(x: number[]): number
---@return number[]
function study.measure(points, f)
  local values = {}
  for i, point in ipairs(points) do
    values[i] = f(point)
  end
  return values
end

---@param n integer
---@return number[][] x
---@return number[] y
function study.peaks_data(n)
  local x = study.latin_hypercube(n, study.LOWER, study.UPPER, apo.random(1))
  return x, study.measure(x, study.peaks)
end

---The least of a function of the mean and the deviation on a grid of 121 by 121: a check that uses no bounds.
---@param gp table a model of peaks
---@param f? fun(mean: number, sd: number): number by default the mean
---@return number
function study.grid_minimum(gp, f)
  local grid, least = {}, math.huge
  for i = -60, 60 do
    for j = -60, 60 do
      grid[#grid + 1] = { i / 20, j / 20 }
    end
  end
  local means, sds = gp:predict(grid)
  for i, mean in ipairs(means) do
    least = math.min(least, f and f(mean, sds[i]) or mean)
  end
  return least
end

---@param cell string|number
---@return string
local function padded(cell) return (math.type(cell) == "float" and "%11.5f" or "%11s"):format(cell) end

---Prints one line of a table.
---@param ... string|number
function study.row(...)
  local cells = { ... }
  for i, cell in ipairs(cells) do
    cells[i] = padded(cell)
  end
  print(table.concat(cells, " "))
end

return study
