local apo = require "apolune"
local numeric = require "support.numeric"
local close, map, refuses = numeric.close, numeric.map, numeric.refuses

local x, y = numeric.data(apo.random(1), 20)
local queries = numeric.points(apo.random(2), 5, 2)

local function wave(row, p) return p.a * apo.math.sin(p.w * row[1]) + row[2] ^ 2 end

local function conversion(exp)
  return function(row, p) return 100 * (1 - exp(-p.a * exp(-p.ea / (8.314 * row.T)) * row.t)) end
end
local reactor = { apo.continuous("T", 300, 380), apo.continuous("t", 1, 100, { log = true }) }
local function truth(row) return conversion(math.exp)(row, { a = 1e9, ea = 7e4 }) end
local function runs(seed, count, noise)
  local random = apo.random(seed)
  local rows = numeric.list(count, function() return { T = random:uniform(300, 380), t = 100 ^ random:uniform() } end)
  return rows, map(rows, function(row) return truth(row) + noise * random:normal() end)
end

describe("a mean from a formula", function()
  local case, given = numeric.kernels(apo.kernel)[3], { a = 0.8, w = 5 }
  local function trend(row) return wave(row, given) + 2 end
  local function built(rows, values)
    return apo.gp.new {
      x = rows,
      y = values,
      kernel = case.kernel,
      noise_variance = 0.01,
      mean = wave,
      parameters = given,
      offset = 2,
    }
  end
  local function textbook(rows, values, parameters)
    local left = map(rows, function(row, i) return values[i] - wave(row, parameters or given) end)
    return numeric.gp(case.formula, rows, left, 0.01, 2)
  end

  it("gives the textbook posterior", function()
    local gp, reference = built(x, y), textbook(x, y)
    local means = map(queries, function(row) return reference.mean(row) + wave(row, given) end)
    close({ means, map(queries, reference.sd) }, { gp:predict(queries) }, 1e-10)
    close(means, gp:predict(apo.array(queries)), 1e-10)
    close(means, gp:posterior(queries), 1e-10)
    close(means[1], gp:mean(queries[1]), 1e-10)
    close(reference.log_likelihood, gp:log_likelihood(), 1e-10)
  end)

  it("is in draws from the posterior and the prior", function()
    local gp = built(x, y)
    for prior, means in pairs { [false] = gp:predict(queries), [true] = map(queries, trend) } do
      local draws = gp:sample(queries, { n = 4000, prior = prior }):totable()
      for j = 1, #queries do
        local sum = 0
        for _, draw in ipairs(draws) do
          sum = sum + draw[j]
        end
        assert.near(means[j], sum / #draws, 0.08)
      end
    end
  end)

  it("adds an observation, and leaves it out again", function()
    local first = built(table.move(x, 1, #x - 1, 1, {}), table.move(y, 1, #y - 1, 1, {}))
    local all = first:add(x[#x], y[#y])
    close({ built(x, y):predict(queries) }, { all:predict(queries) }, 1e-9)
    close(built(x, y):log_likelihood(), all:log_likelihood(), 1e-9)
    close(first:mean(x[#x]), all:leave_one_out()[#x], 1e-9)
  end)

  it("is traced, differentiated and proven", function()
    local gp = built(x, y)
    local function score(row) return gp:mean(row) + gp:sd(row) end
    close(numeric.gradient(score, queries[1]), apo.trace(score, { 0, 0 }, { 1, 1 }):gradient(queries[1]), 1e-6)
    local result = apo.solve { maximize = score, lower = { 0, 0 }, upper = { 1, 1 } }
    assert.equal("optimal", result.status)
    for _, row in ipairs(numeric.points(apo.random(3), 500, 2)) do
      assert.is_true(score(row) <= result.bound)
    end
  end)

  it("reaches a peak of the likelihood with the priors off", function()
    local options = { x = x, y = y, kernel = case.kernel, noise_variance = 0.01, mean = wave, offset = 2 }
    options.parameters, options.priors = given, false
    local gp = apo.gp.fit(options)
    local found = gp:hyperparameters().parameters
    close(textbook(x, y, found).log_likelihood, gp:log_likelihood(), 1e-10)
    for _, by in ipairs { { 1.01, 1 }, { 0.99, 1 }, { 1, 1.01 }, { 1, 0.99 } } do
      assert.is_true(textbook(x, y, { a = found.a * by[1], w = found.w * by[2] }).log_likelihood < gp:log_likelihood())
    end
  end)

  it("returns hyperparameters that build the same model", function()
    local gp = apo.gp.fit { x = x, y = y, mean = wave, parameters = given }
    local found = gp:hyperparameters()
    assert.near(3, found.offset, 1)
    found.x, found.y, found.lengthscales, found.signal_variance = x, y, nil, nil
    close(gp:predict(queries), apo.gp.new(found):predict(queries), 1e-10)
  end)

  it("has the deviations of a linear kernel, where the formula is linear in its parameters", function()
    local function plane(row, p) return p.a * row[1] + p.b * row[2] end
    local known = { x = x, y = y, kernel = case.kernel, noise_variance = 0.01, mean = plane, priors = false }
    known.parameters, known.offset = { a = 1, b = 1 }, {}
    local gp = apo.gp.fit(known)
    local kernel = gp:hyperparameters().kernel + apo.kernel.linear { variance = 1e6 } + 1e6
    local wide = apo.gp.new { x = x, y = y, kernel = kernel, noise_variance = 0.01 }
    close({ wide:posterior(queries) }, { gp:posterior(queries) }, 1e-5)
    close({ wide:leave_one_out() }, { gp:leave_one_out() }, 1e-4)
    local far = { { 9, -7 }, { 3, 3 } }
    close(select(2, wide:predict(far)), select(2, gp:predict(far)), 1e-5)
    close(wide:add(far[2], 1):sd(far[1]), gp:add(far[2], 1):sd(far[1]), 1e-5)
    local squares = 0
    for _, draw in ipairs(gp:sample(far, { n = 4000 })) do
      squares = squares + (draw[1] - gp:mean(far[1])) ^ 2
    end
    assert.near(1, math.sqrt(squares / 4000) / gp:sd(far[1]), 0.05)
  end)

  it("has the same deviations whether its slopes are followed or differenced", function()
    local m = apo.math
    local function busy(row, p)
      local s, t = row[1] * p.a, row[2] + p.b
      local smooth = m.sin(s) * m.cos(t) + m.tanh(-s) / m.exp(t) + m.log(1 + t ^ 2) + m.normal_pdf(s) + m.normal_cdf(t)
      return smooth + m.sqrt(s) + row[1] ^ p.a + s ^ 0.7 + m.abs(t - 1) + m.min(s, 0.5) - m.max(0.3, s, t)
    end
    local function differenced(row, p) return busy(row, { a = math.abs(p.a), b = p.b }) end
    local values = map(x, function(row, i) return busy(row, { a = 1.5, b = 0.5 }) + 0.1 * math.sin(9 * i) end)
    local function fit(mean) return apo.gp.fit { x = x, y = values, mean = mean, parameters = { a = 1, b = 1 } } end
    local gp, far = fit(busy), { { 0, 0 }, { 3, -2 }, { 0.1, 4 }, { 5, 1 } }
    close({ fit(differenced):predict(far) }, { gp:predict(far) }, 1e-4)
    local traced = apo.trace(function(row) return gp:sd(row) end, { 0, 0 }, { 1, 1 })
    close(select(2, gp:predict(far)), traced:values(far), 1e-9)
  end)

  it("has intervals that cover the truth on few runs, and can be proven", function()
    local covered, gp = 0, nil
    for seed = 1, 60 do
      local rows, values = runs(seed, 8, 1)
      local start = { a = 1e8, ea = 6.5e4 }
      gp = apo.gp.fit { x = rows, y = values, inputs = reactor, mean = conversion(apo.math.exp), parameters = start }
      for _, row in ipairs((runs(100 + seed, 20, 0))) do
        covered = covered + (math.abs(gp:mean(row) - truth(row)) < 1.96 * gp:sd(row) and 1 or 0)
      end
    end
    assert.is_true(covered / 1200 > 0.9, covered / 1200)
    local widest = apo.solve { maximize = function(row) return gp:sd(row) end, factors = reactor, rel_tol = 0.01 }
    assert.equal("optimal", widest.status)
  end)

  for name, exp in pairs { traced = apo.math.exp, untraceable = math.exp, opaque = apo.opaque(math.exp) } do
    it("finds Arrhenius parameters from far away, where the formula is " .. name, function()
      for seed, start in ipairs {
        { a = 1e6, ea = 9e4 },
        { a = 1e13, ea = 4e4 },
        { a = { min = 1e3, max = 1e15 }, ea = { min = 1e4, max = 2e5 } },
      } do
        local rows, values = runs(seed, 25, 0.1)
        local gp = apo.gp.fit { x = rows, y = values, inputs = reactor, mean = conversion(exp), parameters = start }
        local found = gp:hyperparameters().parameters
        assert.near(9, math.log(found.a, 10), 0.15)
        assert.near(7e4, found.ea, 1000)
      end
    end)
  end

  it("changes a sign, keeps bounds, and leaves an intercept to the formula", function()
    local random = apo.random(4)
    local at = numeric.list(100, function(i) return i / 10 end)
    local found = apo.gp
      .fit({
        x = at,
        y = map(at, function(t) return 50 - 2 * t + math.sin(t) + 0.01 * random:normal() end),
        mean = function(t, p) return p.a + p.b * t + p.c * math.sin(p.w * t) end,
        parameters = { a = 1, b = 0, c = { min = 0, max = 0.99 }, w = { min = 1, max = 1 } },
      })
      :hyperparameters()
    close({ 50, -2, 0 }, { found.parameters.a, found.parameters.b, found.offset }, 0.01)
    assert.same({ 0.99, 1 }, { found.parameters.c, found.parameters.w })
  end)

  it("keeps the start values while the data are too few", function()
    local start, formula = { a = 3e8, ea = 6.5e4 }, conversion(apo.math.exp)
    for count = 0, 3 do
      local rows, values = runs(1, count, 1)
      local gp = apo.gp.fit { x = rows, y = values, inputs = reactor, mean = formula, parameters = start }
      assert.same(start, gp:hyperparameters().parameters)
      close(formula({ T = 1000, t = 1e-9 }, start), gp:mean { T = 1000, t = 1e-9 }, 1e-6)
    end
  end)

  it("is set aside where it misleads", function()
    local function wrong(row, p) return 30 * math.sin(50 * row[1]) + p.c end
    local gp = apo.gp.fit { x = x, y = y, mean = wrong, parameters = { c = 1 } }
    close(apo.gp.fit({ x = x, y = y }):predict(queries), gp:predict(queries), 1e-12)
    assert.matches("set aside", gp:add(queries[1], 3).notes[1])
  end)

  it("sees a row by name and in the user's units, however it is written", function()
    local gp = apo.gp.new {
      inputs = { apo.continuous("c", 1, 100, { log = true }), apo.categorical("base", { "DBU", "TEA" }) },
      mean = function(row) return row.c * ({ DBU = 2, TEA = 3 })[row.base] + (row.humidity or 0) end,
    }
    close(
      { 20, 30, 35 },
      gp:predict { { 10, "DBU" }, { c = 10, base = "tea" }, { c = 10, base = "TEA", humidity = 5 } },
      0
    )
    local line = apo.gp.new { x = { 1 }, y = { 2 }, mean = function(t) return 2 * t end }
    assert.same({ 6, 6 }, { line:mean(3), line:mean { 3 } })
  end)

  it("names what is wrong", function()
    local function fit(mean, parameters)
      return apo.gp.fit { x = { 3, 2, -1, 4 }, y = { 1, 2, 3, 4 }, mean = mean, parameters = parameters }
    end
    local function root(t, p) return p.k * apo.math.sqrt(t) end
    refuses("gives NaN for x[3] = -1 with the parameters { k = 2 }", fit, root, { k = 2 })
    refuses("gives nil for x[1]", fit, function() end)
    refuses('there is no parameter "k"; did you mean "K"?', fit, root, { K = 2 })
    refuses("parameters.k needs a start, or both min and max", fit, root, { k = { min = 0 } })
    refuses("parameters.k: start is not between", fit, root, { k = { min = 0, start = -1 } })
    refuses("parameters needs a mean that is a function", fit, 0, { k = 1 })
    refuses("parameters.k must be a finite number", apo.gp.new, { mean = root, parameters = { k = { start = 1 } } })
    local gp = apo.gp.new { mean = root, parameters = { k = 1 } }
    refuses("gives NaN for rows[2] = -4", gp.predict, gp, { 1, -4 })
  end)
end)
