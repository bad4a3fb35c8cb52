---The setting of a plate's controls, where the script gives only their number.
local search = require "apolune.plan.search"
local tables = require "apolune.base.tables"

---A reading in this lowest share of the results' range would hide an offset of its plate.
local FLOOR = 0.1

---The range ends at this rank from the top, as a share of the runs, since the very best readings may be slips.
local TOP = 0.1
local MOST_TRIED = 32

---The runs with a result for the first measured objective, the best first.
---@param turn apolune.Turn
---@return apolune.Run[]
---@return table<apolune.Run, number> merits
local function ranked(turn)
  local goal, merits = turn.definition.goal, {}
  local objective = tables.first(goal.objectives, function(each) return not each.computed end)
  if not objective then return {}, merits end
  local runs = turn.state:runs_with(objective.name)
  for _, run in ipairs(runs) do
    merits[run] = goal.turn(objective, run.results[objective.name])
  end
  table.sort(runs, function(a, b) return merits[a] > merits[b] or merits[a] == merits[b] and a.id < b.id end)
  return runs, merits
end

---Settings from earlier runs, in the order of preference: the last control unless it did badly, then good runs.
---@param turn apolune.Turn
---@return apolune.Settings[]
local function earlier_settings(turn)
  local last, runs, merits = turn.state.control, ranked(turn)
  local top = 1 + math.floor(TOP * #runs)
  local least = runs[1] and merits[runs[#runs]]
  local floor = least and least + FLOOR * (merits[runs[top]] - least)
  local good = tables.filter(
    table.move(runs, top, top + MOST_TRIED - 1, 1, {}),
    function(run) return merits[run] > floor end
  )
  local settings = tables.pluck(turn.definition.goal:meeting(good), "settings")
  if not last or last.failure == "impossible" then return settings end
  table.insert(settings, merits[last] and merits[last] <= floor and #settings + 1 or 1, last.suggested)
  return settings
end

---A control binds what its plate shares, as a solvent's boiling point does the temperature.
---@param turn apolune.Turn
---@param settings apolune.Settings
---@param count integer of the controls
---@return number share of the extreme shared values at which it may be run
local function freedom(turn, settings, count)
  local definition = turn.definition
  local space, shared = definition.space, definition.plate.shared
  local point = space.coordinates:encode(tables.copy(settings, turn:context()), "a control")
  if space.coordinates:is_retired(settings) or turn.stock:lacks(turn.fixed, point, count) then return 0 end
  local own = space.candidates and point or space:round(point, turn.base)
  local trials = shared[1] and {} or { own }
  for _, j in ipairs(shared) do
    local factor = definition.factors[j]
    point[j] = own[j]
    for _, value in ipairs(factor.kind == "categorical" and factor.levels or { factor.lower, factor.upper }) do
      trials[#trials + 1] = tables.copy(own, { [j] = factor:encode(value, "a control") })
    end
  end
  if not tables.equal(point, own) then return 0 end
  return #tables.filter(
    trials,
    function(trial) return space:allows(space.candidates and trial or space:round(trial, turn.base)) end
  ) / #trials
end

---@param turn apolune.Turn
---@param count integer
---@return apolune.Settings? settings without what the plate shares; nil if nothing is left
return function(turn, count)
  local definition, best, most = turn.definition, nil, 0
  local function consider(list)
    for _, settings in ipairs(list) do
      local share = most < 1 and freedom(turn, settings, count) or 0
      if share > most then
        best, most = settings, share
      end
    end
  end
  consider(earlier_settings(turn))
  if definition.safe_start and not best then
    best = definition.safe_start
  elseif most < 1 and not definition.safe_start then
    local samples = search.sample(turn, MOST_TRIED, definition.seed)
    consider(samples)
    best = best or samples[1]
  end
  if not best then return nil end
  best = tables.copy(best, turn:context())
  for _, j in ipairs(definition.plate.shared) do
    best[definition.factors[j].name] = nil
  end
  return best
end
