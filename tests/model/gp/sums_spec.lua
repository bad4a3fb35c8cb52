local apo = require "apolune"
local numeric = require "support.numeric"
local kernel = apo.kernel

describe("a proof about a sum of kernels", function()
  local x = numeric.points(apo.random(1), 40, 4)
  local y = numeric.map(x, function(p, i)
    p[5], p[6] = 1, i % 3
    return math.sin(4 * p[1] * p[2]) + math.cos(3 * p[3]) + p[4] * (1 - p[4]) + 0.3 * p[6]
  end)
  local all = kernel.matern52 { inputs = { 1, 2, 3, 4 } }
  local offsets = kernel.linear { inputs = { 5 }, offset = 0, lengthscales = 1 }
    * kernel.categorical { inputs = { 6 }, lengthscales = 1e-3 }

  for name, case in pairs {
    ["main effects"] = {
      all + kernel.se { inputs = { 3 } } + kernel.matern32 { inputs = { 4 } } + kernel.constant(),
      0,
    },
    ["no plate"] = { all + offsets, 0 },
    ["a plate's offset"] = { all + offsets, 1 },
    ["a variance beyond that of any observation"] = { all + offsets, 30 },
  } do
    it("is true and short with " .. name, function()
      local gp = apo.gp.fit { x = x, y = y, kernel = case[1] }
      local function row(p) return { p[1], p[2], p[3], p[4], case[2], 2 } end
      local function score(p) return gp:mean(row(p)) + 2 * gp:sd(row(p)) end
      local result = apo.solve { maximize = score, lower = { 0, 0, 0, 0 }, upper = { 1, 1, 1, 1 }, rel_tol = 1e-5 }
      assert.equal("optimal", result.status)
      assert.is_true(result.nodes < 5000)
      for i, p in ipairs(numeric.points(apo.random(2), 600, 4)) do
        local near = numeric.map(p, function(value, j) return result.x[j] + 0.99 ^ i * (value - result.x[j]) end)
        assert.is_true(score(near) <= result.bound)
      end
    end)
  end
end)

describe("a proof over a whole number that a model reads only as a level", function()
  local x = numeric.points(apo.random(1), 40, 2)
  local y = numeric.map(x, function(p, i)
    p[3] = i % 3
    return math.sin(4 * p[1] * p[2]) + 0.3 * p[3]
  end)
  local smooth, levels = kernel.matern52 { inputs = { 1, 2 } }, kernel.categorical { inputs = { 3 } }

  for name, each in pairs { sum = smooth + levels, product = smooth * levels } do
    it("is short, and agrees with a proof for each level, in a " .. name, function()
      local gp = apo.gp.fit { x = x, y = y, kernel = each }
      local function solve(low, high)
        return apo.solve {
          maximize = function(p) return gp:mean { p.a, p.b, p.n } + 2 * gp:sd { p.a, p.b, p.n } end,
          factors = { apo.continuous("a", 0, 1), apo.continuous("b", 0, 1), apo.integer("n", low, high) },
          rel_tol = 1e-5,
          node_limit = 5000,
        }
      end
      local result = solve(0, 2)
      assert.equal("optimal", result.status)
      local best = math.max(solve(0, 0).value, solve(1, 1).value, solve(2, 2).value)
      assert.near(best, result.value, 1e-4)
      assert.is_true(best <= result.bound)
    end)
  end
end)
