-- Ten steps of the upper confidence bound, mean + kappa * sd, on a curve with several peaks. Every
-- hyperparameter is fixed, so the steps can be checked against the textbook formulas.
--   build/apolune examples/ucb.lua [KAPPA]     try 0 and 3; the default is 1.5
local apo = require "apolune"

local LOWER, UPPER, LEAST_DISTANCE = -1, 2, 0.08
local kappa = assert(tonumber(arg[1] or 1.5), "KAPPA must be a number")

---@param x number
---@return number
local function objective(x) return math.sin(3 * x) + 0.5 * math.sin(7 * x) end

local grid = {}
for i = 1, 200 do
  grid[i] = { x = LOWER + (UPPER - LOWER) * (i - 1) / 199 }
end

local model = { kernel = "se", lengthscales = 0.4, signal_variance = 1, noise = 0.05, mean = 0 }
local campaign = apo.campaign {
  factors = { apo.continuous("x", LOWER, UPPER) },
  responses = { apo.maximize("y", { model = model }) },
  candidates = grid,
  spacing = LEAST_DISTANCE / (UPPER - LOWER), -- a share of the range
  strategy = apo.strategy.bayes { acquisition = apo.acquisition.ucb { kappa = kappa }, initial = 2 },
}
for _, x in ipairs { -0.8, 1.7 } do
  campaign:add({ x = x }, objective(x))
end

print "step        x        y      UCB"
for step = 1, 10 do
  local run = campaign:ask()
  local y = objective(run.settings.x)
  campaign:tell(run, y)
  print(("%4d %8.4f %8.4f %8.4f"):format(step, run.settings.x, y, run.score))
end
local best = campaign:best()
print(("Best: y = %.4f at x = %.4f"):format(best.results.y, best.settings.x))
