---The blends that a mixture's bounds and linear constraints leave: their vertices and their centre.
local check = require "apolune.base.check"
local core = require "apolune.core"
local polytope = require "apolune.doe.design.polytope"
local tables = require "apolune.base.tables"
local wording = require "apolune.doe.wording"

local simplex = {}

---@param scope apolune.Scope
---@return integer[]
function simplex.components(scope)
  return tables.indices(#scope.factors, function(j) return scope.is_component[j] end)
end

---@param scope apolune.Scope
---@return apolune.Polytope
function simplex.polytope(scope)
  local planes, others = polytope.planes(scope)
  local advice = wording.of "{apo.doe.optimal} with {mixture = true} takes any, without centre points"
  if others[1] then check.fail("%s: %s is not linear; %s", scope.what, others[1].name, advice) end
  for _, plane in ipairs(planes) do
    for j, slope in ipairs(plane.slopes) do
      if slope ~= 0 and not scope.is_component[j] then
        check.fail('%s: a constraint is on "%s", which is no component; %s', scope.what, scope.names[j], advice)
      end
    end
  end
  local found = polytope.new(scope, simplex.components(scope), planes)
  if not found then
    local message = "%s: the region has too many limits, or over %d vertices; %s"
    check.fail(message, scope.what, core.design.MOST_VERTICES, advice)
  elseif #found:vertices() == 0 then
    check.fail("%s: no blend meets all the constraints", scope.what)
  end
  return found --[[@as apolune.Polytope]]
end

---@param scope apolune.Scope
---@param point number[]
---@param centre number[]
---@return number[]
function simplex.settled(scope, point, centre)
  return polytope.settle_toward(scope, point, centre)
    or check.fail("%s: the factors' steps allow no blend near %s", scope.what, scope:show(point)) --[[@as number[] ]]
end

---The mean of the vertices, with other factors in the middle of their ranges or at their first level.
---@param scope apolune.Scope
---@return number[]
function simplex.centre(scope)
  local centre = tables.map(
    simplex.polytope(scope):centre(),
    function(value, j) return not scope.is_component[j] and scope:has_middle(j) and scope:level(j, 0) or value end
  )
  return simplex.settled(scope, centre, centre)
end

return simplex
