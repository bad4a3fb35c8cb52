local apo = require "apolune"
local campaigns = require "support.campaigns"
local process = require "support.process"

local new, pluck = campaigns.new, campaigns.pluck

describe("tell", function()
  it("takes a run or its id, a table or one number, and ignores a repeat", function()
    local c = new()
    local runs = c:ask(2)
    c:tell(runs[1], { y = 1.5 })
    c:tell(runs[2].id, 2)
    c:tell(runs[1].id, 1.5)
    assert.same({ "done", "done" }, pluck(c:runs(), "state"))
    assert.same({ { y = 1.5 }, { y = 2 } }, pluck(c:runs(), "results"))
  end)

  it("changes a result only with a reason, and the model follows", function()
    local c = new()
    local run = c:add({ x = 0.5 }, 71)
    assert.near(71, c:predict({ x = 0.5 }).y.mean, 1e-6)
    assert.error_matches(function() c:tell(run, 17) end, "already has y = 71, not 17.*correct =")
    c:tell(run, 17, { correct = "digits swapped" })
    assert.equal("digits swapped", c:runs()[1].reason)
    assert.near(17, c:predict({ x = 0.5 }).y.mean, 1e-6)
  end)

  it("learns from what was really set, even beyond the bounds, and remembers the suggestion", function()
    local c = new { factors = { apo.continuous("x", 0, 1), apo.integer("n", 1, 9) } }
    local run = c:ask()
    c:tell(run, 3, { actual = { x = 1.02 } })
    assert.same({ x = 1.02, n = run.settings.n }, c:runs()[1].settings)
    assert.same(run.settings, c:runs()[1].suggested)
  end)

  it("trusts a result as far as its sd says", function()
    local c = new()
    c:add({ x = 0.5 }, 10, { sd = 0.01 })
    c:tell(c:ask(), 20, { actual = { x = 0.5 }, sd = { y = 5 } })
    assert.near(10, c:predict({ x = 0.5 }).y.mean, 0.01)
    assert.near(0.01, c:predict({ x = 0.5 }).y.sd, 0.001)
  end)

  it("keeps NaN as a failure", function()
    local c = new()
    local run = c:ask()
    c:tell(run, 0 / 0)
    c:tell(run, 0 / 0)
    assert.same({ "failed", "y was NaN", {} }, { c:runs()[1].state, c:runs()[1].reason, c:runs()[1].results })
  end)

  it("is not affected by changes to the tables that went in or came out", function()
    local c, results = new(), { y = 1 }
    local run = c:ask()
    local x = run.settings.x
    run.settings.x = 9
    c:tell(run, results)
    results.y, c:runs()[1].results.y, c:best().settings.x = 9, 9, 9
    assert.same({ { x = x }, { y = 1 } }, { c:runs()[1].settings, c:runs()[1].results })
  end)
end)

describe("fail and exclude", function()
  it("never repeats an impossible run, and takes its result only as a correction", function()
    local c = new { factors = { apo.integer("x", 1, 1) } }
    local run = c:ask()
    c:fail(run, "clogged")
    assert.same({ "impossible", "clogged" }, { c:runs()[1].failure, c:runs()[1].reason })
    assert.same({ nil, "exhausted" }, { c:ask() })
    assert.error_matches(function() c:tell(run, 1) end, "has failed")
    c:tell(run, 1, { correct = "wrong vial" })
    assert.equal("done", c:best().state)
    assert.error_matches(function() c:fail(run) end, "already has a result")
  end)

  it("may propose a lost run again, labelled, and can still be told its result", function()
    local c = new { factors = { apo.integer("x", 1, 1) } }
    local run = c:ask()
    c:fail(run, "dropped", { kind = "lost" })
    assert.equal(run.id, c:ask().replicate_of)
    c:tell(run, 4)
    assert.same({ "done", "pending" }, pluck(c:runs(), "state"))
  end)

  it("learns nothing from a run that is lost or excluded, whatever is told of it later", function()
    local function next_after(spoil)
      local c = new()
      campaigns.rounds(c, 6, function(x) return math.sin(6 * x.x) end)
      local run = c:ask()
      spoil(c, run)
      assert.not_equal(run.id, c:best().id)
      return c:ask().score
    end
    local lost = next_after(function(c, run) c:fail(run, "dropped", { kind = "lost" }) end)
    for _, result in ipairs { 100, 0 / 0 } do
      local told_first = next_after(function(c, run)
        c:tell(run, result)
        c:exclude(run, "contaminated")
      end)
      local told_later = next_after(function(c, run)
        c:exclude(run, "contaminated")
        c:tell(run, result)
        c:tell(run, result)
        assert.same({ "excluded", "contaminated" }, { c:runs()[7].state, c:runs()[7].reason })
      end)
      assert.equal(told_first, told_later)
      assert.near(lost, told_first, 0.05)
    end
  end)
end)

