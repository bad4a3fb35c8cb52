---Lists of points: products, subsets and keys.
local tables = require "apolune.base.tables"

local grid = {}

---@param count integer at least 2
---@return number[] levels evenly from -1 to 1
function grid.even(count)
  local levels = {}
  for i = 1, count do
    levels[i] = (2 * i - count - 1) / (count - 1)
  end
  return levels
end

---@param count integer
---@param value any
---@return any[]
function grid.filled(count, value)
  local list = {}
  for i = 1, count do
    list[i] = value
  end
  return list
end

---@param lists any[][]
---@return number size a float, since it may pass 64 bits
function grid.size(lists)
  local size = 1.0
  for _, list in ipairs(lists) do
    size = size * #list
  end
  return size
end

---Every combination of one value from each list, the first changing fastest.
---@param lists number[][]
---@return number[][]
function grid.product(lists)
  local rows = {}
  for index = 0, math.floor(grid.size(lists)) - 1 do
    local row, rest = {}, index
    for j, list in ipairs(lists) do
      row[j], rest = list[rest % #list + 1], rest // #list
    end
    rows[index + 1] = row
  end
  return rows
end

---@param count integer
---@param size integer
---@return number binomial coefficient
function grid.choose(count, size)
  local ways = 1.0
  for i = 1, size do
    ways = ways * (count - i + 1) / i
  end
  return ways
end

---Every ascending list of `size` of the numbers from 1 to `count`.
---@param count integer
---@param size integer
---@return integer[][]
function grid.subsets(count, size)
  local found = {}
  local function grow(subset)
    if #subset == size then return table.insert(found, subset) end
    for j = (subset[#subset] or 0) + 1, count - (size - #subset - 1) do
      grow(tables.joined(subset, { j }))
    end
  end
  grow {}
  return found
end

---@param point table|apolune.Array
---@param places any[]
---@return any[]
function grid.pick(point, places)
  local picked = {}
  for k = 1, #places do
    picked[k] = point[places[k]]
  end
  return picked
end

---@param matrix number[][]|apolune.Array
---@param places integer[]
---@return number[][] entries in those rows and columns
function grid.submatrix(matrix, places)
  return tables.map(places, function(i) return grid.pick(matrix[i], places) end)
end

---A copy of `point` with `values` at the places.
---@param point any[]
---@param places integer[]
---@param values any[]
---@return any[]
function grid.with(point, places, values)
  local changed = table.move(point, 1, #point, 1, {})
  for k, j in ipairs(places) do
    changed[j] = values[k]
  end
  return changed
end

---@param point number[]
---@return string key equal for equal points
function grid.key(point)
  local values = {}
  for j = 1, #point do
    values[j] = point[j] + 0.0 -- which turns -0 into 0
  end
  return ("d"):rep(#values):pack(table.unpack(values))
end

---@generic T
---@param list T[]
---@param key_of fun(item: T): any
---@return T[][] groups of equal keys, in the order of their first members
function grid.grouped(list, key_of)
  local groups, by_key = {}, {}
  for _, item in ipairs(list) do
    local key = key_of(item)
    if not by_key[key] then
      by_key[key] = {}
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key], item)
  end
  return groups
end

---@generic T
---@param list T[] points, unless there is a `key_of`
---@param key_of? fun(item: T): any
---@return T[] items the first with each key
function grid.distinct(list, key_of) return tables.pluck(grid.grouped(list, key_of or grid.key), 1) end

---@generic T
---@param values T[]
---@return T[]
function grid.unique(values)
  return grid.distinct(values, function(value) return value end)
end

---The points at every combination of levels of the coordinates at `places`.
---@param points number[][]
---@param places integer[]
---@param levels number[][]
---@return number[][]
function grid.crossed(points, places, levels)
  return grid.flatten(tables.map(grid.product(levels), function(values)
    return tables.map(points, function(point) return grid.with(point, places, values) end)
  end))
end

---@generic T
---@param lists T[][]
---@return T[]
function grid.flatten(lists)
  local all = {}
  for _, list in ipairs(lists) do
    table.move(list, 1, #list, #all + 1, all)
  end
  return all
end

return grid
