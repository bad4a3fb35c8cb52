---After a safe start: where the runs so far let the next one go.
local apo_math = require "apolune.math"
local check = require "apolune.check"
local constraint = require "apolune.constraint"

---After a safe start, a run lies within this share of each range of those that were safe.
local SAFE_REACH = 0.1

---A model takes a sudden rise for noise, and can be sure of safety just where a response takes off. So the reach is cut
---to where the rise between the two outermost runs would use this share of the margin, but to no less than the second
---share of the range. Runs closer than that give no slope.
local MARGIN_USED, LEAST_REACH = 0.3, 0.01

local safety = {}

---@param factor apolune.Factor
---@param value number
---@return number share of the range, on the factor's own scale
local function share_of(factor, value)
  if factor.log then return math.log(value / factor.lower) / math.log(factor.upper / factor.lower) end
  return (value - factor.lower) / (factor.upper - factor.lower)
end

---@param limits apolune.Limit[]
---@param outer table<string, number> results
---@param inner table<string, number>
---@param distance number between them, as a share of the range
---@return number share
local function reach_beyond(limits, outer, inner, distance)
  local reach = SAFE_REACH
  for _, limit in ipairs(limits) do
    local rise = outer[limit.name] - inner[limit.name]
    local bound = rise > 0 and limit.max or rise < 0 and limit.min
    if bound then reach = math.min(reach, MARGIN_USED * distance * (bound - outer[limit.name]) / rise) end
  end
  return math.max(reach, LEAST_REACH)
end

---How far a factor may go to one side: beyond the outermost safe run by the reach, and at least to the next value.
---@param campaign apolune.Campaign
---@param j integer
---@param start number
---@param safe apolune.Run[]
---@param side integer
---@return number
local function frontier(campaign, j, start, safe, side)
  local factor, value, outer, inner, least = campaign.factors[j], start, nil, nil, math.huge
  local function at(run) return campaign:point_of(run.settings, run.id)[j] end
  for _, run in ipairs(safe) do
    if side * at(run) >= side * value then
      value, outer = at(run), run
    end
  end
  for _, run in ipairs(outer and safe or {}) do
    local distance = math.abs(share_of(factor, value) - share_of(factor, at(run)))
    if distance >= LEAST_REACH and distance <= least then
      inner, least = run, distance
    end
  end
  local reach = outer and inner and reach_beyond(campaign.uncertain_limits, outer.results, inner.results, least)
    or SAFE_REACH
  local far = factor.log and value * (factor.upper / factor.lower) ^ (side * reach)
    or value + side * reach * (factor.upper - factor.lower)
  local near = factor.levels and factor.levels[(check.find(factor.levels, value) or -1) + side]
    or value + side * (factor.step or 0)
  return side * math.max(side * far, side * near)
end

---Where a run is near enough to the safe ones.
---@param campaign apolune.Campaign
---@param is_blind boolean whether no model guides the run
---@return table<integer, { least: number, greatest: number }> by axis; for a category, its one level
local function safe_ranges(campaign, is_blind)
  local done, ranges = campaign:current_runs "done", {}
  local start = campaign:stated_point(campaign.safe_start, "safe_start")
  local is_early = is_blind and #done <= math.max(5, #campaign.factors)
  local safe = campaign.goal:meeting(done)
  for j, factor in ipairs(campaign.factors) do
    local value = not factor.given and start[j]
    if value and factor.kind ~= "categorical" and not factor:is_constant() then
      local function edge(side)
        local far = side * frontier(campaign, j, value, safe, side)
        return side * (is_early and math.min(far, side * frontier(campaign, j, value, {}, side)) or far)
      end
      ranges[j] = { least = edge(-1), greatest = edge(1) }
    elseif value and is_early then
      ranges[j] = { least = value, greatest = value }
    end
  end
  return ranges
end

---A factor that may not apply must be able to rest on its lower bound, so it is held by constraints instead.
---@param campaign apolune.Campaign
---@param open apolune.Window
---@param is_blind boolean
function safety.narrow(campaign, open, is_blind)
  for j, range in pairs(safe_ranges(campaign, is_blind)) do
    local factor = campaign.factors[j]
    if not factor.when and factor.kind == "categorical" then
      open:among(j, { range.least }, "must stay at the safe start")
    elseif not factor.when then
      open:between(j, range.least, range.greatest, "must stay near the safe runs")
    end
  end
end

---@param campaign apolune.Campaign
---@param is_blind boolean
---@return function[]
function safety.constraints(campaign, is_blind)
  local list = {}
  local ranges = campaign.space.coordinates.conditions[1] and safe_ranges(campaign, is_blind) or {}
  for j, factor in ipairs(campaign.factors) do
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
