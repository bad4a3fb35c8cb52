local apo = require "apolune"
local designs = require "support.designs"
local numeric = require "support.numeric"
local process = require "support.process"

local doe, list, map, moment = apo.doe, numeric.list, numeric.map, designs.moment
local close, refuses, set = numeric.close, numeric.refuses, designs.set

local function diagonal(count, value)
  return list(count, function(i)
    return list(count, function(j) return i == j and value or 0 end)
  end)
end

describe("Plackett-Burman", function()
  it("is balanced and orthogonal at every size", function()
    for runs = 4, 48, 4 do
      local rows = map(
        doe.plackett_burman({ factors = runs - 1 }).coded,
        function(row) return { 1, table.unpack(row) } end
      )
      assert.same(diagonal(runs, runs), designs.gram(rows))
    end
  end)

  it("starts with the published row, and aliases each interaction by a third", function()
    local design = doe.plackett_burman { factors = 11, randomize = false }
    assert.same({ 1, 1, -1, 1, 1, 1, -1, -1, -1, 1, -1 }, design.coded[1])
    local aliases, count = design:aliases(), 0
    for name, share in pairs(aliases.matrix.x1) do
      local a, b = name:match "x(%d+):x(%d+)"
      close(moment(design.coded, 1, tonumber(a), tonumber(b)) / 12, share, 1e-12)
      count = count + 1
    end
    assert.same({ 45, {}, 3 }, { count, aliases.chains, design.resolution })
    close(165 / 9, design:word_lengths()[3], 1e-12)
  end)

  it("names the nearest size", function()
    refuses("the nearest is 12 or 16", doe.plackett_burman, { factors = 9, runs = 14 })
    refuses("at most 7 factors, not 9; the nearest is 12 runs", doe.plackett_burman, { factors = 9, runs = 8 })
    refuses("the largest has 48 runs", doe.plackett_burman, { factors = 48 })
  end)
end)

