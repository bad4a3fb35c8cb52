---Splits runs into blocks or whole plots so that little of the model is lost.
local core = require "apolune.core"
local tables = require "apolune.base.tables"
local terms = require "apolune.doe.terms"

---The weight of a second-order column, relative to a main effect.
local SECOND_ORDER = 0.1

local MOST_SECOND_ORDER_COLUMNS = 20

local split = {}

---Deals any points into parts of even size that are alike in their main effects first, and then in the rest.
---@param scope apolune.Scope
---@param points number[][]
---@param count integer
---@return integer[] parts
function split.balanced(scope, points, count)
  local order = scope:width() <= MOST_SECOND_ORDER_COLUMNS and "quadratic" or "linear"
  local model = terms.new(scope.what, { factors = scope.factors, model = order, contrasts = "orthogonal" })
  local weights = tables.map(model.columns, function(column) return column.term.degree > 1 and SECOND_ORDER or 1 end)
  local matrix = model:matrix(tables.map(points, function(point) return scope:coded(point) end))
  return core.design.balance(matrix, #weights, core.array(weights), count, #points)
end

return split
