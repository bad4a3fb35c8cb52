---What a strategy may ask about settings of its own making, before it proposes them.
local check = require "apolune.base.check"
local tables = require "apolune.base.tables"

local settings = {}

---@param snapshot apolune.Snapshot
---@param given any
---@param where string
---@return number[] point as given, but for integers, which are rounded
local function point_of(snapshot, given, where)
  local coordinates = snapshot.definition.coordinates
  given = tables.copy(check.type(where .. ": the settings", snapshot:with_context(given, where), "table"))
  for _, factor in ipairs(coordinates.factors) do
    local value = given[factor.name]
    if factor.kind == "integer" and check.is_finite(value) then
      given[factor.name] = factor.lower + factor.step * math.floor((value - factor.lower) / factor.step + 0.5)
    end
  end
  return coordinates:encode(given, where)
end

---@param snapshot apolune.Snapshot
---@param given apolune.Settings
---@param where? string starts an error message
---@return apolune.Settings nearest within the ranges and on the steps; a candidate stays as it is
function settings.round(snapshot, given, where)
  where = where == nil and "round" or check.text("round: the name", where)
  local space, point = snapshot.definition.space, point_of(snapshot, given, where)
  local is_listed = space.candidates and space:is_candidate(point)
  return space.coordinates:decode(is_listed and point or space:round(point, snapshot:bounds()))
end

---@param snapshot apolune.Snapshot
---@param given apolune.Settings
---@return string? reason why the ranges, the candidates or the constraints rule it out, once it is rounded
function settings.forbids(snapshot, given)
  local space, point = snapshot.definition.space, point_of(snapshot, given, "forbids")
  return space:out_of_range(point)
    or space:objection(space.candidates and point or space:round(point, snapshot:bounds()))
end

---@param snapshot apolune.Snapshot
---@param given apolune.Settings
---@param others? apolune.Settings[] count as tried too
---@return boolean whether a run had, or was meant to have, settings that count as the same
function settings.has_tried(snapshot, given, others)
  local function encoded(each) return point_of(snapshot, each, "has_tried") end
  local tried = tables.joined(snapshot:tried(), tables.map(check.list("has_tried: the others", others or {}), encoded))
  return snapshot.definition.space:place_among(tried, encoded(given)) ~= nil
end

return settings
