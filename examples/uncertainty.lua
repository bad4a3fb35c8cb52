-- Two kinds of uncertainty. Ignorance of the function (epistemic) shrinks near the data; the noise of a
-- measurement (aleatoric) is the same everywhere.
--   build/apolune examples/uncertainty.lua
local apo = require "apolune"

local NOISE_SD = 0.4

---@param x number
---@return number
local function truth(x) return math.sin(1.1 * x) + 0.2 * x end

-- Sixteen measurements between 1 and 3, sixteen between 6 and 8, and none elsewhere.
local random, x, y = apo.random(1), {}, {}
for i = 1, 32 do
  x[i] = i <= 16 and random:uniform(1, 3) or random:uniform(6, 8)
  y[i] = truth(x[i]) + NOISE_SD * random:normal()
end

local gp = apo.gp.new { x = x, y = y, kernel = "se", lengthscales = 1, noise_variance = NOISE_SD ^ 2 }

local grid = {}
for i = 0, 20 do
  grid[#grid + 1] = i / 2
end
local mean, epistemic = gp:predict(grid)
local _, total = gp:predict(grid, { noise = true })

print "    x   truth    mean  epistemic  total"
for i, at in ipairs(grid) do
  local bar = ("#"):rep(math.floor(30 * epistemic[i] + 0.5))
  print(("%5.1f %7.3f %7.3f %10.3f %6.3f  %s"):format(at, truth(at), mean[i], epistemic[i], total[i], bar))
end
