local campaigns = require "support.campaigns"
local process = require "support.process"
local slurm = require "support.slurm"

local pluck = campaigns.pluck

describe("apo.executor.slurm #heavy", function()
  local cluster
  lazy_setup(function() cluster = slurm.start() end)
  lazy_teardown(function() return cluster and cluster:stop() end)

  ---Each test has a folder with c.lua, whose objective is shell text with the run's id and a level as arguments.
  local function on_cluster(name, objective, options, test)
    it(name, function()
      if not cluster then return pending "Slurm is not installed: scripts/setup cluster" end
      local folder <close> = process.folder()
      folder:write("f.sh", ("%s\necho $1 >>tries\n%s"):format(slurm.UNTIL_TRUE, objective))
      folder:write(
        "c.lua",
        ([[local apo = require "apolune"
        return apo.campaign { file = "c.db", budget = 3, responses = { apo.maximize "y" },
          factors = { apo.continuous("x", 0, 1), apo.categorical("base", { "$(touch made) 'a", "* ; \"b" }) },
          evaluate = apo.executor.slurm { command = { "sh", "f.sh", "{id}", "{base}" }, folder = "50%%j runs",
            workers = 3, poll = 0.1, %s } }]]):format(options)
      )
      local function shell(text) return cluster:output(folder, "set -e; trap 'kill $! 2>&- || true' EXIT\n" .. text) end
      test(shell, function() return dofile(folder:path "c.lua"):runs() end, folder)
    end)
  end

  local ALL_STARTED = [[until_true eval '[ "$(cat tries 2>&1 | grep -c ^run)" = 3 ]' ]]

  on_cluster(
    "picks up its jobs after a kill, even one whose id was not yet recorded",
    [[until_true test -e go; printf %s "$2" >$1; [ $1 != run-0002 ] || { echo diverged >&2; exit 3; }; echo 4.5]],
    'timeout = 90, sbatch = { "--partition=main" }',
    function(shell, runs, folder)
      local limits = shell([[apolune run c.lua & ]] .. ALL_STARTED .. [[

        until_true eval '[ $(apolune history c.db --json | grep -o \"job\" | wc -l) = 3 ]'
        kill -9 $!; trap - EXIT; squeue -h -o %l
        sqlite3 c.db 'DELETE FROM field WHERE entry = (SELECT max(number) FROM entry);
          DELETE FROM entry WHERE number = (SELECT max(number) FROM entry)']])
      assert.equal(("2:00\n"):rep(3), limits)
      assert.is_nil(runs()[3].job)
      shell "touch go; SQUEUE_PARTITION=other apolune run c.lua; apolune verify c.db"
      assert.same({ "done", "failed", "done" }, pluck(runs(), "state"))
      assert.same({ "impossible", "exit status 3: diverged" }, { runs()[2].failure, runs()[2].reason })
      for _, run in ipairs(runs()) do
        assert.matches("JobName=" .. run.id, shell("scontrol show job " .. run.job), 1, true)
        assert.equal(run.settings.base, folder:read(run.id))
      end
      assert.equal("3\n", shell "wc -l <tries")
    end
  )

  on_cluster(
    "refuses a wrong option before any run is made",
    "",
    'sbatch = { "--partition=none" }',
    function(shell, runs)
      assert.matches("invalid partition", shell "! apolune run c.lua 2>&1")
      assert.same({}, runs())
    end
  )

  on_cluster(
    "retries a job whose node was lost, but not one that was cancelled",
    [[case $1$(grep -c $1 tries) in run-00022) echo 1;; run-00032) exit 1;; *) sleep 100;; esac]],
    "retries = 1",
    function(shell, runs, folder)
      shell([[apolune run c.lua & ]] .. ALL_STARTED .. [[

        scancel $(squeue -h -o '%i %j' | sed -n 's/ run-0001.*//p')
        scontrol update NodeName=localhost State=DOWN Reason=test
        scontrol update NodeName=localhost State=RESUME
        wait $!; trap - EXIT]])
      assert.same({ 1, 2, 2 }, pluck(runs(), "attempts"))
      assert.same({ "lost", nil, "impossible" }, pluck(runs(), "failure"))
      assert.matches("^job %d+ was cancelled$", runs()[1].reason)
      assert.matches("^job %d+ lost its node$", dofile(folder:path "c.lua"):history("run-0002")[4].details.reason)
    end
  )
end)

describe("apo.executor.slurm, with stand-ins for sbatch and squeue,", function()
  it("waits out a silent controller, and tells ends apart that take a real one minutes", function()
    local folder <close> = process.folder()
    folder:write("sbatch", '#!/bin/sh\ncase "$*" in *--test-only*) exit;; esac\necho >>jobs; wc -l <jobs')
    folder:write(
      "squeue",
      [[#!/bin/sh
      echo >>calls; [ $(wc -l <calls) != 2 ] || exit 1
      echo 7 >c.db-runs/run-0004.1/stdout; echo exit 0 >c.db-runs/run-0004.1/status
      printf '1 TIMEOUT a\n2 PREEMPTED b\n5 OUT_OF_MEMORY c\n6 BOOT_FAIL d\n7 DEADLINE e\n']]
    )
    folder:write(
      "c.lua",
      [[local apo = require "apolune"
      return apo.campaign { file = "c.db", budget = 7, responses = { apo.maximize "y" },
        factors = { apo.continuous("x", 0, 1) },
        evaluate = apo.executor.slurm { command = { "true" }, workers = 7, poll = 0.01 } }]]
    )
    folder:output "chmod +x sbatch squeue; PATH=$PWD:$PATH apolune run c.lua"
    local runs = dofile(folder:path "c.lua"):runs()
    assert.same({ "impossible", "lost", "lost", nil, "impossible", "lost", "lost" }, pluck(runs, "failure"))
    assert.same(
      { "job 5 ran out of memory", "job 6 lost its node", "job 7 missed its deadline" },
      { table.unpack(pluck(runs, "reason"), 5, 7) }
    )
    assert.equal("job 3 is unknown to Slurm and left no exit status", runs[3].reason)
    assert.equal(7, runs[4].results.y)
  end)
end)
