---The corners and faces of the region that ranges and linear constraints leave, by the double description method.
local core = require "apolune.core"
local grid = require "apolune.doe.grid"
local linear = require "apolune.doe.linear"
local tables = require "apolune.base.tables"

local dot = linear.dot

local PROBES, TOLERANCE, MOST_LIMITS, MOST_VERTICES = 24, 1e-9, 64, 1500

---@class apolune.Plane the sum of slopes times settings is at most, or exactly, the limit
---@field slopes number[] by factor
---@field limit number
---@field equality? boolean

---@class apolune.Vertex
---@field point number[]
---@field tight integer a bit for each inequality that it lies on

local polytope = { MOST_VERTICES = MOST_VERTICES }

---@param scope apolune.Scope
---@param rule apolune.Rule
---@return apolune.Plane? plane if the rule is linear at every probe
local function plane_of(scope, rule)
  local function excess(point) return rule.excess(scope.space.coordinates:strict_settings(scope:widen(point))) end
  local corner, random, size = tables.pluck(scope.factors, "lower"), core.random(1), 0
  local base = excess(corner)
  local slopes = tables.map(scope.factors, function(factor, j)
    local change = factor.kind == "categorical" and 0 or excess(grid.with(corner, { j }, { factor.upper })) - base
    size = size + math.abs(change)
    return change / (factor.upper - factor.lower)
  end)
  local limit = dot(slopes, corner) - base
  for _ = 1, PROBES do
    local point = tables.map(
      scope.factors,
      function(factor, j) return scope:round(j, random:uniform(factor.lower, factor.upper)) end
    )
    local agrees = math.abs(dot(slopes, point) - limit - excess(point)) < TOLERANCE * size
    if not agrees then return nil end
  end
  return { slopes = slopes, limit = limit, equality = rule.equality and true or false }
end

---@param scope apolune.Scope
---@return apolune.Plane[] planes of the linear constraints
---@return apolune.Rule[] others
function polytope.planes(scope)
  local planes, others = {}, {}
  for _, rule in ipairs(scope.space.rules) do
    local plane = not rule.filter and plane_of(scope, rule)
    table.insert(plane and planes or others, plane or rule)
  end
  return planes, others
end

---@param bits integer
---@param count integer
---@return boolean
local function has_bits(bits, count)
  for _ = 1, count do
    if bits == 0 then return false end
    bits = bits & bits - 1
  end
  return true
end

---Two vertices share an edge if no third lies on all that they both lie on.
---@param vertices apolune.Vertex[]
---@param a apolune.Vertex
---@param b apolune.Vertex
---@param dim integer at most the polytope's
---@return boolean
local function are_neighbours(vertices, a, b, dim)
  local common = a.tight & b.tight
  if not has_bits(common, dim - 1) then return false end
  for _, other in ipairs(vertices) do
    if other.tight & common == common and other ~= a and other ~= b then return false end
  end
  return true
end

