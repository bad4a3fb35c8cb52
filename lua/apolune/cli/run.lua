---`apolune run`: runs or resumes a campaign, with progress on standard error and a summary on standard output.
local core = require "apolune.core"
local format = require "apolune.cli.format"
local tables = require "apolune.tables"

---@param campaign apolune.Campaign
---@return apolune.Run[] runs whose readings meet the limits and are beaten by no other
local function best_readings(campaign)
  local goal = campaign.goal
  local feasible = goal:meeting(campaign:snapshot():runs_in "done")
  return goal:is_single() and { goal:best(feasible) } or goal:front(feasible)
end

---On a terminal, one line that is rewritten; elsewhere a line for each run.
---@param campaign apolune.Campaign
---@return fun(run: apolune.Run) progress
---@return fun() finish
local function progress_line(campaign)
  local live, objective, open =
    core.is_terminal(2), #campaign.goal.objectives == 1 and campaign.goal.objectives[1], false
  local function finish()
    if open then io.stderr:write "\n" end
    open = false
  end
  return function(run)
    local now = campaign:snapshot()
    local front = best_readings(campaign)
    local so_far = objective
        and front[1]
        and "; best " .. format.value(front[1].results[objective.name], objective.unit)
      or front[1] and campaign.goal.preference and "; best " .. front[1].id
      or front[1] and ("; %d on the front"):format(#front)
    local outcome = next(run.results) and format.readings(campaign.responses, run)
      or run.state == "failed" and "failed: " .. format.value(run.reason or "no reason given")
      or "was interrupted and is not repeated; its result can still be told"
    io.stderr:write(
      live and "\r\27[K" or "",
      ("[%d%s] %s %s%s"):format(
        now.proposed,
        campaign.budget and "/" .. campaign.budget or "",
        run.id,
        outcome,
        so_far or ""
      )
    )
    open = true
    if not live or run.state ~= "done" then finish() end
  end,
    finish
end

---@param campaign apolune.Campaign
---@return string
local function predicted_best(campaign)
  local best, reason = campaign:best { predicted = true }
  if not best then return ("No best setting by the model: %s.\n"):format(reason) end
  local intervals = tables.map(campaign.responses, function(response)
    local prediction = best.predicted[response.name]
    local interval = ("%s (95%% interval %s to %s)"):format(
      format.value(prediction.mean, response.unit),
      format.value(prediction.lower),
      format.value(prediction.upper)
    )
    return { response.name, interval }
  end)
  return "Best setting by the model:\n" .. format.settings(campaign.description.factors, best.settings, intervals)
end

---@param campaign apolune.Campaign
return function(campaign)
  local progress, finish = progress_line(campaign)
  local _ <close> = setmetatable({}, { __close = finish })
  local best, reason, explanation = campaign:run { progress = progress }
  finish()
  local now = campaign:snapshot()
  io.write(format.counts(campaign.description, now))
  if reason ~= "budget" then io.write(("Stopped early: %s.\n"):format(explanation)) end
  local front, why = campaign:pareto()
  if #front == 0 then return io.write(("No best run: %s.\n"):format(why)) end
  if best then
    local judged = best.id ~= best_readings(campaign)[1].id and " (not the top reading, which is noisy or not allowed)"
    io.write(("Best run: %s%s\n"):format(best.id, judged or ""), format.run(campaign.description, best))
    if #now:runs_in "done" > #campaign.factors then io.write(predicted_best(campaign)) end
  else
    io.write("Runs that no other beats:\n", format.front(campaign.description, front))
  end
  for _, name in ipairs(campaign.measured_names) do
    local diagnosis = campaign:diagnose(name)
    if diagnosis then io.write((tostring(diagnosis):gsub("[^%C\n]", " ")), "\n") end
    for _, note in ipairs(campaign:model(name).notes) do
      io.write(("Note: %s%s.\n"):format(#campaign.responses > 1 and name .. ": " or "", note))
    end
  end
end
