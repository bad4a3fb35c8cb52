---Splits runs into blocks or whole plots so that little of the model is lost.
local core = require "apolune.core"
local grid = require "apolune.doe.grid"
local tables = require "apolune.base.tables"
local terms = require "apolune.doe.terms"

---What confounding an effect costs, beside one with a factor less.
local LONGER_WORD, SECOND_ORDER = 1e-4, 0.1

local MOST_CANDIDATES, MOST_OPERATIONS, MOST_STARTS, MOST_SECOND_ORDER_COLUMNS = 512, 3e5, 30, 20

local split = {}

---@param word integer
---@return integer
function split.parity(word)
  word = word ~ word >> 16
  word = word ~ word >> 8
  word = word ~ word >> 4
  return 0x6996 >> (word & 15) & 1
end

---@param generators integer[]
---@param skipped? integer
---@return integer[] products of all subsets
local function span(generators, skipped)
  local all = { 0 }
  for g, generator in ipairs(generators) do
    for i = 1, g == skipped and 0 or #all do
      all[#all + 1] = all[i] ~ generator
    end
  end
  return all
end

---@param columns integer[]
---@param runs integer
---@return table<integer, number> costs by product of base factors: what is aliased with it, short effects most
local function costs_of(columns, runs)
  local costs = grid.filled(runs - 1, 0.0)
  costs[0] = 1.0
  for _, column in ipairs(columns) do
    for x = 0, runs - 1 do
      local y = x ~ column
      if x < y then
        costs[x], costs[y] = costs[x] + LONGER_WORD * costs[y], costs[y] + LONGER_WORD * costs[x]
      end
    end
  end
  return costs
end

---Replaces one generator at a time by the cheapest, until none changes.
---@param generators integer[]
---@param costs table<integer, number>
---@param random apolune.Random
---@return number cost
local function descend(generators, costs, random)
  local last, g, settled = #costs, 0, 0
  local function cost_of(word, others)
    local sum = 0
    for _, other in ipairs(others) do
      sum = sum + costs[word ~ other]
    end
    return sum
  end
  while settled < #generators do
    g, settled = g % #generators + 1, settled + 1
    local others = span(generators, g)
    local least = cost_of(generators[g], others)
    for k = 0, math.min(last, MOST_CANDIDATES) - 1 do
      local word = (last <= MOST_CANDIDATES or k == 0) and last - k or random(last) --[[@as integer]]
      local cost = cost_of(word, others)
      if cost < least * (1 - 1e-9) then
        generators[g], least, settled = word, cost, 1
      end
    end
  end
  return cost_of(0, table.move(span(generators), 2, 1 << #generators, 1, {}))
end

---Blocks a regular two-level design by confounding its cheapest effects.
---@param columns integer[] in Yates's numbering
---@param runs integer
---@param count integer a power of 2, below `runs`
---@return integer[] blocks of the runs in standard order
function split.regular(columns, runs, count)
  local costs, random, best, least = costs_of(columns, runs), core.random(count), {}, math.huge
  local starts = MOST_OPERATIONS // (count * math.min(runs, MOST_CANDIDATES))
  for start = 1, math.max(2, math.min(MOST_STARTS, starts)) do
    local generators = {}
    while 1 << #generators < count do
      generators[#generators + 1] = start == 1 and 1 | 2 << #generators or random(runs - 1)
    end
    local cost = descend(generators, costs, random)
    if cost < least then
      best, least = generators, cost
    end
  end
  return tables.map(grid.filled(runs, 1), function(block, i)
    for g, generator in ipairs(best) do
      block = block + (split.parity(i - 1 & generator) << g - 1)
    end
    return block
  end)
end

---Deals any points into parts of even size that are alike in their main effects first, and then in the rest.
---@param scope apolune.Scope
---@param points number[][]
---@param count integer
---@return integer[] parts
function split.balanced(scope, points, count)
  local order = scope:width() <= MOST_SECOND_ORDER_COLUMNS and "quadratic" or "linear"
  local model = terms.new(scope.what, { factors = scope.factors, model = order, contrasts = "orthogonal" })
  local weights = tables.map(model.columns, function(column) return column.term.degree > 1 and SECOND_ORDER or 1 end)
  local matrix = model:matrix(tables.map(points, function(point) return scope:coded(point) end))
  return core.design.balance(matrix, #weights, core.array(weights), count, #points)
end

return split
