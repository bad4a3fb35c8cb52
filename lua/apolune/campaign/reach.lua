---Where the runs so far let the next one go: near the safe ones, and to levels that are in stock.
local apo_math = require "apolune.math"
local check = require "apolune.check"
local constraint = require "apolune.constraint"
local tables = require "apolune.tables"

---After a safe start, a run lies within this share of each range of those that were safe.
local SAFE_REACH = 0.1

local reach = {}

---The values within the safe reach of one, and at least its neighbours.
---@param factor apolune.Factor
---@param value number
---@param side integer
---@return number
local function reached(factor, value, side)
  local far = factor.log and value * (factor.upper / factor.lower) ^ (side * SAFE_REACH)
    or value + side * SAFE_REACH * (factor.upper - factor.lower)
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
  local safe = tables.map(
    is_early and {} or campaign.goal:meeting(done),
    function(run) return campaign:point_of(run.settings, run.id) end
  )
  for j, factor in ipairs(campaign.factors) do
    local least, greatest = not factor.given and start[j], start[j]
    if least and factor.kind ~= "categorical" then
      for _, point in ipairs(safe) do
        least, greatest = math.min(least, point[j]), math.max(greatest, point[j])
      end
      ranges[j] = { least = reached(factor, least, -1), greatest = reached(factor, greatest, 1) }
    elseif least and is_early then
      ranges[j] = { least = least, greatest = least }
    end
  end
  return ranges
end

---A factor that may not apply must be able to rest on its lower bound, so it is held by constraints instead.
---@param campaign apolune.Campaign
---@param open apolune.Window
---@param is_blind boolean
function reach.stay_safe(campaign, open, is_blind)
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
function reach.safe_constraints(campaign, is_blind)
  local has_conditions, list = campaign.safe_start and campaign.space.coordinates.conditions[1], {}
  local ranges = has_conditions and safe_ranges(campaign, is_blind) or {}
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

---Closes the levels that have had all of their uses.
---@param campaign apolune.Campaign
---@param open apolune.Window
---@param batch any[][] the points of this batch so far
function reach.ration(campaign, open, batch)
  local proposed = tables.filter(
    campaign:snapshot().runs,
    function(run) return run.suggested and run.state ~= "struck" end
  )
  local points =
    tables.joined(tables.map(proposed, function(run) return campaign:point_of(run.settings, run.id) end), batch)
  for j, factor in ipairs(campaign.factors) do
    local uses, left = {}, {}
    for _, point in ipairs(factor.most_uses and points or {}) do
      uses[point[j]] = (uses[point[j]] or 0) + 1
    end
    for k, level in ipairs(factor.most_uses and factor.levels or {}) do
      if (uses[k - 1] or 0) < (factor.most_uses[level] or math.huge) then left[#left + 1] = k - 1 end
    end
    if left[1] then open:among(j, left, "has no uses left of that level") end
    open.is_empty = open.is_empty or factor.most_uses and not left[1]
  end
end

return reach
