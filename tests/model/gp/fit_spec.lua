local apo = require "apolune"
local numeric = require "support.numeric"
local close, map, kernel = numeric.close, numeric.map, apo.kernel

local x, y = numeric.data(apo.random(1), 40)
local queries = numeric.points(apo.random(2), 6, 2)

local function rebuilt(found)
  return apo.gp.new { x = x, y = y, kernel = found.kernel, noise_variance = found.noise_variance, mean = found.mean }
end

describe("apo.gp.fit", function()
  it("estimates the mean by generalized least squares, within its bounds", function()
    local case = numeric.kernels(kernel)[3]
    local function fit(mean)
      return apo.gp.fit { x = x, y = y, kernel = case.kernel, noise_variance = 0.01, mean = mean }
    end
    local reference = numeric.gp(case.formula, x, y, 0.01)
    close(reference.constant, fit():hyperparameters().mean, 1e-10)
    close(reference.log_likelihood, fit():log_likelihood(), 1e-10)
    assert.equal(-2, fit({ max = -2 }):hyperparameters().mean)
    assert.equal(7, fit(7):hyperparameters().mean)
  end)

  for _, name in ipairs { "matern12", "matern32", "matern52", "se", "rational_quadratic" } do
    it("reaches a peak of the " .. name .. " likelihood with the priors off", function()
      local gp = apo.gp.fit { x = x, y = y, kernel = name, priors = false }
      local found = gp:hyperparameters()
      local peak = { found.signal_variance, found.noise_variance, found.mean, found.kernel.alpha or 1 }
      table.move(found.lengthscales, 1, 2, 5, peak)
      for p = 1, #peak do
        for _, ratio in ipairs { 0.9, 0.99, 1.01, 1.1 } do
          local at = map(peak, function(value, q) return q == p and value * ratio or value end)
          local moved =
            kernel[name] { variance = at[1], lengthscales = { at[5], at[6] }, alpha = found.kernel.alpha and at[4] }
          local gain = rebuilt({ kernel = moved, noise_variance = at[2], mean = at[3] }):log_likelihood()
            - gp:log_likelihood()
          assert(gain < 1e-4, ("hyperparameter %d times %g gains %g"):format(p, ratio, gain))
        end
      end
      assert.is_true(gp:log_likelihood() > apo.gp.fit({ x = x, y = y, kernel = name }):log_likelihood())
    end)
  end

  it("returns hyperparameters that build the same model", function()
    for _, given in ipairs {
      "matern32",
      kernel.rational_quadratic { inputs = { 2, 1 } },
      kernel.linear() + kernel.se { inputs = { 2 } } * kernel.periodic { inputs = { 1 } } + kernel.constant(),
      kernel.categorical { inputs = { 2 } } + 2 * kernel.se(),
    } do
      local gp = apo.gp.fit { x = x, y = y, kernel = given }
      local again = rebuilt(gp:hyperparameters())
      close({ gp:predict(queries, { noise = true }) }, { again:predict(queries, { noise = true }) }, 1e-12)
      close(gp:log_likelihood(), again:log_likelihood(), 1e-12)
    end
  end)

  it("fits sums and products about as well by default as from many starts", function()
    local offsets = kernel.linear { inputs = { 3 }, offset = 0, lengthscales = 1 }
      * kernel.categorical { inputs = { 4 }, lengthscales = 1e-3 }
    local both = kernel.matern52 { inputs = { 1, 2 } }
    local effects = kernel.matern52 { inputs = { 1 } } + kernel.se { inputs = { 4 } }
    for _, given in ipairs { both + offsets, both + effects } do
      for seed = 1, 3 do
        local rows, values = numeric.data(apo.random(seed), 90)
        for i, row in ipairs(rows) do
          row[3], row[4], values[i] = 1, i % 4, values[i] + 0.5 * math.sin(i % 4)
        end
        local thorough = apo.gp.fit { x = rows, y = values, kernel = given, starts = 10 }
        assert.near(thorough:log_likelihood(), apo.gp.fit({ x = rows, y = values, kernel = given }):log_likelihood(), 1)
      end
    end
  end)

  it("keeps fixed hyperparameters exactly and fits the others", function()
    local found = apo.gp.fit({ x = x, y = y, lengthscales = { 0.3, {} }, noise_variance = 0.013 }):hyperparameters()
    assert.same({ 0.3, 0.013 }, { found.lengthscales[1], found.noise_variance })
    assert.is_true(found.lengthscales[2] > 0.7)
  end)

  it("never steps over a bound, not even by rounding", function()
    for step = 1, 20 do
      local most, least = 0.001 * step, 2.5 + step
      local options = { x = x, y = y, signal_variance = { max = most }, noise_variance = { min = least } }
      local found = apo.gp.fit(options):hyperparameters()
      assert.is_true(found.signal_variance <= most and found.noise_variance >= least)
      close({ most, least }, { found.signal_variance, found.noise_variance }, 1e-12)
    end
  end)

  it("fits the noise of only those observations that state none", function()
    local random = apo.random(3)
    local rows = numeric.list(200, function(i) return i / 200 end)
    local values = map(rows, function(t, i) return math.sin(5 * t) + (i % 2 == 0 and 1 or 0.05) * random:normal() end)
    local noise = map(rows, function(_, i) return i % 2 == 0 and 1 end)
    assert.near(0.05, apo.gp.fit({ x = rows, y = values, noise_variance = noise }).noise_variance ^ 0.5, 0.01)
  end)

  it("finds a period from a rough start", function()
    local rows = numeric.list(50, function(i) return i / 10 end)
    local values = map(rows, function(t) return math.exp(math.sin(2 * math.pi * t / 1.3)) end)
    local gp = apo.gp.fit { x = rows, y = values, kernel = kernel.periodic { period = { start = 1.2 } } }
    assert.near(1.3, gp:hyperparameters().kernel.period[1], 1e-3)
  end)

  it("recovers the noise, the function and the idle input from many points", function()
    local rows, values = numeric.data(apo.random(4), 600)
    for i, row in ipairs(rows) do
      row[3] = i * 0.618 % 1
    end
    local gp = apo.gp.fit { x = rows, y = values }
    local scales = gp:hyperparameters().lengthscales
    assert.near(0.1, gp.noise_variance ^ 0.5, 0.01)
    assert.near(3 + math.sin(3) + 0.5, gp:mean { 0.5, 0.5, 0.5 }, 0.05)
    assert.is_true(scales[3] > 10 * scales[1])
  end)

  it("predicts a constant from data without spread", function()
    for _, values in ipairs { { 4 }, { 0, 0, 0 }, { 0.1, 0.1, 0.1 } } do
      local gp = apo.gp.fit { x = map(values, function(_, i) return i end), y = values }
      close(values[1], gp:mean(7), 1e-9)
      assert.is_true(gp:sd(7) > 0 and gp:sd(7) < math.huge)
    end
  end)
end)

