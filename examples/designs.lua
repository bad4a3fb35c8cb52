-- Four designs for three factors, and what each can estimate. The corners give main effects and interactions, half of
-- them only main effects, and curvature needs a third level.
--   build/apolune examples/designs.lua
local apo = require "apolune"

local factors = {
  apo.continuous("temperature", 60, 100, { unit = "°C" }),
  apo.continuous("time", 1, 5, { unit = "h" }),
  apo.continuous("loading", 0.5, 2.5, { unit = "mol%" }),
}

for _, design in ipairs {
  apo.doe.factorial { factors = factors },
  apo.doe.fractional { factors = factors, generators = { "loading = temperature:time" } },
  apo.doe.central_composite { factors = factors, alpha = "face", centre_points = 1 },
  apo.doe.box_behnken { factors = factors, centre_points = 1 },
} do
  print(design)
  print "\n  temperature  time  loading       coded"
  for i, run in ipairs(design.runs) do
    print(("%13g %5g %8g    %2d %2d %2d"):format(run.temperature, run.time, run.loading, table.unpack(design.coded[i])))
  end
  print()
end
