-- Targets, preferences and responses with a formula.
local apo = require "apolune"
local campaigns = require "support.campaigns"
local new, refuses, rounds = campaigns.new, campaigns.refuses, campaigns.rounds

local square = campaigns.square()

describe("a target", function()
  it("is hit closely, and the run nearest to it is the best", function()
    local c = new { factors = square, responses = { apo.target("y", 7) } }
    rounds(c, 14, function(x) return 10 * x.a ^ 2 + 3 * x.b end)
    assert.near(7, c:best().results.y, 0.02)
    assert.near(7, c:best({ predicted = true }).predicted.y.mean, 0.01)
  end)

  it("has the expected gain, mean and deviation that quadrature gives", function()
    local seen
    local function spy(p)
      if math.type(p.x.x) and p.sd > 0.05 then
        seen = { y = p.responses.y, best = p.best, log_gain = p.log_gain, mean = p.mean, sd = p.sd }
      end
      return p.log_gain
    end
    local c =
      new { responses = { apo.target("y", 1) }, strategy = apo.strategy.bayes { acquisition = spy, initial = 3 } }
    rounds(c, 4, function(x) return 3 * math.sin(9 * x.x) end)
    local gain, mean, square_mean = 0, 0, 0
    for z = -8, 8, 1e-4 do
      local utility, weight =
        -math.abs(seen.y.mean + z * seen.y.sd - 1), 1e-4 * math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
      gain, mean = gain + weight * math.max(0, utility - seen.best), mean + weight * utility
      square_mean = square_mean + weight * utility ^ 2
    end
    assert.near(math.log(gain), seen.log_gain, 1e-4)
    assert.near(mean, seen.mean, 1e-6)
    assert.near(math.sqrt(square_mean - mean ^ 2), seen.sd, 1e-6)
  end)
end)

describe("a preference", function()
  -- On the front, where b = 0.5, gain = a and loss = a².
  local function trade(x) return { gain = x.a - (x.b - 0.5) ^ 2, loss = x.a ^ 2 } end
  local function campaign(preference, acquisition)
    local responses, strategy =
      { apo.maximize "gain", apo.minimize "loss" }, apo.strategy.bayes { acquisition = acquisition }
    return new { factors = square, responses = responses, preference = preference, strategy = strategy }
  end
  local scales = { gain = { worst = 0, best = 1 }, loss = { worst = 1, best = 0 } }
  for name, case in pairs {
    weighted = { apo.prefer.weighted { gain = 1, loss = 2 }, 0.25 },
    chebyshev = { apo.prefer.chebyshev(scales), (math.sqrt(5) - 1) / 2 }, -- where 1 - a = a²
    desirability = { apo.prefer.desirability(scales), math.sqrt(1 / 3) }, -- the top of a (1 - a²)
    ["a function"] = { function(r) return r.gain / (0.64 + r.loss) end, 0.8 },
  } do
    it("leads to the optimum of " .. name, function()
      for _, acquisition in ipairs { false, apo.acquisition.ucb() } do
        local c = campaign(case[1], acquisition or nil)
        rounds(c, 18, trade)
        assert.near(case[2], c:best().settings.a, 0.05)
        assert.near(case[2], c:best({ predicted = true }).settings.a, 0.03)
        assert(#c:pareto() > 1)
      end
    end)
  end

  it("finds its way out of a desirability of zero", function()
    local c =
      campaign(apo.prefer.desirability { gain = { worst = 0.49, best = 0.6 }, loss = { worst = 0.27, best = 0.2 } })
    rounds(c, 16, trade)
    assert(c:best().results.gain > 0.49 and c:best().results.loss < 0.27)
  end)

  it("must cover the objectives, and agree with them", function()
    refuses('"loss" is missing', campaign, apo.prefer.weighted { gain = 1 })
    refuses('did you mean "gain"', campaign, apo.prefer.weighted { gian = 1, loss = 1 })
    refuses("best below worst", campaign, apo.prefer.chebyshev { gain = scales.gain, loss = scales.gain })
    refuses("between low and high", apo.prefer.desirability, { y = { low = 1, target = 0, high = 2 } })
    refuses('did you mean "loss"', campaign, function(r) return r.los end)
  end)
end)

describe("a response with a formula", function()
  local function price(x) return 3 * x.a + x.b end

  it("is computed and not told, and is the cheapest that meets a limit", function()
    local c = new {
      factors = square,
      responses = { apo.minimize("price", { formula = price }), apo.limit("purity", { min = 0.25 }) },
    }
    rounds(c, 20, function(x) return x.a * x.b end)
    local best = c:best()
    assert.equal(price(best.settings), best.results.price)
    assert.near(math.sqrt(3), best.results.price, 0.05) -- 2 sqrt(3 a b)
    assert.same({ mean = 2, sd = 0, lower = 2, upper = 2 }, c:predict({ a = 0.5, b = 0.5 }).price)
    refuses("by its formula, not 9", c.tell, c, c:ask(), { purity = 1, price = 9 })
  end)

  it("with a limit is never exceeded, even if it cannot be traced", function()
    local function stepped(x) return x.a > 0.5 and 2 or x.b end
    local c =
      new { factors = square, responses = { apo.maximize "y", apo.limit("price", { max = 0.7, formula = stepped }) } }
    for _, x in ipairs(rounds(c, 12, function(x) return x.a + x.b end)) do
      assert(x.a <= 0.5 and x.b <= 0.7)
    end
  end)

  it("that is infinite somewhere loses no result, and does not stop the search", function()
    local c = new {
      factors = square,
      responses = { apo.maximize "y", apo.minimize("time", { formula = function(x) return 1 / x.a end }) },
    }
    assert.same({ y = 9 }, c:add({ a = 0, b = 0 }, 9).results)
    assert.equal(8, #rounds(c, 8, function(x) return x.b - x.a end))
  end)

  it("spans a front with a measured one", function()
    local simulation = apo.simulate {
      factors = square,
      responses = { apo.maximize "y", apo.minimize("price", { formula = function(x) return x.a end }) },
      reference = { y = 0, price = 1 },
      evaluate = function(x) return math.sqrt(x.a) - 4 * (x.b - 0.3) ^ 2 end,
      seeds = 2,
      budget = 22,
    }
    assert(simulation.bayes.mean[22] > 0.6 and simulation.bayes.mean[22] < 2 / 3) -- the area under the root
  end)
end)
