local apo = require "apolune"
local campaigns = require "support.campaigns"

local new, rounds, pluck = campaigns.new, campaigns.rounds, campaigns.pluck

local square = campaigns.square

describe("a definition", function()
  it("is refused at once, with the mistake named", function()
    local x = apo.continuous("x", 0, 1)
    local function model(options) return { responses = { apo.maximize("y", { model = options }) } } end
    for message, call in pairs {
      ['"t": the upper bound must be a finite number, got NaN'] = { apo.continuous, "t", 0, 0 / 0 },
      ['the lower bound must be a finite number, got "0"'] = { apo.continuous, "t", "0", 1 },
      ["log needs values above 0"] = { apo.continuous, "t", 0, 1, { log = true } },
      ['did you mean "step"'] = { apo.continuous, "t", 0, 1, { stpe = 1 } },
      ["larger than the range"] = { apo.continuous, "t", 0, 1, { step = 2 } },
      ["a whole number, got 1.5"] = { apo.integer, "n", 1.5, 3 },
      ['level 2 must be a finite number, got "b"'] = { apo.discrete, "d", { 1, "b" } },
      ['"a" is listed twice'] = { apo.categorical, "c", { "a", "a" } },
      ["levels must have at least 1"] = { apo.categorical, "c", {} },
      ['did you mean "budget"'] = { new, { budgte = 1 } },
      ["seed must be a whole number"] = { new, { seed = "1" } },
      ['factor "x" is listed twice'] = { new, { factors = { x, x } } },
      ["factors[1] must be made by"] = { new, { factors = { "x" } } },
      ["both a factor and a response"] = { new, { responses = { apo.maximize "x" } } },
      ["is listed twice"] = { new, { responses = { apo.maximize "y", apo.minimize "y" } } },
      ["strategy must be made by calling"] = { new, { strategy = apo.strategy.bayes } },
      ["spacing must be a share"] = { new, { spacing = 5 } },
      ['candidates[2]: "x" must be from 0 to 1'] = { new, { candidates = { { x = 0 }, { x = 2 } } } },
      ['no factor "X"'] = { new, { constraints = { function(s) return s.X < 1 end } } },
      ["constraints[1] must return apo.at_most"] = { new, { constraints = { function(s) return s.x - 1 end } } },
      ['did you mean "matern52"'] = { new, model { kernel = "matern53" } },
      ['did you mean "log"'] = { new, model { transform = "lg" } },
      ["model.noise must be at least 0"] = { new, model { noise = -1 } },
    } do
      assert.error_matches(function() call[1](table.unpack(call, 2)) end, message, 1, true)
    end
  end)
end)

describe("the space-filling start", function()
  it("keeps away from the ends of a range while it is small, but not from the first and last levels", function()
    local factors = { apo.continuous("x", 0, 1), apo.integer("k", 1, 5) }
    for seed = 1, 10 do
      local seen = {}
      for _, run in ipairs(new({ factors = factors, seed = seed }):ask(5)) do
        assert.near(0.5, run.settings.x, 0.35)
        seen[run.settings.k] = true
      end
      assert.same({ true, true, true, true, true }, seen)
    end
    assert.error_matches(function() new():spread(1, { margin = 0.5 }) end, "margin must be below 0.5")
  end)

  for name, strategy in pairs {
    ["Sobol points"] = apo.strategy.sobol(),
    ["a Latin hypercube"] = apo.strategy.latin_hypercube { size = 16 },
    ["the first runs of bayes"] = apo.strategy.bayes { design = "latin_hypercube", initial = 16 },
  } do
    it("has one run in each slice of each factor, as " .. name, function()
      local factors = { apo.continuous("a", 0, 16), apo.continuous("b", 1, 2 ^ 16, { log = true }) }
      local asked = rounds(new { factors = factors, strategy = strategy }, 16, function(x) return x.a end)
      local slices = {}
      for _, x in ipairs(asked) do
        slices[math.floor(x.a) + 1], slices[math.floor(math.log(x.b, 2)) + 17] = "x", "x"
      end
      assert.equal(("x"):rep(32), table.concat(slices, "", 1, 32))
      assert.same(asked, pluck(new({ factors = factors, strategy = strategy }):ask(16), "settings"))
      assert.not_same(asked[1], new({ factors = factors, strategy = strategy, seed = 2 }):ask().settings)
    end)
  end

  it("counts added runs", function()
    local c = new { strategy = apo.strategy.bayes { initial = 4 } }
    c:import { { x = 0.1, y = 1 }, { x = 0.5, y = 3 }, { x = 0.9, y = 2 } }
    local runs = c:ask(2)
    assert.is_nil(runs[1].score)
    assert.is_number(runs[2].score)
  end)
end)

