-- The campaign that controller.c runs. It chooses residence time and equivalents; the pumps' rates follow.
local apo = require "apolune"

local VOLUME = 10 -- mL
local PUMP = { min = 0.2, max = 3, step = 0.01, unit = "mL/min" }

return apo.campaign {
  file = "flow.db",
  factors = {
    apo.continuous("temperature", 40, 120, { step = 0.5, unit = "°C" }),
    apo.continuous("residence", 2, 15, { step = 0.1, unit = "min" }),
    apo.continuous("equivalents", 1, 3, { step = 0.05 }),
    apo.derived("pump_a", function(x) return VOLUME / x.residence / (1 + x.equivalents) end, PUMP),
    apo.derived("pump_b", function(x) return VOLUME / x.residence * x.equivalents / (1 + x.equivalents) end, PUMP),
  },
  responses = { apo.maximize("yield", { unit = "%" }) },
}
