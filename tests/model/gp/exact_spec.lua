local apo = require "apolune"
local numeric = require "support.numeric"
local close, map = numeric.close, numeric.map

local x, y = numeric.data(apo.random(1), 19)
local queries = numeric.points(apo.random(2), 5, 2)
queries[5][1] = x[3][1] -- a shared level, for the categorical kernel

local function covariance(reference, points, noise)
  return map(points, function(a, i)
    return map(points, function(b, j) return reference.covariance(a, b) + (i == j and noise or 0) end)
  end)
end

local function without(list, index)
  local rest = table.move(list, 1, #list, 1, {})
  table.remove(rest, index)
  return rest
end

for _, case in ipairs(numeric.kernels(apo.kernel)) do
  describe("a GP with the " .. case.name .. " kernel", function()
    local function new(rows, values)
      return apo.gp.new { x = rows, y = values, kernel = case.kernel, noise_variance = 0.02, mean = 2.5 }
    end
    local reference = numeric.gp(case.formula, x, y, 0.02, 2.5)

    it("gives the textbook posterior and likelihood", function()
      local gp = new(x, y)
      local means, sds = map(queries, reference.mean), map(queries, reference.sd)
      close({ means, sds }, { gp:predict(queries) }, 1e-9)
      close({ means[1], sds[1] }, { gp:mean(queries[1]), gp:sd(queries[1]) }, 1e-9)
      local totals = map(sds, function(sd) return math.sqrt(sd ^ 2 + 0.02) end)
      close({ means, totals }, { gp:predict(queries, { noise = true }) }, 1e-9)
      close({ means, covariance(reference, queries, 0) }, { gp:posterior(queries) }, 1e-9)
      close({ means, covariance(reference, queries, 0.02) }, { gp:posterior(queries, { noise = true }) }, 1e-9)
      close(reference.log_likelihood, gp:log_likelihood(), 1e-9)
      assert.same({ 0, {} }, { gp.jitter, gp.notes })
    end)

    it("leaves one out as a model without that observation would", function()
      local means, sds = new(x, y):leave_one_out()
      for i = 1, #x do
        close(
          { new(without(x, i), without(y, i)):predict({ x[i] }, { noise = true }) },
          { { means[i] }, { sds[i] } },
          1e-9
        )
      end
    end)

    it("grows from its prior, point by point, into the model built at once", function()
      local prior = new()
      local grown, whole = prior, new(x, y)
      for i = 1, #x do
        grown = grown:add(x[i], y[i])
      end
      close({ whole:posterior(queries) }, { grown:posterior(queries) }, 1e-9)
      close({ whole:leave_one_out() }, { grown:leave_one_out() }, 1e-9)
      close(whole:log_likelihood(), grown:log_likelihood(), 1e-9)
      assert.same({ 0, #x }, { prior.count, grown.count })
      local expected = covariance({ covariance = case.formula }, queries, 0)
      close({ { 2.5, 2.5, 2.5, 2.5, 2.5 }, expected }, { prior:posterior(queries) }, 1e-12)
    end)
  end)
end

describe("a GP", function()
  local case = numeric.kernels(apo.kernel)[3]

  it("is right at sizes on both sides of a vector and of a chunk", function()
    local points = numeric.points(apo.random(3), 101, 2)
    for _, count in ipairs { 1, 7, 8, 9, 255, 256, 257 } do
      local rows, values = numeric.data(apo.random(count), count)
      local gp = apo.gp.new { x = apo.array(rows), y = apo.array(values), kernel = case.kernel, noise_variance = 0.1 }
      local reference, means, sds = numeric.gp(case.formula, rows, values, 0.1, 0), gp:predict(points)
      close(reference.log_likelihood, gp:log_likelihood(), 1e-10)
      for _, i in ipairs { 1, 48, 49, 96, 97, 101 } do
        close({ reference.mean(points[i]), reference.sd(points[i]) }, { means[i], sds[i] }, 1e-10)
      end
    end
  end)

  it("takes a noise variance for each observation, also an added one", function()
    local noise = map(y, function(_, i) return 0.01 * i end)
    local reference = numeric.gp(case.formula, x, y, noise, 0)
    local gp =
      apo.gp.new { x = without(x, 1), y = without(y, 1), kernel = case.kernel, noise_variance = without(noise, 1) }
    gp = gp:add(x[1], y[1], { noise_variance = noise[1] })
    close({ map(queries, reference.mean), map(queries, reference.sd) }, { gp:predict(queries) }, 1e-10)
    close(reference.log_likelihood, gp:log_likelihood(), 1e-10)
  end)

  it("interpolates without noise", function()
    local means, sds = apo.gp.new({ x = { 0, 1, 3 }, y = { 5, -1, 2 } }):predict { 0, 1, 3 }
    close({ { 5, -1, 2 }, { 0, 0, 0 } }, { means, sds }, 1e-7)
  end)

  it("reads inputs by name, and text as categories", function()
    local rows = map(x, function(p, i) return { time = p[1], base = ({ "DBU", "KOH", "TEA" })[i % 3 + 1] } end)
    local function formula(a, b)
      return math.exp(-2 * (a.time - b.time) ^ 2) * (a.base == b.base and 1 or math.exp(-0.5 / 0.8 ^ 2))
    end
    local reference, query = numeric.gp(formula, rows, y, 0.1, 0), { base = "KOH", time = 0.3 }
    for _, kernel in ipairs {
      apo.kernel.se { inputs = { "time" }, lengthscales = 0.5 }
        * apo.kernel.categorical { inputs = { "base" }, lengthscales = 0.8 },
      apo.kernel.se { inputs = { "time", "base" }, lengthscales = { 0.5, 0.8 } },
    } do
      local gp = apo.gp.new { x = rows, y = y, kernel = kernel, noise_variance = 0.1 }
      close({ reference.mean(query), reference.sd(query) }, { gp:mean(query), gp:sd(query) }, 1e-10)
      numeric.refuses('did you mean "KOH"', gp.mean, gp, { base = "KOJ", time = 0 })
    end
  end)

  it("models a log-scaled factor in logarithms", function()
    local gp = apo.gp.new { inputs = { apo.continuous("c", 0.1, 100, { log = true }) }, x = { 1, 10 }, y = { 1, 2 } }
    local plain = apo.gp.new { x = { 0, math.log(10) }, y = { 1, 2 } }
    close(plain:mean(math.log(3)), gp:mean { c = 3 }, 1e-12)
  end)

  it("answers an empty question with empty lists", function()
    for _, gp in ipairs { apo.gp.new { noise_variance = 1 }, apo.gp.fit { x = x, y = y } } do
      close({ {}, {} }, { gp:predict {} }, 0)
      close({ {}, {} }, { gp:posterior {} }, 0)
      close({ {}, {} }, gp:sample({}, { n = 2, noise = true }), 0)
    end
    close({ {}, {} }, { apo.gp.fit({}):leave_one_out() }, 0)
  end)
end)

describe("samples of a GP", function()
  local case, points = numeric.kernels(apo.kernel)[2], { { 0.1, 1.2 }, { 0.2, 1.3 }, { 1.1, 0.4 } }
  local gp = apo.gp.new { x = x, y = y, kernel = case.kernel, noise_variance = 0.3, mean = 1 }
  local empty = apo.gp.new { kernel = case.kernel, mean = 1 }
  local posterior, prior = numeric.gp(case.formula, x, y, 0.3, 1), numeric.gp(case.formula, {}, {}, 0, 1)

  local function check_moments(reference, noise, draws)
    local means, expected = map(points, reference.mean), covariance(reference, points, noise)
    draws = draws:totable()
    for i = 1, #points do
      for j = 1, i do
        local sum, product = 0, 0
        for _, draw in ipairs(draws) do
          sum, product = sum + draw[i], product + (draw[i] - means[i]) * (draw[j] - means[j])
        end
        assert.near(means[i], sum / #draws, 4 * math.sqrt(expected[i][i] / #draws))
        assert.near(expected[i][j], product / #draws, 4 * math.sqrt(2 * expected[i][i] * expected[j][j] / #draws))
      end
    end
  end

  it("have the posterior's moments", function() check_moments(posterior, 0, gp:sample(points, { n = 10000 })) end)
  it("may include noise", function() check_moments(posterior, 0.3, gp:sample(points, { n = 10000, noise = true })) end)
  it("may come from the prior", function() check_moments(prior, 0, gp:sample(points, { n = 10000, prior = true })) end)
  it("need no data", function() check_moments(prior, 0, empty:sample(points, { n = 10000 })) end)

  it("follow their seed", function()
    assert.same(gp:sample(points, { seed = 4 }):totable(), gp:sample(points, { seed = 4 }):totable())
    assert.not_same(gp:sample(points, { seed = 4 }):totable(), gp:sample(points, { seed = 5 }):totable())
  end)

  it("pass through exact data on a grid so fine that its covariance is singular", function()
    local exact = apo.gp.new { x = { 0.25, 0.5 }, y = { 1, -1 }, kernel = "se", lengthscales = 0.3 }
    local draw = exact:sample(numeric.list(200, function(i) return i / 200 end))[1]
    close({ 1, -1 }, { draw[50], draw[100] }, 1e-4)
  end)
end)
