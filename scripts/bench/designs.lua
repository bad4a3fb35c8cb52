-- Times every listed fraction, and a D-optimal quadratic design, whose efficiency is set beside that of a long search.
--   build/apolune scripts/bench/designs.lua [--factors 10] [--runs 100] [--seconds 60] [--repeats 5] [--seed N]
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local common = require "common"

local MOST_FRACTION_SECONDS, MOST_OPTIMAL_SECONDS, LEAST_SHARE, MOST_EFFORT = 0.05, 1, 0.99, 10000
local options = common.start { factors = 10, runs = 100, seconds = 60 }

-- The largest comes first, so that it also pays for loading the code and the table.
common.printf("%-10s %9s %12s", "fractions", "how many", "slowest ms")
local slowest_fraction = 0
for bits = 7, 2, -1 do
  local runs, slowest = 1 << bits, 0
  for count = runs - 1, bits + 1, -1 do
    local seconds = common.time(function() return apo.doe.fractional({ factors = count, runs = runs }).resolution end)
    slowest = math.max(slowest, seconds)
  end
  common.printf("%5d runs %9d %12.2f", runs, runs - 1 - bits, 1e3 * slowest)
  slowest_fraction = math.max(slowest_fraction, slowest)
end

---@param seed integer
---@param effort? number
---@return number seconds
---@return number efficiency
local function search(seed, effort)
  local task = { factors = options.factors, runs = options.runs, model = "quadratic", seed = seed, effort = effort }
  local seconds, design = common.time(function() return apo.doe.optimal(task) end)
  return seconds, design:efficiency().D
end

common.printf("\n%-10s %9s %12s", "D-optimal", "seconds", "efficiency")
local times, efficiencies = {}, {}
for i = 1, options.repeats do
  times[i], efficiencies[i] = search(options.seed + i)
  common.printf("%-10s %9.2f %12.5f", "default", times[i], efficiencies[i])
end

-- Time is not quite proportional to effort, so a tenth of the long search sets its size.
local trial = math.min(MOST_EFFORT, options.seconds / common.median(times)) / 10
local effort = math.min(MOST_EFFORT, trial * options.seconds / search(options.seed, trial))
local long_seconds, long = search(options.seed, effort)
common.printf("%-10s %9.2f %12.5f", "long", long_seconds, long)

local slowest, share = math.max(table.unpack(times)), math.min(table.unpack(efficiencies)) / long
local is_met = slowest_fraction <= MOST_FRACTION_SECONDS and slowest <= MOST_OPTIMAL_SECONDS and share >= LEAST_SHARE
common.printf(
  "\nslowest fraction %.1f ms; slowest default search %.2f s; the worst reaches %.2f%% of the long one: targets %s",
  1e3 * slowest_fraction,
  slowest,
  100 * share,
  is_met and "met" or "missed"
)
