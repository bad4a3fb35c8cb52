-- Bayesian linear regression, one observation at a time. The belief about the line y = -0.3 + 0.5 x narrows, while
-- the noise of a measurement stays.
--   build/apolune examples/regression.lua
local apo = require "apolune"

local NOISE_SD = 0.2

local random = apo.random(1)
local model = apo.blr.new { basis = "linear", prior_variance = 0.5, noise_variance = NOISE_SD ^ 2 }

print "  n  intercept     sd   slope     sd  |  at x = 1: epistemic  total  |  four lines drawn, there"
for n = 0, 20 do
  if n > 0 then
    local x = random:uniform(-1, 1)
    model = model:add(x, -0.3 + 0.5 * x + NOISE_SD * random:normal())
  end
  if n <= 2 or n == 5 or n == 20 then
    local means, covariance = model:weights()
    local _, total = model:predict({ 1 }, { noise = true })
    io.write(("%3d %10.3f %6.3f "):format(n, means[1], math.sqrt(covariance[1][1])))
    io.write(("%7.3f %6.3f  | %20.3f %6.3f  |"):format(means[2], math.sqrt(covariance[2][2]), model:sd(1), total[1]))
    for _, line in ipairs(model:sample({ 1 }, { n = 4 })) do
      io.write((" %6.2f"):format(line[1]))
    end
    print()
  end
end
print(("\nLog evidence: %.2f"):format(model:log_likelihood()))
