---`apolune run`: runs or resumes a campaign, with progress on standard error and a summary on standard output.
local best = require "apolune.cli.best"
local campaigns = require "apolune.campaign"
local check = require "apolune.base.check"
local core = require "apolune.core"
local format = require "apolune.journal.format"
local script = require "apolune.cli.script"
local tables = require "apolune.base.tables"

local BAR = 16

---Between quick runs, a report waits this many times as long as the last one took.
local PATIENCE = 10

---@param seconds number
---@return string
local function duration(seconds)
  if seconds < 90 then return ("%d s"):format(math.ceil(seconds)) end
  local minutes = math.floor(seconds / 60 + 0.5)
  return minutes < 90 and ("%d min"):format(minutes) or ("%d h %d min"):format(minutes // 60, minutes % 60)
end

---@param share number
---@return string
local function bar(share)
  local filled = math.min(BAR, math.floor(BAR * share))
  local text = ("█"):rep(filled) .. ("░"):rep(BAR - filled)
  return ((os.getenv "NO_COLOR" or "") == "" and "\27[34m%s\27[0m " or "%s "):format(text)
end

---The runs to come are taken to be as slow as those since `clock` was made.
---@param journal apolune.Journal
---@return (fun(run: apolune.Run): number?, string?) tick gives the share of the budget that is used, and the time left
local function clock(journal)
  local definition = journal.definition --[[@as apolune.Definition]]
  local began, timed = core.now(), 0
  return function(run)
    local now, spent = journal:current(), core.now() - began
    timed = timed + (run.state == "interrupted" and 0 or 1)
    local to_come = definition.budget
      and math.max(0, definition.budget - now.proposed + now.struck) + #now:runs_in "pending"
    local seconds = to_come and timed > 0 and to_come * spent / timed or math.huge
    seconds = math.min(seconds, (definition.stop.seconds or math.huge) - spent)
    return to_come and math.max(0, 1 - to_come / math.max(1, definition.budget)),
      seconds >= 1 and seconds < 1e9 and ("; about %s left"):format(duration(seconds)) or nil
  end
end

---On a terminal, one line that is rewritten; elsewhere a line for each run.
---@param journal apolune.Journal
---@return fun(run: apolune.Run) progress
---@return fun() finish
local function progress_line(journal)
  local definition = journal.definition --[[@as apolune.Definition]]
  local live, tick = core.is_terminal(2) and os.getenv "TERM" ~= "dumb", clock(journal)
  local objective, open = #definition.goal.objectives == 1 and definition.goal.objectives[1], false
  local function finish()
    if open then io.stderr:write "\n" end
    open = false
  end
  return function(run)
    local now = journal:current()
    local front = definition.goal:best_readings(now:runs_in "done")
    local so_far = objective
        and front[1]
        and "; best " .. format.value(front[1].results[objective.name], objective.unit)
      or front[1] and definition.goal:is_single() and "; best " .. front[1].id
      or front[1] and ("; %d on the front"):format(#front)
    local outcome = next(run.results) and format.readings(definition.responses, run)
      or run.state == "failed" and "failed: " .. format.value(run.reason or "no reason given")
      or "was interrupted and is not repeated; its result can still be told"
    local share, left = tick(run)
    local count = ("[%d%s]"):format(now.proposed, definition.budget and "/" .. definition.budget or "")
    local line = ("%s %s %s%s%s"):format(count, run.id, outcome, so_far or "", left or "")
    if live and run.state == "done" then -- a line that wrapped could not be rewritten, so it is cut at the margin
      local standing = (share and bar(share) or "") .. count .. (so_far and so_far:sub(2) or "") .. (left or "")
      line = ("\27[?7l%s; %s\27[?7h"):format(standing, outcome)
    end
    io.stderr:write(live and "\r\27[K" or "", line)
    open = true
    if not live or run.state ~= "done" then finish() end
  end,
    finish
end

---Only the first writing may fail: a full disk must not end a night of experiments.
---@param campaign apolune.Campaign
---@param path string
---@param finish fun() ends the line of progress
---@return fun(is_last?: boolean) refresh
local function fresh_report(campaign, path, finish)
  local report, due = require "apolune.report", 0
  report(campaign, path)
  return function(is_last)
    local began = core.now()
    if began < due and not is_last then return end
    local is_written, why = pcall(report, campaign, path)
    due = core.now() + PATIENCE * (core.now() - began)
    if is_written then return end
    finish()
    io.stderr:write(("The report was not updated: %s\n"):format(why))
  end
end

---@param call apolune.Invocation the words after the script go to it, but for --report FILE
local function action(call)
  local argv = tables.copy(call.words)
  local place = check.find(argv, "--report")
  if place and not argv[place + 1] then error("--report needs a file", 0) end
  local path = place and table.remove(argv, place) and table.remove(argv, place)
  local campaign = script.campaign(argv, 2)
  local show, finish = progress_line(campaigns.journal(campaign))
  local refresh = path and fresh_report(campaign, path, finish) or function(_) end
  local function progress(run)
    show(run)
    refresh()
  end
  local _ <close> = setmetatable({}, { __close = finish })
  local _, reason, explanation = campaign:run { progress = progress }
  finish()
  refresh(true)
  local snapshot = campaigns.snapshot(campaign)
  io.write(format.counts(snapshot.definition.description, snapshot.state))
  if reason ~= "budget" then io.write(("Stopped early: %s.\n"):format(explanation)) end
  io.write(best.summary(snapshot))
end

---@param parser any
local function arguments(parser)
  parser:argument("file", "The script.")
  parser:argument("arg", "Passed to the script."):args "*"
end

---@type apolune.CommandDefinition
return { stands_alone = true, passes_rest = true, arguments = arguments, action = action }
