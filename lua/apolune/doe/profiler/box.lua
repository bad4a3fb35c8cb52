---The widest box about a setpoint on which the limits hold.
---An exchange method: widen the box while a few witnesses, points that move with its faces, keep to the limits; look
---for a point of the box that does not; make that a witness too. The last box is rounded inward, and proven.
local apo_math = require "apolune.math"
local check = require "apolune.check"
local coordinates = require "apolune.coordinates"
local core = require "apolune.core"
local factor = require "apolune.factor"
local line = require "apolune.doe.line"
local proof = require "apolune.doe.profiler.proof"
local region = require "apolune.doe.profiler.region"
local risk = require "apolune.doe.profiler.risk"
local tables = require "apolune.tables"
local trace = require "apolune.trace"

local MOST_FACTORS, MOST_ROUNDS = 12, 100

---A load is 1 at a limit. Witnesses are held to the first of these, and a point past the second becomes one, which
---leaves room for the proof's tolerance.
local AIM, ALARM = 0.995, 0.9975

---The logarithm of the least share of its room that a face is given.
local NARROWEST = math.log(1e-6)

---@alias apolune.Load fun(x: apolune.Settings): apolune.Value
---@alias apolune.Face { variable: integer, room: number }
---@alias apolune.Witness { load: apolune.Load, place: table<string, number> } -1 and 1 are the faces

---@class apolune.Widening
---@field profiler apolune.Profiler
---@field setpoint apolune.Settings
---@field faces table<string, table<integer, apolune.Face>> at -1 and 1, of those that can move
---@field count integer variables: the logarithms of the faces' shares of their room
---@field loads apolune.Load[]
---@field witnesses apolune.Witness[]

local box = {}

---@param self apolune.Widening
---@param is_symmetric boolean
local function find_faces(self, is_symmetric)
  local moving = tables.filter(self.profiler.region.free, function(each) return not each.levels and not each:is_constant() end)
  if #moving > MOST_FACTORS then check.fail("box is limited to %d factors that move; hold others in ranges", MOST_FACTORS) end
  for _, each in ipairs(moving) do
    local at, faces = self.setpoint[each.name], {}
    local rooms = { [-1] = at - each.lower, [1] = each.upper - at }
    for side = -1, 1, 2 do
      local room = is_symmetric and math.min(rooms[-1], rooms[1]) or rooms[side]
      if room > 1e-9 * (each.upper - each.lower) then
        if not (is_symmetric and side == 1) then self.count = self.count + 1 end
        faces[side] = { variable = self.count, room = room }
      end
    end
    self.faces[each.name] = faces
  end
end

---@param self apolune.Widening
---@param shares apolune.Value[] logarithms
---@param place table<string, number>
---@return apolune.Settings
local function settings_at(self, shares, place)
  local settings = tables.copy(self.setpoint)
  for _, name in ipairs(check.sorted_keys(place)) do
    local face = self.faces[name][place[name] < 0 and -1 or 1]
    if face then settings[name] = settings[name] + place[name] * face.room * apo_math.exp(shares[face.variable]) end
  end
  return settings
end