describe("definitive screening", function()
  it("has orthogonal main effects that no second-order effect biases", function()
    for count = 3, 50 do
      local rows = doe.definitive_screening({ factors = count }).coded
      local skipped = ({ [22] = 2, [34] = 4, [36] = 2, [46] = 2 })[count + count % 2] or 0
      assert.equal(2 * (math.max(6, count + count % 2) + skipped) + 1, #rows)
      assert.same(diagonal(count, #rows - 3), designs.gram(rows))
      assert.same({ 0, 0 }, { moment(rows, 1, 2, count), moment(rows, 1, count, count) })
    end
  end)

  it("takes two-level factors, extra runs and blocks", function()
    local factors = { "a", "b", "c", "d", apo.categorical("e", { "p", "q" }), apo.categorical("f", { "p", "q" }) }
    local design = doe.definitive_screening { factors = factors, extra_runs = 4, blocks = 2 }
    assert.same({ 20, 20, 0 }, { #design.runs, moment(design.coded, 5, 5), moment(design.coded, 1, 5, 6) })
    for _, rows in ipairs(designs.parts(design, "block")) do
      assert.same({ 0, 0, 0, 0, 0, 0 }, list(6, function(j) return moment(rows, j) end))
    end
    assert.is_true(design:variance_inflation().e < 1.15)
  end)
end)

describe("a central composite design", function()
  it("is the published one: in blocks, and inscribed", function()
    local factors = { apo.continuous("Time", 80, 90), apo.continuous("Temp", 170, 180) }
    local design = doe.central_composite { factors = factors, alpha = "orthogonal", blocks = 2, centre_points = 3 }
    local runs = map(
      designs.shared("chemreact.csv", pending),
      function(run) return { run.Time, run.Temp, run.Block == "B1" and 1 or 2 } end
    )
    assert.same(set(runs, 2), set(designs.values(design.runs, { "Time", "Temp", "block" }), 2))
    local cube = doe.factorial { factors = factors, centre_points = 3 }
    local grown = cube:add_axial { alpha = "orthogonal", centre_points = 3 }
    assert.same(set(runs, 2), set(designs.values(grown.runs, { "Time", "Temp", "block" }), 2))

    local names = { "x1", "x2", "x3", "x4", "block" }
    design = doe.central_composite { factors = 4, alpha = "rotatable", blocks = 2, axial_centre_points = 4 }
    assert.same(
      set(designs.values(designs.shared("heli.csv", pending), names)),
      set(designs.values(design.runs, names))
    )

    factors, names = { apo.continuous("pressure", 4, 80), apo.continuous("h2_wf6", 2, 10) }, { "pressure", "h2_wf6" }
    design = doe.central_composite { factors = factors, alpha = "inscribed" }
    assert.same(
      set(designs.values(designs.shared("cvd.csv", pending), names), 2),
      set(designs.values(design.runs, names), 2)
    )
  end)

  it("has the property that its alpha is named for", function()
    local random = apo.random(1)
    for _ = 1, 12 do
      local count, centres, copies = random(2, 7), random(1, 5), random(1, 2)
      local function made(alpha, blocks)
        return doe.central_composite {
          factors = count,
          alpha = alpha,
          centre_points = centres,
          replicates = copies,
          blocks = blocks,
        }
      end
      local rows = made("rotatable").coded
      close(3 * moment(rows, 1, 1, 2, 2), moment(rows, 1, 1, 1, 1), 1e-12)
      rows = made("orthogonal").coded
      close(moment(rows, 1, 1) * moment(rows, 2, 2) / #rows, moment(rows, 1, 1, 2, 2), 1e-12)
      local blocks = designs.parts(made("orthogonal", 3), "block")
      close(moment(blocks[1], 1, 1) / #blocks[1], moment(blocks[3], 1, 1) / #blocks[3], 1e-12)
      assert.same({}, made("face").notes)
    end
  end)

  it("keeps to steps, and says when it leaves a range", function()
    local factors = {
      apo.continuous("heat", 60, 100, { step = 5 }),
      apo.integer("cycles", 2, 8),
      apo.categorical("base", { "p", "q" }),
    }
    local design = doe.central_composite { factors = factors, alpha = "rotatable", randomize = false }
    assert.equal(22, #design.runs)
    assert.same(
      { { 50, 5 }, { 110, 5 }, { 80, 1 }, { 80, 9 } },
      { table.unpack(designs.values(design.runs, { "heat", "cycles" }), 9, 12) }
    )
    assert.equal(1.5, design.coded[10][1])
    assert.matches('"heat" outside its range, to 50 and 110.*"heat" is rounded', tostring(design))
    refuses(
      '"a" cannot be set to',
      doe.central_composite,
      { factors = { apo.discrete("a", { 1, 2, 3 }), "b" }, alpha = 2 }
    )
    refuses("blocks can be 2, 3, 5", doe.central_composite, { factors = 4, blocks = 4 })
  end)
end)

describe("Box-Behnken", function()
  it("is the published one", function()
    local names = { "x1", "x2", "x3" }
    assert.same(
      set(designs.values(designs.shared("trebuchet.csv", pending), names)),
      set(doe.box_behnken({ factors = 3 }).coded)
    )
  end)

  it("has the usual sizes, and varies every pair together", function()
    for count, runs in pairs {
      [3] = 12,
      [4] = 24,
      [5] = 40,
      [6] = 48,
      [7] = 56,
      [8] = 112,
      [9] = 120,
      [10] = 160,
      [11] = 176,
      [12] = 192,
    } do
      local design = doe.box_behnken { factors = count, centre_points = 1 }
      assert.same({ runs + 1, "quadratic" }, { #design.runs, design.model })
      for i = 2, count do
        assert.equal(moment(design.coded, 1, 1), moment(design.coded, i, i))
        assert.is_true(moment(design.coded, i - 1, i - 1, i, i) > 0)
      end
    end
  end)

  it("blocks orthogonally where the original does", function()
    for count, blocks in pairs { [4] = 3, [5] = 2, [6] = 2, [7] = 2 } do
      local parts = designs.parts(doe.box_behnken { factors = count, blocks = blocks }, "block")
      local sums = map(parts, function(rows) return designs.gram(map(rows, designs.quadratic))[1] end)
      assert.same(sums[1], sums[blocks])
    end
  end)

  it("says why two factors are too few, and what is nearest", function()
    refuses(
      "not 2: it varies two while a third rests; the nearest is apo.doe.central_composite",
      doe.box_behnken,
      { factors = 2 }
    )
    refuses("needs a centre point", doe.box_behnken, { factors = 3, centre_points = 0 })
  end)
end)

describe("a mixture design", function()
  local FLARE = {
    apo.continuous("magnesium", 40, 60),
    apo.continuous("sodium", 10, 50),
    apo.continuous("strontium", 10, 50),
    apo.continuous("binder", 3, 8),
  }

  it("is a lattice or the centroids, within the lower bounds", function()
    local factors = { apo.continuous("a", 10, 100), apo.continuous("b", 20, 100), apo.continuous("c", 0, 100) }
    local design = doe.mixture { factors = factors, total = 100 }
    local expected = { { 80, 20, 0 }, { 10, 90, 0 }, { 10, 20, 70 }, { 45, 55, 0 }, { 45, 20, 35 }, { 10, 55, 35 } }
    assert.same(set(expected, 12), set(designs.values(design.runs, { "a", "b", "c" }), 12))
    assert.same(set(doe.mixture({ factors = 3 }).coded), set(design.coded))
    assert.same({ { "a", "b", "c" }, 100 }, { design.mixture, design.total })
    assert.equal(35, #doe.mixture({ factors = 5, degree = 3 }).runs)
    assert.equal(15 + 4, #doe.mixture({ factors = 4, kind = "centroid", axial = true }).runs)
  end)

  it("has the eight vertices of McLean and Anderson's flare", function()
    local design = doe.mixture { factors = FLARE, total = 100, degree = 1 }
    local expected = { { 50, 22.25, 22.25, 5.5 } }
    for _, row in ipairs { { 40, 47, 3 }, { 40, 42, 8 }, { 60, 27, 3 }, { 60, 22, 8 } } do
      table.move({ { row[1], 10, row[2], row[3] }, { row[1], row[2], 10, row[3] } }, 1, 2, #expected + 1, expected)
    end
    assert.same(set(expected, 12), set(designs.values(design.runs, design.mixture), 12))
    assert.equal(8 + 12 + 6 + 1, #doe.mixture({ factors = FLARE, total = 100, degree = 3 }).runs)
    refuses('the nearest is kind = "extreme_vertices"', doe.mixture, { factors = FLARE, total = 100, kind = "lattice" })
    refuses("sums from 63 to 168", doe.mixture, { factors = FLARE })
  end)

  it("finds the vertices that trying all pairs of limits finds, and keeps within them exactly", function()
    local random = apo.random(2)
    for _ = 1, 20 do
      local a, b, limit, top = random(1, 4), random(1, 4), random(6, 19) / 10, random(3, 9) / 10
      local function slack(x1, x2) return limit - (a * x1 + b * x2) end
      local design = doe.mixture {
        factors = { apo.continuous("x1", 0, top), apo.continuous("x2", 0.1, 1), "x3" },
        constraints = { function(x) return apo.at_least(slack(x.x1, x.x2), 0) end },
        kind = "extreme_vertices",
        degree = 1,
        randomize = false,
      }
      local lines, expected = { { 1, 0, 0 }, { 1, 0, top }, { 0, 1, 0.1 }, { 1, 1, 1 }, { a, b, limit } }, {}
      for _, p in ipairs(lines) do
        for _, q in ipairs(lines) do
          local determinant = p[1] * q[2] - p[2] * q[1]
          local x1, x2 = (p[3] * q[2] - p[2] * q[3]) / determinant, (p[1] * q[3] - p[3] * q[1]) / determinant
          local inside = determinant > 0 and math.min(x1, top - x1, x2 - 0.1, 1 - x1 - x2, slack(x1, x2)) > -1e-9
          if inside then expected[set({ { x1, x2 } })[1]] = true end
        end
      end
      for _, run in ipairs(design.runs) do
        assert.is_true(slack(run.x1, run.x2) >= 0 and run.x1 <= top and run.x2 >= 0.1 and run.x3 >= 0)
        close(1, run.x1 + run.x2 + run.x3, 1e-13)
      end
      local vertices = designs.values({ table.unpack(design.runs, 1, #design.runs - 1) }, { "x1", "x2" })
      assert.same(require("apolune.base.check").sorted_keys(expected), set(vertices))
    end
  end)

  it("keeps its total on steps, and repeats at each level of a process factor", function()
    local factors = list(3, function(j) return apo.continuous("x" .. j, 0, 100, { step = 1 }) end)
    factors[4] = apo.continuous("heat", 20, 60)
    local design = doe.mixture { factors = factors, components = { "x1", "x2", "x3" }, total = 100, kind = "centroid" }
    assert.equal(14, #design.runs)
    for _, run in ipairs(design.runs) do
      assert.same({ 100, 0, 20 }, { run.x1 + run.x2 + run.x3, run.x1 % 1 + run.x2 % 1, math.abs(run.heat - 40) })
    end
  end)
end)

describe("space-filling designs", function()
  local function nearest(rows)
    local least = math.huge
    for i = 2, #rows do
      for k = 1, i - 1 do
        least = math.min(least, designs.sum(rows[i], function(value, j) return (value - rows[k][j]) ^ 2 end))
      end
    end
    return least
  end

  local function slices(rows, j)
    local taken = map(rows, function(row) return math.floor((row[j] + 1) / 2 * #rows) + 1 end)
    table.sort(taken)
    return taken
  end

  it("give a Latin hypercube that is wider than any of 200 random ones", function()
    local rows, random = doe.latin_hypercube({ factors = 3, runs = 20, seed = 3 }).coded, apo.random(1)
    for j = 1, 3 do
      assert.same(list(20, tonumber), slices(rows, j))
    end
    local found = nearest(rows)
    for _ = 1, 200 do
      for i = 20, 2, -1 do
        local k, l = random(i), random(i)
        rows[i][1], rows[k][1] = rows[k][1], rows[i][1]
        rows[i][2], rows[l][2] = rows[l][2], rows[i][2]
      end
      assert.is_true(found > 1.5 * nearest(rows))
    end
    local mixed = doe.latin_hypercube { factors = { "a", apo.categorical("b", { "p", "q", "r" }) }, runs = 9 }
    assert.equal(3 * (1 + 2 + 3), moment(mixed.coded, 2))
  end)

  it("give the same hypercube with every instruction set", function()
    local folder <close> = process.folder()
    local command = "apolune design latin-hypercube --factors 3 --runs 21"
    assert.equal(folder:output(command), folder:output("APOLUNE_SIMD=baseline " .. command))
  end)

  it("give Sobol points that fill every slice, or a constrained region", function()
    local rows = doe.sobol({ factors = 5, runs = 32 }).coded
    for j = 1, 5 do
      assert.same(list(32, tonumber), slices(rows, j))
    end
    local function inside(x) return x.x1 ^ 2 + x.x2 ^ 2 < 0.5 end
    assert.equal(
      30,
      designs.sum(
        doe.sobol({ factors = 2, runs = 30, constraints = { inside } }).runs,
        function(x) return inside(x) and 1 or 0 end
      )
    )
    refuses("only 3 different settings", doe.sobol, { factors = { apo.integer("a", 1, 3) }, runs = 4 })
  end)
end)
