---What is measured, and which way is better.
local check = require "apolune.check"
local tables = require "apolune.tables"

---@class apolune.ModelOptions
---@field kernel? string|apolune.Kernel
---@field lengthscales? apolune.Hyperparameter|apolune.Hyperparameter[]
---@field signal_variance? apolune.Hyperparameter
---@field noise? number|{ min?: number, max?: number } a standard deviation
---@field mean? apolune.Hyperparameter
---@field priors? boolean
---@field transform? "none"|"log"

---@class apolune.Response
---@field name string
---@field goal "maximize"|"minimize"
---@field sign integer 1 or -1: a value times this is larger when better
---@field unit? string
---@field model apolune.ModelOptions
local Response = { __name = "apolune.Response" }
Response.__index = Response

local MODEL_OPTIONS = { "kernel", "lengthscales", "signal_variance", "noise", "mean", "priors", "transform" }

local response = { Response = Response }

---@param goal "maximize"|"minimize"
---@return fun(name: string, options?: { unit?: string, model?: apolune.ModelOptions }): apolune.Response
local function constructor(goal)
  return function(name, options)
    local what = ('response "%s"'):format(check.text(("apo.%s: the name"):format(goal), name))
    options = check.options(what, options, { "unit", "model" })
    return setmetatable({
      name = name,
      goal = goal,
      sign = goal == "maximize" and 1 or -1,
      unit = options.unit and check.text(what .. ": unit", options.unit),
      model = tables.copy(check.options(what .. ": model", options.model, MODEL_OPTIONS)),
    }, Response)
  end
end

response.maximize = constructor "maximize"
response.minimize = constructor "minimize"

---@return table
function Response:describe() return { name = self.name, goal = self.goal, unit = self.unit } end

return response
