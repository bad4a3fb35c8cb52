local apo = require "apolune"
local campaigns = require "support.campaigns"
local process = require "support.process"

local new, pluck = campaigns.new, campaigns.pluck

local function hill(x) return -(x.x - 0.3) ^ 2 end

describe("run", function()
  it("finds the best within a budget that added runs do not use", function()
    local c, heard = new { budget = 10, evaluate = function(x) return { y = hill(x) } end }, {}
    c:add({ x = 1 }, hill { x = 1 })
    local best, reason = c:run { progress = function(run) table.insert(heard, run) end }
    assert.near(0.3, best.settings.x, 0.01)
    assert.equal("budget", reason)
    assert.same({ table.unpack(c:runs(), 2, 11) }, heard)
  end)

  it("resumes where it stopped, beginning with runs that were only asked for", function()
    local folder <close> = process.folder()
    local straight, calls = new { budget = 9, evaluate = hill }, 0
    straight:run()
    local function reopened(budget)
      local function evaluate(x)
        calls = calls + 1
        return hill(x)
      end
      return new { file = folder:path "c.db", budget = budget, evaluate = evaluate }
    end
    reopened(6):run()
    reopened(6):ask()
    reopened(9):run()
    reopened(9):run()
    assert.equal(9, calls)
    assert.same(straight:runs(), reopened(9):runs())
  end)

  it("records nil and a reason as a failure", function()
    local c = new { budget = 2, evaluate = function() return nil, "clogged" end }
    assert.same({ nil, "budget", "the budget of 2 runs is used" }, { c:run() })
    assert.same({ "clogged", "clogged" }, pluck(c:runs(), "reason"))
  end)

  it("shows a result that it cannot record", function()
    local c = new { budget = 2, evaluate = function() return { yield = 71.5 } end }
    assert.error_matches(function() c:run() end, "Not recorded: run%-0001 gave { yield = 71.5 }")
    assert.error_matches(function()
      new({ budget = 1, evaluate = function() end }):run()
    end, "returned nothing")
  end)

  for repeatable, state in pairs { [false] = "interrupted", [true] = "done" } do
    it("evaluates an interrupted run again only if repeatable: " .. tostring(repeatable), function()
      local folder <close> = process.folder()
      local evaluated = {}
      local function evaluate(x, run)
        table.insert(evaluated, run.id)
        return #evaluated == 2 and error "power cut" or hill(x)
      end
      local options = { file = folder:path "c.db", budget = 3, evaluate = evaluate, repeatable = repeatable }
      assert.error_matches(function() new(options):run() end, "power cut")
      local c = new(options)
      c:run()
      assert.same({ "done", state, "done" }, pluck(c:runs(), "state"))
      assert.equal(repeatable and "run-0002" or "run-0003", evaluated[3])
      c:tell("run-0002", hill(c:runs()[2].settings))
      assert.equal("done", c:runs()[2].state)
    end)
  end

  it("lets evaluate yield, and the campaign be read meanwhile", function()
    local c = new { factors = { apo.integer("x", 1, 7) }, budget = 9, evaluate = coroutine.yield }
    local resume = coroutine.wrap(function() return c:run() end)
    local x, run = resume()
    for i = 1, 7 do
      assert.same({ run.id, "pending", true }, { c:runs()[i].id, c:runs()[i].state, c:runs()[i].started })
      x, run = resume(x.x)
    end
    assert.same({ { x = 7 }, "exhausted" }, { x.settings, run })
  end)
end)
