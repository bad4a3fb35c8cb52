---A Slurm of one node with its own munge, on loopback, whose files are all in a scratch folder.
local process = require "support.process"

local slurm = {}

local CONFIGURATION = [[
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=0
KillWait=1
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=localhost Default=YES State=UP GraceTime=60
PartitionName=urgent Nodes=localhost PriorityTier=2
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
]]

local START = [[
set -e
PATH=$PATH:/usr/sbin
chmod 755 .
mkdir state spool
host=$(hostname -s) port=$((20000 + $$ % 5000 * 2))
cat >slurm.conf <<END
]] .. CONFIGURATION .. [[
END
(umask 077 && head -c 128 /dev/urandom >munge.key)
munged -F -f --socket="$PWD/munge.socket" --key-file="$PWD/munge.key" --pid-file="$PWD/munged.pid" \
  --seed-file="$PWD/munged.seed" >munged.log 2>&1 &
echo $! >pids
until_true test -S munge.socket
slurmctld -D >slurmctld.log 2>&1 &
echo $! >>pids
until_true test -s state/clustername
slurmd -D -N localhost >slurmd.log 2>&1 &
echo $! >>pids
until_true eval 'sinfo -h -o %T | grep -qx idle' || { cat ./*.log >&2 && false; }
]]

local IS_INSTALLED = "PATH=$PATH:/usr/sbin; for p in munged slurmctld slurmd sbatch; do command -v $p || exit; done"

local Cluster = {}
Cluster.__index = Cluster

---Runs shell text in a folder, with this cluster as its Slurm.
function Cluster:output(folder, text)
  local configuration = process.quote(self.folder:path "slurm.conf")
  return folder:output(("export SLURM_CONF=%s\n%s\n%s"):format(configuration, slurm.UNTIL_TRUE, text))
end

function Cluster:stop()
  local _ <close> = self.folder
  self:output(
    self.folder,
    [[if [ -s state/clustername ]; then scancel --me; until_true eval '[ -z "$(squeue -h)" ]'; fi
    kill -9 $(cat pids); true]]
  )
end

slurm.UNTIL_TRUE = [[until_true() { for _ in $(seq 600); do "$@" && return; sleep 0.05; done; false; }]]

---Nil if Slurm is not installed.
function slurm.start()
  local self = setmetatable({ folder = process.folder() }, Cluster)
  if self.folder:run(IS_INSTALLED).code ~= 0 then
    local _ <close> = self.folder
    return nil
  end
  local ok, message = pcall(self.output, self, self.folder, START)
  if ok then return self end
  self:stop()
  error(message, 0)
end

return slurm
