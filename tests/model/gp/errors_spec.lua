local apo = require "apolune"
local numeric = require "support.numeric"
local tables = require "apolune.base.tables"
local refuses, kernel = numeric.refuses, apo.kernel

local NAN = 0 / 0

local DATA = { x = { { 0, 0 }, { 1, 0.5 }, { 0.5, 1 } }, y = { 1, 2, 4 } }
local function with(changes) return tables.copy(DATA, changes) end

describe("a GP names what it refuses:", function()
  for _, case in ipairs {
    { 'did you mean "lengthscales"', { lenghtscales = 1 } },
    { 'did you mean "matern52"', { kernel = "mattern52" } },
    { "kernel cannot be false", { kernel = false } },
    { "x must be a list of rows", { x = "rows" } },
    { "x[2] has 1 numbers, but x[1] has 2", { x = { { 0, 0 }, { 1 }, { 2, 2 } } } },
    { "x[2] has 3 numbers", { x = { { 0, 0 }, { 1, 1, [4] = 1 }, { 2, 2 } } } },
    { "x[3][2] must be a finite number, got NaN", { x = { { 0, 0 }, { 1, 1 }, { 2, NAN } } } },
    { 'x[2]: "b" must be a finite number, got nil', { x = { { a = 0, b = 0 }, { a = 1 }, { a = 2, b = 2 } } } },
    { 'x[2] has "b", but x[1] does not', { x = { { a = 0 }, { a = 1, b = 1 }, { a = 2, b = 2 } } } },
    { 'input "a" is listed twice', { inputs = { "a", "a" } } },
    { "y[2] must be a finite number, got infinity", { y = { 1, math.huge, 3 } } },
    { "y[2] must be a finite number, got string", { y = { 1, "2", 3 } } },
    { "y must be a list of numbers", { y = { { 1 }, { 2 }, { 3 } } } },
    { "x has 3 rows, but y has 2 values", { y = { 1, 2 } } },
    { "lengthscales has 3 values for 2 inputs", { lengthscales = { 1, 1, 1 } } },
    { "lengthscales[2] must be above 0", { lengthscales = { 1, 0 } } },
    { "signal_variance must be above 0", { signal_variance = -1 } },
    { "signal_variance must be a finite number", { signal_variance = "1" } },
    { "noise_variance must be at least 0", { noise_variance = -1 } },
    { "noise_variance must be a finite number, got false", { noise_variance = false } },
    { "noise_variance has 2 values for 3 observations", { noise_variance = { 1, 1 } } },
    { "noise_variance[2] must be a finite number, got NaN", { noise_variance = { 1, NAN, 1 } } },
    { "mean must be a finite number, got NaN", { mean = NAN } },
    { "a kernel's input must be at most 2", { kernel = kernel.se { inputs = { 3 } } } },
    { 'did you mean "time"', { inputs = { "time", "dose" }, kernel = kernel.se { inputs = { "tine" } } } },
    { "to the parts of a combined kernel", { kernel = kernel.se() + kernel.se(), lengthscales = 1 } },
    { "a constant kernel has no lengthscales", { kernel = "constant", lengthscales = 1 } },
    { "cannot read the categorical input", { x = { "a", "b", "a" }, kernel = "linear" } },
  } do
    it(case[1], function()
      refuses(case[1], apo.gp.new, with(case[2]))
      refuses(case[1], apo.gp.fit, with(case[2]))
    end)
  end

  it("the options of a fit", function()
    refuses("lengthscales: min is above max", apo.gp.fit, with { lengthscales = { min = 2, max = 1 } })
    refuses('did you mean "max"', apo.gp.fit, with { noise_variance = { mox = 1 } })
    refuses("noise_variance.start must be above 0", apo.gp.fit, with { noise_variance = { start = 0 } })
    refuses("priors must be true or false", apo.gp.fit, with { priors = "no" })
    refuses("starts must be at least 1", apo.gp.fit, with { starts = 0 })
    refuses("y must vary by", apo.gp.fit, with { y = { 1e300, -1e300, 0 } })
    refuses("input 1 must vary by", apo.gp.fit, with { x = { 1e308, -1e308, 0 } })
  end)

  it("the parts of a kernel", function()
    refuses('did you mean "period"', kernel.periodic, { periods = 1 })
    refuses("kernel cannot be true", function() return kernel.se() + true end)
    refuses("limited to 64 parts", function()
      local sum = kernel.se()
      for _ = 1, 7 do
        sum = sum + sum
      end
    end)
  end)

  it("the arguments of its methods", function()
    local gp = apo.gp.new(with {})
    refuses("call it with a colon", gp.predict, { { 0, 0 } })
    refuses("rows must be a list of rows of 2 numbers", gp.predict, gp, { 0, 0 })
    refuses('did you mean "noise"', gp.predict, gp, {}, { noisy = true })
    refuses("x has 3 values, but the model has 2 inputs", gp.mean, gp, { 0, 0, 0 })
    refuses("x[2] must be a finite number, got NaN", gp.sd, gp, { 0, NAN })
    refuses("sample: n must be at least 1", gp.sample, gp, { { 0, 0 } }, { n = 0 })
    refuses("add: y must be a finite number", gp.add, gp, { 0, 0 }, NAN)
    refuses("add: x[1] must be a finite number, got nil", gp.add, gp, nil, 1)
    refuses("add: x has 1 values, but the model has 2 inputs", gp.add, gp, { 0 }, 1)
  end)

  it("at the caller's line", function()
    local line = debug.getinfo(1, "l").currentline + 1
    refuses("errors_spec.lua:" .. line .. ":", function() return apo.gp.fit { x = 1 } end)
  end)
end)
