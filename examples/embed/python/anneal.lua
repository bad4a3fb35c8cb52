local apo = require "apolune"

return apo.campaign {
  factors = { apo.continuous("temperature", 300, 700, { unit = "K" }), apo.categorical("quench", { "air", "oil" }) },
  responses = { apo.maximize "hardness" },
}
