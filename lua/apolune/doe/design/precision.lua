---Variance inflation, efficiencies and prediction variance. Variances are in units of one run's own.
local check = require "apolune.check"
local core = require "apolune.core"
local grid = require "apolune.doe.grid"
local model = require "apolune.doe.design.model"
local region_of = require("apolune.doe.design.region").of
local tables = require "apolune.tables"

local RANDOM_STARTS, CLIMBS, MOST_PASSES, LEVELS = 256, 6, 20, 21

local precision = {}

---@param what string
---@param rows number[][] of a positive definite matrix
---@return number
local function log_determinant(what, rows)
  local _, _, value = core.design.invert_information(core.array(rows), #rows)
  return value or check.fail("%s: the model's columns are too nearly dependent", what) --[[@as number]]
end

---For a term of several columns this is Fox and Monette's (1992) factor for one degree of freedom, which does not
---depend on how the levels are coded.
---@param design apolune.Design
---@param given? { model?: string|string[] }
---@return table<string, number> by term; 1 where it is uncorrelated with the others
function precision.variance_inflation(design, given)
  local asked = model.asked(design, "variance_inflation", given, {})
  local covariance, information, inflation = asked:covariance(design.rows), asked:information(design.rows), {}
  local totals = asked.terms.intercept and information[1] or grid.filled(asked.size, 0)
  for _, term in ipairs(asked:effects()) do
    local what, columns = asked.scope.what, term.columns
    local squares = tables.map(columns, function(c)
      local row = information[c]
      return tables.map(columns, function(k) return row[k] - totals[c] * totals[k] / #design.rows end)
    end)
    local product = log_determinant(what, squares) + log_determinant(what, grid.submatrix(covariance, columns))
    inflation[term.name] = math.exp(product / #columns)
  end
  return inflation
end

---@param asked apolune.DesignModel
---@param covariance apolune.Array
---@return fun(points: number[][]): apolune.Array variances in the average block
local function variance_function(asked, covariance)
  local zeros, matrix = grid.filled(asked.size, 0), covariance:totable()
  local kept = tables.map(
    asked.own,
    function(c) return grid.with(zeros, asked.own, grid.pick(matrix[c], asked.own)) end
  )
  local own = core.array(grid.with(grid.filled(asked.size, zeros), asked.own, kept))
  return function(points)
    local coded = asked:points(tables.map(points, function(point) return { point = point } end))
    return core.design.quadratic_forms(own, asked.size, asked.terms:matrix(coded))
  end
end

---@param design apolune.Design
---@param settings apolune.Settings
---@param given? { model?: string|string[], variance_ratio?: number }
---@return number
function precision.prediction_variance(design, settings, given)
  local asked, ratio = model.asked(design, "prediction_variance", given, {})
  local point = asked.scope:point(settings, "design:prediction_variance: the settings")
  return variance_function(asked, asked:covariance(design.rows, ratio))({ point })[1]
end

---@param variances apolune.Array
---@return integer place of the largest
local function highest(variances)
  local place = 1
  for i = 2, #variances do
    if variances[i] > variances[place] then place = i end
  end
  return place
end

---Climbs one choice at a time from the highest of some random points.
---@param region apolune.Region
---@param variance fun(points: number[][]): apolune.Array
---@return number[] point
---@return number variance
local function worst_point(region, variance)
  local scope, random, worst, largest = region.scope, core.random(1), {}, -math.huge
  local choices = region:choices(function(j) return scope:levels(j, grid.even(LEVELS), LEVELS) end)
  for _ = 1, CLIMBS do
    local trials = tables.map(
      grid.filled(RANDOM_STARTS // CLIMBS, tables.pluck(scope.factors, "lower")),
      function(point)
        for _, choice in ipairs(choices) do
          point = grid.with(point, choice.places, choice.values[random(#choice.values)])
        end
        return point
      end
    )
    local point, value = trials[highest(variance(trials))], -math.huge
    for _ = 1, MOST_PASSES do
      local before = value
      for _, choice in ipairs(choices) do
        trials = tables.map(choice.values, function(values) return grid.with(point, choice.places, values) end)
        local variances = variance(trials)
        local place = highest(variances)
        point, value = trials[place], variances[place]
      end
      if value <= before * (1 + 1e-9) then break end
    end
    if value > largest then
      worst, largest = point, value
    end
  end
  return worst, largest
end

---@class apolune.Efficiency
---@field D number det(X'X / N)^(1/p)
---@field A number p / trace(N (X'X)^-1)
---@field G number p / (N largest_variance)
---@field average_variance number of a prediction, over the region
---@field largest_variance number the largest found
---@field worst apolune.Settings where that is

---@param design apolune.Design
---@param given? { model?: string|string[], variance_ratio?: number }
---@return apolune.Efficiency
function precision.efficiency(design, given)
  local asked, ratio = model.asked(design, "efficiency", given, {}, "orthogonal")
  local covariance, region = asked:covariance(design.rows, ratio), region_of(design.scope)
  local matrix, moments, trace, average = covariance:totable(), region:moments(asked):totable(), 0, 0
  local own = grid.submatrix(matrix, asked.own)
  for _, c in ipairs(asked.own) do
    trace = trace + matrix[c][c]
    for _, other in ipairs(asked.own) do
      average = average + matrix[c][other] * moments[c][other]
    end
  end
  local worst, largest = worst_point(region, variance_function(asked, covariance))
  return {
    D = math.exp(-log_determinant(asked.scope.what, own) / #own) / #design.rows,
    A = #own / trace / #design.rows,
    G = #own / largest / #design.rows,
    average_variance = average,
    largest_variance = largest,
    worst = design.scope:settings(worst),
  }
end

return precision
