-- From the prior to eight observations, at three length scales. One that is too short learns little from
-- each point; one that is too long is sure of itself and wrong.
--   build/apolune examples/conditioning.lua
local apo = require "apolune"

local OBSERVED = { 0.5, -0.8, 1.7, 0.1, 1.3, -0.4, 1.9, 0.9 }

---@param x number
---@return number
local function truth(x) return math.sin(3 * x) + 0.5 * math.sin(7 * x) end

local grid = {}
for i = 1, 200 do
  grid[i] = -1 + 3 * (i - 1) / 199
end

---@param gp apolune.GP
---@return number error root mean square, over the grid
---@return number sd the average that the model claims
local function assess(gp)
  local means, sds = gp:predict(grid)
  local squares, total_sd = 0, 0
  for i, x in ipairs(grid) do
    squares, total_sd = squares + (means[i] - truth(x)) ^ 2, total_sd + sds[i]
  end
  return math.sqrt(squares / #grid), total_sd / #grid
end

print "length scale  points  error     sd"
for _, lengthscale in ipairs { 0.1, 0.4, 1.0 } do
  local gp = apo.gp.new { kernel = "se", lengthscales = lengthscale, noise_variance = 0.05 ^ 2 } -- the prior
  for count = 0, #OBSERVED do
    if count > 0 then gp = gp:add({ OBSERVED[count] }, truth(OBSERVED[count])) end
    print(("%12.1f %7d %6.3f %6.3f"):format(lengthscale, count, assess(gp)))
  end
end
