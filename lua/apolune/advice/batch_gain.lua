---c:batch_gain: what one more batch is likely to bring. It plans that batch, and draws its outcomes from the models.
local best = require "apolune.advice.best"
local check = require "apolune.base.check"
local core = require "apolune.core"
local fantasy = require "apolune.acquisition.fantasy"
local pareto = require "apolune.problem.pareto"
local plate = require "apolune.problem.plate"
local tables = require "apolune.base.tables"

local DRAWS = 200

---@class apolune.BatchGain
---@field runs integer in that batch
---@field mean number
---@field upper number one batch in ten would gain more
---@field volume? number of the front now, if the gain is in hypervolume

---Joint draws of every response that is known, without noise.
---@param snapshot apolune.Snapshot
---@param rows apolune.Settings[]
---@return table<string, number>[][] results by draw and row
local function outcomes(snapshot, rows)
  local draws = {}
  for k = 1, DRAWS do
    draws[k] = tables.map(rows, function() return {} end)
  end
  for _, name in ipairs(snapshot.definition.response_names) do
    local drawn =
      snapshot.posteriors:of(name):sample(rows, { n = DRAWS, seed = core.key(snapshot.definition.seed, name) })
    for k, results in ipairs(draws) do
      for i, result in ipairs(results) do
        result[name] = drawn[k][i]
      end
    end
  end
  return draws
end

---@param goal apolune.Goal
---@param results table<string, number>[]
---@param reference? number[]
---@return number worth the best utility, or the hypervolume
local function worth(goal, results, reference)
  if reference then
    local points = tables.map(results, function(result) return goal:turned(result) end)
    points = tables.filter(points, function(point) return tables.all(point, check.is_finite) end)
    return pareto.hypervolume(points, reference, { maximize = true })
  end
  local most = -math.huge
  for _, result in ipairs(results) do
    most = math.max(most, goal:utility(result))
  end
  return most
end

---By how much the best of the next `n` runs is expected to beat the best so far, or to add to the front.
---@param snapshot apolune.Snapshot
---@param n? integer a full batch by default
---@param rehearse fun(request: table): apolune.Run[] asks a copy of the campaign
---@return apolune.BatchGain?
---@return string? reason
return function(snapshot, n, rehearse)
  n = check.integer(
    "batch_gain: n",
    n == nil and (snapshot.definition.plate and snapshot.definition.plate.size or 1) or n,
    1,
    plate.MOST_WELLS
  )
  if snapshot.definition.goal.has_only_limits then
    return nil, "a campaign with only limits has no objective to gain in"
  end
  local goal, standing, reason = snapshot.definition.goal, best.pareto(snapshot)
  if not standing[1] then return nil, reason end
  for _, objective in ipairs(goal.objectives) do
    if not (objective.computed or snapshot.state:shows_variation(objective.name)) then
      return nil, ('the results of "%s" show no variation yet'):format(objective.name)
    end
  end
  standing = goal:is_single() and { (best.run(snapshot)) } or standing
  local reference = not goal:is_single() and fantasy.new(snapshot, "prediction").reference or nil
  local context, present = {}, snapshot:context()
  for _, input in ipairs(snapshot.definition.given_inputs) do
    context[input.name] = input.given == "context" and present[input.name] or nil
  end
  local runs, gains = rehearse { n = n, context = context }, {}
  if not runs[1] then return nil, "an ask would give no runs" end
  local found = { runs = #runs, mean = 0, volume = reference and 0 }
  for k, results in
    ipairs(outcomes(snapshot, snapshot:in_present_context(tables.pluck(tables.joined(standing, runs), "settings"))))
  do
    local before = table.move(results, 1, #standing, 1, {})
    local new = tables.filter(
      table.move(results, #standing + 1, #results, 1, {}),
      function(result) return not goal:missed(result) end
    )
    local so_far = worth(goal, before, reference)
    gains[k] = math.max(0, worth(goal, tables.joined(before, new), reference) - so_far)
    found.mean, found.volume = found.mean + gains[k] / DRAWS, reference and found.volume + so_far / DRAWS
  end
  table.sort(gains)
  found.upper = gains[DRAWS - DRAWS // 10]
  return found
end
