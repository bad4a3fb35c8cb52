---apo.blr: Bayesian linear regression. Its code is loaded on first use.
local core = require "apolune.core"

local blr = {}

for _, name in ipairs { "new", "fit", "model" } do
  blr[name] = core.entry(function(options) return require("apolune.doe.bayes")[name](options) end)
end

return blr
