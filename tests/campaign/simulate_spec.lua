local apo = require "apolune"
local tables = require "apolune.base.tables"

describe("apo.simulate", function()
  local function simulate(changes)
    return apo.simulate(tables.copy({
      factors = { apo.integer("n", 1, 9) },
      responses = { apo.maximize "y" },
      evaluate = not changes.table and function(x) return x.n end or nil,
      seeds = 3,
      budget = 4,
    }, changes))
  end

  local sizes
  local counting = {
    propose = function(_, campaign, n, turn)
      sizes[#sizes + 1] = n
      local batch = {}
      for i = 1, n do
        batch[i] = { n = campaign.seed + turn.step + i - 2 }
      end
      return batch
    end,
  }
  before_each(function() sizes = {} end)

  it("gives the best so far by seed, with its summaries", function()
    local progress = simulate({ strategies = { up = counting }, seeds = { 1, 2, 6 }, budget = 2 }).up
    assert.same({ { 1, 2 }, { 2, 3 }, { 6, 7 } }, progress.by_seed)
    assert.same({ { 2, 3 }, { 3, 4 } }, { progress.median, progress.mean })
    assert.same({ { 1.5, 2.5 }, { 4, 5 } }, { progress.lower, progress.upper })
  end)

  it("minimizes, and cuts the last batch to the budget", function()
    local options = { strategies = { up = counting }, responses = { apo.minimize "y" }, seeds = 1, batch = 3 }
    assert.same({ 1, 1, 1, 1 }, simulate(options).up.mean)
    assert.same({ 3, 1 }, sizes)
  end)

  it("counts failed runs, and prints a table", function()
    local simulation = simulate {
      strategies = { up = counting },
      seeds = 1,
      evaluate = function(x)
        if x.n == 1 then return nil, "too few" end
        return { y = x.n == 3 and math.huge or x.n }
      end,
    }
    assert.same({ -math.huge, 2, 2, 4 }, simulation.up.median)
    assert.matches("^strategy +experiments +median +lower +upper +mean\nup +1 +%- .*\nup +4 +4 ", tostring(simulation))
  end)

  it("gives every strategy the same noise", function()
    local simulation = simulate {
      strategies = { a = counting, b = apo.strategy.sobol() },
      evaluate = function(_, _, random) return random:normal() end,
    }
    assert.same(simulation.a, simulation.b)
    assert.are_not.same(simulation.a.by_seed[1], simulation.a.by_seed[2])
  end)

  it("replays a table, drawing among replicates, until it is exhausted", function()
    local rows = { { n = 2, y = 5 }, { n = 2.0, y = 7 }, { n = 4, y = 1, chemist = "AB" }, { n = 9 } }
    local progress = simulate({ table = rows, seeds = 20 }).bayes
    assert.same(progress.mean[2], progress.mean[4])
    assert.is_true(progress.mean[4] > 5 and progress.mean[4] < 7)
  end)

  it("names what it refuses", function()
    for message, changes in pairs {
      ["either evaluate or table"] = { table = {}, evaluate = print },
      ["budget must be at least 1"] = { budget = 0 },
      ["seeds must be a whole number"] = { seeds = "many" },
      ["strategies is empty"] = { strategies = {} },
      ["the name of a strategy"] = { strategies = { counting } },
      ['table[1]: "y" must be a finite number'] = { table = { { n = 1, y = "high" } } },
      ["no row of the table"] = { table = { { n = 1 } } },
      ["evaluate returned nothing"] = { evaluate = function() end },
    } do
      assert.error_matches(function() simulate(changes) end, message, 1, true)
    end
  end)

  it("makes only the proofs that are demanded", function()
    for certify, expected in pairs { auto = false, [true] = true } do
      local is_proven = false
      local function evaluate(x, run)
        is_proven = is_proven or run.certificate ~= nil
        return math.sin(x.n)
      end
      local strategies = { bayes = apo.strategy.bayes { certify = certify } }
      simulate { factors = { apo.continuous("n", 1, 9) }, strategies = strategies, evaluate = evaluate, budget = 7 }
      assert.equal(expected, is_proven)
    end
  end)

  it("does not count a result that misses the response's limit", function()
    local bests = simulate({ responses = { apo.maximize("y", { max = 6 }) }, budget = 9 }).bayes.mean
    assert.equal(6, bests[9])
  end)
end)
