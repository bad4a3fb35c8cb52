local apo = require "apolune"
local designs = require "support.designs"
local numeric = require "support.numeric"
local process = require "support.process"

local doe, list, map, sum = apo.doe, numeric.list, numeric.map, designs.sum
local close, refuses, quadratic = numeric.close, numeric.refuses, designs.quadratic

local function discrete(count, levels)
  return list(count, function(j) return apo.discrete("x" .. j, levels) end)
end

local function settings(design)
  return designs.values(design.runs, map(design.factors, function(factor) return factor.name end))
end

local function mean_variance(rows, candidates)
  local inverse = designs.invert(designs.gram(rows))
  return sum(candidates, function(row) return designs.form(inverse, row) end) / #candidates
end

describe("the seven published optimal designs", function()
  local FIVE, THREE = { -2, -1, 0, 1, 2 }, { "a", "b", "c" }
  local function nist(x) return { 1, x[1], x[2], x[3], x[1] ^ 2 } end
  local function scheffe(x) return { x[1], x[2], x[3], x[1] * x[2], x[1] * x[3], x[2] * x[3] } end
  local function with_categories(x)
    local contrasts, row = { a = { 1, 0 }, b = { 0, 1 }, c = { -1, -1 } }, { 1 }
    local columns = map(x, function(value) return contrasts[value] or { value } end)
    for i, own in ipairs(columns) do
      for _, a in ipairs(own) do
        row[#row + 1] = a
        for k = i + 1, #columns do
          table.move(map(columns[k], function(b) return a * b end), 1, #columns[k], #row + 1, row)
        end
      end
    end
    return row
  end
  local two = discrete(6, { -1, 1 })
  for number, case in ipairs {
    { nist, { apo.discrete("x1", { -1, -0.5, 0, 0.5, 1 }), two[2], two[3] }, { "linear", "x1^2" } },
    { quadratic, discrete(3, FIVE), "quadratic" },
    { quadratic, discrete(3, FIVE), "quadratic" },
    { quadratic, discrete(3, FIVE), "quadratic" },
    { designs.expand, discrete(7, { -1, 1 }), "interactions" },
    {
      with_categories,
      { apo.categorical("x1", THREE), apo.categorical("x2", THREE), table.unpack(two, 3) },
      "interactions",
    },
    { scheffe, discrete(3, { 0, 1 / 3, 2 / 3, 1 }), "scheffe_quadratic" },
  } do
    it(("are matched or beaten: number %d"):format(number), function()
      local published = designs.shared("optimal_designs.expected.json", pending).published[number]
      local existing = published.fixed_runs
        and map(published.fixed_runs, function(x) return { x1 = x[1], x2 = x[2], x3 = x[3] } end)
      local design = doe.optimal {
        factors = case[2],
        model = case[3],
        runs = published.runs,
        criterion = published.criterion,
        existing = existing,
      }
      local rows = map(settings(design), function(x) return case[1](x) end)
      assert.equal(published.runs, #rows)
      if existing then assert.same(existing, { table.unpack(design.runs, 1, #existing) }) end
      if published.criterion == "D" then
        assert.is_true(designs.d_value(rows) >= published.D * (1 - 2e-7)) -- they are printed to seven digits
      else
        assert.is_true(#rows * mean_variance(rows, map(designs.grid(FIVE, 3), quadratic)) <= published.I)
      end
    end)
  end
end)

describe("an optimal design", function()
  it("is as good as the best of all designs, on small random problems", function()
    local random = apo.random(4)
    for trial = 1, 9 do
      local candidates, criterion = numeric.points(random, 7, 2), ({ "D", "I", "A" })[trial % 3 + 1]
      local function row_of(x) return designs.expand { 2 * x[1] - 1, 2 * x[2] - 1 } end
      local all = map(candidates, row_of)
      local function loss(rows)
        local inverse, determinant = designs.invert(designs.gram(rows))
        if determinant ~= determinant or determinant < 1e-12 then return math.huge end
        if criterion == "I" then return mean_variance(rows, all) end
        return criterion == "D" and 1 / determinant or sum(inverse, function(row, i) return row[i] end)
      end
      local function least(rows, from)
        if #rows == 5 then return loss(rows) end
        return math.min(
          table.unpack(
            list(8 - from, function(k) return least({ all[from + k - 1], table.unpack(rows) }, from + k - 1) end)
          )
        )
      end
      local design = doe.optimal {
        factors = { apo.continuous("a", 0, 1), apo.continuous("b", 0, 1) },
        candidates = map(candidates, function(x) return { a = x[1], b = x[2] } end),
        model = "interactions",
        runs = 5,
        criterion = criterion,
      }
      close(1, loss(map(settings(design), row_of)) / least({}, 1), 1e-7)
    end
  end)

  it("has the points that theory gives", function()
    local function points(options) return designs.set(doe.optimal(options).coded, 1) end
    assert.same({ "-1.0", "0.0", "1.0" }, points { factors = 1, model = "quadratic", runs = 3 })
    assert.same({ "-1.0", "0.0", "0.0", "1.0" }, points { factors = 1, model = "quadratic", runs = 4, criterion = "I" })
    local blend = doe.optimal { factors = 4, mixture = true, model = "quadratic", runs = 10 }
    assert.same(designs.set(doe.mixture({ factors = 4 }).coded), designs.set(blend.coded))
    close(
      1,
      designs.d_value(
        map(doe.optimal({ factors = 19, runs = 20 }).coded, function(x) return { 1, table.unpack(x) } end)
      ),
      1e-12
    )
  end)

  it("leaves the coarse levels where that pays", function()
    -- The determinant of a fourth run at x goes as (1 - x^2) (x + 0.8), which peaks at 0.37.
    local design =
      doe.optimal { factors = 1, model = "cubic", runs = 4, existing = { { x1 = -1 }, { x1 = -0.8 }, { x1 = 1 } } }
    assert.equal(0.4, design.runs[4].x1)
  end)

  it("keeps within constraints of every kind, and reaches their edges", function()
    local boiling = { THF = 66, toluene = 111 }
    local constraints = {
      function(x) return x.heat <= boiling[x.solvent] end,
      function(x) return x.heat < 100 or x.time <= 2 end,
      function(x) return x.acid + x.base <= 0.3 end,
    }
    local design = doe.optimal {
      factors = {
        apo.continuous("heat", 20, 120, { step = 1 }),
        apo.categorical("solvent", { "THF", "toluene" }),
        apo.integer("time", 1, 6),
        apo.continuous("acid", 0.1, 0.3),
        apo.continuous("base", 0.1, 0.3),
        "stir",
      },
      constraints = constraints,
      model = { "linear", "heat:solvent" },
      runs = 16,
      effort = 0.2,
    }
    local hottest = { THF = 0, toluene = 0 }
    for _, run in ipairs(design.runs) do
      assert.same({ true, true, true }, map(constraints, function(holds) return holds(run) end))
      hottest[run.solvent] = math.max(hottest[run.solvent], run.heat)
    end
    assert.same(boiling, hottest)
  end)

  it("takes the corners of a polygon, and finds a mixture in a constraint", function()
    local cuts = {
      function(x) return apo.at_most(3 * x.x1 + x.x2, -0.37) end,
      function(x) return apo.at_most(x.x2 - 2 * x.x1, 1) end,
    }
    local design = doe.optimal { factors = 2, constraints = cuts, runs = 3 }
    assert.same(designs.set { { -1, -1 }, { 0.21, -1 }, { -0.274, 0.452 } }, designs.set(design.coded))
    local factors = list(3, function(j) return apo.continuous("x" .. j, 5, 60, { step = 5 }) end)
    design = doe.optimal {
      factors = factors,
      constraints = { apo.mixture({ "x1", "x2", "x3" }, { total = 100 }) },
      model = "quadratic",
      runs = 6,
    }
    for _, run in ipairs(design.runs) do
      assert.same({ 100, 0 }, { run.x1 + run.x2 + run.x3, run.x1 % 5 + run.x2 % 5 })
    end
  end)

  it("finds orthogonal blocks, and the best split plot", function()
    local blocked = doe.optimal { factors = 3, model = "interactions", runs = 8, blocks = 2 }
    for _, rows in ipairs(designs.parts(blocked, "block")) do
      assert.equal(4, math.abs(designs.moment(rows, 1, 2, 3)))
    end
    local function worth(design)
      local plots = map(design.runs, function(run) return run.whole_plot end)
      return select(
        2,
        designs.invert(designs.generalized(map(design.coded, function(x) return designs.expand(x) end), plots, 1))
      )
    end
    local split = doe.optimal { factors = 4, model = "interactions", runs = 16, hard_to_change = "x1", whole_plots = 4 }
    for _, rows in ipairs(designs.parts(split, "whole_plot")) do
      assert.equal(4, math.abs(designs.moment(rows, 1)))
    end
    close(1, worth(split) / worth(doe.factorial { factors = 4, hard_to_change = "x1" }), 1e-9)
  end)

  it("holds a hard factor through its whole plots under a constraint, with centre points and replicates", function()
    local design = doe.optimal {
      factors = 3,
      constraints = { function(x) return apo.at_most(x.x1 + x.x2, 1) end },
      hard_to_change = "x1",
      model = "quadratic",
      runs = 15,
      centre_points = 2,
      replicates = 2,
    }
    local plots = designs.parts(design, "whole_plot")
    assert.same({ 32, 11 }, { #design.runs, #plots })
    for _, rows in ipairs(plots) do
      for _, row in ipairs(rows) do
        assert.is_true(row[1] == rows[1][1] and row[1] + row[2] <= 1)
      end
    end
  end)

  it("completes a half fraction as a new block, whatever else its rows hold", function()
    local half = doe.fractional { factors = 4, runs = 8 }
    local whole = half:augment { model = "interactions", add = 8 }
    assert.same(half.coded, designs.parts(whole, "block")[1])
    assert.same(designs.set(designs.grid({ -1, 1 }, 4)), designs.set(whole.coded))
    local sheet = map(
      half.runs,
      function(run) return { x1 = run.x1, x2 = run.x2, x3 = run.x3, x4 = run.x4, yield = 1, block = "Monday" } end
    )
    local more = doe.optimal { factors = 4, existing = sheet, model = "interactions", runs = 12 }
    assert.same({ 8, 2 }, { more.existing, more.runs[9].block })
    refuses("the nearest is 12 runs", doe.optimal, { factors = 4, existing = sheet, model = "interactions", runs = 11 })
  end)

  it("does not depend on the threads", function()
    local folder <close> = process.folder()
    local command = "APOLUNE_THREADS=%d apolune design optimal --factors 4 --model quadratic --criterion I"
    assert.equal(folder:output(command:format(1)), folder:output(command:format(3)))
  end)

  it("says why it cannot be made", function()
    for message, options in pairs {
      ["5 runs are too few for a model with 10 coefficients; the nearest is 10 runs"] = {
        factors = 3,
        model = "quadratic",
        runs = 5,
      },
      ["no design was found that estimates x1^2"] = { factors = discrete(2, { 1, 2 }), model = { "x1", "x1^2" } },
      ["constraints[1] cannot be met"] = { factors = 2, constraints = { function(x) return x.x1 > 2 end } },
      ["needs at least 3 whole plots"] = { factors = 2, model = "quadratic", hard_to_change = "x1", whole_plots = 2 },
      ['existing[1]: "x2" is missing'] = { factors = 2, existing = { { x1 = 1 } } },
      ["496 coefficients, and the limit is 400"] = { factors = 30, model = "quadratic" },
      ["the limit is 2000"] = { factors = 2, runs = 1e9 },
      ['criterion cannot be "G"'] = { factors = 2, criterion = "G" },
    } do
      refuses(message, doe.optimal, options)
    end
  end)
end)
