local apo = require "apolune"
local descriptors = require "apolune.problem.descriptors"
local refuses = require("support.campaigns").refuses

local function read(levels, given) return descriptors.read('factor "solvent"', levels, given) end

---Squared distances between the levels.
local function distances(coordinates)
  local all = {}
  for a = 2, #coordinates[1] do
    for b = 1, a - 1 do
      local sum = 0
      for _, values in ipairs(coordinates) do
        sum = sum + (values[a] - values[b]) ^ 2
      end
      all[#all + 1] = sum
    end
  end
  return all
end

local function assert_same_shape(expected, found)
  local wanted, got = distances(expected), distances(found.coordinates)
  assert.equal(#wanted, #got)
  for i in ipairs(wanted) do
    assert.near(wanted[i], got[i], 1e-4)
  end
end

describe("a table of descriptors", function()
  local LEVELS = { "THF", "DMF", "MeOH", "water" }
  -- Two columns of variance 1/2 each.
  local SHAPE = { { -1, 0, 0, 1 }, { -0.5 ^ 0.5, 0.5 ^ 0.5, 0.5 ^ 0.5, -0.5 ^ 0.5 } }
  local function rows()
    return {
      { name = "water", code = "O", size = 30, polar = 1, charge = 0, ["column 1"] = 0 },
      { name = "hexane", code = "CCCCCC", size = 900, polar = 7, charge = 1, ["column 1"] = 1 },
      { name = "thf ", code = "C1CCOC1", size = 10, polar = 1, charge = 0, ["column 1"] = 2 },
      { name = "MeOH", code = "CO", size = 20, polar = 2, charge = 0, ["column 1"] = 3 },
      { name = "DMF", code = "CN(C)C=O", size = 20, polar = 2, ["column 1"] = 4 },
    }
  end

  it("may have other rows, text, constant columns and row numbers", function()
    local found = read(LEVELS, rows())
    assert.same({ "polar", "size" }, found.columns)
    assert_same_shape(SHAPE, found)
  end)

  it("may be keyed by level, in any units", function()
    local lists = { THF = { 1e200, 0 }, DMF = { 2e200, 1e-200 }, MeOH = { 2e200, 1e-200 }, water = { 3e200, 0 } }
    assert_same_shape(SHAPE, read(LEVELS, lists))
    local named = { { a = 1, b = false }, { a = 5, b = true }, { a = 5, b = true }, { a = 9, b = false } }
    assert_same_shape(SHAPE, read({ 1, 2, 3, 4 }, named))
    assert_same_shape({ { -1, 1 } }, read({ "rows", "key" }, { rows = 3, key = 8 }))
  end)

  it("counts a blank, or text among numbers, as the mean", function()
    for _, blank in ipairs { {}, { "n/a" } } do
      local given = rows()
      given[4].size = blank[1]
      assert_same_shape(SHAPE, read(LEVELS, given))
    end
  end)

  it("joins on other names, and takes chosen columns", function()
    local names = { A = "C1CCOC1", B = "CN(C)C=O", C = "CO", D = "O" }
    assert_same_shape(SHAPE, read({ "A", "B", "C", "D" }, { rows = rows(), names = names }))
    assert.same({ "size" }, read(LEVELS, { rows = rows(), key = "name", columns = { "size" } }).columns)
  end)

  it("keeps the distances between levels when it has more columns than rows", function()
    local random, given, standard = apo.random(1), {}, {}
    for level = 1, 6 do
      given[level] = {}
    end
    for j = 1, 300 do
      local mean, squares, values = 0, 0, {}
      for level = 1, 6 do
        given[level][j] = j * random:normal()
        mean, squares = mean + given[level][j] / 6, squares + given[level][j] ^ 2 / 6
      end
      for level = 1, 6 do
        values[level] = given[level][j] / math.sqrt(300 * (squares - mean ^ 2))
      end
      standard[j] = values
    end
    local found = read({ 1, 2, 3, 4, 5, 6 }, given)
    assert.equal(5, #found.coordinates)
    assert_same_shape(standard, found)
  end)

  it("is refused with the culprit", function()
    local function refused(message, levels, given) refuses(message, read, levels, given) end
    refused('nothing in the column "name" is named "MeOD"; did you mean "MeOH"?', { "THF", "MeOD" }, rows())
    refused('no column names a level such as "A"', { "A", "B" }, rows())
    refused('nothing is named "DMF"', LEVELS, { THF = 1, MeOH = 2, water = 3 })
    refused('did you mean "name"', LEVELS, { rows = rows(), key = "nme" })
    refused('did you mean "size"', LEVELS, { rows = rows(), columns = { "sise" } })
    refused('unknown option "keys"', LEVELS, { rows = rows(), keys = "name" })
    refused("no column has numbers that differ", LEVELS, { rows = rows(), columns = { "charge" } })
    refused('"a" appears more than once', { "a", "b" }, { { id = "a" }, { id = "b" }, { id = "a" } })
    refused('"b": the list has 1 values, but that of "a" has 2', { "a", "b" }, { a = { 1, 2 }, b = { 1 } })
    refused('"size" of "b" must be a finite number', { "a", "b" }, { a = { size = 1 }, b = { size = 0 / 0 } })
    refused('no numbers for "c"', { "a", "b", "c" }, { a = { size = 1 }, b = { size = 2 }, c = {} })
    refused("could name the levels", { 1, 2 }, { { id = 2, size = 5 }, { id = 1, size = 7 } })
    refused("descriptors must be a table", LEVELS, "solvents.csv")
  end)

  it("takes the published ligand table once its names are joined", function()
    local stem = "../shared/data/bench/arylation_"
    local file = io.open(stem .. "ligands.csv")
    if not file then return pending "../shared is absent" end
    file:close()
    local levels, smiles, dft = {}, {}, apo.read_table(stem .. "ligand_dft.csv")
    for i, row in ipairs((apo.read_table(stem .. "ligands.csv"))) do
      levels[i], smiles[row.Ligand] = row.Ligand, row.Ligand_SMILES
    end
    assert.error_matches(function() read(levels, dft) end, '"PCy3 HBF4" or "GorlosPhos HBF4"; .*PCy3')
    local renamed = read(levels, { rows = dft, names = { ["PCy3 HBF4"] = "PCy3", ["GorlosPhos HBF4"] = "GorlosPhos" } })
    assert.same(renamed, read(levels, { rows = dft, names = smiles }))
  end)
end)

describe("a campaign with descriptors", function()
  local LEVELS = {}
  for i = 1, 20 do
    LEVELS[i] = "L" .. i
  end
  local function size(level) return tonumber(level:sub(2)) end
  local function yield(x) return 100 - (size(x.ligand) - 13) ^ 2 / 2 - 20 * (x.time - 0.4) ^ 2 end

  ---Has results for the even levels only.
  local function campaign(descriptor, options)
    local given = descriptor and {}
    for _, level in ipairs(descriptor and LEVELS or {}) do
      given[level] = descriptor(level)
    end
    local c = apo.campaign {
      factors = { apo.categorical("ligand", LEVELS, { descriptors = given }), apo.continuous("time", 0, 1) },
      responses = { apo.maximize "y" },
      strategy = apo.strategy.bayes(options),
    }
    for i = 0, 29 do
      local x = { ligand = LEVELS[2 + 2 * (i % 10)], time = i * 0.618 % 1 }
      c:add(x, yield(x))
    end
    return c
  end
  local function error_of(c, first)
    local squares = 0
    for i = first, 20, 2 do
      local x = { ligand = LEVELS[i], time = 0.5 }
      squares = squares + (c:predict(x).y.mean - yield(x)) ^ 2
    end
    return math.sqrt(squares / 10)
  end

  it(
    "predicts levels that were never run",
    function() assert.is_true(error_of(campaign(size), 1) < error_of(campaign(), 1) / 4) end
  )

  it("loses little to useless ones", function()
    local random, plain = apo.random(1), campaign()
    local misled = campaign(function() return { random:normal(), random:normal(), random:normal() } end)
    assert.is_true(error_of(misled, 1) < 1.3 * error_of(plain, 1))
    assert.is_true(error_of(misled, 2) < 1)
  end)

  it("tells apart levels whose descriptors are equal", function()
    assert.is_true(error_of(campaign(function(level) return size(level) // 8 end), 2) < 1)
  end)

  it("proves a suggestion that no point of a grid beats", function()
    local c = campaign(size, { certify = true, acquisition = function(p) return p.mean + p.sd end })
    local run, model = c:ask(), c:model("y", { search = true })
    assert.equal("optimal", run.certificate.status)
    for _, level in ipairs(LEVELS) do
      for time = 0, 1, 0.05 do
        local mean, sd = model:moments { ligand = level, time = time }
        assert.is_true(mean + sd <= run.certificate.bound)
      end
    end
  end)

  it("takes a thousand levels, one level, and a factor that does not always apply", function()
    local many, given = {}, {}
    for i = 1, 1000 do
      many[i], given["L" .. i] = "L" .. i, { i, i % 7 }
    end
    local c = apo.campaign {
      factors = {
        apo.categorical("route", { "plain", "catalysed" }),
        apo.categorical("ligand", many, { descriptors = given, when = { route = "catalysed" } }),
        apo.categorical("base", { "DBU" }, { descriptors = { DBU = 1 } }),
      },
      responses = { apo.maximize "y" },
      evaluate = function(x) return x.ligand and size(x.ligand) or 0 end,
    }
    c:run { budget = 20 }
    assert.is_true(c:best().results.y > 950)
  end)
end)
