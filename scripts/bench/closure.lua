-- How often the default strategy's suggestion comes with a closed gap, over whole campaigns on random wavy bowls.
-- Odd repeats are noisy.
--   build/apolune scripts/bench/closure.lua [--budget 40] [--repeats 20] [--seed N]
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local common = require "common"

local options = common.start { budget = 40, repeats = 20 }

---@param d integer
---@param repeat_number integer
---@return apolune.Campaign
local function campaign(d, repeat_number)
  local seed = options.seed + repeat_number
  local random, factors, centres, frequencies = apo.random(seed), {}, {}, {}
  for j = 1, d do
    factors[j], centres[j], frequencies[j] = apo.continuous("x" .. j, 0, 1), random:uniform(), 6 * random:normal()
  end
  local function evaluate(x)
    local bowl, phase = 0, 0
    for j = 1, d do
      bowl, phase = bowl + (x["x" .. j] - centres[j]) ^ 2, phase + frequencies[j] * x["x" .. j]
    end
    return 4 * bowl + math.sin(phase) + repeat_number % 2 * 0.1 * random:normal()
  end
  return apo.campaign { seed = seed, factors = factors, responses = { apo.minimize "y" }, evaluate = evaluate }
end

print "factors  suggestions  closed"
for d = 2, 4 do
  local suggestions, closed = 0, 0
  for repeat_number = 1, options.repeats do
    local c = campaign(d, repeat_number)
    c:run { budget = options.budget }
    for _, run in ipairs(c:runs()) do
      if run.score then suggestions = suggestions + 1 end
      if run.certificate and run.certificate.status == "optimal" then closed = closed + 1 end
    end
  end
  print(("%7d  %11d  %5.1f%%"):format(d, suggestions, 100 * closed / suggestions))
end
