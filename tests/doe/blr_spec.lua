local apo = require "apolune"
local designs = require "support.designs"
local numeric = require "support.numeric"

local close, refuses, map, list = numeric.close, numeric.refuses, numeric.map, numeric.list

local function basis(x) return { 1, x[1], apo.math.sin(3 * x[2]), x[1] * x[2] } end
local VARIANCES, MEANS = { 4, 1, 0.5, 2 }, { 1, 0, -1, 0.5 }

local function dot(a, b, weights)
  return designs.sum(a, function(value, j) return value * b[j] * (weights and weights[j] or 1) end)
end

local x, y = numeric.data(apo.random(1), 12)
local noise, points = list(12, function(i) return 0.01 * i end), numeric.points(apo.random(2), 4, 2)

---The same model in function space, which has no weights.
local function twin(count)
  local residuals = list(count, function(i) return y[i] - dot(MEANS, basis(x[i])) end)
  return numeric.gp(
    function(a, b) return dot(basis(a), basis(b), VARIANCES) end,
    { table.unpack(x, 1, count) },
    residuals,
    noise,
    0
  )
end

local function new(rows, values, variances)
  return apo.blr.new {
    x = rows,
    y = values,
    basis = basis,
    prior_mean = MEANS,
    prior_variance = VARIANCES,
    noise_variance = variances,
  }
end

describe("a Bayesian regression", function()
  local model, reference = new(x, y, noise), twin(12)

  it("is the Gaussian process of its basis", function()
    local means, sds = model:predict(points)
    for i, point in ipairs(points) do
      local expected = { reference.mean(point) + dot(MEANS, basis(point)), reference.sd(point) }
      close({ expected, expected }, { { means[i], sds[i] }, { model:mean(point), model:sd(point) } }, 1e-10)
    end
    close(sds[1] ^ 2 + 0.065, select(2, model:predict(points, { noise = true }))[1] ^ 2, 1e-12)
    close(reference.log_likelihood, model:log_likelihood(), 1e-10)
  end)

  it("learns one observation at a time what it learns from all at once", function()
    local grown = new(nil, nil, 1)
    close({ MEANS, 0.5, 0 }, { (grown:weights()), select(2, grown:weights())[3][3], grown:log_likelihood() }, 1e-14)
    for i = 1, 12 do
      grown = grown:add(x[i], y[i], { noise_variance = noise[i] })
    end
    close({ model:weights() }, { grown:weights() }, 1e-13)
    close(model:log_likelihood(), grown:log_likelihood(), 1e-13)
    local means, sds = grown:leave_one_out()
    local others = twin(11)
    close(
      { others.mean(x[12]) + dot(MEANS, basis(x[12])), others.sd(x[12]) ^ 2 + noise[12] },
      { means[12], sds[12] ^ 2 },
      1e-9
    )
  end)

  it("draws weights with their covariance, and the lines of those weights", function()
    local means, covariance = model:weights()
    local draws = model:sample_weights({ n = 4000, seed = 5 }):totable()
    for _, pair in ipairs { { 1, 1 }, { 1, 3 }, { 2, 4 }, { 4, 4 } } do
      local i, j, sum = pair[1], pair[2], 0
      for _, draw in ipairs(draws) do
        sum = sum + (draw[i] - means[i]) * (draw[j] - means[j])
      end
      assert.near(covariance[i][j], sum / #draws, 0.08 * math.sqrt(covariance[i][i] * covariance[j][j]))
    end
    close(dot(draws[2], basis(points[3])), model:sample(points, { n = 2, seed = 5 })[2][3], 1e-12)
  end)

  it("fits the variances at which the evidence is greatest, and prefers the true degree", function()
    local random = apo.random(3)
    local at = list(60, function() return random:uniform(-1, 1) end)
    local values = map(at, function(v) return 1 - v + 2 * v ^ 2 + 0.1 * random:normal() end)
    local fitted = apo.blr.fit { x = at, y = values, basis = "quadratic", priors = false }
    local found = fitted:hyperparameters()
    for _, change in ipairs { { 1.05, 1 }, { 0.95, 1 }, { 1, 1.05 }, { 1, 0.95 } } do
      local other = apo.blr.new {
        x = at,
        y = values,
        basis = "quadratic",
        prior_mean = found.prior_mean,
        prior_variance = change[1] * found.prior_variance[1],
        noise_variance = change[2] * found.noise_variance,
      }
      assert.is_true(other:log_likelihood() < fitted:log_likelihood())
    end
    for _, degree in ipairs { "linear", { "cubic", "x^4", "x^5" } } do
      assert.is_true(apo.blr.fit({ x = at, y = values, basis = degree }):log_likelihood() < fitted:log_likelihood())
    end
  end)

  it("is bounded by the solver", function()
    local best = apo.solve {
      maximize = function(at) return model:mean(at) + 2 * model:sd(at) end,
      lower = { 0, 0 },
      upper = { 1, 1 },
    }
    assert.equal("optimal", best.status)
    for _, point in ipairs(numeric.points(apo.random(4), 200, 2)) do
      assert.is_true(model:mean(point) + 2 * model:sd(point) <= best.bound)
    end
  end)

  it("leads a campaign to the peak of a quadratic", function()
    local random = apo.random(1)
    local campaign = apo.campaign {
      factors = { apo.continuous("t", 20, 100), apo.categorical("base", { "p", "q" }) },
      responses = { apo.maximize("y", { model = apo.blr.model { basis = "quadratic" } }) },
      evaluate = function(at) return (at.base == "q" and 9 or 0) - (at.t / 10 - 7) ^ 2 + 0.05 * random:normal() end,
      budget = 10,
    }
    campaign:run()
    campaign:ask(3)
    assert.equal("q", campaign:best().settings.base)
    assert.near(70, campaign:best({ predicted = true }).settings.t, 0.5)
  end)

  it("names what is wrong", function()
    refuses("needs the noise_variance", apo.blr.new, { x = x, y = y })
    refuses("x has 12 rows, but y has 1 values", new, x, { 1 }, 1)
    refuses("noise_variance must have 12 values", new, x, y, { 1, 2 })
    refuses(
      "the basis gave 2 values, but there are 4",
      apo.blr.fit,
      { x = x, y = y, prior_mean = MEANS, basis = function(r) return r end }
    )
    refuses(
      "the basis at x[1][1] must be a finite number",
      apo.blr.fit,
      { x = { 0 }, y = { 1 }, basis = function(v) return { 1 / v } end }
    )
    refuses("prior_variance must be above 0", apo.blr.new, { prior_variance = 0, noise_variance = 1 })
  end)
end)
