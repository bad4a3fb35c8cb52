-- The best yield found in the arylation table (Shields et al., 2021) in batches of five: without descriptors, with
-- the published ones, and with those dealt out to the wrong levels.
--   apolune scripts/bench/descriptors.lua [--repeats N] [--seed N]
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local apo = require "apolune"
local common = require "common"
local problems = require "problems"

local options = common.start { repeats = 200 }
local BUDGET, BATCH = 50, 5
local COMPOUNDS = { base = "Base", ligand = "Ligand", solvent = "Solvent" }
local rows = problems.rows "arylation"

---@param name string
---@param random? apolune.Random shuffles the compounds
---@return table? descriptors joined on SMILES, since two ligands have other names there
local function published(name, random)
  local column, names = COMPOUNDS[name], {}
  if not column then return nil end
  local compounds, smiles = problems.rows(("arylation_%ss"):format(name)), {}
  for i, compound in ipairs(compounds) do
    table.insert(smiles, random and random(i) or i, compound[column .. "_SMILES"])
  end
  for i, compound in ipairs(compounds) do
    names[compound[column]] = smiles[i]
  end
  return { rows = problems.rows(("arylation_%s_dft"):format(name)), names = names }
end

print "descriptors  mean best yield after 10, 15, 20, 25, 30 and 50 runs; standard error at 25"
for _, kind in ipairs { "none", "published", "shuffled" } do
  local means, squares, factors = {}, 0, {}
  for seed = options.seed, options.seed + options.repeats - 1 do
    for j, name in ipairs { "base", "ligand", "solvent", "concentration", "temperature" } do
      if kind == "shuffled" or not factors[j] then
        local descriptors = kind ~= "none" and published(name, kind == "shuffled" and apo.random(10 * seed + j) or nil)
        factors[j] = problems.factor(rows, name, descriptors or nil)
      end
    end
    local problem = { "arylation", #factors, BUDGET, batch = BATCH }
    for count, regret in ipairs(problems.run(problem, problems.lookup(factors, rows, "yield"), seed)) do
      local best = 100 * (1 - regret)
      means[count] = (means[count] or 0) + best / options.repeats
      if count == 25 then squares = squares + best ^ 2 / options.repeats end
    end
  end
  local error_at_25 = math.sqrt(math.max(squares - means[25] ^ 2, 0) / options.repeats)
  common.printf(
    "%-11s" .. ("%7.2f"):rep(7),
    kind,
    means[10],
    means[15],
    means[20],
    means[25],
    means[30],
    means[50],
    error_at_25
  )
end
