---Reads the text of a --constraint.
local apo = require "apolune"
local check = require "apolune.base.check"

---Each side is arithmetic on the factors' names, and can reach nothing else.
---@param text string
---@return function
return function(text)
  local left, relation, right = text:match "^([^<>=]+)([<>=]=?)([^<>=]+)$"
  local scope = {}
  local function side(code)
    return code and not code:find "function" and load("return (" .. code .. ")", "=--constraint", "t", scope)
  end
  local small, large = side(left), side(right)
  if not (small and large) then check.fail('write a constraint like "a + 2*b <= 10", not %s', check.show(text)) end
  local compare = relation:find "<" and apo.at_most or relation:find ">" and apo.at_least or apo.equal
  return function(x)
    setmetatable(scope, { __index = function(_, name) return x[name] end })
    return compare(small(), large()) ---@diagnostic disable-line: need-check-nil
  end
end
