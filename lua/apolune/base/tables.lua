---Small helpers for Lua tables.
local tables = {}

---@generic T, U
---@param list T[]
---@param f fun(item: T, index: integer): U
---@return U[]
function tables.map(list, f)
  local mapped = {}
  for i = 1, #list do
    mapped[i] = f(list[i], i)
  end
  return mapped
end

---@generic T
---@param list T[]
---@param test fun(item: T): any
---@return T[]
function tables.filter(list, test)
  local kept, count = {}, 0
  for _, item in ipairs(list) do
    if test(item) then
      count = count + 1
      kept[count] = item
    end
  end
  return kept
end

---@generic T
---@param list T[]
---@param test fun(item: T): any
---@return T? first that passes
function tables.first(list, test)
  for _, item in ipairs(list) do
    if test(item) then return item end
  end
  return nil
end

---@generic T
---@param list T[]
---@param test fun(item: T): any
---@return boolean
function tables.any(list, test) return tables.first(list, test) ~= nil end

---@generic T
---@param list T[]
---@param test fun(item: T): any
---@return boolean
function tables.all(list, test)
  return not tables.any(list, function(item) return not test(item) end)
end

---@generic T
---@param first T[]
---@param second T[]
---@return T[]
function tables.joined(first, second)
  return table.move(second, 1, #second, #first + 1, table.move(first, 1, #first, 1, {}))
end

---@generic T
---@param list T[]
---@param count integer
---@return T[] items the first `count`, or all if there are fewer
function tables.head(list, count) return table.move(list, 1, math.min(#list, count), 1, {}) end

---A shallow copy of `base`, with the fields of `changes` laid over it.
---@param base table
---@param changes? table
---@return table
function tables.copy(base, changes)
  local copy = {}
  for key, value in pairs(base) do
    copy[key] = value
  end
  if not changes then return copy end
  for key, value in pairs(changes) do
    copy[key] = value
  end
  return copy
end

---Whether two values, or tables of them to any depth, are equal.
---@param a any
---@param b any
---@return boolean
function tables.equal(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then return a == b end
  for key, value in pairs(a) do
    if not tables.equal(value, b[key]) then return false end
  end
  for key in pairs(b) do
    if a[key] == nil then return false end
  end
  return true
end

---@param list any[]
---@param f? fun(item: any): apolune.Value by default the item itself
---@return any sum a number, or a symbol if any term is one
function tables.sum(list, f)
  local sum = 0
  for _, item in ipairs(list) do
    sum = sum + (f and f(item) or item)
  end
  return sum
end

---@param count integer
---@param test? fun(index: integer): any
---@return integer[] indices from 1 to `count` that pass the test, if there is one
function tables.indices(count, test)
  local indices = {}
  for i = 1, count do
    if not test or test(i) then indices[#indices + 1] = i end
  end
  return indices
end

---One field of each item.
---@param list table[]
---@param key string|integer
---@return any[]
function tables.pluck(list, key)
  local values = {}
  for i = 1, #list do
    values[i] = list[i][key]
  end
  return values
end

return tables
