local apo = require "apolune"
local designs = require "support.designs"
local numeric = require "support.numeric"

local close = numeric.close

local function case(name, test)
  it(name, function()
    local rows = designs.shared(name .. ".csv", pending)
    test(rows, designs.shared(name .. ".expected.json", pending))
  end)
end

local function derive(rows, formulas)
  for _, row in ipairs(rows) do
    for name, f in pairs(formulas) do
      row[name] = f(row)
    end
  end
end

---Fits the model that an answer names, and compares every figure in it.
local function reproduce(rows, factors, answer, options)
  local response, right = answer.model:match "^(.-)~(.*)$"
  local model, order = {}, right:match "^%(.*%)%^(%d)$"
  for term in (order and (order == "2" and "interactions" or "special_cubic") or right):gmatch "[^+]+" do
    model[#model + 1] = term
  end
  options = options or {}
  options.data, options.factors, options.model = rows, factors, model
  options.response, options.coded = options.response or response, options.coded or false
  local fit = apo.doe.fit(options)
  for name, value in pairs(answer.coef) do
    local term = fit.terms[name == "Intercept" and "intercept" or name]
    close({ value, answer.se[name] }, { term.estimate, term.std_error }, 1e-9, name)
  end
  close(
    { answer.r2, answer.r2_adj, answer.rmse, answer.df_resid, answer.ss_resid, answer.press },
    { fit.r_squared, fit.adjusted_r_squared, fit.residual_sd, fit.df, fit.anova.residual.ss, fit.press },
    1e-9
  )
  local lack, found, pure = answer.lack_of_fit, fit.anova.lack_of_fit, fit.anova.pure_error
  assert.equal(lack == nil, found == nil)
  if lack then
    close(
      { lack.ss, lack.df, lack.f, lack.p, lack.ss_pure_error, lack.df_pure_error },
      { found.ss, found.df, found.f, found.p, pure.ss, pure.df },
      1e-9
    )
  end
  for name, ss in pairs(answer.ss or {}) do
    close(ss, fit.anova.terms[name].ss, 1e-9, name)
  end
  return fit
end

local function in_order(named, names)
  return numeric.map(names, function(name) return named[name] end)
end

local function reproduce_shape(shape, answer, names)
  close(answer.eigenvalues, shape.eigenvalues, 1e-9)
  close(answer.stationary_point, in_order(shape.stationary.coded, names), 1e-9)
end

describe("the published analysis of", function()
  case("catapult", function(rows, expected)
    derive(rows, {
      h = function(r) return (r.height - 4) / 0.75 end,
      s = function(r) return (r.start - 10) / 10 end,
      b = function(r) return (r.bands - 1.5) / 0.5 end,
      l = function(r) return (r.length - 2) / 2 end,
      e = function(r) return ({ [45] = -1, [62] = 0, [80] = 1 })[r.stop] end,
    })
    local factors, answers = { "h", "s", "b", "l", "e" }, expected.computed
    local full = reproduce(rows, factors, answers.all_2fi)
    close(reproduce(rows, factors, answers.reduced).press, full:reduce({ alpha = 0.05 }).press, 1e-12)
    reproduce(rows, factors, answers.log_main, { response = "distance", transform = "log" })
  end)

  case("ceramic", function(rows, expected)
    local factors, answers = { "speed", "rate", "grit", "direction", "batch" }, expected.computed
    local full, twelve = reproduce(rows, factors, answers.order3), reproduce(rows, factors, answers.terms12)
    close(twelve.press, full:reduce({ alpha = 0.1 }).press, 1e-12)
    close(answers.boxcox_lambda, twelve:box_cox().power, 1e-5)
    reproduce(rows, factors, answers.boxcox_terms11, { response = "strength", transform = 0.2 })
  end)

  case("cvd", function(rows, expected)
    derive(rows, { p = function(r) return r.coded_pressure end, h = function(r) return r.coded_h2_wf6 end })
    local factors, answers = { "p", "h" }, expected.computed
    local full = reproduce(rows, factors, answers.uniformity_full)
    close(reproduce(rows, factors, answers.uniformity_reduced).press, full:reduce().press, 1e-12)
    local stress = apo.doe.fit { data = rows, response = "stress", factors = factors }
    close(reproduce(rows, factors, answers.stress_reduced).press, stress:reduce().press, 1e-12)
  end)

  case("chemreact", function(rows, expected)
    derive(rows, {
      x1 = function(r) return (r.Time - 85) / 5 end,
      x2 = function(r) return (r.Temp - 175) / 5 end,
      Block2 = function(r) return r.Block == "B2" and 1 or 0 end,
    })
    local answers = expected.computed
    local first = reproduce({ table.unpack(rows, 1, 7) }, { "x1", "x2" }, answers.block1_linear)
    close(answers.block1_linear.steepest_ascent, in_order(first:steepest().direction, { "x1", "x2" }), 1e-9)
    reproduce(rows, { "Block2", "x1", "x2" }, answers.quadratic)
    local factors = { apo.continuous("Time", 80, 90), apo.continuous("Temp", 170, 180) }
    local fit = apo.doe.fit { data = rows, response = "Yield", factors = factors, block = "Block" }
    local shape, peak = fit:canonical(), answers.quadratic.stationary_point_natural
    reproduce_shape(shape, answers.quadratic, { "Time", "Temp" })
    assert.equal("maximum", shape.kind)
    close(peak, in_order(shape.stationary.settings, { "Time", "Temp" }), 1e-9)
    close(peak, in_order(fit:maximize().settings, { "Time", "Temp" }), 1e-6)
  end)

  case("heli", function(rows, expected)
    derive(rows, { block2 = function(r) return r.block - 1 end })
    local names = { "x1", "x2", "x3", "x4" }
    local fit = reproduce(rows, { "block2", table.unpack(names) }, expected.computed.quadratic)
    local shape = fit:canonical { at = { block2 = 0 } }
    reproduce_shape(shape, expected.computed.quadratic, names)
    assert.matches("is a saddle.*not an optimum", tostring(shape))
  end)

  case("trebuchet", function(rows, expected)
    local names = { "x1", "x2", "x3" }
    local fit = reproduce(rows, names, expected.computed.quadratic)
    local shape, top = fit:canonical(), fit:ridge({ distances = { 1 } })[1]
    reproduce_shape(shape, expected.computed.quadratic, names)
    assert.matches("saddle, outside the region", shape.verdict)
    close(expected.published.ridge_at_radius_1.x, in_order(top.coded, names), 2e-3)
    close(expected.published.ridge_at_radius_1.y, top.mean, 2e-4)
  end)

  case("tyre", function(rows, expected)
    local names, answers, fits = { "x1", "x2", "x3" }, expected.computed, {}
    local responses = { "abrasion", "modulus", "elongation", "hardness" }
    for _, name in ipairs(names) do
      derive(rows, { [name] = function(r) return math.abs(r[name]) > 1 and r[name] / 1.63 * 1.633 or r[name] end })
    end
    for _, name in ipairs { "elongation_linear", table.unpack(responses) } do
      fits[name] = reproduce(rows, names, answers[name])
    end
    local goals = apo.prefer.desirability {
      abrasion = { worst = 120, best = 170 },
      modulus = { worst = 1000, best = 1300 },
      elongation = { low = 400, target = 500, high = 600 },
      hardness = { low = 60, target = 67.5, high = 75 },
    }
    local function profiler(elongation, edge)
      local range = { -edge, edge }
      return apo.doe.profiler {
        models = { fits.abrasion, fits.modulus, fits[elongation], fits.hardness },
        ranges = { x1 = range, x2 = range, x3 = range },
        region = "ranges",
      }
    end
    for key, problem in pairs {
      optimum_nist_models_cube_1 = { "elongation_linear", 1 },
      optimum_full_quadratics_cube_1 = { "elongation", 1 },
      ["optimum_full_quadratics_cube_1.633"] = { "elongation", 1.633 },
    } do
      local best, answer = profiler(table.unpack(problem)):optimize { desirability = goals }, answers[key]
      assert.equal("optimal", best.status)
      assert.is_true(best.bound >= answer.desirability)
      close(answer.desirability, best.value, 1e-4, key)
      close(answer.x, in_order(best.settings, names), 5e-3, key)
    end
    local function check_point(x, answer)
      local means = {}
      for name, prediction in pairs(profiler("elongation_linear", 1):predict { x1 = x[1], x2 = x[2], x3 = x[3] }) do
        means[name] = prediction.mean
      end
      close({ answer.y, answer.desirability }, { in_order(means, responses), goals:utility(means) }, 1e-9)
    end
    check_point(answers.optimum.x, answers.optimum)
    fits.elongation_linear = fits.elongation -- the paper has four quadratics
    check_point(answers.paper_point.x, answers.paper_point.as_listed)
    for _, run in ipairs { 1, 4, 5, 8 } do
      rows[run].x3 = -rows[run].x3
    end
    for _, name in ipairs(responses) do
      fits[name] = apo.doe.fit { data = rows, response = name, factors = names, model = "quadratic" }
    end
    fits.elongation_linear = fits.elongation
    check_point(answers.paper_point.x, answers.paper_point.x3_negated_in_runs_1_4_5_8)
  end)
end)

describe("NIST's certified regression", function()
  local degrees = { filip = 10, pontius = 2, wampler1 = 5, wampler2 = 5, wampler3 = 5, wampler4 = 5, wampler5 = 5 }
  for name, degree in pairs(degrees) do
    case("../strd/" .. name, function(rows, expected)
      local model = numeric.list(degree, function(power) return "x^" .. power end)
      local raw = apo.doe.fit { data = rows, response = "y", factors = { "x" }, model = model, coded = false }
      local natural = apo.doe.fit({ data = rows, response = "y", factors = { "x" }, model = model }):natural()
      for j = 0, degree do
        local value, error = expected.published.coef["B" .. j], expected.published.se["B" .. j]
        close(1, raw.estimates[j + 1].estimate / value, 1e-9)
        close(1, natural[j + 1].estimate / value, 1e-7)
        close(error / value, raw.estimates[j + 1].std_error / value, 1e-9)
        close(error / value, natural[j + 1].std_error / value, 1e-7)
      end
    end)
  end
end)
