---`apolune run`: runs or resumes a campaign, with progress on standard error and a summary on standard output.
local core = require "apolune.core"
local format = require "apolune.cli.format"

---On a terminal, one line that is rewritten; elsewhere a line for each run.
---@param campaign apolune.Campaign
---@return fun(run: apolune.Run) progress
---@return fun() finish
local function progress_line(campaign)
  local live, objective, open = core.is_terminal(2), campaign.objective, false
  local function reading(run) return format.value(run.results[objective.name], objective.unit) end
  local function finish()
    if open then io.stderr:write "\n" end
    open = false
  end
  return function(run)
    local now = campaign:snapshot()
    local best = now:best_reading(objective)
    local outcome = run.state == "done" and ("%s = %s"):format(objective.name, reading(run))
      or run.state == "failed" and "failed: " .. format.value(run.reason or "no reason given")
      or "was interrupted and is not repeated; its result can still be told"
    io.stderr:write(
      live and "\r\27[K" or "",
      ("[%d/%d] %s %s%s"):format(
        now.proposed,
        campaign.budget,
        run.id,
        outcome,
        best and "; best " .. reading(best) or ""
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
  local objective, best = campaign.objective, campaign:best { predicted = true }
  local prediction = best.predicted[objective.name]
  local interval = ("%s (95%% interval %s to %s)"):format(
    format.value(prediction.mean, objective.unit),
    format.value(prediction.lower),
    format.value(prediction.upper)
  )
  return "Best setting by the model:\n"
    .. format.settings(campaign.factors, best.settings, { objective.name, interval })
end

---@param campaign apolune.Campaign
return function(campaign)
  local progress, finish = progress_line(campaign)
  local _ <close> = setmetatable({}, { __close = finish })
  local best, reason = campaign:run { progress = progress }
  finish()
  local now = campaign:snapshot()
  io.write(format.counts(campaign.description, now))
  if reason == "exhausted" then io.write "Stopped early: no untried setting is left.\n" end
  if not best then return io.write(("No best run: %s.\n"):format(select(2, campaign:best()))) end
  local judged = best.id ~= now:best_reading(campaign.objective).id
    and " (not the top reading, which is noisy or not allowed)"
  io.write(("Best run: %s%s\n"):format(best.id, judged or ""), format.run(campaign.description, best))
  if #now:runs_in "done" > #campaign.factors then io.write(predicted_best(campaign)) end
  for _, note in ipairs(campaign:model().notes) do
    io.write(("Note: %s.\n"):format(note))
  end
end
