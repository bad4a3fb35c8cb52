---Calls sbatch and squeue, without the variables of the environment that would make a job fail or hide it.
local check = require "apolune.base.check"
local core = require "apolune.core"
local read = require("apolune.executor.attempt").read
local tables = require "apolune.base.tables"

---Variables that say how to reach Slurm and which MPI it has, and nothing about a job.
local OF_THE_SITE = { "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT", "SLURM_MPI_TYPE" }

---If apolune itself runs as a job, these describe that job, and srun in a new one would take them for options.
local OF_A_JOB = { "^SLURMD?_", "^SRUN_", "^SBATCH_MEM_BIND", "^PMIX?_" }

---A user's defaults that would change the listing of jobs, multiply them or wait for them.
local DEFAULTS = { "^SQUEUE_", "^SLURM_TIME_FORMAT$", "^SBATCH_ARRAY_INX$", "^SBATCH_WAIT$" }

---A width of 0 cuts nothing off, and the space is a suffix. The reason is last, since it can have spaces.
local FORMAT = "--Format=JobID:0 ,State:0 ,Name:0 ,PreemptTime:0 ,Reason:0"

local client = {}

---@param command string[]
---@return string[]
local function in_clean_environment(command)
  local unwanted = os.getenv "SLURM_JOB_ID" and tables.joined(DEFAULTS, OF_A_JOB) or DEFAULTS
  local words = { "env" }
  for _, name in ipairs(core.environment()) do
    local is_unwanted = tables.any(unwanted, function(pattern) return name:find(pattern) end)
    if is_unwanted and not check.find(OF_THE_SITE, name) then words[#words + 1] = "--unset=" .. name end
  end
  return tables.joined(words, command)
end

---@param command string[]
---@return string? output
---@return string? complaint
function client.call(command)
  local output, errors = os.tmpname(), os.tmpname()
  local _ <close> = setmetatable({}, {
    __close = function()
      os.remove(output)
      os.remove(errors)
    end,
  })
  local process <close> = core.spawn(in_clean_environment(command), "/dev/null", output, errors)
  while not process:fate() do
    core.pause(0.005)
  end
  local fate, code = process:fate()
  if fate == "exit" and code == 0 then return read(output) end
  return nil, (read(errors) or ""):match "^.*%S" or ("%s: %s %d"):format(command[1], fate, code)
end

---@class apolune.SlurmJob
---@field id string
---@field state string
---@field was_preempted boolean
---@field reason string why it waits

---@return table<string, apolune.SlurmJob>? jobs by id, and the newest of each name by that name
---@return string? complaint
function client.jobs()
  local listing, complaint = client.call { "squeue", "--me", "--all", "--states=all", "--noheader", FORMAT }
  if not listing then return nil, complaint end
  local jobs = {}
  for id, state, name, preempted_at, reason in ("\n" .. listing):gmatch "\n(%d+) (%S+) (%S*) ?(%S*) ?([^\n]*)" do
    jobs[id] = { id = id, state = state, was_preempted = preempted_at:find "^%d" ~= nil, reason = reason }
    local is_newest = not jobs[name] or tonumber(jobs[name].id) < tonumber(id)
    if name:find "^run%-" and is_newest then jobs[name] = jobs[id] end
  end
  return jobs
end

---Refuses an environment in which sbatch and squeue could speak to different clusters. Both obey SLURM_CLUSTERS.
---@param what string
function client.check_cluster(what)
  local shared, own = os.getenv "SLURM_CLUSTERS", os.getenv "SBATCH_CLUSTERS"
  local message = "%s: with %s, the jobs could not be followed; name one cluster, in SLURM_CLUSTERS alone"
  if own and own ~= shared then check.fail(message, what, "SBATCH_CLUSTERS=" .. own) end
  if shared and (shared == "all" or shared:find ",") then check.fail(message, what, "SLURM_CLUSTERS=" .. shared) end
end

return client
