-- A campaign on a simulated flow reactor. This is what scripts/demo runs.
--   build/apolune run examples/reactor.lua
--
-- Three first-order reactions compete. A catalyst turns A into the product B; A hydrolyses, which wins in
-- the cold; and B decays, which wins in the heat, over long times and with too much catalyst.
local apo = require "apolune"

local GAS_CONSTANT, REFERENCE_KELVIN, NOISE_SD = 8.314e-3, 353.15, 0.5
local SOLVENTS = { -- how each one scales the rates
  toluene = { forming = 0.5, decay = 0.8 },
  acetonitrile = { forming = 1.0, decay = 1.0 },
  DMF = { forming = 1.3, decay = 3.0 },
}
local random = apo.random(1)

---@param reference number the rate constant at 80 °C, per minute
---@param activation number kJ/mol
---@param celsius number
---@return number
local function arrhenius(reference, activation, celsius)
  return reference * math.exp(activation / GAS_CONSTANT * (1 / REFERENCE_KELVIN - 1 / (celsius + 273.15)))
end

---The steady state of equal stirred tanks in series.
---@param x apolune.Settings
---@return number percent of A that leaves as B
local function true_yield(x)
  local solvent, minutes = SOLVENTS[x.solvent], x.residence_time / x.tanks
  local forming = arrhenius(0.12 * x.catalyst * solvent.forming, 50, x.temperature)
  local hydrolysis = arrhenius(0.015, 10, x.temperature)
  local decay = arrhenius(0.002 * (2 + x.catalyst ^ 2) * solvent.decay, 70, x.temperature)
  local a, b = 1, 0
  for _ = 1, x.tanks do
    a = a / (1 + (forming + hydrolysis) * minutes)
    b = (b + forming * minutes * a) / (1 + decay * minutes)
  end
  return 100 * b
end

return apo.campaign {
  seed = 1,
  factors = {
    apo.continuous("temperature", 40, 140, { unit = "°C", step = 0.5 }),
    apo.continuous("residence_time", 0.5, 60, { unit = "min", log = true }),
    apo.discrete("catalyst", { 0.5, 1, 2, 4, 8 }, { unit = "mol%", log = true }),
    apo.integer("tanks", 1, 5),
    apo.categorical("solvent", { "toluene", "acetonitrile", "DMF" }),
  },
  responses = { apo.maximize("yield", { unit = "%" }) },
  budget = 40,
  evaluate = function(x) return { yield = math.max(0, true_yield(x) + NOISE_SD * random:normal()) } end,
}
