local apo = require "apolune"
local designs = require "support.designs"
local numeric = require "support.numeric"
local process = require "support.process"

local doe, list, map, moment, refuses = apo.doe, numeric.list, numeric.map, designs.moment, numeric.refuses

---Counts the defining words of each length by trying every subset of the columns.
local function words_by_subsets(rows)
  local count = #rows[1]
  local words = list(count, function() return 0 end)
  for subset = 1, (1 << count) - 1 do
    local columns = {}
    for j = 1, count do
      columns[#columns + 1] = subset >> j - 1 & 1 == 1 and j or nil
    end
    words[#columns] = words[#columns] + (moment(rows, table.unpack(columns)) / #rows) ^ 2
  end
  return words
end

describe("a full factorial", function()
  it("has every combination of mixed levels once, in real units", function()
    local design = doe.factorial {
      factors = {
        apo.continuous("conc", 0.1, 0.2),
        apo.continuous("loading", 0.1, 10, { log = true }),
        apo.integer("cycles", 1, 9),
        apo.categorical("base", { "K2CO3", "DBU", "TEA" }),
        apo.continuous("volume", 2, 2),
      },
      levels = { conc = 3, loading = 3, cycles = { 1, 4 } },
    }
    local seen, coded = {}, { [0.1] = -1, [1] = 0, [10] = 1 }
    for i, run in ipairs(design.runs) do
      seen[table.concat({ run.conc, run.loading, run.cycles, run.base, run.volume }, " ")] = true
      assert.equal(coded[run.loading], design.coded[i][2])
      assert.is_true(run.conc == 0.1 or run.conc == 0.15 or run.conc == 0.2)
    end
    assert.equal(54, #design.runs)
    assert.equal(54, #require("apolune.base.check").sorted_keys(seen))
    assert.is_true(seen["0.15 1.0 4 TEA 2.0"])
    assert.equal(4, #design.factors)
  end)

  it("is refused with its size before it is made (failure case 16)", function()
    local factors = list(20, function(j) return apo.discrete("x" .. j, list(10, tonumber)) end)
    refuses("this would take 1e+20 runs", doe.factorial, { factors = factors })
  end)

  it("shuffles by its seed, and can say or keep the standard order", function()
    local plain = doe.factorial { factors = 4, randomize = false }
    assert.same(designs.grid({ -1, 1 }, 4), plain.coded)
    local design = doe.factorial { factors = 4, seed = 7 }
    assert.same(design.runs, doe.factorial({ factors = 4, seed = 7 }).runs)
    assert.not_same(design.runs, doe.factorial({ factors = 4, seed = 8 }).runs)
    assert.same(design.coded, map(design.standard_order, function(i) return plain.coded[i] end))
  end)

  it("balances a category over its centre points", function()
    local factors = { apo.continuous("t", 0, 10), apo.categorical("a", { "p", "q" }), apo.discrete("b", { 1, 2 }) }
    local design = doe.factorial { factors = factors, centre_points = 4, replicates = 2, randomize = false }
    assert.same(
      designs.set { { 0, -1, -1 }, { 0, 1, 1 }, { 0, -1, 1 }, { 0, 1, -1 } },
      designs.set { table.unpack(design.coded, 17) }
    )
    assert.equal(math.huge, design.resolution)
    refuses("no factor has a middle value", doe.factorial, { factors = { factors[2] }, centre_points = 1 })
  end)

  it("carries derived settings, and checks constraints", function()
    local rate = apo.derived("rate", function(x) return 6 / x.time end)
    local design = doe.factorial { factors = { apo.continuous("time", 1, 2), rate }, randomize = false }
    assert.same({ { time = 1, rate = 6 }, { time = 2, rate = 3 } }, design.runs)
    local function small(x) return apo.at_most(x.x1 + x.x2, 1) end
    refuses("the run at x1 = 1, x2 = 1 breaks constraints[1]", doe.factorial, { factors = 2, constraints = { small } })
  end)
end)

describe("a fraction", function()
  it("is the smallest for a resolution, and reports the one it has (failure case 21)", function()
    local cases = { { 7, 3, 8, 3 }, { 8, 4, 16, 4 }, { 6, "V", 32, 6 }, { 9, 5, 128, 6 }, { 3, 4, 8, math.huge } }
    for _, case in ipairs(cases) do
      local design = doe.fractional { factors = case[1], resolution = case[2] }
      assert.same({ case[3], case[4] }, { #design.runs, design.resolution })
      numeric.close(words_by_subsets(design.coded), design:word_lengths(), 0)
    end
  end)

  it("has the catalogue's words and clear interactions", function()
    local catalogue = designs.shared("min_aberration.csv", pending)
    local patterns = designs.shared("min_aberration.expected.json", pending).computed.wlp
    assert.equal(98, #catalogue)
    for _, entry in ipairs(catalogue) do
      local design = doe.fractional { factors = entry.factors, runs = entry.runs }
      local words = design:word_lengths()
      assert.same(patterns[entry.name], list(6, function(t) return words[t + 2] or 0 end))
      assert.equal(entry.resolution, design.resolution)
      if entry.factors <= 16 then
        assert.equal(
          entry.clear_2fi,
          designs.sum(design:aliases().clear, function(name) return name:find ":" and 1 or 0 end)
        )
      end
    end
  end)

  it("exists for any number of factors in 128 runs, at the highest resolution possible", function()
    for count = 8, 127, 7 do
      local design = doe.fractional { factors = count, runs = 128 }
      assert.same({ 128, count }, { #design.coded, #design.coded[1] })
      assert.equal(count == 8 and 8 or count <= 64 and 4 or 3, design.resolution)
    end
    assert.equal("proven", doe.fractional({ factors = 12, runs = 128 }).aberration)
    assert.matches("best found", tostring(doe.fractional { factors = 40, runs = 128 }))
  end)

  it("comes from a table that the search writes again", function()
    local folder <close> = process.folder()
    local source = process.quote(process.root .. "/scripts/search_fractions.c")
    local found = assert(load(folder:output(("${CC:-cc} -std=c11 -O1 %s -o search && ./search 4"):format(source))))()
    local table = require "apolune.doe.design.generators"
    assert.same({ [4] = table[4], [8] = table[8], [16] = table[16] }, found)
  end)

  it("follows the user's generators, by letter or name and with a sign", function()
    local design = doe.fractional {
      factors = { "heat", "time", "acid", "stir", "salt" },
      generators = { "heat = -time:acid", "BD" },
    }
    for _, run in ipairs(design.runs) do
      assert.same({ -run.time * run.acid, run.time * run.stir }, { run.heat, run.salt })
    end
    assert.same({ "heat = -time:acid", "salt = time:stir" }, design.generators)
    assert.same({ "heat", "-time:acid" }, design:aliases().chains[1])
    assert.same({ 8, 3 }, { #design.runs, design.resolution })
  end)

  it("says why a request is impossible, and what is nearest", function()
    local three = { apo.categorical("base", { "a", "b", "c" }) }
    for message, options in pairs {
      ["8 runs can separate at most 7 factors, not 9; the nearest is 16 runs (resolution III), or 12 with"] = {
        factors = 9,
        runs = 8,
      },
      ["8 runs (resolution III) or 16 runs (resolution V)"] = { factors = 5, runs = 12 },
      ["have resolution IV, not V; the nearest is 64 runs (resolution VII)"] = {
        factors = 7,
        runs = 16,
        resolution = 5,
      },
      ["the nearest is 128 runs (resolution IV), or 11 factors"] = { factors = 12, resolution = 5 },
      ["only 8 combinations, not 16"] = { factors = 3, runs = 16 },
      ["listed up to 128 runs"] = { factors = 12, runs = 256 },
      ["needs runs, resolution or generators"] = { factors = 5 },
      ['"x4" and "x5" the same column'] = { factors = 5, generators = { "D = AB", "E = AB" } },
      ['uses "x4", which is generated too'] = { factors = 5, generators = { "D = AB", "E = CD" } },
      ['there is no factor "ABZ"'] = { factors = 4, generators = { "ABZ" } },
      ["make 8 runs, not 16"] = { factors = 4, runs = 16, generators = { "ABC" } },
      ['"base" has 3 levels'] = { factors = three, runs = 4 },
      ['did you mean "centre_points"'] = { factors = 3, runs = 4, center_points = 1 },
      ["into 2 or 4 blocks but not 3"] = { factors = 5, runs = 16, blocks = 3 },
      ["2 blocks would hide the effect of"] = { factors = 7, runs = 8, blocks = 2 },
    } do
      refuses(message, doe.fractional, options)
    end
  end)
end)

describe("blocks", function()
  it("confound as few two-factor interactions as the textbook's", function()
    -- Factors, blocks, and the interactions lost: Box, Hunter and Hunter's arrangements.
    for _, case in ipairs {
      { 3, 2, 0 },
      { 3, 4, 3 },
      { 4, 4, 1 },
      { 4, 8, 6 },
      { 5, 4, 0 },
      { 5, 8, 2 },
      { 6, 8, 0 },
      { 7, 16, 0 },
    } do
      local design, lost = doe.factorial { factors = case[1], blocks = case[2] }, {}
      local parts = designs.parts(design, "block")
      assert.equal(case[2], #parts)
      for i = 1, case[1] do
        assert.equal(0, designs.sum(parts, function(rows) return math.abs(moment(rows, i)) end))
        for j = i + 1, case[1] do
          lost[#lost + 1] = moment(parts[1], i, j) ~= 0 and ("x%d:x%d"):format(i, j) or nil
        end
      end
      assert.equal(case[3], #lost)
      assert.same(lost, design:aliases().blocks)
    end
    assert.same({ "x1:x2:x3:x4:x5" }, doe.factorial({ factors = 5, blocks = 2 }):aliases({ order = 5 }).blocks)
  end)

  it("are whole replicates where they can be, in order, each with its centre points", function()
    local design = doe.factorial { factors = 2, replicates = 3, blocks = 3, centre_points = 1 }
    for i, run in ipairs(design.runs) do
      assert.equal((i - 1) // 5 + 1, run.block)
    end
    for _, rows in ipairs(designs.parts(design, "block")) do
      assert.same(designs.set { { 0, 0 }, table.unpack(designs.grid({ -1, 1 }, 2)) }, designs.set(rows))
    end
    refuses('a column "block" of its own', doe.factorial, { factors = { "block", "a", "b" }, blocks = 2 })
  end)

  it("of three levels are orthogonal to the quadratic model", function()
    for _, rows in ipairs(designs.parts(doe.factorial { factors = 3, levels = 3, blocks = 3 }, "block")) do
      assert.same({ 9, 0, 0, 0, 6, 0, 0, 6, 0, 6 }, designs.gram(map(rows, designs.quadratic))[1])
    end
  end)
end)

describe("a split plot", function()
  it("holds the hard factors through each whole plot, and balances the others in it", function()
    for _, case in ipairs {
      { doe.factorial { factors = 4, hard_to_change = "x2" }, 4, { 2 } },
      { doe.factorial { factors = 3, hard_to_change = "x2", replicates = 3 }, 6, { 2 } },
      { doe.fractional { factors = 7, runs = 32, hard_to_change = { "x6", "x7" }, whole_plots = 4 }, 4, { 6, 7 } },
    } do
      local design, plots = case[1], designs.parts(case[1], "whole_plot")
      assert.same({ true, case[2] }, { design.split_plot, #plots })
      for i, run in ipairs(design.runs) do
        assert.equal((i - 1) // #plots[1] + 1, run.whole_plot)
      end
      for _, rows in ipairs(plots) do
        for j = 1, #design.factors do
          assert.equal((j == case[3][1] or j == case[3][2]) and #rows or 0, math.abs(moment(rows, j)))
        end
      end
    end
    refuses(
      "from 4 to 7 whole plots, not 3",
      doe.factorial,
      { factors = 3, hard_to_change = { "x1", "x2" }, whole_plots = 3 }
    )
    refuses('did you mean "x1"', doe.factorial, { factors = 3, hard_to_change = { "X1" } })
  end)
end)

describe("a foldover", function()
  it("frees the main effects of a saturated fraction, as a new block", function()
    local first = doe.fractional { factors = 7, runs = 8 }
    local both = first:foldover()
    assert.same({ 4, 8, true }, { both.resolution, both.existing, both.blocked })
    assert.same(first.coded, designs.parts(both, "block")[1])
    assert.same({ 0, 0, 0, 7, 0, 0, 0 }, words_by_subsets(both.coded))
    assert.is_nil(first.runs[1].block)
  end)

  it("on one factor frees that factor and its interactions", function()
    local clear = doe.fractional({ factors = 7, runs = 8 }):foldover({ on = "x1" }):aliases().clear
    assert.same({ "x1", "x1:x2", "x1:x3", "x1:x4", "x1:x5", "x1:x6", "x1:x7" }, clear)
    local even = doe.fractional { factors = 4, runs = 8 }
    refuses("the same runs again; fold on one factor", even.foldover, even)
    refuses("call it with a colon", even.foldover)
  end)

  it("keeps whole plots whole", function()
    local both = doe.fractional({ factors = 5, runs = 8, hard_to_change = "x1" }):foldover()
    local plots = designs.parts(both, "whole_plot")
    assert.same(list(8, function() return 2 end), map(plots, function(rows) return math.abs(moment(rows, 1)) end))
  end)
end)
