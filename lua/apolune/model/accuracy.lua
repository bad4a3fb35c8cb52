---Leave-one-out cross-validation of a campaign's model.
local core = require "apolune.core"
local tables = require "apolune.base.tables"

---@class apolune.Accuracy
---@field count integer runs
---@field rmse number
---@field r_squared number 0 for predicting each run by the mean of the others
---@field coverage number the share of the runs that lie in their 95% interval
---@field runs { id: string, measured: number, predicted: number, lower: number, upper: number }[]

---A censored reading counts as met by any prediction on its open side.
---@param model apolune.Posterior
---@param name string of the response
---@return apolune.Accuracy
return function(model, name)
  local predictions, runs, squares, covered = model:leave_one_out(), {}, 0, 0
  for i, run in ipairs(model.runs) do
    local measured, side = run.results[name], run.censored and run.censored[name]
    local predicted, lower, upper = predictions[i].mean, predictions[i].lower, predictions[i].upper
    local agrees = side == "below" and predicted <= measured or side == "above" and predicted >= measured
    runs[i] = { id = run.id, measured = measured, predicted = predicted, lower = lower, upper = upper }
    squares = squares + (agrees and 0 or (measured - predicted) ^ 2)
    covered = covered + ((agrees or lower <= measured and measured <= upper) and 1 or 0)
  end
  local count, spread = #runs, select(4, core.column_summary(core.array(tables.pluck(runs, "measured")), 1))
  local rmse = math.sqrt(squares / count)
  local r_squared = 1 - (rmse * (count - 1) / (spread * count)) ^ 2
  return { count = count, rmse = rmse, r_squared = r_squared, coverage = covered / count, runs = runs }
end
