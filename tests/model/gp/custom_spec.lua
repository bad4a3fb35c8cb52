local apo = require "apolune"
local numeric = require "support.numeric"
local close, map, refuses, kernel, exp = numeric.close, numeric.map, numeric.refuses, apo.kernel, apo.math.exp

local x, y = numeric.data(apo.random(1), 60)
local queries = numeric.points(apo.random(2), 70, 2)

local function gaussian(a, b, p) return exp(-(((a[1] - b[1]) / p.l1) ^ 2 + ((a[2] - b[2]) / p.l2) ^ 2) / 2) end
local function brownian(a, b) return apo.math.min(a[1], b[1]) end
local function laplace(a, b, p) return exp(-apo.math.sqrt((a[1] - b[1]) ^ 2) / p.l) end

describe("apo.kernel.custom", function()
  local combined = kernel.custom(brownian, { inputs = { 2 }, variance = 2 }) * kernel.se { inputs = { 1 } }
    + kernel.custom(laplace, { inputs = { 1 }, parameters = { l = 0.7 } })
  local function formula(a, b)
    return 2 * math.min(a[2], b[2]) * math.exp(-(a[1] - b[1]) ^ 2 / 2) + math.exp(-math.abs(a[1] - b[1]) / 0.7)
  end

  it("gives the textbook posterior in sums and products", function()
    for _, count in ipairs { 1, 9, 260 } do
      local rows, values = numeric.data(apo.random(count), count + 1)
      local reference = numeric.gp(formula, rows, values, 0.05, 0)
      local row, value = table.remove(rows), table.remove(values)
      local gp = apo.gp.new({ x = rows, y = values, kernel = combined, noise_variance = 0.05 }):add(row, value)
      rows[count + 1], values[count + 1] = row, value
      collectgarbage()
      close({ map(queries, reference.mean), map(queries, reference.sd) }, { gp:predict(queries) }, 1e-9)
      close(reference.log_likelihood, gp:log_likelihood(), 1e-9)
    end
  end)

  it("has exact gradients in the inputs", function()
    local gp = apo.gp.new { x = x, y = y, kernel = combined, noise_variance = 0.05 }
    local function score(row) return gp:mean(row) + 3 * gp:sd(row) end
    local traced = apo.trace(score, { 0, 0 }, { 1, 1 })
    for i = 1, 5 do
      close(numeric.gradient(score, queries[i]), traced:gradient(queries[i]), 1e-5)
    end
  end)

  it("is fitted to the peak that the built-in kernel of the same formula reaches", function()
    local own = kernel.custom(gaussian, { parameters = { l1 = 0.5, l2 = { min = 0.01, max = 100 } } })
    local gp = apo.gp.fit { x = x, y = y, kernel = kernel.linear() + own, priors = false }
    local built_in = apo.gp.fit { x = x, y = y, kernel = kernel.linear() + kernel.se(), priors = false }
    local found = gp:hyperparameters()
    close(built_in:log_likelihood(), gp:log_likelihood(), 1e-4)
    close(built_in:hyperparameters().kernel.right.lengthscales[1], found.kernel.right.parameters.l1, 1e-2)
    found.x, found.y = x, y
    close({ gp:predict(queries) }, { apo.gp.new(found):predict(queries) }, 1e-10)
    assert.same(found.kernel, apo.gp.fit({ x = x, y = y, kernel = found.kernel }):hyperparameters().kernel)
  end)

  it("sees names, levels and the user's units, and steers a campaign without a certificate", function()
    local factors = { apo.continuous("c", 1, 100, { log = true }), apo.categorical("base", { "DBU", "TEA", "KOH" }) }
    local function alike(a, b, p) return (a.base == b.base and 1 or p.share) * exp(-apo.math.log(a.c / b.c) ^ 2 / 8) end
    local own = kernel.custom(alike, { parameters = { share = 0.5 } })
    local rows = { { c = 2, base = "DBU" }, { c = 50, base = "KOH" } }
    local _, covariance = apo.gp.new({ inputs = factors, kernel = own }):posterior(rows)
    close(alike(rows[1], rows[2], { share = 0.5 }), covariance[1][2], 1e-12)
    local campaign = apo.campaign {
      factors = factors,
      responses = {
        apo.minimize(
          "y",
          { model = { kernel = kernel.custom(alike, { parameters = { share = { min = 0.1, max = 1 } } }) } }
        ),
      },
      evaluate = function(run) return math.log(run.c / 10) ^ 2 + (run.base == "TEA" and 0 or 1) end,
      budget = 16,
    }
    campaign:run()
    assert.is_true(campaign:best().results.y < 0.01)
    assert.is_nil(campaign:runs()[16].certificate)
  end)

  it("admits no proof", function()
    local gp = apo.gp.new { x = x, y = y, kernel = combined, noise_variance = 0.05 }
    local function mean(row) return gp:mean(row) end
    refuses("nothing can be proven", apo.solve, { minimize = mean, lower = { 0, 0 }, upper = { 1, 1 } })
    refuses("nothing can be proven", apo.enclose, mean, { 0, 0 }, { 1, 1 })
  end)

  it("serves a campaign that has blocks", function()
    local cauchy = kernel.custom(function(a, b) return 1 / (1 + (3 * (a.t - b.t)) ^ 2) end)
    local c = apo.campaign {
      factors = { apo.continuous("t", 0, 1), apo.block "day" },
      responses = { apo.maximize("y", { model = { kernel = cauchy } }) },
    }
    for i = 1, 10 do
      c:add({ t = i / 10, day = "day " .. i % 2 }, math.sin(i / 2))
    end
    assert.near(math.sin(2.25), c:predict({ t = 0.45 }).y.mean, 0.05)
  end)

  it("names what is wrong", function()
    local function fit(f, parameters)
      apo.gp.fit { x = x, y = y, kernel = kernel.custom(f, { parameters = parameters }) }
    end
    refuses("is not symmetric, at a = {", fit, function(a, b) return exp(a[1] - b[1]) end)
    refuses("is not finite, at a = {", fit, function(a, b) return apo.math.log(a[1] - b[1]) end)
    refuses("is not positive semidefinite", fit, function(a, b) return (a[1] - b[1]) ^ 2 end)
    local function power(a, b, p) return exp(-apo.math.abs(a[1] - b[1]) ^ p.power) end
    refuses("not positive semidefinite with the parameters { power = 2.5 }", fit, power, { power = 2.5 })
    refuses("parameters.power must be above 0", fit, power, { power = -1 })
    refuses('there is no parameter "power"', fit, power)
    refuses('has no input "pH"', fit, function(a) return a.pH end)
    refuses("must return a number", fit, function() end)
    refuses("write apo.math.exp", fit, function(a) return math.exp(a[1]) end)
    refuses("cannot be opaque", fit, apo.opaque(brownian))
    local gp = apo.gp.new { x = x, y = y, noise_variance = 1 }
    refuses("no model", fit, function(a, b) return gp:mean { a[1], a[2] } * gp:mean { b[1], b[2] } end)
    refuses("the formula must be a function", kernel.custom, {})
  end)
end)
