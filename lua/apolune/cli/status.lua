---`apolune status`: where a campaign stands. It fits no model, and needs only the journal.
local format = require "apolune.cli.format"
local goal = require "apolune.goal"
local tables = require "apolune.tables"

local MOST_LISTED = 10

---@param description table
---@param now apolune.State
local function write_text(description, now)
  local aim = goal.new(description)
  local aims = tables.map(
    aim.objectives,
    function(objective)
      return objective.target
          and ("bring %s to %s"):format(objective.name, format.value(objective.target, objective.unit, 15))
        or objective.goal .. " " .. objective.name
    end
  )
  local names = table.concat(tables.pluck(description.factors, "name"), ", ")
  io.write(format.value(("Goal: %s over %s"):format(table.concat(aims, " and "), names)), "\n")
  for _, limit in ipairs(aim.limits) do
    io.write(format.value(("Limit: %s %s"):format(limit.name, goal.range(limit))), "\n")
  end
  io.write(format.counts(description, now))
  if now.batches > 0 and now.batches < now.proposed then io.write(("Batches: %d\n"):format(now.batches)) end
  for _, state in ipairs { "pending", "partial", "interrupted" } do
    local ids = tables.pluck(now:runs_in(state), "id")
    local listed = table.concat(ids, ", ", 1, math.min(#ids, MOST_LISTED)) .. (#ids > MOST_LISTED and ", ..." or "")
    if #ids > 0 then io.write(("%s: %s\n"):format(state:gsub("^.", string.upper), listed)) end
  end
  local done = now:runs_in "done"
  if #done == 0 then return end
  local front = aim:best_readings(done)
  if #front == 0 then
    local miss = aim:nearest_miss(done)
    io.write(("No run meets the limits. Nearest miss: %s\n"):format(miss.id), format.run(description, miss))
  elseif not aim:is_single() then
    io.write("Readings that no other beats:\n", format.front(description, front))
  else
    io.write(("Best reading: %s\n"):format(front[1].id), format.run(description, front[1]))
  end
end

---@type apolune.CommandDefinition
return {
  passes_rest = true,
  action = function(call)
    local now = call:journal().state
    local description = now.description --[[@as table]]
    if not call.json then return write_text(description, now) end
    local aim, counts = goal.new(description), {}
    for _, state in ipairs(format.STATES) do
      counts[state] = #now:runs_in(state)
    end
    local pending, front = tables.pluck(now:runs_in "pending", "id"), aim:best_readings(now:runs_in "done")
    local data =
      { counts = counts, batches = now.batches, budget = description.budget, pending = pending, best_readings = front }
    call:answer(tables.copy(data, { factors = description.factors, responses = description.responses }), error)
  end,
}
