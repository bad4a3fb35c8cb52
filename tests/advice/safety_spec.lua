-- What keeps advice safe: a safe start, the confidence of a limit, and the evidence of failures.
local apo = require "apolune"
local campaigns = require "support.campaigns"
local pluck, refuses = campaigns.pluck, campaigns.refuses

local quick = apo.strategy.bayes { certify = false }

describe("a safe start", function()
  local ACTIVITY = { mild = 1, hot = 7, wild = 40 }
  local function pressure(x) return ACTIVITY[x.catalyst] * math.exp(x.t / 20) end
  local function reactor(options)
    options.factors = { apo.continuous("t", 0, 100), apo.categorical("catalyst", { "mild", "hot", "wild" }) }
    options.responses = { apo.maximize "y", apo.limit("bar", { max = 20 }) }
    options.safe_start = { t = 10, catalyst = "mild" }
    options.evaluate = function(x) return { y = x.t + ACTIVITY[x.catalyst] / 2, bar = pressure(x) } end
    return apo.campaign(options)
  end

  it("binds the best predicted setting", function()
    local c = reactor { strategy = quick }
    for n = 2, 8 do
      c:run { budget = n }
      local best = assert(c:best { predicted = true }).settings
      assert(best.t <= math.max(table.unpack(pluck(pluck(c:runs(), "settings"), "t"))) + 10.001)
      assert(pressure(best) < 22)
    end
  end)

  it("tries a new level at the safe settings, and leaves one that fails there", function()
    local hot_runs = 0 -- which strategy wants that level depends on rounding
    for _, strategy in ipairs { quick, apo.strategy.sobol() } do
      local c, count = reactor { strategy = strategy }, { mild = 0, hot = 0, wild = 0 }
      for _ = 1, 10 do
        for _, run in ipairs(c:ask(3)) do
          local x = run.settings
          count[x.catalyst] = count[x.catalyst] + 1
          if count[x.catalyst] == 1 then assert.equal(10, x.t) end
          assert(x.catalyst == "wild" or pressure(x) < 23)
          c:tell(run, { y = x.t + ACTIVITY[x.catalyst] / 2, bar = pressure(x) })
        end
      end
      assert(count.wild <= 1)
      hot_runs = hot_runs + count.hot
    end
    assert(hot_runs >= 1)
  end)

  it("refuses a pinned run with a new level elsewhere", function()
    local c = reactor { strategy = quick }
    c:run { budget = 3 }
    refuses('until "hot" has proved safe', c.ask, c, { pin = { t = 15, catalyst = "hot" } })
    assert.equal("hot", c:ask({ pin = { t = 10, catalyst = "hot" } })[1].settings.catalyst)
  end)

  it("reaches a level of a factor that does not apply at the start", function()
    local c = campaigns.new {
      factors = {
        apo.continuous("t", 0, 100),
        apo.categorical("oxidant", { "none", "air" }),
        apo.categorical("feed", { "slow", "fast" }, { when = { oxidant = "air" } }),
      },
      safe_start = { t = 50, oxidant = "none" },
      strategy = apo.strategy.sobol(),
    }
    local first = {}
    for _, x in ipairs(campaigns.rounds(c, 40, function(x) return x.t end)) do
      first[x.feed or "none"] = first[x.feed or "none"] or x.t
    end
    assert.same({ none = 50, slow = 50, fast = 50 }, first)
  end)
end)

describe("a limit with noisy readings", function()
  local function told(readings)
    local c = campaigns.new { responses = { apo.maximize "y", apo.limit("g", { max = 5 }) } }
    for i, g in ipairs(readings) do
      c:add({ x = i / #readings }, { y = i, g = g })
    end
    return c
  end

  it("passes over a lucky reading", function()
    local best = told({ 1.3, 0.9, 2.6, 2.2, 3.9, 3.5, 5.4, 5.9, 4.9, 6.8, 7.7, 7.1 }):best()
    assert(best.results.y <= 6)
  end)

  it("names the nearest run where none is sure", function()
    for _, options in ipairs { {}, { predicted = true } } do
      local best, reason, nearest = told({ 5.6, 4.8, 5.9, 5.2, 6.1, 5.3 }):best(options)
      assert.is_nil(best)
      assert(reason:find "too few data" and reason:find("the nearest is " .. nearest.id, 1, true))
      assert.equal(4.8, nearest.results.g)
    end
  end)
end)

describe("failures", function()
  it("bury a level that always fails, but not one that failed once", function()
    for seed = 1, 5 do
      local failures = { p = 0, q = 0, r = 0 }
      local best = apo
        .campaign({
          seed = seed,
          factors = { apo.continuous("x", 0, 1), apo.categorical("k", { "p", "q", "r" }) },
          responses = { apo.maximize "y" },
          strategy = quick,
          evaluate = function(x)
            if x.k == "q" or x.k == "r" and failures.r == 0 then
              failures[x.k] = failures[x.k] + 1
              return 0 / 0
            end
            return (x.k == "r" and 10 or 7) * math.exp(-5 * (x.x - 0.3) ^ 2)
          end,
        })
        :run { budget = 22 }
      assert(best.results.y > 9 and failures.q <= 4)
    end
  end)
end)
