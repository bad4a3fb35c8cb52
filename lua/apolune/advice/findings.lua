---What a campaign has found: the content of `apolune best`, and of a report's first section.
local best_of = require "apolune.advice.best"
local diagnose = require "apolune.advice.diagnose"
local edges = require "apolune.advice.edges"
local ranking = require "apolune.advice.ranking"
local stop = require "apolune.advice.stop"
local tables = require "apolune.base.tables"

local findings = {}

---@param snapshot apolune.Snapshot
---@param a table<string, number>
---@param b table<string, number>
---@return boolean
local function are_alike(snapshot, a, b)
  return not tables.filter(
      snapshot.definition.goal.objectives,
      function(each) return a[each.name] ~= b[each.name] end
    )[1]
end

---@param snapshot apolune.Snapshot
---@param best apolune.Run
---@return string? sentence on why the top reading is not the best run
local function passed_over(snapshot, best)
  local goal = snapshot.definition.goal
  local unruled = setmetatable(tables.copy(goal, { obeys = false }), getmetatable(goal))
  local top, ranked = unruled:best_readings(snapshot.state:runs_in "done")[1], ranking.of(snapshot)
  if not top or are_alike(snapshot, top.results, best.results) then return nil end
  local why = not tables.first(ranked.feasible, function(run) return run.id == top.id end)
      and "it breaks a constraint or may miss a limit"
    or ranked.suspects[top.id] and "that reading is suspect"
    or ("the model rates it no better, allowing for %s"):format(
      #snapshot.definition.given_inputs > 0 and "noise and the block or context of each run"
        or (next(top.censored or {}) or next(best.censored or {})) and "readings that are only bounds"
        or "noise"
    )
  return ("%s has the top reading, but %s."):format(top.id, why)
end

---@param snapshot apolune.Snapshot
---@param front apolune.Run[]
---@return table<string, table<string, number>>? means by id, if the model overruled any reading
local function judged_means(snapshot, front)
  local ranked, all, means, is_overruled = ranking.of(snapshot), {}, {}, false
  for i, run in ipairs(ranked.feasible) do
    all[run.id] = ranked.judged[i]
    is_overruled = is_overruled or not are_alike(snapshot, run.results, ranked.judged[i])
  end
  for _, run in ipairs(front) do
    means[run.id] = all[run.id]
  end
  return is_overruled and means or nil
end

---@param chance number that the best setting meets every limit
---@return string
function findings.chance(chance)
  local share = chance > 0.99 and "over 99" or chance < 0.01 and "under 1" or ("%.0f"):format(100 * chance)
  return ("Its chance of meeting every limit is %s%%."):format(share)
end

---@param snapshot apolune.Snapshot
---@param options? { certify?: "auto", searches?: boolean } `searches = false` keeps to the runs that were made
---@return table
function findings.of(snapshot, options)
  local found, searches = { diagnoses = {}, notes = {} }, not options or options.searches ~= false
  found.front, found.reason = best_of.pareto(snapshot)
  found.best = best_of.run(snapshot)
  found.passed_over = found.best and passed_over(snapshot, found.best)
  found.front_means = not found.best and judged_means(snapshot, found.front) or nil
  local has_lead = found.best or snapshot.definition.goal.has_only_limits
  if searches and has_lead and #snapshot.state:runs_in "done" > #snapshot.definition.factors then
    found.predicted, found.unpredicted =
      best_of.run(snapshot, { predicted = true, certify = options and options.certify })
  end
  if found.predicted then
    local settings = found.predicted.settings
    found.on_bounds, found.edges =
      edges.of_ranges(snapshot.definition.factors, settings, edges.tied(snapshot.definition.space, settings))
    found.edges = tables.joined(found.edges, edges.of_region(snapshot, settings))
  end
  found.gain = searches and found.front[1] and stop.gain_left(snapshot) or nil
  for _, name in ipairs(snapshot.definition.measured_names) do
    found.diagnoses[#found.diagnoses + 1] = diagnose(snapshot, name)
    for _, note in ipairs(snapshot.posteriors:of(name).notes) do
      found.notes[#found.notes + 1] = (#snapshot.definition.responses > 1 and name .. ": " or "") .. note
    end
  end
  return found
end

return findings
