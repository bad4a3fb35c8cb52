---After a safe start: where the runs so far let the next one go.
local apo_math = require "apolune.trace.math"
local check = require "apolune.base.check"
local constraint = require "apolune.trace.constraint"
local tables = require "apolune.base.tables"

---After a safe start, a run lies within this share of each range of those that were safe.
local SAFE_REACH = 0.1

---A model takes a sudden rise for noise, and can be sure of safety just where a response takes off. So the reach is cut
---to where the rise between the two outermost runs would use this share of the margin, but to no less than the second
---share of the range. Runs closer than that give no slope.
local MARGIN_USED, LEAST_REACH = 0.3, 0.01

---That rise is taken to steepen as it did from the run before. Where nothing shows how fast, and at most, its slope
---grows by a factor of e in this share of the range.
local STEEPEST = 0.04

local safety = {}

---@param factor apolune.Factor
---@param value number
---@return number share of the range, on the factor's own scale
local function share_of(factor, value)
  if factor.log then return math.log(value / factor.lower) / math.log(factor.upper / factor.lower) end
  return (value - factor.lower) / (factor.upper - factor.lower)
end

---A safe run, seen along one factor.
---@class apolune.Foothold
---@field place number share of the range, growing outward
---@field results table<string, number>

---@param footholds apolune.Foothold[]
---@param from apolune.Foothold
---@return apolune.Foothold? nearest of those that lie far enough inside it to give a slope
local function inside(footholds, from)
  local nearest = nil
  for _, each in ipairs(footholds) do
    if from.place - each.place >= LEAST_REACH and not (nearest and each.place < nearest.place) then nearest = each end
  end
  return nearest
end

---@param name string of a response
---@param inner apolune.Foothold
---@param outer apolune.Foothold
---@return number
local function slope_of(name, inner, outer)
  return (outer.results[name] - inner.results[name]) / (outer.place - inner.place)
end

---@param limits apolune.Limit[]
---@param footholds apolune.Foothold[]
---@param outer apolune.Foothold
---@return number share of the range
local function reach_beyond(limits, footholds, outer)
  local reach, inner = SAFE_REACH, inside(footholds, outer)
  if not inner then return reach end
  local third, distance = inside(footholds, inner), outer.place - inner.place
  for _, limit in ipairs(limits) do
    local slope = slope_of(limit.name, inner, outer)
    local bound = slope > 0 and limit.max or slope < 0 and limit.min
    if bound then
      local straight = MARGIN_USED * (bound - outer.results[limit.name]) / slope
      local earlier = third and slope_of(limit.name, third, inner) / slope or 0
      local rate = third
          and earlier > 0
          and math.min(-2 * math.log(earlier) / (outer.place - third.place), 1 / STEEPEST)
        or 1 / STEEPEST
      local curved = rate > 1e-6 and math.log(1 + straight * (1 - math.exp(-rate * distance)) / distance) / rate
      reach = math.min(reach, curved or straight)
    end
  end
  return math.max(reach, LEAST_REACH)
end

---How far a factor may go to one side: beyond the outermost safe run by the reach, and at least to the next value.
---@param turn apolune.Turn
---@param j integer
---@param start number
---@param safe apolune.Run[]
---@param side integer
---@return number
local function frontier(turn, j, start, safe, side)
  local factor, value, outer, footholds = turn.definition.factors[j], start, nil, {}
  -- A run to which the factor did not apply says nothing of its lower bound, where its coordinate rests.
  for i, run in ipairs(tables.filter(safe, function(each) return each.settings[factor.name] end)) do
    local at = turn.definition.coordinates:point_of(run.settings, run.id)[j]
    footholds[i] = { place = side * share_of(factor, at), results = run.results }
    if side * at >= side * value then
      value, outer = at, footholds[i]
    end
  end
  -- Another factor may have hidden the rise at the outermost run, so the one before it has a say too.
  local reach = SAFE_REACH
  for _, each in ipairs { outer, outer and inside(footholds, outer) } do
    reach = math.min(reach, reach_beyond(turn.definition.measured_limits, footholds, each))
  end
  local far = factor.log and value * (factor.upper / factor.lower) ^ (side * reach)
    or value + side * reach * (factor.upper - factor.lower)
  local near = factor.levels and factor.levels[(check.find(factor.levels, value) or -1) + side]
    or value + side * (factor.step or 0)
  return side * math.max(side * far, side * near)
end

---Where a run is near enough to the safe ones.
---@param turn apolune.Turn
---@param is_space_filling boolean whether no model guides the run
---@return table<integer, { least: number, greatest: number }> by axis; for a category, its one level
local function safe_ranges(turn, is_space_filling)
  local done, ranges = turn:current_runs "done", {}
  local start = turn.definition:stated_point(turn.definition.safe_start, "safe_start", turn:context())
  local is_early = is_space_filling and #done <= math.max(5, #turn.definition.factors)
  local safe = turn.definition.goal:meeting(done)
  for j, factor in ipairs(turn.definition.factors) do
    local value = not factor.given and start[j]
    if value and factor.kind ~= "categorical" and not factor:is_constant() then
      local function edge(side)
        local far = side * frontier(turn, j, value, safe, side)
        return side * (is_early and math.min(far, side * frontier(turn, j, value, {}, side)) or far)
      end
      ranges[j] = { least = edge(-1), greatest = edge(1) }
    elseif value and is_early then
      ranges[j] = { least = value, greatest = value }
    end
  end
  return ranges
end

---A factor that may not apply must be able to rest on its lower bound, so it is held by constraints instead.
---@param turn apolune.Turn
---@param bounds apolune.Bounds
---@param is_space_filling boolean
function safety.narrow(turn, bounds, is_space_filling)
  for j, range in pairs(safe_ranges(turn, is_space_filling)) do
    local factor = turn.definition.factors[j]
    if not factor.when and factor.kind == "categorical" then
      bounds:among(j, { range.least }, "must stay at the safe start")
    elseif not factor.when then
      bounds:between(j, range.least, range.greatest, "must stay near the safe runs")
    end
  end
end

---@param turn apolune.Turn
---@param is_space_filling boolean
---@return function[]
function safety.constraints(turn, is_space_filling)
  local list = {}
  local ranges = turn.definition.coordinates.conditions[1] and safe_ranges(turn, is_space_filling) or {}
  for j, factor in ipairs(turn.definition.factors) do
    local range = factor.when and ranges[j]
    list[#list + 1] = range
        and function(x)
          local value = x[factor.name]
          if not value or factor.kind == "categorical" then return not value or value == factor:decode(range.least) end
          return constraint.at_most(apo_math.max(range.least - value, value - range.greatest), 0)
        end
      or nil
  end
  return list
end

return safety
