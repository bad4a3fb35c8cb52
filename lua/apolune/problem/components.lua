---Principal components of a few or many columns.
local core = require "apolune.core"
local tables = require "apolune.base.tables"

---Products spent on one component, and the fewest and most rounds. Rounds are slow to converge only between
---components of about equal variance, and then any blend of them serves.
local WORK, FEWEST_ROUNDS, MOST_ROUNDS = 1e7, 4, 2000
local CONVERGED, NEGLIGIBLE = 1e-12, 1e-10

local components = {}

---@param a number[]
---@param b number[]
---@return number
local function dot(a, b)
  local sum = 0.0
  for i = 1, #a do
    sum = sum + a[i] * b[i]
  end
  return sum
end

---@param target number[]
---@param weight number
---@param added number[]
local function add(target, weight, added)
  for i = 1, #target do
    target[i] = target[i] + weight * added[i]
  end
end

---@param values number[]
---@param factor number
---@return number[]
local function times(values, factor)
  return tables.map(values, function(value) return factor * value end)
end

---@param columns number[][]
---@return number
local function sum_of_squares(columns)
  local sum = 0.0
  for _, column in ipairs(columns) do
    sum = sum + dot(column, column)
  end
  return sum
end

---By power iteration.
---@param columns number[][]
---@param random apolune.Random
---@return number[] direction of length 1
local function leading(columns, random)
  local direction = tables.map(columns[1], function() return random:normal() end)
  for round = 1, math.min(math.max(WORK // (2 * #columns * #direction), FEWEST_ROUNDS), MOST_ROUNDS) do
    local image, before = times(direction, 0), direction
    for _, column in ipairs(columns) do
      add(image, dot(column, direction), column)
    end
    direction = times(image, dot(image, image) ^ -0.5)
    if round > 1 and dot(direction, before) > 1 - CONVERGED then break end
  end
  return direction
end

---@param columns number[][] each with a mean of 0
---@param most integer
---@return number[][] scores of each component, the widest first
function components.principal(columns, most)
  local rest, scores, total =
    tables.map(columns, function(column) return times(column, 1) end), {}, sum_of_squares(columns)
  local random = core.random(1)
  while #scores < most and sum_of_squares(rest) > NEGLIGIBLE * total do
    local direction, squares = leading(rest, random), 0
    for _, column in ipairs(rest) do
      local loading = dot(column, direction)
      add(column, -loading, direction)
      squares = squares + loading ^ 2
    end
    scores[#scores + 1] = times(direction, math.sqrt(squares))
  end
  return scores
end

---@param columns number[][] each with a mean of 0
---@return number[][] columns in the same proportions, with variances that add up to 1
function components.scaled(columns)
  local total = sum_of_squares(columns)
  return tables.map(columns, function(column) return times(column, math.sqrt(#column / total)) end)
end

return components
