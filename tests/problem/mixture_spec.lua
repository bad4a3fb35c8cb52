-- Equalities, mixtures, few of many, and factors that apply only sometimes.
local apo = require "apolune"
local campaigns = require "support.campaigns"
local new, pluck, refuses, rounds = campaigns.new, campaigns.pluck, campaigns.refuses, campaigns.rounds

local function parts(count, lower, upper, options)
  local factors, names = {}, {}
  for i = 1, count do
    names[i] = "p" .. i
    factors[i] = apo.continuous(names[i], lower, upper, options)
  end
  return factors, names
end

local function total(settings)
  local sum, present = 0, 0
  for _, amount in pairs(settings) do
    sum, present = sum + amount, present + (amount > 0 and 1 or 0)
  end
  return sum, present
end

local function closeness(x, wanted)
  local sum = 0
  for name, amount in pairs(x) do
    sum = sum - (amount - (wanted[name] or 0)) ^ 2
  end
  return sum
end

describe("a mixture", function()
  it("is sampled evenly: each part of four follows Beta(1, 3)", function()
    local factors, names = parts(4, 0, 1)
    local points = new({ factors = factors, constraints = { apo.mixture(names) } }):spread(2000)
    for _, name in ipairs(names) do
      for _, level in ipairs { 0.05, 0.25, 0.6 } do
        local below = 0
        for _, x in ipairs(points) do
          below = below + (x[name] <= level and 1 or 0)
          assert.near(1, total(x), 1e-14)
        end
        assert.near(1 - (1 - level) ^ 3, below / #points, 0.04)
      end
    end
  end)

  it("on steps has every blend once, and is then exhausted", function()
    local factors, names = parts(3, 0, 1, { step = 0.1 })
    local runs, reason = new({ factors = factors, constraints = { apo.mixture(names) } }):ask(70)
    assert.same({ 66, "exhausted" }, { #runs, reason }) -- 12 choose 2
    for _, run in ipairs(runs) do
      assert.near(1, total(run.settings), 1e-14)
      assert.is_nil(run.replicate_of)
    end
  end)

  for _, step in ipairs { false, 0.5 } do
    it("is optimized " .. (step and "on steps" or "freely"), function()
      local factors, names = parts(6, 0, 100, { step = step or nil })
      local c = new { factors = factors, constraints = { apo.mixture(names, { total = 100 }) } }
      local wanted = { p1 = 50, p2 = 30, p3 = 20 }
      for _, x in ipairs(rounds(c, 30, function(x) return closeness(x, wanted) end)) do
        assert.near(100, total(x), 1e-11)
        assert(not step or x.p4 % step == 0)
      end
      assert(c:best().results.y > -30)
      assert.near(100, total(c:best({ predicted = true }).settings), 1e-11)
    end)
  end

  it("of at most three in ten finds the three", function()
    local factors, names = parts(10, 0, 1, { step = 0.01 })
    local c = new { factors = factors, constraints = { apo.mixture(names, { at_most = 3 }) } }
    for _, x in ipairs(rounds(c, 45, function(x) return closeness(x, { p2 = 0.5, p5 = 0.3, p9 = 0.2 }) end)) do
      local sum, present = total(x)
      assert(math.abs(sum - 1) < 1e-13 and present <= 3)
    end
    local best = c:best().settings
    assert(best.p2 > 0.3 and best.p5 > 0.1 and best.p9 > 0)
  end)

  it("of at most 20 in 80, too many for a proof, keeps to the count", function()
    local factors, names = parts(80, 0, 1)
    local constraints = { apo.mixture(names, { at_most = 20 }) }
    local c = new { factors = factors, constraints = constraints, strategy = apo.strategy.bayes { initial = 3 } }
    for _, x in ipairs(rounds(c, 5, function(x) return closeness(x, { p1 = 0.5, p2 = 0.5 }) end)) do
      local sum, present = total(x)
      assert(math.abs(sum - 1) < 1e-12 and present <= 20)
    end
    local even = c:spread(1)[1]
    for name in pairs(even) do
      even[name] = 1 / 80
    end
    refuses("(at most 20 present)", c.ask, c, { pin = even })
    factors, names = parts(80, 0.001, 1)
    refuses("(at most 79 present)", new, { factors = factors, constraints = { apo.at_most_of(79, names) } })
  end)

  it("is met after a strategy's thirds are rounded, but not after a real miss", function()
    local factors, names = parts(3, 0, 1, { step = 0.01 })
    local function asked(share)
      local strategy = { propose = function() return { { p1 = share, p2 = share, p3 = share } } end }
      return new({ factors = factors, constraints = { apo.mixture(names) }, strategy = strategy }):ask()
    end
    assert.near(1, total(asked(1 / 3).settings), 1e-14)
    refuses("breaks constraints[1] (a total of 1)", asked, 0.3)
  end)

  it("that was weighed a little off can be the best, and one far off cannot", function()
    local factors, names = parts(2, 0, 100)
    local c = new { factors = factors, constraints = { apo.mixture(names, { total = 100 }) } }
    c:add({ p1 = 60, p2 = 30 }, 9)
    assert.equal(c:add({ p1 = 60.1, p2 = 40 }, 5).id, c:best().id)
  end)
end)

describe("apo.at_most_of", function()
  it("tries every pair, and climbs to the best one", function()
    local factors, names = parts(5, 0, 1)
    local c, pairs_seen, count = new { factors = factors, constraints = { apo.at_most_of(2, names) } }, {}, 0
    for _, x in ipairs(c:spread(100)) do
      local key = ("%s%s%s%s%s"):format(x.p1 > 0, x.p2 > 0, x.p3 > 0, x.p4 > 0, x.p5 > 0)
      count, pairs_seen[key] = count + (pairs_seen[key] and 0 or 1), true
    end
    assert.equal(10, count)
    local best = c:search { score = function(x) return x.p1 + 3 * x.p2 + 2 * x.p3 + 4 * x.p4 + x.p5 end }
    assert.same({ p1 = 0, p2 = 1, p3 = 0, p4 = 1, p5 = 0 }, best)
  end)
end)

describe("an equality", function()
  it("that is curved holds to rounding, with a proof of the best point on it", function()
    local c =
      new { factors = parts(2, -2, 2), constraints = { function(x) return apo.equal(x.p1 ^ 2 + x.p2 ^ 2, 1) end } }
    for _, x in ipairs(rounds(c, 12, function(x) return x.p1 + x.p2 end)) do
      assert.near(1, x.p1 ^ 2 + x.p2 ^ 2, 1e-12)
    end
    local _, value, certificate = c:search { score = function(x) return x.p1 + 2 * x.p2 end, certify = true }
    assert.near(math.sqrt(5), value, 1e-3)
    assert(certificate.status == "optimal" and certificate.bound >= math.sqrt(5))
  end)

  it("in whole numbers has just its solutions", function()
    local c = new {
      factors = { apo.integer("a", 0, 50), apo.integer("b", 0, 50) },
      constraints = { function(x) return apo.equal(3 * x.a + 7 * x.b, 50) end },
    }
    local found = pluck(pluck(c:ask(9), "settings"), "a")
    table.sort(found)
    assert.same({ 5, 12 }, found)
  end)

  it("may hold at one level only, beside another and an inequality", function()
    local factors, names = parts(4, 0, 1)
    factors[5] = apo.categorical("mode", { "free", "tied" })
    local c, modes =
      new {
        factors = factors,
        constraints = {
          apo.mixture(names),
          function(x) return x.mode == "free" or apo.equal(x.p1, 2 * x.p2) end,
          function(x) return apo.at_most(x.p3, 0.1) end,
        },
      }, {}
    for _, x in ipairs(rounds(c, 16, function(x) return x.p1 * x.p4 end)) do
      assert(x.p3 <= 0.1 and (x.mode == "free" or math.abs(x.p1 - 2 * x.p2) < 1e-12))
      assert.near(1, x.p1 + x.p2 + x.p3 + x.p4, 1e-12)
      modes[x.mode] = true
    end
    assert.same({ free = true, tied = true }, modes)
  end)

  it("that cannot be traced is refused", function()
    refuses("must be traceable", new, { constraints = { function(x) return apo.equal(math.exp(x.x), 2) end } })
  end)
end)

describe("an empty space", function()
  it("is refused with just the constraints that conflict", function()
    local function at_least(name, value)
      return function(x) return apo.at_least(x[name], value) end
    end
    local factors, names = parts(3, 0, 1)
    refuses("constraints[2] and constraints[4] (a total of 1) and constraints[5] conflict", new, {
      factors = factors,
      constraints = {
        at_least("p3", 0.1),
        at_least("p1", 0.6),
        at_least("p2", 0),
        apo.mixture(names),
        at_least("p2", 0.6),
      },
    })
  end)

  it("that twelve lower bounds of 0.1 leave is refused, and without them has room", function()
    local factors, names = parts(12, 0.1, 1)
    refuses("(a total of 1) cannot be met", new, { factors = factors, constraints = { apo.mixture(names) } })
    local points = pluck(new({ factors = parts(12, 0, 1), constraints = { apo.mixture(names) } }):ask(20), "settings")
    assert(#points == 20 and campaigns.least_gap(points) > 0.01)
  end)
end)

describe("a factor that applies at some levels", function()
  local function factors(amount)
    return {
      apo.categorical("additive", { "none", "LiCl", "water" }),
      amount,
      apo.categorical("grade", { "dry", "wet" }, { when = { additive = "LiCl" } }),
      apo.integer("hours", 1, 2, { when = { grade = "dry" } }),
    }
  end
  local when = { additive = { "LiCl", "water" } }

  it("is left out elsewhere, and makes no repeats there", function()
    local runs = new({ factors = factors(apo.discrete("amount", { 1, 2 }, { when = when })) }):ask(50)
    assert.equal(1 + 2 + 2 * (1 + 2), #runs)
    for _, x in ipairs(pluck(runs, "settings")) do
      assert.equal(x.additive ~= "none", x.amount ~= nil)
      assert.equal(x.additive == "LiCl", x.grade ~= nil)
      assert.equal(x.grade == "dry", x.hours ~= nil)
    end
  end)

  it("is nil in constraints and scores, and is optimized where it applies", function()
    local c = new {
      factors = factors(apo.continuous("amount", 0.1, 10, { log = true, when = when })),
      constraints = { function(x) return apo.at_most((x.amount or 0) * (x.hours or 1), 8) end },
    }
    rounds(c, 20, function(x) return x.additive == "water" and 5 - math.log(x.amount / 2) ^ 2 or 1 end)
    assert.near(2, c:best().settings.amount, 0.3)
    assert.same({ additive = "none" }, c:add({ additive = "none", amount = 0 }, 1).settings)
  end)

  it("must follow a categorical factor that has the level", function()
    refuses("listed before it", new, { factors = { apo.continuous("a", 0, 1, { when = when }) } })
    refuses('no level "LiBr"', new, { factors = factors(apo.continuous("a", 0, 1, { when = { additive = "LiBr" } })) })
  end)
end)
