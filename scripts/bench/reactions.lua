-- Two uses of measured reactions: a front of yield and cost, and starting from another substrate's results.
--   build/apolune scripts/bench/reactions.lua FOLDER [SEEDS]
-- FOLDER holds arylation_yield_cost.csv (Garrido Torres et al., 2022) and buchwald_hartwig.csv (Ahneman et al., 2018).
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local problems = require "problems"

local folder, seeds = assert(arg[1], "name the folder of the tables"), tonumber(arg[2]) or 20

---@param rows table[]
---@param names string[]
---@return apolune.Factor[]
local function factors_of(rows, names)
  local factors = {}
  for j, name in ipairs(names) do
    factors[j] = problems.factor(rows, name)
  end
  return factors
end

---@param names string[]
---@param rows table[]
---@return fun(settings: table): table
local function lookup(names, rows)
  local function key(settings)
    local parts = {}
    for j, name in ipairs(names) do
      parts[j] = settings[name]
    end
    return table.concat(parts, "|")
  end
  local by_key = {}
  for _, row in ipairs(rows) do
    by_key[key(row)] = row
  end
  return function(settings) return by_key[key(settings)] or { yield = 0 } end
end

local function front()
  local rows = apo.read_table(folder .. "/arylation_yield_cost.csv")
  local names, points = { "base", "ligand", "solvent", "concentration", "temperature" }, {}
  local row_of = lookup(names, rows)
  for i, row in ipairs(rows) do
    points[i] = { row.yield, row.cost }
  end
  local whole = apo.pareto.hypervolume(points, { 0, 0.5 }, { maximize = { true, false } })
  print "share of the table's hypervolume after 25 and 50 runs, in batches of 5"
  for _, formula in ipairs { false, function(x) return row_of(x).cost end } do
    local found = apo.simulate {
      factors = factors_of(rows, names),
      responses = { apo.maximize "yield", apo.minimize("cost", { formula = formula or nil }) },
      reference = { yield = 0, cost = 0.5 },
      evaluate = function(x) return { yield = row_of(x).yield, cost = row_of(x).cost } end,
      strategies = not formula and { bayes = apo.strategy.bayes(), sobol = apo.strategy.sobol() } or nil,
      seeds = seeds,
      budget = 50,
      batch = 5,
    }
    for _, name in ipairs { "sobol", "bayes" } do
      local mean = found[name] and found[name].mean
      local label = formula and "cost computed" or name == "bayes" and "cost modelled" or name
      if mean then print(("  %-14s %.3f %.3f"):format(label, mean[25] / whole, mean[50] / whole)) end
    end
  end
end

---Each halide is optimized in turn, with 48 random results of another one or without them.
local function related()
  local names, tasks, halides = { "Additive_SMILES", "Base_SMILES", "Ligand_SMILES" }, {}, {}
  local rows = apo.read_table(folder .. "/buchwald_hartwig.csv")
  for _, row in ipairs(rows) do
    local halide = row.Aryl_halide_SMILES
    if not tasks[halide] then
      tasks[halide], halides[#halides + 1] = { best = 0 }, halide
    end
    table.insert(tasks[halide], row)
    tasks[halide].best = math.max(tasks[halide].best, row.yield)
  end
  print "share of each halide's best yield after 5, 10 and 20 runs"
  for _, count in ipairs { 0, 48 } do
    local sums = { 0, 0, 0 }
    for trial = 1, seeds * #halides do
      local random, place = apo.random(trial), trial % #halides
      local own, other = tasks[halides[place + 1]], tasks[halides[(place + random(#halides - 1)) % #halides + 1]]
      local row_of, earlier = lookup(names, own), table.move(other, 1, #other, 1, {})
      local campaign = apo.campaign {
        seed = trial,
        factors = factors_of(rows, names),
        responses = { apo.maximize "yield" },
        evaluate = function(x) return row_of(x).yield end,
      }
      while #earlier > count do
        table.remove(earlier, random(#earlier))
      end
      campaign:import(earlier, { related = "another halide" })
      for k, budget in ipairs { 5, 10, 20 } do
        sums[k] = sums[k] + assert(campaign:run { budget = budget }).results.yield / own.best / (seeds * #halides)
      end
    end
    print(("  %2d related     %.3f %.3f %.3f"):format(count, table.unpack(sums)))
  end
end

front()
related()
