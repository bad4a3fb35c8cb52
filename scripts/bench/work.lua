---The work that a task cannot avoid, and the time that this machine needs for that alone: its floor.
local common = require "common"

---@class apolune.BenchWork
---@field flops? number operations, at the speed of a large matrix product
---@field values? number put into or taken from Lua tables
---@field texts? number numbers written as text or read from it
---@field syncs? number writes that must reach the disk

local work = {}

---A covariance costs about as much as this many operations for its root and exponential.
local COVARIANCE = 60
local FIT_STEPS, SEARCHED_POINTS = 5, 1000

---@param n number observations
---@param d number inputs
---@param points number
---@return number flops for means and deviations
function work.predict(n, d, points) return points * n * (n + COVARIANCE + 3 * d) end

---@param n number
---@param d number
---@return number flops for a few likelihoods with their gradients
function work.fit(n, d) return FIT_STEPS * n * n * (n + COVARIANCE + 6 * d) end

---@param n number
---@param d number
---@param batch number
---@return number flops for a fit, and for a modest search for each run
function work.suggest(n, d, batch) return work.fit(n, d) + batch * work.predict(n + batch / 2, d, SEARCHED_POINTS) end

---@param count integer
---@param task fun(): any
---@return number
local function seconds_each(count, task)
  return math.min((common.time(task)), (common.time(task)), (common.time(task))) / count
end

---@param points integer for the likelihood
---@param folder string
---@return table<string, number> rates seconds for a unit of each kind of work
---@return number lapack seconds
---@return number likelihood seconds
function work.measure(points, folder)
  local flop, sync, lapack, likelihood = common.numbers { common.build .. "/bench/machine", points, folder .. "/sync" }
  local ROWS = 5000
  local value = seconds_each(4 * ROWS, function()
    local rows = {}
    for i = 1, ROWS do
      rows[i] = { a = i, b = i, c = i, d = i }
    end
    return rows
  end)
  local text = seconds_each(2 * ROWS, function()
    for i = 1, ROWS do
      assert(tonumber(("%.17g"):format(i / 7)))
    end
  end)
  return { flops = flop, syncs = sync, values = value, texts = text }, lapack, likelihood
end

---@param amounts apolune.BenchWork
---@param rates table<string, number>
---@return number seconds
function work.floor(amounts, rates)
  local seconds = 0
  for kind, amount in pairs(amounts) do
    seconds = seconds + amount * rates[kind]
  end
  return seconds
end

return work
