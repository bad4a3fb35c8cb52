-- Times a fit, 10,000 predictions and a suggestion at growing sizes. Beside each time is its ratio to the row
-- above, and the power of n which that ratio amounts to.
--   build/apolune scripts/bench/scaling.lua [--largest 5000] [--d 6] [--repeats 5] [--seed N]
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local common = require "common"

local SIZES, MOST_REPEATED = { 20, 50, 100, 200, 500, 1000, 2000, 5000 }, 1000
local options = common.start { largest = 5000, d = 6 }

common.printf("%5s %11s %27s %27s", "n", "fit ms", "predict ms", "suggest ms")
local before
for row, n in ipairs(SIZES) do
  if n > options.largest then break end
  local seconds, cells = common.time_tasks(n, options.d, options.seed, n > MOST_REPEATED and 1 or options.repeats), {}
  for i, time in ipairs(seconds) do
    local ratio = before and time / before[i]
    local growth = ratio and ("%5.1fx n^%.1f"):format(ratio, math.log(ratio, n / SIZES[row - 1])) or ""
    cells[i] = ("%11.2f %-15s"):format(1e3 * time, growth)
  end
  common.printf("%5d %s", n, table.concat(cells, " "))
  before = seconds
end
