local apo = require "apolune"
local designs = require "support.designs"
local numeric = require "support.numeric"

local doe, list, map, sum = apo.doe, numeric.list, numeric.map, designs.sum
local close, refuses, quadratic = numeric.close, numeric.refuses, designs.quadratic

local COLUMNS = { "intercept", "a", "b", "a^2", "a:b", "b^2" }
local FACTORS = { apo.continuous("a", 10, 30), apo.continuous("b", 0, 1) }

---Random runs, and their rows of the quadratic model in coded units.
local function scattered(random, count, plot_size)
  local coded = map(numeric.points(random, count, 2), function(x) return { 2 * x[1] - 1, 2 * x[2] - 1 } end)
  local runs = map(
    coded,
    function(x, i)
      return { a = 20 + 10 * x[1], b = (x[2] + 1) / 2, whole_plot = plot_size and (i - 1) // plot_size + 1 }
    end
  )
  return doe.from_runs { factors = FACTORS, runs = runs, model = "quadratic" }, map(coded, quadratic)
end

describe("a design's precision", function()
  it("agrees with plain matrix algebra on random runs, with and without whole plots", function()
    local random = apo.random(5)
    for trial = 1, 6 do
      local design, rows = scattered(random, 12, trial % 2 == 0 and 3 or nil)
      local options, plots =
        { variance_ratio = random:uniform(0.2, 5) }, map(design.runs, function(run) return run.whole_plot end)
      local inverse, determinant =
        designs.invert(plots[1] and designs.generalized(rows, plots, options.variance_ratio) or designs.gram(rows))
      local function variance(x) return designs.form(inverse, quadratic(x)) end
      close(variance { 0.5, -0.4 }, design:prediction_variance({ a = 25, b = 0.3 }, options), 1e-9)
      local efficiency = design:efficiency(options)
      close(determinant ^ (1 / 6) / 12, efficiency.D, 1e-9)
      close(6 / 12 / sum(inverse, function(row, i) return row[i] end), efficiency.A, 1e-9)
      local boole = { [-1] = 7, [-0.5] = 32, [0] = 12, [0.5] = 32, [1] = 7 } -- exact to degree 5
      local nodes = designs.grid({ -1, -0.5, 0, 0.5, 1 }, 2)
      close(
        sum(nodes, function(x) return boole[x[1]] * boole[x[2]] * variance(x) end) / 90 ^ 2,
        efficiency.average_variance,
        1e-9
      )
      local largest =
        math.max(table.unpack(map(designs.grid(list(21, function(i) return (i - 11) / 10 end), 2), variance)))
      close(largest, efficiency.largest_variance, 1e-9)
      close(largest, design:prediction_variance(efficiency.worst, options), 1e-9)
      close(6 / 12 / largest, efficiency.G, 1e-9)
    end
  end)

  it("inflates each variance by 1 / (1 - R²)", function()
    local design, rows = scattered(apo.random(6), 10)
    local inflation = design:variance_inflation()
    for c = 2, 6 do
      local others = map(rows, function(row)
        local rest = { table.unpack(row) }
        table.remove(rest, c)
        return rest
      end)
      local products = map(others[1], function(_, j)
        return sum(rows, function(row, i) return row[c] * others[i][j] end)
      end)
      local squares = designs.moment(rows, c, c)
      local residual = squares - designs.form(designs.invert(designs.gram(others)), products)
      close((squares - designs.moment(rows, c) ^ 2 / 10) / residual, inflation[COLUMNS[c]], 1e-9)
    end
  end)

  it("is full for orthogonal runs, whatever their levels and blocks", function()
    local factors =
      { apo.categorical("base", { "p", "q", "r" }), apo.categorical("solvent", { "u", "v", "w", "x" }), "heat" }
    local design = doe.factorial { factors = factors, replicates = 2, blocks = 2 }
    local efficiency, inflation = design:efficiency(), design:variance_inflation()
    close({ 1, 1 }, { inflation.solvent, inflation["base:solvent"] }, 1e-9)
    close({ 1, 1, 1 }, { efficiency.D, efficiency.A, efficiency.G }, 1e-9)
  end)

  it("averages over the constrained region only", function()
    close(19 / 30, doe.mixture({ factors = 3 }):efficiency().average_variance, 0.01) -- by integrating over the simplex
    local half = { function(x) return apo.at_least(x.x1, 0) end }
    local design = doe.from_runs { factors = 1, runs = { { x1 = 0 }, { x1 = 1 } }, constraints = half }
    close({ 2 / 3, 1 }, { design:efficiency().average_variance, design:efficiency().largest_variance }, 0.002)
  end)

  it("names the terms that the runs cannot estimate", function()
    local design = doe.fractional { factors = 4, runs = 8 }
    refuses("cannot estimate x2:x3, x2:x4, x3:x4", design.efficiency, design, { model = "interactions" })
    assert.matches("cannot estimate x1^2", design:summary { model = { "x1", "x1^2" } }, 1, true)
  end)
end)

describe("power", function()
  ---With 2 degrees of freedom for error, the noncentral F distribution has a closed form.
  local function power_at_two(noncentrality, top)
    return 1 - 0.95 * math.exp(-noncentrality * (1 - 0.95 ^ (2 / top)) / 2)
  end

  it("has the closed form's value for main effects, squares and categories", function()
    local cube = doe.factorial { factors = 2, centre_points = 2 }
    close(power_at_two(4 * (3 / 2 / 0.5) ^ 2, 1), cube:power({ effect = 3, sd = 0.5 })["x1:x2"], 1e-9)
    close(0.1, cube:power({ effect = 0, alpha = 0.1 }).x1, 1e-9)
    local line = doe.factorial { factors = 1, levels = 3, centre_points = 2 }
    close(power_at_two(9 / (1 / 2 + 1 / 3), 1), line:power({ effect = 3 })["x1^2"], 1e-9)
    local runs = map({ "p", "p", "p", "q", "r" }, function(level) return { base = level } end)
    local uneven = doe.from_runs { factors = { apo.categorical("base", { "p", "q", "r" }) }, runs = runs }
    close(power_at_two(25 / (1 + 1), 2), uneven:power({ effect = 5 }).base, 1e-9) -- q against r is the hardest
  end)

  it("tests a hard factor against the whole plots, as a simulation does", function()
    local design, random, found = doe.factorial { factors = 3, replicates = 3, hard_to_change = "x1" }, apo.random(7), 0
    for _ = 1, 4000 do
      local means = list(
        6,
        function(plot) return (plot <= 3 and 2 or -2) + 2 ^ 0.5 * random:normal() + random:normal() / 2 end
      )
      local high, low = (means[1] + means[2] + means[3]) / 3, (means[4] + means[5] + means[6]) / 3
      local variance = sum(means, function(mean, plot) return (mean - (plot <= 3 and high or low)) ^ 2 end) / 4
      found = found + (math.abs(high - low) > 2.776445 * (variance * 2 / 3) ^ 0.5 and 1 or 0)
    end
    local power = design:power { effect = 4, variance_ratio = 2 }
    close(found / 4000, power.x1, 0.025)
    assert.is_true(power.x2 > 0.999)
  end)

  it("is left out, with the reason, where no error is left to test against", function()
    local power, reason = doe.fractional({ factors = 3, runs = 4 }):power { effect = 1 }
    assert.same({}, power)
    assert.matches("x1, x2, x3 against; add centre points or replicates", reason)
  end)
end)

describe("aliases", function()
  it("are the textbook's chains, with or without centre points", function()
    local aliases = doe
      .fractional({ factors = { "A", "B", "C", "D", "E" }, generators = { "D = AB", "E = AC" }, centre_points = 2 })
      :aliases()
    local chains = map(aliases.chains, function(chain) return table.concat(chain, "="):gsub(":", "") end)
    assert.same({ "A=BD=CE", "B=AD", "C=AE", "D=AB", "E=AC", "BC=DE", "BE=CD" }, chains)
    close(1, aliases.matrix.A["B:D"], 1e-12)
    assert.same({ "intercept", "x1:x2:x3" }, doe.fractional({ factors = 3, runs = 4 }):aliases({ order = 3 }).chains[1])
  end)

  it("come from the runs alone, also after one is lost", function()
    local runs = doe.fractional({ factors = 4, runs = 8 }).runs
    assert.equal(4, doe.from_runs({ factors = 4, runs = runs }).resolution)
    table.remove(runs)
    assert.equal(1, doe.from_runs({ factors = 4, runs = runs }).resolution)
    assert.is_nil(doe.box_behnken({ factors = 3 }).resolution)
  end)

  it("give the bias of each coefficient", function()
    local design, rows = scattered(apo.random(8), 7)
    local gram = designs.gram(rows)
    local inverse = designs.invert(list(3, function(i) return { table.unpack(gram[i], 1, 3) } end))
    local matrix = design:aliases({ model = "linear" }).matrix
    for c = 1, 3 do
      for other = 4, 6 do
        close(
          sum(inverse[c], function(value, k) return value * gram[k][other] end),
          matrix[COLUMNS[c]][COLUMNS[other]],
          1e-9
        )
      end
    end
    local large = doe.fractional { factors = 100, runs = 128 }
    refuses("too many effects of order 3", large.aliases, large, { order = 3 })
  end)
end)
