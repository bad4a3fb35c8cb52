-- How busy apo.executor.command keeps its workers, on an objective that sleeps for a second.
--   build/apolune scripts/bench/workers.lua [WORKERS [RUNS]]
-- The share is the seconds slept over the workers' seconds, from the call of run to its return.
local apo = require "apolune"
local core = require "apolune.core"

local workers, budget = math.tointeger(arg[1] or 8), math.tointeger(arg[2] or 160)
local OBJECTIVE = [[BEGIN { system("sleep 1"); for (i = 1; i < ARGC; i++) y += (ARGV[i] - i / 7) ^ 2; print y }]]

local factors, command = {}, { "awk", OBJECTIVE }
for j = 1, 6 do
  factors[j], command[j + 2] = apo.continuous("x" .. j, 0, 1), ("{x%d}"):format(j)
end
local folder = os.tmpname()
assert(os.remove(folder))
local campaign = apo.campaign {
  file = core.folder(folder) .. "/workers.db",
  factors = factors,
  responses = { apo.minimize "y" },
  budget = budget,
  evaluate = apo.executor.command { command = command, workers = workers },
}
local began = core.now()
campaign:run()
local seconds, done = core.now() - began, #campaign:rows()
os.execute("rm -r " .. folder)
print(("%d runs on %d workers in %.2f s: %.1f%% busy"):format(done, workers, seconds, 100 * done / workers / seconds))
