---The public functions that analyse results. Their code is loaded on first use.
return {
  ---@param options apolune.FitOptions
  ---@return apolune.Fit
  fit = function(options) return require "apolune.doe.fit"(options) end,

  ---@param options apolune.ProfilerOptions
  ---@return apolune.Profiler
  profiler = function(options) return require "apolune.doe.profiler"(options) end,
}
