local apo = require "apolune"
local campaigns = require "support.campaigns"
local new, pluck, refuses = campaigns.new, campaigns.pluck, campaigns.refuses

local function named(prefix, count)
  local levels = {}
  for i = 1, count do
    levels[i] = prefix .. i
  end
  return levels
end

local factors = {
  apo.categorical("ligand", named("L", 12)),
  apo.categorical("solvent", named("S", 6)),
  apo.categorical("base", named("B", 4)),
  apo.discrete("loading", { 1, 2, 5 }),
  apo.continuous("temperature", 30, 110, { step = 5 }),
}

local function react(x)
  local quality = (x.ligand == "L7" and 40 or 10) + (x.solvent == "S2" and 20 or 0) + x.loading
  return quality * math.exp(-((x.temperature - 80) / 40) ^ 2)
end

local function distinct(runs, name)
  local seen, count = {}, 0
  for _, run in ipairs(runs) do
    count, seen[run.settings[name]] = count + (seen[run.settings[name]] and 0 or 1), true
  end
  return count
end

local function count_roles(runs)
  local roles = {}
  for _, run in ipairs(runs) do
    roles[run.role or "chosen"] = (roles[run.role or "chosen"] or 0) + 1
  end
  return roles
end

describe("a plate", function()
  for name, strategy in pairs {
    bayes = apo.strategy.bayes(),
    thompson = apo.strategy.bayes { acquisition = apo.acquisition.thompson() },
    sobol = apo.strategy.sobol(),
  } do
    it("keeps its layout under " .. name, function()
      local control = { ligand = "L1", solvent = "S1", base = "B1", loading = 2 }
      local c = new {
        factors = factors,
        strategy = strategy,
        batch = {
          size = 24,
          shared = "temperature",
          per_column = "ligand",
          most_levels = { solvent = 3 },
          controls = { control, control },
          replicates = 3,
        },
      }
      for _ = 1, 3 do
        local runs, ligands, wells = c:ask {}, {}, {}
        assert.same({ chosen = 19, control = 2, replicate = 3 }, count_roles(runs))
        assert.equal(1, distinct(runs, "temperature"))
        assert(distinct(runs, "solvent") <= 3)
        for _, run in ipairs(runs) do
          local column = assert(run.well:match "^[A-D]([1-6])$")
          ligands[column] = ligands[column] or run.settings.ligand
          assert.equal(ligands[column], run.settings.ligand)
          assert(not wells[run.well] and (run.role or not run.replicate_of))
          assert(run.role ~= "replicate" or run.replicate_of)
          wells[run.well] = true
          c:tell(run, react(run.settings))
        end
      end
    end)
  end

  it("covers every level at first, and then moves its temperature to the best", function()
    local c = new { factors = factors, batch = { size = 96, shared = "temperature", per_column = "ligand" }, seed = 3 }
    local first = c:ask(96)
    assert.same({ 12, 6, 4 }, { distinct(first, "ligand"), distinct(first, "solvent"), distinct(first, "base") })
    c = new { factors = factors, batch = { size = 12, shared = "temperature" }, evaluate = react, budget = 96 }
    assert.near(80, c:run().settings.temperature, 5)
    assert.equal(8, c:runs()[96].batch)
  end)

  it("leaves wells empty where a column runs out, and says that the space is not used up", function()
    local few = { factors[1], apo.integer("n", 1, 3) }
    local runs, reason = new({ factors = few, batch = { size = 24, per_column = "ligand" } }):ask(24)
    assert.same({ 18, "restricted", "C6" }, { #runs, reason, runs[18].well })
  end)

  it("takes a shared setting at which its controls are allowed", function()
    local c = new {
      factors = factors,
      constraints = { function(x) return apo.at_most(x.temperature, x.solvent == "S1" and 40 or 110) end },
      batch = {
        size = 6,
        shared = "temperature",
        controls = { { ligand = "L1", solvent = "S1", base = "B1", loading = 2 } },
      },
      evaluate = react,
      budget = 18,
    }
    assert(c:run().settings.temperature <= 40)
  end)

  it("repeats one control on every plate when given their number", function()
    local c = new { factors = factors, batch = { size = 6, controls = 2 } }
    local first, second = c:ask(6), c:ask(6)
    assert.same({ first[1].id, first[1].id, first[1].id }, pluck({ first[2], second[1], second[2] }, "replicate_of"))
  end)

  it("works on a list of candidates", function()
    local candidates = {}
    for i = 1, 60 do
      candidates[i] = { x = i / 60, oven = i % 3 }
    end
    local both = { apo.continuous("x", 0, 1), apo.integer("oven", 0, 2) }
    local c = new { factors = both, candidates = candidates, batch = { size = 6, shared = "oven" } }
    for _ = 1, 3 do
      local runs = c:ask(6)
      assert.same({ 6, 1 }, { #runs, distinct(runs, "oven") })
      for _, run in ipairs(runs) do
        c:tell(run, run.settings.x)
      end
    end
  end)

  it("binds a strategy of one's own", function()
    local function propose() return { { x = 0.1 }, { x = 0.2 } } end
    local c = new { strategy = { propose = propose }, batch = { size = 2, shared = "x" } }
    refuses('"x" must be the same in the whole batch', c.ask, c, 2)
    refuses("a batch holds 2 runs", c.ask, c, 3)
    assert.equal(0, #c:runs())
  end)

  it("refuses a layout that cannot be", function()
    refuses('did you mean "temperature"', new, { factors = factors, batch = { size = 8, shared = "temprature" } })
    refuses("needs batch.rows", new, { factors = factors, batch = { size = 10, per_column = "ligand" } })
    refuses("leave none of 4", new, { batch = { size = 4, controls = 2, replicates = 2 } })
  end)
end)
