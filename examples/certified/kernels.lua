-- Four kernels fitted to the same 50 points of peaks give four models, each with a proven minimum of its own.
--   build/apolune examples/certified/kernels.lua
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local study = require "study"

local x, y = study.peaks_data(50)

study.row("kernel", "status", "found", "bound", "grid", "nodes")
for _, kernel in ipairs { "matern12", "matern32", "matern52", "se" } do
  local gp = apo.gp.fit { x = x, y = y, kernel = kernel }
  local result = apo.solve { minimize = function(at) return gp:mean(at) end, lower = study.LOWER, upper = study.UPPER }
  study.row(kernel, result.status, result.value, result.bound, study.grid_minimum(gp), result.nodes)
end
