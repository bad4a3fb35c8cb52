---apo.doe: designs, and the analysis of their results. The code is loaded on first use.
return require("apolune.base.tables").copy(require "apolune.doe.designs", {
  ---@param options apolune.FitOptions
  ---@return apolune.Fit
  fit = function(options) return require "apolune.doe.fit"(options) end,

  ---@param options apolune.ProfilerOptions
  ---@return apolune.Profiler
  profiler = function(options) return require "apolune.doe.profiler"(options) end,
})
