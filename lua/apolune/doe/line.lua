---Searches along one variable.
local line = {}

local GOLDEN = (3 - math.sqrt(5)) / 2

---Brent's (1973) search: the lowest point of a parabola through the best three, or else a golden section.
---@param f fun(x: number): number
---@param a number
---@param b number
---@param x number from a to b
---@param at_x number
---@param tolerance number
---@return number x
---@return number value
function line.refine(f, a, b, x, at_x, tolerance)
  local w, v, at_w, at_v, step, earlier, least = x, x, at_x, at_x, 0, 0, tolerance / 4
  while math.max(x - a, b - x) > 2 * least do
    local r, q = (x - w) * (at_x - at_v), (x - v) * (at_x - at_w)
    local shift, wider = ((x - w) * r - (x - v) * q) / (2 * (q - r)), x < (a + b) / 2 and b - x or a - x
    if math.abs(earlier) > least and math.abs(shift) < math.abs(earlier) / 2 and a < x + shift and x + shift < b then
      local is_at_end = math.min(x + shift - a, b - x - shift) < 2 * least
      earlier, step = step, is_at_end and (wider > 0 and least or -least) or shift
    else
      earlier, step = wider, GOLDEN * wider
    end
    local u = x + (math.abs(step) >= least and step or step > 0 and least or -least)
    local at_u = f(u)
    if at_u < at_x then
      a, b = u < x and a or x, u < x and x or b
      v, w, x, at_v, at_w, at_x = w, x, u, at_w, at_x, at_u
    else
      a, b = u < x and u or a, u < x and b or u
      if at_u <= at_w or w == x then
        v, w, at_v, at_w = w, u, at_w, at_u
      elseif at_u <= at_v or v == x or v == w then
        v, at_v = u, at_u
      end
    end
  end
  return x, at_x
end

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
  for i = 0, width > 0 and cells or 0 do
    local value = f(lower + i * width)
    if value < least then
      best, least = lower + i * width, value
    end
  end
  return line.refine(f, math.max(lower, best - width), math.min(upper, best + width), best, least, tolerance)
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