---@param vertices apolune.Vertex[]
---@param plane apolune.Plane
---@param slack number
---@param bit integer
---@param dim integer
---@return apolune.Vertex[]? vertices nil if there are too many
local function cut(vertices, plane, slack, bit, dim)
  local kept, inside, outside, excess = {}, {}, {}, {}
  for _, vertex in ipairs(vertices) do
    excess[vertex] = dot(plane.slopes, vertex.point) - plane.limit
    if math.abs(excess[vertex]) <= slack then
      kept[#kept + 1] = { point = vertex.point, tight = vertex.tight | bit }
    else
      table.insert(excess[vertex] < 0 and inside or outside, vertex)
    end
  end
  for _, a in ipairs(inside) do
    if not plane.equality then kept[#kept + 1] = a end
    for _, b in ipairs(outside) do
      if are_neighbours(vertices, a, b, dim) then
        local share = excess[a] / (excess[a] - excess[b])
        local point = tables.map(a.point, function(value, j) return value + share * (b.point[j] - value) end)
        kept[#kept + 1] = { point = point, tight = a.tight & b.tight | bit }
      end
    end
    if #kept > MOST_VERTICES then return nil end
  end
  return kept
end

---Starts from a simplex that holds the box, and cuts it down. Other factors stay at their lower bounds.
---@param scope apolune.Scope
---@param places integer[] numeric factors, among them all that the planes have a slope for
---@param planes apolune.Plane[]
---@return apolune.Vertex[]? vertices nil if there are too many of them, or of the limits
function polytope.vertices(scope, places, planes)
  local factors, dim = scope.factors, #places
  local equalities = tables.filter(planes, function(plane) return plane.equality end)
  local cuts = tables.joined(equalities, tables.filter(planes, function(plane) return not plane.equality end))
  if dim >= MOST_LIMITS then return nil end
  local corner, all = tables.pluck(factors, "lower"), (1 << dim + 1) - 1
  local vertices, bit = { { point = corner, tight = all ~ 1 } }, 1 << dim
  for k, j in ipairs(places) do
    local far = factors[j].lower + (dim + 1) * (factors[j].upper - factors[j].lower)
    vertices[k + 1] = { point = grid.with(corner, { j }, { far }), tight = all ~ 1 << k }
    cuts[#cuts + 1] = { slopes = grid.with(grid.filled(#factors, 0), { j }, { 1 }), limit = factors[j].upper }
  end
  for _, plane in ipairs(cuts) do
    local size = 0
    for j, slope in ipairs(plane.slopes) do
      size = size + math.abs(slope) * (factors[j].upper - factors[j].lower)
    end
    local function is_outside(vertex) return dot(plane.slopes, vertex.point) - plane.limit > TOLERANCE * size end
    if plane.equality or tables.first(vertices, is_outside) then
      bit = plane.equality and bit or bit << 1
      local left = bit ~= 0 and cut(vertices, plane, TOLERANCE * size, plane.equality and 0 or bit, dim - #equalities)
      if not left then return nil end
      vertices = left
    end
  end
  return vertices
end

---@param vertices apolune.Vertex[]
---@param tight? integer picks the vertices of one face
---@return number[] mean
function polytope.centre(vertices, tight)
  local sum, count, face = grid.filled(#vertices[1].point, 0), 0, tight or 0
  for _, vertex in ipairs(vertices) do
    if vertex.tight & face == face then
      count = count + 1
      for j, value in ipairs(vertex.point) do
        sum[j] = sum[j] + (value - sum[j]) / count
      end
    end
  end
  return sum
end

---The faces of one dimension more: the smallest that hold a given face and another vertex.
---@param vertices apolune.Vertex[]
---@param faces integer[] as the inequalities that they lie on
---@return integer[]
local function grown(vertices, faces)
  local found, seen = {}, {}
  for _, face in ipairs(faces) do
    local smallest = {}
    for _, vertex in ipairs(vertices) do
      local joined = face & vertex.tight
      local is_new = joined ~= face
      for _, other in ipairs(smallest) do
        is_new = is_new and other & joined ~= joined
      end
      if is_new then
        smallest = tables.filter(smallest, function(other) return other & joined ~= other end)
        smallest[#smallest + 1] = joined
      end
    end
    for _, joined in ipairs(smallest) do
      if not seen[joined] then
        found[#found + 1], seen[joined] = joined, true
      end
    end
  end
  return found
end

---The vertices, then the centres of the edges, and so on up to faces of `depth` dimensions.
---@param vertices apolune.Vertex[]
---@param depth integer
---@param most number of faces times vertices that may be looked at
---@return number[][] points
---@return boolean is_complete
function polytope.face_centres(vertices, depth, most)
  local points, faces = tables.pluck(vertices, "point"), tables.pluck(vertices, "tight")
  for _ = 1, depth do
    if #faces * #vertices > most then return points, false end
    faces = grown(vertices, faces)
    for _, face in ipairs(faces) do
      points[#points + 1] = polytope.centre(vertices, face)
    end
  end
  return points, true
end

---Puts a computed point on the factors' steps, and on the allowed side of a limit that it misses by rounding error.
---@param scope apolune.Scope
---@param point number[]
---@return number[]? point
function polytope.settle(scope, point)
  local tidy = tables.map(point, function(value, j) return scope:tidy(j, value) end)
  local settled = scope:narrow(scope.space:round(scope:widen(tidy)))
  if not scope:broken_rule(settled) then return settled end
  for _, size in ipairs { 4e-16, -4e-16, 1e-14, -1e-14 } do
    for j, factor in ipairs(scope.factors) do
      local value = settled[j]
      local nudged = grid.with(settled, { j }, { value + size * math.max(-factor.lower, factor.upper) })
      local is_inside = math.min(value, nudged[j]) > factor.lower and math.max(value, nudged[j]) < factor.upper
      if is_inside and factor:size() == math.huge and not scope:broken_rule(nudged) then return nudged end
    end
  end
  return nil
end

---The same, moving toward `centre` as far as it takes.
---@param scope apolune.Scope
---@param point number[]
---@param centre number[]
---@return number[]? point
function polytope.settle_toward(scope, point, centre)
  for _, share in ipairs { 0, 1e-13, 1e-9, 1e-3, 0.01, 0.03, 0.1, 0.3 } do
    local settled =
      polytope.settle(scope, tables.map(point, function(value, j) return value + share * (centre[j] - value) end))
    if settled then return settled end
  end
  return nil
end

return polytope
