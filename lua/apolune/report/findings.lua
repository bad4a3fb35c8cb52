---What a campaign has found: the content of `apolune best`, and of a report's first section.
local edges = require "apolune.report.edges"
local stop = require "apolune.campaign.stop"
local subject = require "apolune.plot.subject"
local tables = require "apolune.tables"

local findings = {}

---@param campaign apolune.Campaign
---@param a table<string, number>
---@param b table<string, number>
---@return boolean
local function are_alike(campaign, a, b)
  return not tables.filter(campaign.goal.objectives, function(each) return a[each.name] ~= b[each.name] end)[1]
end

---@param campaign apolune.Campaign
---@param best apolune.Run
---@return string? sentence on why the top reading is not the best run
local function passed_over(campaign, best)
  local unruled = setmetatable(tables.copy(campaign.goal, { obeys = false }), getmetatable(campaign.goal))
  local top, verdict = unruled:best_readings(campaign:snapshot():runs_in "done")[1], campaign:verdict()
  if not top or are_alike(campaign, top.results, best.results) then return nil end
  local why = not tables.filter(verdict.feasible, function(run) return run.id == top.id end)[1]
      and "it breaks a constraint or may miss a limit"
    or verdict.suspects[top.id] and "that reading is suspect"
    or ("the model rates it no better, allowing for %s"):format(
      #campaign.given_inputs > 0 and "noise and the block or context of each run"
        or (next(top.censored or {}) or next(best.censored or {})) and "readings that are only bounds"
        or "noise"
    )
  return ("%s has the top reading, but %s."):format(top.id, why)
end

---@param campaign apolune.Campaign
---@param front apolune.Run[]
---@return table<string, table<string, number>>? means by id, if the model overruled any reading
local function judged_means(campaign, front)
  local verdict, all, means, is_overruled = campaign:verdict(), {}, {}, false
  for i, run in ipairs(verdict.feasible) do
    all[run.id] = verdict.judged[i]
    is_overruled = is_overruled or not are_alike(campaign, run.results, verdict.judged[i])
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

---@param campaign apolune.Campaign
---@param options? { certify?: "auto", searches?: boolean } `searches = false` keeps to the runs that were made
---@return table
function findings.of(campaign, options)
  local found, searches = { diagnoses = {}, notes = {} }, not options or options.searches ~= false
  found.front, found.reason = campaign:pareto()
  found.best = campaign:best()
  found.passed_over = found.best and passed_over(campaign, found.best)
  found.front_means = not found.best and judged_means(campaign, found.front) or nil
  local has_lead = found.best or campaign.goal.has_only_limits
  if searches and has_lead and #campaign:snapshot():runs_in "done" > #campaign.factors then
    found.predicted, found.unpredicted = campaign:best { predicted = true, certify = options and options.certify }
  end
  if found.predicted then
    local settings = found.predicted.settings
    found.on_bounds, found.edges = edges.of_ranges(campaign.factors, settings, subject.tied(campaign, settings))
    found.edges = tables.joined(found.edges, edges.of_region(campaign, settings))
  end
  found.gain = searches and found.front[1] and stop.gain_left(campaign) or nil
  for _, name in ipairs(campaign.measured_names) do
    found.diagnoses[#found.diagnoses + 1] = campaign:diagnose(name)
    for _, note in ipairs(campaign:model(name).notes) do
      found.notes[#found.notes + 1] = (#campaign.responses > 1 and name .. ": " or "") .. note
    end
  end
  return found
end

return findings
