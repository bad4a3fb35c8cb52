---`apolune status`: where a campaign stands. It fits no model, and needs only the journal.
local format = require "apolune.cli.format"
local goal = require "apolune.goal"
local tables = require "apolune.tables"

local MOST_LISTED = 10

---@param description table
---@param now apolune.State
return function(description, now)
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
  for _, state in ipairs { "pending", "partial", "interrupted" } do
    local ids = tables.pluck(now:runs_in(state), "id")
    local listed = table.concat(ids, ", ", 1, math.min(#ids, MOST_LISTED)) .. (#ids > MOST_LISTED and ", ..." or "")
    if #ids > 0 then io.write(("%s: %s\n"):format(state:gsub("^.", string.upper), listed)) end
  end
  local done = now:runs_in "done"
  if #done == 0 then return end
  local front = aim:front(aim:meeting(done))
  if #front == 0 then
    local miss = aim:nearest_miss(done)
    io.write(("No run meets the limits. Nearest miss: %s\n"):format(miss.id), format.run(description, miss))
  elseif #aim.objectives > 1 then
    io.write("Readings that no other beats:\n", format.front(description, front))
  else
    io.write(("Best reading: %s\n"):format(front[1].id), format.run(description, front[1]))
  end
end
