---Planes that cut off the corners which some runs keep away from, as those of a constrained design do.
---Each touches the runs' convex hull where that is nearest to a corner of a few factors' ranges.
local grid = require "apolune.doe.grid"
local linear = require "apolune.doe.linear"
local tables = require "apolune.tables"

---In coded units. A smaller gap comes from a missed setting.
local LEAST_GAP = 0.05

---Means and covariances within this of 0 are those of a classical design, which speaks for all corners alike.
local BALANCED = 0.02

local MOST_CUTS, MOST_CORNERS, MOST_WORK, MOST_STEPS = 24, 1500, 2e6, 200

---@class apolune.Cut the slopes times the coded settings of some factors add up to the limit at most
---@field places integer[]
---@field slopes number[] of length 1
---@field limit number
---@field gap number from the corner

local cuts = { LEAST_GAP = LEAST_GAP }

---@param points number[][]
---@return boolean
local function is_balanced(points)
  for j = 1, #points[1] do
    for k = 0, j - 1 do
      local sum = 0
      for _, point in ipairs(points) do
        sum = sum + point[j] * (point[k] or 1)
      end
      if math.abs(sum) > BALANCED * #points then return false end
    end
  end
  return true
end

---The nearest point of a hull, by Mitchell, Demyanov and Malozemov's shifts of weight between two of its points.
---However far that gets, the plane leaves every point on one side.
---@param points number[][]
---@param corner number[]
---@return apolune.Cut? cut without its places
local function cut_off(points, corner)
  local weights, rest = { 1 }, tables.map(corner, function(value, j) return value - points[1][j] end)
  for step = 1, MOST_STEPS do
    local length = math.sqrt(linear.dot(rest, rest))
    if length < LEAST_GAP then return nil end
    local best, worst, highest, lowest = 1, 1, -math.huge, math.huge
    for i, point in ipairs(points) do
      local height = linear.dot(rest, point)
      if height > highest then
        best, highest = i, height
      end
      if height < lowest and (weights[i] or 0) > 0 then
        worst, lowest = i, height
      end
    end
    if highest - lowest < 1e-9 or step == MOST_STEPS then
      local slopes = tables.map(rest, function(value) return value / length end)
      local gap = linear.dot(slopes, corner) - highest / length
      return gap >= LEAST_GAP and { slopes = slopes, limit = highest / length, gap = gap } or nil
    end
    local along = tables.map(points[best], function(value, j) return value - points[worst][j] end)
    local shift = math.min(weights[worst], (highest - lowest) / linear.dot(along, along))
    weights[best], weights[worst] = (weights[best] or 0) + shift, weights[worst] - shift
    rest = tables.map(rest, function(value, j) return value - shift * along[j] end)
  end
  return nil
end

---@param cut apolune.Cut
---@param point apolune.Value[] coded, by place
---@return apolune.Value
function cuts.excess(cut, point) return linear.dot(cut.slopes, grid.pick(point, cut.places)) - cut.limit end

---@param points number[][]
---@param places integer[]
---@param earlier apolune.Cut[] in fewer factors
---@return apolune.Cut[]
local function cuts_in(points, places, earlier)
  local seen, found = tables.map(points, function(point) return grid.pick(point, places) end), {}
  if is_balanced(seen) then return found end
  seen = grid.distinct(seen)
  for _, corner in ipairs(grid.product(tables.map(places, function() return { -1, 1 } end))) do
    local cut, point = cut_off(seen, corner), grid.with(grid.filled(#points[1], 0), places, corner)
    if cut and not tables.filter(earlier, function(other) return cuts.excess(other, point) > 0.99 * cut.gap end)[1] then
      found[#found + 1] = tables.copy(cut, { places = places })
    end
  end
  return found
end

---Looks at as many factors together as have no more corners than there are runs; the deepest cuts in the fewest
---factors come first.
---@param points number[][] each factor coded from -1 to 1 by the runs' range
---@return apolune.Cut[]
function cuts.find(points)
  local count, found, corners = #points[1], {}, 0
  for size = 2, count do
    corners = corners + grid.choose(count, size) * 2 ^ size
    if size > 2 and 2 ^ size > #points or corners > MOST_CORNERS or corners * #points > MOST_WORK then break end
    local own =
      grid.flatten(tables.map(grid.subsets(count, size), function(places) return cuts_in(points, places, found) end))
    for i, cut in ipairs(own) do
      cut.gap = cut.gap - 1e-12 * i -- sorting is not stable
    end
    table.sort(own, function(a, b) return a.gap > b.gap end)
    table.move(own, 1, math.min(#own, MOST_CUTS - #found), #found + 1, found)
    if #found == MOST_CUTS then break end
  end
  return found
end

return cuts
