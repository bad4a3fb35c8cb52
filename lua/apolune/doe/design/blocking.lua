---Splits runs into blocks or whole plots so that little of the model is lost.
local core = require "apolune.core"
local tables = require "apolune.base.tables"
local terms = require "apolune.doe.terms"

---The weight of a second-order column, relative to a main effect.
local SECOND_ORDER = 0.1

local MOST_SECOND_ORDER_COLUMNS = 20

local blocking = {}

---Splits any points into parts of even size, as nearly orthogonal as possible to the main effects first, and then to
---the second-order terms.
---@param scope apolune.Scope
---@param points number[][]
---@param count integer
---@return integer[] parts
function blocking.balanced(scope, points, count)
  local order = scope:width() <= MOST_SECOND_ORDER_COLUMNS and "quadratic" or "linear"
  local model = terms.new(scope.what, { factors = scope.factors, model = order, contrasts = "orthogonal" })
  local weights = tables.map(model.columns, function(column) return column.term.degree > 1 and SECOND_ORDER or 1 end)
  local matrix = model:matrix(tables.map(points, function(point) return scope:coded(point) end))
  return core.design.balance(matrix, #weights, core.array(weights), count, #points)
end

return blocking
