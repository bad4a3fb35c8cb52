local apo = require "apolune"
local campaigns = require "support.campaigns"
local list = require("support.numeric").list
local new, refuses = campaigns.new, campaigns.refuses

local function range(i) return apo.continuous("x" .. i, 0, 1) end

describe("a campaign's limits", function()
  it("allow fewer runs and candidates where there are many factors", function()
    local factors, rows = list(250, range), list(40001, function() return {} end)
    local c = new { factors = factors }
    refuses("limited to 40000 runs", c.import, c, rows)
    refuses("limited to 40000", new, { factors = factors, candidates = rows })
  end)

  it("stop a campaign that is full, and leave it as it was", function()
    local c = new()
    require("apolune.campaign").definition(c).most_runs = 3
    c:ask(2)
    refuses("limited to 3 runs, and would have 4", c.ask, c, 2)
    c:add({ x = 0 }, 1)
    refuses("limited to 3 runs", c.add, c, { x = 1 }, 1)
    c:tell("run-0001", 2)
    assert.equal(3, #c:runs())
  end)
end)
