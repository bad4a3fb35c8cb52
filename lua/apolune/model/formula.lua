---A response that is computed, with the methods of a model that a campaign calls.
local core = require "apolune.core"
local tables = require "apolune.tables"

---@class apolune.FormulaModel
---@field formula fun(x: apolune.Settings): apolune.Value
---@field notes string[]
local Formula = { __name = "apolune.FormulaModel" }
Formula.__index = Formula

---@param x apolune.Settings
---@return apolune.Value
function Formula:mean(x) return self.formula(x) end

---@return number
function Formula.sd() return 0 end

---@param x apolune.Settings
---@return apolune.Value mean
---@return number sd
function Formula:moments(x) return self.formula(x), 0 end

---@param rows apolune.Settings[]
---@return number[] means
---@return apolune.Array deviations
function Formula:predict(rows)
  return tables.map(rows, function(row) return self.formula(row) end), core.filled(#rows, 0)
end

---@param settings apolune.Settings
---@return apolune.Prediction
function Formula:prediction(settings)
  local value = self.formula(settings)
  return { mean = value, sd = 0, lower = value, upper = value }
end

---@return apolune.FormulaModel
function Formula:believing() return self end

---@return function
function Formula:draw() return self.formula end

---@param formula function
---@return apolune.FormulaModel
return function(formula) return setmetatable({ formula = formula, notes = {} }, Formula) end
