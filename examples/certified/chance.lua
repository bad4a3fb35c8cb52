-- The greatest predicted yield of a made-up reaction whose impurity must not pass 5, with a model of each. A limit on
-- the mean is broken half of the time. The chance constraint keeps 1.96 deviations clear, and gives up some yield.
--   build/apolune examples/certified/chance.lua
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local study = require "study"

local LOWER, UPPER, LIMIT = { 0, 0 }, { 1, 1 }, 5
local random = apo.random(1)

---@param x number[]
---@return number
local function measured_yield(x)
  return 150 * x[1] + 80 * x[2] + 40 * math.sin(6 * x[1]) * math.cos(4 * x[2]) + 2 * random:normal()
end

---@param x number[]
---@return number
local function measured_impurity(x)
  return 1 + 6 * x[1] ^ 2 + 3 * x[2] + 0.5 * math.sin(5 * x[2]) + 0.2 * random:normal()
end

local x = study.latin_hypercube(40, LOWER, UPPER, random)
local yield = apo.gp.fit { x = x, y = study.measure(x, measured_yield) }
local impurity = apo.gp.fit { x = x, y = study.measure(x, measured_impurity) }

study.row("constraint", "status", "yield", "bound", "x1", "x2", "impurity", "P(within)")
for _, case in ipairs { { name = "chance", z = 1.96 }, { name = "mean", z = 0 } } do
  local result = apo.solve {
    maximize = function(at) return yield:mean(at) end,
    subject_to = { function(at) return apo.at_most(impurity:mean(at) + case.z * impurity:sd(at), LIMIT) end },
    lower = LOWER,
    upper = UPPER,
  }
  local at = assert(result.x)
  local within = apo.math.normal_cdf((LIMIT - impurity:mean(at)) / impurity:sd(at))
  study.row(case.name, result.status, result.value, result.bound, at[1], at[2], impurity:mean(at), within)
end
