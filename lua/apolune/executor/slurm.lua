---Runs attempts as jobs of a Slurm cluster, whose nodes share the runs' folder with this machine.
local check = require "apolune.check"
local core = require "apolune.core"
local read = require("apolune.executor.attempt").read
local tables = require "apolune.tables"
local words = require "apolune.executor.words"

---The same for every job. The command comes as arguments, which the shell passes on and never reads.
local SCRIPT = [[
#!/bin/sh
folder=$1
cd "$2" || exit
shift 2
(exec "$@") <"$folder/settings.json" >"$folder/stdout" 2>"$folder/stderr"
status=$?
echo "exit $status" >"$folder/status"
exit $status
]]

---Seconds for a shared file system to show a job's files, and for a controller to come back.
local FILE_DELAY, OUTAGE = 60, 600

---Ends that a job's settings may have caused, and ends that say nothing about them.
local FAILURES = { TIMEOUT = "ran out of time", OUT_OF_MEMORY = "ran out of memory" }
local LOSSES = {
  NODE_FAIL = "lost its node",
  BOOT_FAIL = "lost its node",
  PREEMPTED = "was preempted",
  DEADLINE = "missed its deadline",
  CANCELLED = "was cancelled",
}

---A user's default filters would hide jobs, which would then seem lost.
local SQUEUE = { "env" }
for _, filter in ipairs { "ACCOUNT", "LICENSES", "NAMES", "PARTITION", "QOS" } do
  SQUEUE[#SQUEUE + 1] = "--unset=SQUEUE_" .. filter
end
SQUEUE = tables.joined(SQUEUE, { "squeue", "--me", "--all", "--states=all", "--noheader", "--format=%i %T %j" })

---@param command string[]
---@return string? output
---@return string? complaint
local function call(command)
  local output, errors = os.tmpname(), os.tmpname()
  local _ <close> = setmetatable({}, {
    __close = function()
      os.remove(output)
      os.remove(errors)
    end,
  })
  local process <close> = core.spawn(command, "/dev/null", output, errors)
  while not process:fate() do
    core.pause(0.005)
  end
  local fate, code = process:fate()
  if fate == "exit" and code == 0 then return read(output) end
  return nil, (read(errors) or ""):match "^.*%S" or ("%s %d"):format(fate, code)
end

---@class apolune.SlurmRunner: apolune.Runner
---@field executor apolune.Executor
---@field last_answer number
local Runner = { outlives_us = true }
Runner.__index = Runner

---@param arguments string[]
---@return string output
function Runner:sbatch(arguments)
  local executor = self.executor
  local command = { "sbatch", "--parsable", "--no-requeue" }
  if executor.timeout then command[#command + 1] = ("--time=%.0f"):format(math.ceil(executor.timeout / 60)) end
  local output, complaint = call(tables.joined(tables.joined(command, executor.sbatch), arguments))
  return output or check.fail("%s: %s", executor.name, complaint) --[[@as string]]
end

---By this a job is found if we died before its id was recorded.
---@param attempt apolune.Attempt
---@return string
local function name_of(attempt) return ("%s-%08x"):format(attempt.name, core.key(0, attempt.folder) & 0xffffffff) end

---@param attempt apolune.Attempt
---@param command string[]
function Runner:launch(attempt, command)
  attempt:write("job.sh", SCRIPT)
  local log = attempt:path "slurm.log" -- Slurm expands % in it, unless it has a backslash
  log = log:gsub(log:find "\\" and "\\" or "%%", "%0%0")
  local own = { "--job-name=" .. name_of(attempt), "--output=" .. log, attempt:path "job.sh" }
  local output = self:sbatch(tables.joined(tables.joined(own, { attempt.folder, self.executor.home }), command))
  attempt.job = ("\n" .. output):match "\n(%d+)[;\n]"
  if not attempt.job then check.fail("%s: sbatch gave no job id, but %s", self.executor.name, check.show(output)) end
end

---@param patience number seconds for which Slurm may have been silent
---@return table<string, { id: string, state: string }>? jobs by id and by name
function Runner:queue(patience)
  local listing, complaint = call(SQUEUE)
  if not listing and core.now() - self.last_answer >= patience then
    check.fail("%s: %s\nThe jobs are left as they are; run again to pick them up.", self.executor.name, complaint)
  end
  if not listing then return nil end
  local jobs = {}
  for id, state, name in listing:gmatch "(%S+) (%S+) ([^\n]*)" do
    jobs[id] = { id = id, state = state }
    if name:find "^run%-" then jobs[name] = jobs[id] end
  end
  self.last_answer = core.now()
  return jobs
end

---A result counts whatever became of the job afterwards. An exit status does not, since Slurm ends jobs by signal.
---@param attempt apolune.Attempt
---@param listed? { state: string } nil once Slurm has forgotten the job
---@return apolune.Ending?
local function ending_of(attempt, listed)
  local recorded = attempt:recorded_ending()
  if not attempt.job or recorded and not recorded.kind then return recorded end
  local state, job = listed and listed.state, "job " .. attempt.job
  if FAILURES[state] then return { kind = "impossible", reason = job .. " " .. FAILURES[state] } end
  if LOSSES[state] then
    return { kind = "lost", reason = job .. " " .. LOSSES[state], is_final = state == "CANCELLED" }
  end
  if state and state ~= "COMPLETED" and state ~= "FAILED" then return nil end
  if recorded then return recorded end
  attempt.deadline = attempt.deadline or core.now() + (state and FILE_DELAY or 0)
  if core.now() < attempt.deadline then return nil end
  return { kind = "lost", reason = ("%s is %s and left no exit status"):format(job, state or "unknown to Slurm") }
end

---@param attempts apolune.Attempt[]
function Runner:find(attempts)
  local jobs = self:queue(0) or {}
  for _, attempt in ipairs(attempts) do
    local named = jobs[name_of(attempt)]
    attempt.job = attempt.job or named and named.id
    attempt.ending = ending_of(attempt, jobs[attempt.job])
  end
end

---@param attempts apolune.Attempt[]
function Runner:watch(attempts)
  core.pause(self.executor.poll)
  local jobs = self:queue(OUTAGE)
  if not jobs then return end
  for _, attempt in ipairs(attempts) do
    attempt.ending = ending_of(attempt, jobs[attempt.job])
  end
end

function Runner.leave() end

---@param executor apolune.Executor
---@return apolune.Runner
return function(executor)
  words.check_program(executor.name, "sbatch", ".")
  local self = setmetatable({ executor = executor, last_answer = core.now() }, Runner)
  self:sbatch { "--test-only", "--wrap=true" } -- a wrong option must not cost a run
  return self
end
