---`apolune run`: runs or resumes a campaign, with progress on standard error and a summary on standard output.
local best = require "apolune.cli.best"
local core = require "apolune.core"
local format = require "apolune.cli.format"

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
    local front = campaign.goal:best_readings(now:runs_in "done")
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
return function(campaign)
  local progress, finish = progress_line(campaign)
  local _ <close> = setmetatable({}, { __close = finish })
  local _, reason, explanation = campaign:run { progress = progress }
  finish()
  io.write(format.counts(campaign.description, campaign:snapshot()))
  if reason ~= "budget" then io.write(("Stopped early: %s.\n"):format(explanation)) end
  io.write(best.summary(campaign))
end
