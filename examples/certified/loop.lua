-- Eight steps of Bayesian optimization on peaks from eight points. Each step refits the model and measures where
-- expected improvement is proven to be greatest.
--   build/apolune examples/certified/loop.lua
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local study = require "study"

local x, y = study.peaks_data(8)
local best = math.min(table.unpack(y))

study.row("step", "status", "EI", "bound", "x1", "x2", "y", "best")
for step = 1, 8 do
  local gp = apo.gp.fit { x = x, y = y }
  local result = apo.solve {
    maximize = function(at) return apo.math.expected_improvement(best - gp:mean(at), gp:sd(at)) end,
    lower = study.LOWER,
    upper = study.UPPER,
  }
  local at = assert(result.x)
  x[#x + 1], y[#y + 1] = at, study.peaks(at)
  best = math.min(best, y[#y])
  study.row(step, result.status, result.value, result.bound, at[1], at[2], y[#y], best)
end
