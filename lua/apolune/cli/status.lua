---`apolune status`: where a campaign stands. It fits no model, and needs only the journal.
local format = require "apolune.cli.format"
local tables = require "apolune.tables"

local MOST_LISTED = 10

---@param description table
---@param now apolune.State
return function(description, now)
  local objective = description.responses[1]
  local names = table.concat(tables.pluck(description.factors, "name"), ", ")
  io.write(format.value(("Goal: %s %s over %s"):format(objective.goal, objective.name, names)), "\n")
  io.write(format.counts(description, now))
  for _, state in ipairs { "pending", "interrupted" } do
    local ids = tables.pluck(now:runs_in(state), "id")
    local listed = table.concat(ids, ", ", 1, math.min(#ids, MOST_LISTED)) .. (#ids > MOST_LISTED and ", ..." or "")
    if #ids > 0 then io.write(("%s: %s\n"):format(state:gsub("^.", string.upper), listed)) end
  end
  local best = now:best_reading(objective)
  if best then io.write(("Best reading: %s\n"):format(best.id), format.run(description, best)) end
end
