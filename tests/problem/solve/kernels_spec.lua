local apo = require "apolune"
local numeric = require "support.numeric"
local kernel = apo.kernel

local x = numeric.points(apo.random(1), 25, 2)
local y = numeric.map(x, function(p) return math.sin(4 * p[1]) + math.sin(5 * p[2]) + p[1] ^ 2 end)
local GRID = numeric.list(41 * 41, function(i) return { (i - 1) // 41 / 40, (i - 1) % 41 / 40 } end)

local function model(covariance)
  return apo.gp.new { x = x, y = y, kernel = covariance, noise_variance = 1e-3, mean = 0 }
end
local function linear(variance) return kernel.linear { lengthscales = 0.5, offset = 0.5, variance = variance } end
local function leaf(name, scale) return kernel[name] { lengthscales = scale, variance = 1 } end
local periodic = kernel.periodic { lengthscales = 1.5, period = 1.7, variance = 1 }

-- Bounds of first order would need millions of nodes for this tolerance.
local function closes_quickly(f)
  local r =
    apo.solve { minimize = f, lower = { 0, 0 }, upper = { 1, 1 }, abs_tol = 1e-5, rel_tol = 0, node_limit = 2000 }
  assert.equal("optimal", r.status)
  for _, point in ipairs(GRID) do
    assert(r.bound <= f(point))
  end
end

describe("a proof converges to second order", function()
  for name, covariance in pairs {
    ["a trend"] = linear(0.3) + leaf("matern52", 0.5),
    ["a quadratic trend"] = leaf("matern52", 0.5) + linear(0.3) * linear(1),
    ["a cubic"] = (1 + linear(1)) * (1 + linear(1)) * (1 + linear(1)),
    ["a product"] = leaf("matern52", 0.7) * leaf("se", 1.5),
    ["a rational quadratic"] = kernel.rational_quadratic { lengthscales = 0.4, alpha = 1.5, variance = 1 },
    ["a period"] = periodic,
    ["a trend and a fading period"] = linear(0.3) + periodic * leaf("se", 1),
  } do
    it("with " .. name, function()
      local gp = model(covariance)
      for _, kappa in ipairs { 0, 2, -2 } do
        closes_quickly(function(p) return gp:mean(p) + kappa * gp:sd(p) end)
      end
    end)
  end

  it("with an average of models that have trends", function()
    local first = model(leaf("matern52", 0.5) + linear(0.3) * linear(1))
    local second = model(leaf("se", 0.3) + linear(1))
    closes_quickly(function(p) return (first:mean(p) + second:mean(p)) / 2 end)
    closes_quickly(function(p) return (first:mean(p) + first:sd(p) + second:mean(p) + second:sd(p)) / 2 end)
  end)
end)