describe("clustered inputs without noise", function()
  local rows = numeric.list(11, function(i) return i <= 10 and 0.5 or 0.5 + 1e-13 end)
  local values = numeric.list(11, function(i) return 0.98 + 0.02 * i end)

  local function check_reported(gp, words)
    assert.is_true(gp.jitter > 0)
    assert.matches(words, table.concat(gp.notes))
    assert.near(1.1, gp:mean(0.5), 0.1)
    for _, sd in ipairs(select(2, gp:predict { 0, 0.5, 0.5 + 1e-13, 1 })) do
      assert.is_true(sd >= 0)
    end
  end

  it("get jitter, which is reported", function() check_reported(apo.gp.new { x = rows, y = values }, "was added") end)

  it(
    "get jitter when they are added",
    function() check_reported(apo.gp.new({ x = { 0.5 }, y = { 1.1 } }):add(0.5, 1.1), "was added") end
  )

  it("are reported as a conflict by a fit, also after another point is added", function()
    local gp = apo.gp.fit { x = rows, y = values, noise_variance = 0 }
    check_reported(gp, "conflicts with the stated noise")
    check_reported(gp:add(0.9, 1.1), "conflicts with the stated noise")
  end)
end)

describe("a fit in other units", function()
  local function predictions(name, units)
    local scale, shift, width, origin = units.scale or 1, units.shift or 0, units.width or 1, units.origin or 0
    local function placed(row) return { origin + width * row[1], row[2] } end
    local values = map(y, function(value) return shift + scale * value end)
    local gp = apo.gp.fit { x = map(x, placed), y = values, kernel = name }
    local means, sds = gp:predict(map(queries, placed), { noise = true })
    return {
      map(means, function(mean) return (mean - shift) / scale end),
      map(sds, function(sd) return sd / scale end),
      gp:log_likelihood() + #y * math.log(scale),
    }
  end

  for name, given in pairs { matern52 = "matern52", ["a sum"] = kernel.se() + kernel.linear() } do
    it("predicts the same with " .. name, function()
      local expected = predictions(given, {})
      for _, units in ipairs {
        { scale = 1e-12 },
        { scale = 1e12 },
        { shift = 1e9 },
        { origin = 1e-9, width = 4e-9 },
        { origin = 1e9, width = 10 },
      } do
        close(expected, predictions(given, units), 1e-5)
      end
    end)
  end
end)
