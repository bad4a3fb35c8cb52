local apo = require "apolune"
local campaigns = require "support.campaigns"
local new, refuses = campaigns.new, campaigns.refuses

local function list(count, make)
  local items = {}
  for i = 1, count do
    items[i] = make(i)
  end
  return items
end

local function range(i) return apo.continuous("x" .. i, 0, 1) end

describe("a campaign's limits", function()
  it("refuse a definition that is too large", function()
    local function derived(i)
      return i == 1 and range(1) or apo.derived("d" .. i, function(x) return x.x1 end)
    end
    local function nested(i)
      return apo.categorical("c" .. i, { "a", "b" }, { when = i > 1 and { ["c" .. i - 1] = "a" } or nil })
    end
    refuses("limited to 256", new, { factors = list(257, range) })
    refuses("limited to 32", new, { responses = list(33, function(i) return apo.maximize("y" .. i) end) })
    refuses("limited to 32", new, { factors = list(34, derived) })
    refuses("a chain of 8", new, { factors = list(10, nested) })
    refuses("limited to 100000", apo.categorical, "c", list(100001, tostring))
    refuses("limited to 1000", new, { constraints = list(1001, function() return print end) })
  end)

  it("allow fewer runs and candidates where there are many factors", function()
    local factors, rows = list(250, range), list(40001, function() return {} end)
    local c = new { factors = factors }
    refuses("limited to 40000 runs", c.import, c, rows)
    refuses("limited to 40000", new, { factors = factors, candidates = rows })
  end)

  it("stop a campaign that is full, and leave it as it was", function()
    local c = new()
    c.most_runs = 3
    c:ask(2)
    refuses("limited to 3 runs, and would have 4", c.ask, c, 2)
    c:add({ x = 0 }, 1)
    refuses("limited to 3 runs", c.add, c, { x = 1 }, 1)
    c:tell("run-0001", 2)
    assert.equal(3, #c:runs())
  end)
end)