describe("import", function()
  local factors = { apo.continuous("x", 0, 1), apo.categorical("Base", { "DBU", "KOH" }) }
  local function rows()
    return { { x = 0.1, Base = "DBU", y = 1 }, { x = 0.1, Base = "DBU", y = 1 }, { x = 1, Base = "KOH", y = 2 } }
  end

  it("keeps replicates, and adds only what is new the next time", function()
    local c, longer = new { factors = factors }, rows()
    longer[4] = longer[1]
    assert.same({ 3, 0, 1, 0 }, { c:import(rows()), c:import(rows()), c:import(longer), c:import {} })
  end)

  it("does not bring back a row that was corrected or excluded since", function()
    local folder <close> = process.folder()
    local c = new { factors = factors, file = folder:path "c.db" }
    c:import(rows())
    c:tell("run-0003", 5, { correct = "typo", actual = { x = 0.9 } })
    c:exclude("run-0001", "wet")
    local again, mended = new { factors = factors, file = folder:path "c.db" }, rows()
    mended[3].x, mended[3].y = 0.9, 5
    assert.same({ 0, 0 }, { again:import(rows()), again:import(mended) })
  end)

  it("overlooks letter case, stray spaces and other columns", function()
    local c = new { factors = factors }
    c:import { { X = 0.5, ["base "] = " koh", Y = 3, remark = "fine" } }
    assert.same({ x = 0.5, Base = "KOH" }, c:runs()[1].settings)
  end)

  it("takes the value of a column that the table lacks, as a sheet does", function()
    local folder <close> = process.folder()
    local c, old = new { factors = factors }, { { x = 0.1, y = 1 }, { x = 0.2, y = 2 } }
    campaigns.refuses("give that in the option settings", c.import, c, old)
    campaigns.refuses('settings: "Base" has no level "DBV"', c.import, c, old, { settings = { Base = "DBV" } })
    assert.equal(2, c:import(old, { settings = { Base = "KOH", x = 1 } }))
    folder:write("old.csv", "x,y\n0.1,1\n0.3,3\n")
    campaigns.refuses("--set Base=VALUE", c.tell_sheet, c, folder:path "old.csv")
    local report = c:tell_sheet(folder:path "old.csv", { settings = { Base = "KOH" } })
    assert.same({ 1, { "run-0003" }, {} }, { report.unchanged, report.added, report.missing })
    assert.same({ { 0.1, 0.2, 0.3 }, { "KOH", "KOH", "KOH" } }, { pluck(c:rows(), "x"), pluck(c:rows(), "Base") })
  end)

  it("adds nothing if one row is wrong", function()
    for message, row in pairs {
      ['row 4: "Base" has no level "DBV"; did you mean "DBU"'] = { x = 0, Base = "DBV", y = 1 },
      ['row 4: "x" is missing'] = { Base = "DBU", y = 1 },
      ['row 4: "y" is missing'] = { x = 0, Base = "DBU" },
      ['row 4: "x" must be a finite number, got NaN'] = { x = 0 / 0, Base = "DBU", y = 1 },
      ['row 4: "y": "n.d." is no result'] = { x = 0, Base = "DBU", y = "n.d." },
      ["row 4 must be a table"] = 7,
    } do
      local c, spoilt = new { factors = factors }, rows()
      spoilt[4] = row
      assert.error_matches(function() c:import(spoilt) end, message, 1, true)
      assert.same({}, c:runs())
    end
  end)
end)

describe("a mistaken call", function()
  it("names the mistake and the caller's line, and changes nothing", function()
    local folder <close> = process.folder()
    local c = new { file = folder:path "c.db" }
    local run = c:ask()
    local runs, bytes = c:runs(), folder:read "c.db"
    for message, call in pairs {
      ['no response "Y"; did you mean "y"'] = { "tell", run, { Y = 1 } },
      ['"y" must be a number, got "1"'] = { "tell", run, "1" },
      ['"y" is missing'] = { "tell", run },
      ['no run "run-9"'] = { "tell", "run-9", 1 },
      ["the run must be one that ask returned"] = { "tell", 1, 1 },
      ['did you mean "actual"'] = { "tell", run, 1, { actaul = {} } },
      ['actual: there is no factor "z"'] = { "tell", run, 1, { actual = { z = 1 } } },
      ['sd of "y" must be at least 0'] = { "tell", run, 1, { sd = -1 } },
      ['sd of "y" must be a finite number, got NaN'] = { "tell", run, 1, { sd = 0 / 0 } },
      ['did you mean "lost"'] = { "fail", run, "why", { kind = "lots" } },
      ["the reason must be text"] = { "exclude", run },
      ['add: "x" must be a finite number, got "hot"'] = { "add", { x = "hot" }, 1 },
      ["the rows must be a list"] = { "import", { x = 1, y = 1 } },
      ["n must be at least 1"] = { "ask", 0 },
      ["n must be a whole number, got 1.5"] = { "ask", 1.5 },
      ['did you mean "key"'] = { "ask", { kye = 1 } },
      ['did you mean "predicted"'] = { "best", { predict = true } },
      ["no run has a result yet"] = { "predict", { x = 0 } },
      ['the response cannot be "z"'] = { "model", "z" },
      ["has no evaluate function"] = { "run" },
    } do
      local _, why = pcall(function() return c[call[1]](c, table.unpack(call, 2)) end)
      assert.matches(message, why, 1, true)
      assert.matches("^tests/journal/record_spec.lua:%d+: ", why)
    end
    assert.error_matches(function() c.tell(run, 1) end, "call it with a colon")
    assert.same(runs, c:runs())
    assert.is_true(bytes == folder:read "c.db")
  end)
end)
