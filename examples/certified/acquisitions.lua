-- The proven best points of LCB, EI and PI on a model of 20 points of peaks; EI and PI are negated, so that all are
-- minimized. A margin ignores small gains, and so moves the point away from the best observation.
--   build/apolune examples/certified/acquisitions.lua
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local study = require "study"

local x, y = study.peaks_data(20)
local gp, best = apo.gp.fit { x = x, y = y }, math.min(table.unpack(y))

local sum, squares = 0, 0
for _, value in ipairs(y) do
  sum, squares = sum + value, squares + value ^ 2
end
local margin = 0.1 * math.sqrt(squares / #y - (sum / #y) ^ 2)

local ei, pi = apo.math.expected_improvement, apo.math.probability_of_improvement
local acquisitions = {
  { name = "LCB", f = function(mean, sd) return mean - 2 * sd end },
  { name = "-EI", f = function(mean, sd) return -ei(best - mean, sd) end },
  { name = "-EI,margin", f = function(mean, sd) return -ei(best - margin - mean, sd) end },
  { name = "-PI", f = function(mean, sd) return -pi(best - mean, sd) end },
  { name = "-PI,margin", f = function(mean, sd) return -pi(best - margin - mean, sd) end },
}

study.row("acquisition", "status", "found", "bound", "grid", "x1", "x2", "nodes")
for _, each in ipairs(acquisitions) do
  local result = apo.solve {
    minimize = function(at) return each.f(gp:mean(at), gp:sd(at)) end,
    lower = study.LOWER,
    upper = study.UPPER,
  }
  local at, grid = assert(result.x), study.grid_minimum(gp, each.f)
  study.row(each.name, result.status, result.value, result.bound, grid, at[1], at[2], result.nodes)
end
