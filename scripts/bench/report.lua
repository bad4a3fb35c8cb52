-- The time and size of a report, with the fits and searches that it needs. The targets are 1 s and 3 MB for 200 runs
-- of 6 factors, and 15 s for 2,000 of 20.
--   build/apolune scripts/bench/report.lua [--n RUNS --d FACTORS] [--repeats 5] [--seed N]
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local common = require "common"
local plot = require "apolune.plot"

local MOST_REPEATED = 1000
local options = common.start { n = 0, d = 6 }

common.printf("%5s %7s %8s %6s", "runs", "factors", "seconds", "MB")
for _, size in ipairs(options.n > 0 and { { options.n, options.d } } or { { 200, 6 }, { 2000, 20 } }) do
  local n, d, seconds, bytes = size[1], size[2], {}, 0
  for i = 1, n > MOST_REPEATED and 1 or options.repeats do
    local campaign, path = common.campaign(common.data(n, d, options.seed + i)), os.tmpname()
    os.remove(path)
    seconds[i] = common.time(function() plot.report(campaign, path) end)
    local file <close> = assert(io.open(path, "rb"))
    bytes = math.max(bytes, file:seek "end")
    os.remove(path)
  end
  common.printf("%5d %7d %8.2f %6.2f", n, d, common.median(seconds), bytes / 1e6)
end
