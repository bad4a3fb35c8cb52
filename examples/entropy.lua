-- Max-value entropy search (Wang and Jegelka, 2017), written on the public interface: choose the run that tells most
-- about how good the best result can be.
--   build/apolune examples/entropy.lua
local apo = require "apolune"

local DRAWS, PLACES = 12, 200

---Plausible values of the maximum: the highest point of each of some draws from the model.
---@param p apolune.AcquisitionInput
---@return number[]
local function draw_maxima(p)
  local maxima = {}
  for i, draw in ipairs(p.model.gp:sample(p.sample(PLACES), { n = DRAWS, seed = p.random(1e9) })) do
    maxima[i] = math.max(p.best + 3 * p.noise_sd, table.unpack(draw))
  end
  return maxima
end

-- The score is called many times for one run, and the draws are the same each time.
local maxima_by_model = setmetatable({}, { __mode = "k" })

---@param p apolune.AcquisitionInput
---@return apolune.Value
local function entropy_search(p)
  maxima_by_model[p.model] = maxima_by_model[p.model] or draw_maxima(p)
  local information = 0
  for _, maximum in ipairs(maxima_by_model[p.model]) do
    local z = (maximum - p.mean) / p.sd
    local log_below = apo.math.log_normal_cdf(z)
    information = information + z * apo.math.exp(-z ^ 2 / 2 - log_below) / math.sqrt(8 * math.pi) - log_below
  end
  return information / DRAWS
end

print(apo.simulate {
  factors = { apo.continuous("temperature", 100, 250), apo.continuous("minutes", 5, 60) },
  responses = { apo.maximize "yield" },
  evaluate = function(x) return 90 * math.exp(-((x.temperature - 170) / 40) ^ 2 - ((x.minutes - 35) / 15) ^ 2) end,
  strategies = {
    entropy = apo.strategy.bayes { acquisition = entropy_search, certify = false },
    thompson = apo.strategy.bayes { acquisition = apo.acquisition.thompson(), certify = false },
    sobol = apo.strategy.sobol(),
  },
  seeds = 3,
  budget = 16,
})
