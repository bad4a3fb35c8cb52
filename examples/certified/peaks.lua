-- The proven minimum of a model of peaks, as the data grow. The proof is about the model: only with enough points is
-- its minimum near that of peaks itself.
--   build/apolune examples/certified/peaks.lua
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local study = require "study"

study.row("points", "status", "found", "bound", "grid", "distance", "nodes")
for _, n in ipairs { 20, 50, 100, 200, 400 } do
  local x, y = study.peaks_data(n)
  local gp = apo.gp.fit { x = x, y = y }
  local result = apo.solve { minimize = function(at) return gp:mean(at) end, lower = study.LOWER, upper = study.UPPER }
  local found, truth = assert(result.x), study.TRUE_MINIMIZER
  local distance = math.sqrt((found[1] - truth[1]) ^ 2 + (found[2] - truth[2]) ^ 2)
  study.row(n, result.status, result.value, result.bound, study.grid_minimum(gp), distance, result.nodes)
end
