---A fit's own best settings: a profiler of one response.
local check = require "apolune.base.check"
local profiler = require "apolune.doe.profiler"

local optimum = {}

for _, aim in ipairs { "maximize", "minimize" } do
  ---@param fit apolune.Fit
  ---@param options? { ranges?: table, region?: "runs"|"ranges", constraints?: function[], time_limit?: number }
  ---@return apolune.Optimum?
  ---@return string? reason
  optimum[aim] = function(fit, options)
    options = check.options(aim, options, { "ranges", "region", "constraints", "time_limit" })
    fit:require_estimable(aim)
    return profiler({
      models = { fit },
      ranges = options.ranges,
      region = options.region,
      constraints = options.constraints,
    }):optimize {
      [aim] = fit.response,
      time_limit = options.time_limit,
    }
  end
end

return optimum