describe("constraints", function()
  local BOILS = { THF = 66, DMF = 153 }
  for form, rule in pairs {
    at_most = function(x) return apo.at_most(x.T, BOILS[x.solvent]) end,
    at_least = function(x) return apo.at_least(BOILS[x.solvent], x.T) end,
    ["a boolean"] = function(x) return x.T <= BOILS[x.solvent] end,
    ["an opaque function"] = apo.opaque(function(x) return apo.at_most(math.max(x.T, 0), BOILS[x.solvent]) end),
  } do
    it("hold as " .. form .. ", and their edge is reached", function()
      local c = new {
        factors = { apo.continuous("T", 20, 200), apo.categorical("solvent", { "THF", "DMF" }) },
        constraints = { rule },
      }
      for _, x in ipairs(rounds(c, 12, function(x) return x.T end)) do
        assert.is_true(x.T <= BOILS[x.solvent])
      end
      assert.near(153, c:best().settings.T, 0.2)
    end)
  end

  it("hold where a trace cannot see them", function()
    local c = new {
      factors = { apo.integer("x", 1, 6) },
      constraints = { function(s) return apo.at_most(s.x == 4 and 9 or s.x, 5) end },
    }
    local values = pluck(pluck(c:ask(6), "settings"), "x")
    table.sort(values)
    assert.same({ 1, 2, 3, 5 }, values)
  end)

  it("that nothing meets are reported, not taken for a used-up space", function()
    local options = { constraints = { function(s) return apo.at_least(s.x, 2) end } }
    assert.error_matches(function() new(options) end, "no setting was found that meets all the constraints")
  end)

  it("rule an added run out as the best", function()
    local c = new { constraints = { function(s) return apo.at_most(s.x, 0.5) end } }
    c:add({ x = 0.9 }, 9)
    assert.same({ nil, "no finished run meets the constraints" }, { c:best() })
    c:add({ x = 0.2 }, 1)
    assert.equal("run-0002", c:best().id)
    assert.is_true(c:best({ predicted = true }).settings.x <= 0.5)
  end)
end)

describe("ask", function()
  it("proposes each candidate that is allowed once, and nothing else", function()
    local listed = { 0, 0.1, 0.3, 0.30001, 0.4, 0.55, 0.6, 0.7, 0.7, 0.95 }
    for i, x in ipairs(listed) do
      listed[i] = { x = x }
    end
    local c = new { candidates = listed, constraints = { function(s) return s.x < 0.9 end } }
    local values = pluck(rounds(c, 8, function(s) return math.sin(5 * s.x) end), "x")
    table.sort(values)
    assert.same({ 0, 0.1, 0.3, 0.30001, 0.4, 0.55, 0.6, 0.7 }, values)
    assert.same({ nil, "exhausted" }, { c:ask() })
  end)

  it("keeps a stated spacing, until there is no room", function()
    local c = new { spacing = 0.1, budget = 20, evaluate = function(s) return -(s.x - 0.4) ^ 2 end }
    assert.equal("exhausted", select(2, c:run()))
    assert.is_true(#c:runs() >= 6 and campaigns.least_gap(pluck(c:runs(), "settings")) >= 0.1)
  end)

  it("treats pending runs as it treats earlier members of a batch", function()
    local function explorer()
      local c = new { factors = square(), strategy = apo.strategy.bayes { acquisition = apo.acquisition.explore } }
      rounds(c, 8, function(x) return math.sin(4 * x.a) + math.cos(4 * x.b) end)
      return c
    end
    local together, singly = explorer():ask(4), explorer()
    assert.is_true(campaigns.least_gap(pluck(together, "settings")) > 0.1)
    for _, run in ipairs(together) do
      assert.near(run.score, singly:ask().score, 0.02 * run.score)
    end
  end)

  it("returns the same runs for the same key", function()
    local c = new()
    local first = c:ask { n = 2, key = "plate 1" }
    assert.not_same(first, c:ask { n = 2, key = 2 })
    assert.same(first, c:ask { n = 2, key = "plate 1" })
    assert.equal(4, #c:runs())
  end)

  it("stays on the allowed values and never repeats, in random spaces", function()
    local random = apo.random(11)
    local function pick(...) return (select(random(select("#", ...)), ...)) end
    local function random_factor(name)
      local scale, first, count, stride = pick(1, 10, 1000, 1e7), random(-30, 30), random(1, 6), random(1, 7)
      local kind, allowed, levels = random(5), {}, {}
      for k = 1, count do
        local whole = first + (k - 1) * stride
        levels[k] = kind == 1 and "level " .. k or kind == 2 and whole or whole / scale
        allowed[levels[k]] = true
      end
      local function is_allowed(value) return allowed[value] end
      if kind == 1 then return apo.categorical(name, levels), is_allowed, count end
      if kind == 2 then return apo.integer(name, first, levels[count], { step = stride }), is_allowed, count end
      if kind == 3 then return apo.discrete(name, levels), is_allowed, count end
      if kind == 4 then
        return apo.continuous(name, levels[1], levels[count], { step = stride / scale }), is_allowed, count
      end
      local lower, upper = count / scale, count * pick(1.001, 3, 1e5) / scale
      return apo.continuous(name, lower, upper, { log = pick(true, false) }),
        function(v) return v >= lower and v <= upper end,
        math.huge
    end
    for trial = 1, 60 do
      local factors, tests, size, seen, count = {}, {}, 1, {}, 0
      for j = 1, random(3) do
        local factor, test, values = random_factor("f" .. j)
        factors[j], tests[j], size = factor, test, size * values
      end
      local c = new { factors = factors, seed = trial }
      repeat
        local runs, reason = c:ask(random(3))
        for _, run in ipairs(runs) do
          local key = ""
          for j, test in ipairs(tests) do
            assert.is_true(test(run.settings["f" .. j]), "trial " .. trial)
            key = ("%s %q"):format(key, run.settings["f" .. j])
          end
          assert.is_nil(seen[key], "trial " .. trial)
          seen[key], count = true, count + 1
          if random(6) > 1 then c:tell(run, random(8) > 1 and random:normal() or 0 / 0) end
        end
        assert.is_true(not reason or count == size, "trial " .. trial)
      until reason or count >= 14
    end
  end)
end)
