---Searches along one variable.
local line = {}

local GOLDEN = (math.sqrt(5) - 1) / 2

---The best of a grid, refined between its neighbours.
---@param f fun(x: number): number
---@param lower number
---@param upper number
---@param cells integer
---@param tolerance number
---@return number x
---@return number value
function line.minimize(f, lower, upper, cells, tolerance)
  local width, best, least = (upper - lower) / cells, lower, math.huge
  local function try(x)
    local value = f(x)
    if value < least then
      best, least = x, value
    end
    return value
  end
  for i = 0, cells do
    try(lower + i * width)
  end
  local a, b = math.max(lower, best - width), math.min(upper, best + width)
  local c, d = b - GOLDEN * (b - a), a + GOLDEN * (b - a)
  local at_c, at_d = try(c), try(d)
  while b - a > tolerance do
    if at_c < at_d then
      b, d, at_d = d, c, at_c
      c = b - GOLDEN * (b - a)
      at_c = try(c)
    else
      a, c, at_c = c, d, at_d
      d = a + GOLDEN * (b - a)
      at_d = try(d)
    end
  end
  return best, least
end

---The last point on the way from `inside` to `outside` at which a test holds, if it changes once.
---@param holds fun(x: number): boolean
---@param inside number
---@param outside number
---@param halvings integer
---@return number
function line.edge(holds, inside, outside, halvings)
  if holds(outside) then return outside end
  for _ = 1, halvings do
    local middle = (inside + outside) / 2
    if holds(middle) then
      inside = middle
    else
      outside = middle
    end
  end
  return inside
end

return line
