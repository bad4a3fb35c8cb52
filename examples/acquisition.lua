-- An acquisition of your own. An oven is slow to change temperature, so this one charges for every degree
-- away from the last run. The function is traced, and then evaluated and differentiated in C.
--   build/apolune examples/acquisition.lua
local apo = require "apolune"

---@param price number points of yield that one degree of change must be worth
---@return apolune.Acquisition
local function thrifty_ucb(price)
  return function(p)
    local change = apo.math.abs(p.x.temperature - p.last.temperature)
    return p.mean + 2 * p.sd - price * change
  end
end

---@param x apolune.Settings
---@return number
local function bake(x) return 90 * math.exp(-((x.temperature - 170) / 60) ^ 2 - ((x.minutes - 35) / 30) ^ 2) end

local INITIAL = 6

print "price  best yield  degrees moved"
for _, price in ipairs { 0, 0.5 } do
  local campaign = apo.campaign {
    factors = { apo.continuous("temperature", 100, 250, { step = 1 }), apo.continuous("minutes", 5, 60) },
    responses = { apo.maximize "yield" },
    strategy = apo.strategy.bayes { acquisition = thrifty_ucb(price), initial = INITIAL },
    evaluate = bake,
    budget = 20,
  }
  local best = assert(campaign:run())
  local runs, moved = campaign:runs(), 0
  for i = INITIAL + 1, #runs do
    moved = moved + math.abs(runs[i].settings.temperature - runs[i - 1].settings.temperature)
  end
  print(("%5.1f %11.1f %14.0f"):format(price, best.results.yield, moved))
end
