---The option `max_step`: how far a factor may move from one run to the next.
local check = require "apolune.base.check"
local tables = require "apolune.base.tables"
local Bounds = require "apolune.problem.space.bounds"

local steps = {}

---Narrows bounds to one step from the run before.
---@param turn apolune.Turn
---@param bounds apolune.Bounds
---@param before? (number|false)[]
function steps.narrow(turn, bounds, before)
  if not before then return end
  for j, factor in ipairs(turn.definition.factors) do
    local from, most = factor.max_step and (before[j] or turn.origin and turn.origin[j]), factor.max_step
    if from and not (before == turn.origin and turn.unknown[factor.name]) then
      bounds:between(j, from - most, from + most, ("may move by %s from %s"):format(check.show(most), check.show(from)))
    end
  end
end

---@param turn apolune.Turn
---@param before? number[]
---@param point number[]
---@return boolean whether a run at `point` may follow `before`
function steps.allow(turn, before, point)
  local bounds = Bounds.new(turn.definition.coordinates)
  steps.narrow(turn, bounds, before)
  return not bounds:excludes(point)
end

---@param turn apolune.Turn
---@param chosen number[][]
---@return any[]? point from which the next run steps
function steps.start(turn, chosen)
  local fixed = turn.fixed[#turn.fixed]
  return chosen[#chosen] or fixed and fixed.point or turn.origin
end

---The allowed point that lies nearest to `goal` within one step of `before`; nil if `goal` itself is within that step,
---and `before` if there is none.
---@param turn apolune.Turn
---@param before number[]?
---@param goal (number|false)[]
---@param others (number|false)[][] beside the fixed runs, those of this batch whose levels are spoken for
---@return number[]?
function steps.toward(turn, before, goal, others)
  local bounds, definition = turn.base:copy(), turn.definition
  steps.narrow(turn, bounds, before)
  if definition.plate then definition.plate:cap(bounds, turn.fixed) end
  if not bounds:excludes(goal) then return nil end
  turn.stock:narrow(bounds, tables.joined(turn.fixed, tables.map(others, function(point) return { point = point } end)))
  if bounds.is_empty then return before end
  local function closeness(x)
    local total = 0
    for j, factor in ipairs(definition.factors) do
      if goal[j] and factor.kind ~= "categorical" and not (factor.given or factor.when or factor:is_constant()) then
        total = total - ((x[factor.name] - goal[j]) / (factor.upper - factor.lower)) ^ 2
      end
    end
    return total
  end
  return definition.space:search {
    score = closeness,
    name = "the way to the reference",
    taken = {},
    hints = {},
    samples = 256,
    starts = 2,
    key = 0,
    bounds = bounds,
  } or before
end

return steps
