-- How the lab's commands grow with the journal: seconds at 1,000 and 10,000 runs, and their ratio.
--   build/apolune scripts/bench/record.lua
local apo = require "apolune"
local core = require "apolune.core"

local FACTORS, SIZES = 6, { 1000, 10000 }
local COMMANDS = { "tell c.lua runs.csv", "status c.db", "export c.db", "verify c.db", "ask c.lua" }
local SCRIPT = [[
local apo = require "apolune"
local factors = { apo.categorical("base", { "K2CO3", "DBU", "KOH" }) }
for j = 1, %d do factors[j + 1] = apo.continuous("x" .. j, 0, 1) end
return apo.campaign { file = "c.db", factors = factors, responses = { apo.maximize "y" } }
]]

---@param size integer
---@return number[] seconds of each command
local function measure(size)
  local folder, random, rows = assert(io.popen "mktemp -d"):read "l", apo.random(os.time()), {}
  for i = 1, size do
    rows[i] = { base = ({ "K2CO3", "DBU", "KOH" })[random(3)], y = 0.1 * random:normal() }
    for j = 1, FACTORS do
      rows[i]["x" .. j] = random()
      rows[i].y = rows[i].y + math.sin(j + 4 * rows[i]["x" .. j])
    end
  end
  apo.write_table(folder .. "/runs.csv", rows)
  assert(assert(io.open(folder .. "/c.lua", "w")):write(SCRIPT:format(FACTORS))):close()
  local seconds = {}
  for k, command in ipairs(COMMANDS) do
    local began = core.now()
    assert(
      os.execute(("program=$(realpath '%s'); cd %s && $program %s >/dev/null 2>&1"):format(arg[-1], folder, command))
    )
    seconds[k] = core.now() - began
  end
  os.execute("rm -r " .. folder)
  return seconds
end

local small, large = measure(SIZES[1]), measure(SIZES[2])
print "command,seconds_at_1000,seconds_at_10000,ratio"
for k, command in ipairs(COMMANDS) do
  print(("%s,%.3f,%.3f,%.1f"):format(command:match "%a+", small[k], large[k], large[k] / small[k]))
end