---@param space apolune.Coordinates
---@param score function
---@param constraints function[] each at most 0
---@param task { samples: integer, starts: integer, hints?: apolune.Array }
---@return number[]? point nil also where the trace grows too large
---@return number? score
local function search(space, score, constraints, task)
  local tracing, terms = trace.new(space), {}
  for i, f in ipairs(tables.joined({ score }, constraints)) do
    terms[i] = tracing:term(f)
    if not terms[i] then return nil end
  end
  local plan = tables.copy(task, { score = tracing:compile { table.remove(terms, 1) }, key = 1 })
  return core.search({ axes = space.axes, constraints = #terms > 0 and tracing:compile(terms) or nil }, plan)
end

---@param self apolune.Widening
---@param shares number[]
---@return apolune.Witness[] those that a search finds to be overloaded
local function find_witnesses(self, shares)
  local found, names, down, up = {}, check.sorted_keys(self.faces), {}, {}
  for _, name in ipairs(names) do
    down[name], up[name] = -1, 1
  end
  local lower, upper, corners = settings_at(self, shares, down), settings_at(self, shares, up), { {} }
  local space = coordinates.new(tables.map(names, function(name)
    local function ending(value)
      return tables.map(corners, function(corner) return tables.joined(corner, { value }) end)
    end
    corners = tables.joined(ending(lower[name]), ending(upper[name]))
    return factor.continuous(name, lower[name], upper[name])
  end))
  local task = { samples = math.max(512, 4 * #corners), starts = 4, hints = core.array(corners) }
  for _, load in ipairs(self.loads) do
    local point, value = search(space, function(x) return load(tables.copy(self.setpoint, x)) end, {}, task)
    if point and value > ALARM then
      local place = {}
      for j, name in ipairs(names) do
        local shift = point[j] - self.setpoint[name]
        place[name] = shift == 0 and 0 or shift / math.abs((shift < 0 and lower or upper)[name] - self.setpoint[name])
      end
      found[#found + 1] = { load = load, place = place }
    end
  end
  return found
end

---@param shares number[]
---@param by number
---@return number[]
local function shrunk(shares, by)
  return tables.map(shares, function(share) return math.max(NARROWEST, share - by) end)
end

---@param self apolune.Widening
---@param shares number[]
---@return number[]? shares the widest that the witnesses allow
local function widen(self, shares)
  local excesses = tables.map(self.witnesses, function(witness)
    return function(at) return witness.load(settings_at(self, at, witness.place)) - AIM end
  end)
  local function is_allowed(by)
    return #tables.filter(excesses, function(excess) return excess(shrunk(shares, by)) > 0 end) == 0
  end
  local safe = shrunk(shares, line.edge(is_allowed, -NARROWEST, 0, 10))
  local function total(at)
    local sum = 0
    for k = 1, self.count do
      sum = sum + at[k]
    end
    return sum
  end
  local space = coordinates.box(shrunk(shares, math.huge), tables.map(shares, function() return 0 end))
  local best = search(space, total, excesses, { samples = 128, starts = 2, hints = core.array { safe } })
  return best and (total(best) > total(safe) and best or safe)
end

---A face on the factor's steps, or else in two or three digits of its distance from the setpoint.
---@param each apolune.Factor
---@param at number
---@param value number
---@param side integer
---@return number
local function rounded_inward(each, at, value, side)
  local edge, distance = side < 0 and each.lower or each.upper, math.abs(value - at)
  if distance == 0 or side * (edge - value) <= 1e-6 * distance then return distance == 0 and at or edge end
  local grid = each.step and each
    or setmetatable({ lower = 0, upper = value, step = 10.0 ^ math.floor(math.log(distance / 50, 10)) }, factor.Factor)
  local rounded = region.step_from(grid, value, -side)
  return side * (rounded - at) > 0 and rounded or at
end

---@param self apolune.Widening
---@param shares number[]
---@return apolune.Factor[]
local function factors_at(self, shares)
  return tables.map(self.profiler.region.free, function(each)
    local at, ends = self.setpoint[each.name], {}
    if each.kind == "categorical" then return factor.categorical(each.name, { at }) end
    for side = -1, 1, 2 do
      local value = self.faces[each.name] and settings_at(self, shares, { [each.name] = side })[each.name] or at
      ends[side] = rounded_inward(each, at, value, side)
    end
    return factor.continuous(each.name, ends[-1], ends[1])
  end)
end

---@param self apolune.Widening
---@return string? reason that there is no box
local function find_loads(self)
  local profiler, allowed = self.profiler, 1 - self.profiler.confidence
  local outside, own = profiler.region:breach(self.setpoint), risk.total(profiler, self.setpoint)
  if outside then return "the setpoint lies outside " .. outside end
  if own > AIM * allowed then
    return ("the risk at the setpoint itself is %.3g, which leaves no room below the %.3g allowed"):format(own, allowed)
  end
  self.loads[1] = function(x) -- in logarithms the risk is nearly straight
    local total, beyond = risk.total(profiler, x)
    return 1 + apo_math.log(total / allowed + 1e-9) + beyond
  end
  for _, condition in ipairs(profiler.region.conditions) do
    local room = -condition.excess(self.setpoint)
    if room <= 1e-6 then return "the setpoint lies on the edge of " .. condition.name end
    self.loads[#self.loads + 1] = function(x) return 1 + condition.excess(x) / room end
  end
  return nil
end

---@param profiler apolune.Profiler
---@param setpoint apolune.Settings
---@param options? { symmetric?: boolean, time_limit?: number }
---@return apolune.Box?
---@return string? reason
function box.box(profiler, setpoint, options)
  profiler:require_limits "box"
  options = check.options("box", options, { "symmetric", "time_limit" })
  local seconds, started = proof.seconds("box", options.time_limit), core.now()
  local self = { profiler = profiler, setpoint = profiler.region:read("box", setpoint), faces = {}, count = 0 }
  self.loads, self.witnesses = {}, {}
  local reason = find_loads(self)
  if reason then return nil, reason end
  find_faces(self, check.optional("box: symmetric", options.symmetric, "boolean") == true)
  if self.count == 0 then return nil, "no factor has room to move from the setpoint" end
  local shares = core.filled(self.count, 0):totable()
  for _ = 1, MOST_ROUNDS do
    local found = core.now() - started < seconds / 2 and find_witnesses(self, shares) or {}
    self.witnesses = tables.joined(self.witnesses, found)
    local wider = #found > 0 and widen(self, shares)
    if not wider then break end
    shares = wider
  end
  local by = 0 -- a search may have missed a point that the proof finds
  repeat
    local result = proof.of_box(profiler, factors_at(self, shrunk(shares, by)), math.max(0, seconds - (core.now() - started)))
    result.setpoint, by = profiler:point(self.setpoint), math.max(0.01, 2 * by)
    if result.proven then return result end
  until by > -NARROWEST or core.now() - started > seconds
  return nil, ("no box could be proven within the time_limit of %g s"):format(seconds)
end

return box
