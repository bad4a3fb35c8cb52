-- How close the default strategy comes to the optimum of generated problems. Each seed shifts, rotates and
-- rescales its problem anew. Choose defaults on half 1, and confirm them on half 2.
--   apolune scripts/bench/regret.lua [--half 1|2] [--repeats N] [--seed N]
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local apo = require "apolune"
local common = require "common"

local options = common.start { half = 1, repeats = 10 }
local FLOOR, SAMPLED = 1e-3, 200

local function sum(count, term)
  local total = 0
  for j = 1, count do
    total = total + term(j)
  end
  return total
end

local function list(count, item)
  local items = {}
  for j = 1, count do
    items[j] = item(j)
  end
  return items
end

local function square(z)
  return sum(#z, function(j) return z[j] ^ 2 end)
end

---Each makes a function whose least value is 0, at the origin.
local FAMILIES = {
  ellipsoid = function(d)
    return function(z)
      return sum(d, function(j) return 30 ^ (j / d) * z[j] ^ 2 end)
    end
  end,
  valley = function(d)
    return function(z)
      return z[1] ^ 2 + sum(d - 1, function(j) return 10 * (z[j + 1] - 2 * z[j] ^ 2) ^ 2 end)
    end
  end,
  powers = function(d)
    return function(z)
      return sum(d, function(j) return math.abs(2 * z[j]) ^ (2 + 3 * (j - 1) / d) end)
    end
  end,
  ripples = function(d)
    return function(z)
      return sum(d, function(j) return z[j] ^ 2 + 0.04 * (1 - math.cos(18 * z[j])) end)
    end
  end,
  cone = function()
    return function(z) return math.log(1 + 5 * math.sqrt(square(z))) end
  end,
  wells = function(d, random)
    local centres = list(4, function(k)
      return list(d, function() return k > 1 and 0.3 * random:normal() or 0 end)
    end)
    return function(z)
      local depth = 0
      for k, centre in ipairs(centres) do
        local distance = sum(d, function(j) return (z[j] - centre[j]) ^ 2 end)
        depth = math.max(depth, (1.15 - 0.15 * k) * math.exp(-30 / d * distance))
      end
      return 1 - depth
    end
  end,
  -- The distance between two points of a Gaussian process with three outputs, drawn by random features.
  draw = function(d, random)
    local waves = list(24, function()
      return list(d + 1, function() return 5 / math.sqrt(d) * random:normal() end)
    end)
    return function(z)
      return math.sqrt(sum(3, function(output)
        return sum(8, function(k)
          local wave = waves[8 * output - 8 + k]
          return math.cos(sum(d, function(j) return wave[j] * z[j] end) + 9 * wave[d + 1]) - math.cos(9 * wave[d + 1])
        end) ^ 2
      end) + 1 + square(z)) - 1
    end
  end,
}

-- The family, factors and budget; how many factors are categorical; the noise as a share of a typical regret.
local HALVES = {
  {
    { "valley", 2, 25 },
    { "wells", 2, 30 },
    { "draw", 3, 35 },
    { "cone", 4, 40 },
    { "wells", 5, 50 },
    { "powers", 5, 40 },
    { "ripples", 8, 50 },
    { "wells", 4, 40, noise = 0.05 },
    { "ellipsoid", 4, 35, categorical = 1 },
    { "wells", 4, 30, categorical = 4 },
  },
  {
    { "powers", 2, 20 },
    { "draw", 2, 30 },
    { "wells", 3, 35 },
    { "ripples", 3, 35 },
    { "valley", 5, 45 },
    { "cone", 6, 45 },
    { "wells", 7, 55 },
    { "ellipsoid", 10, 50 },
    { "cone", 3, 35, noise = 0.05 },
    { "wells", 5, 40, categorical = 2 },
    { "ellipsoid", 5, 30, categorical = 5 },
  },
}

---A product of plane rotations.
local function rotation(d, random)
  local angles = list(d - 1, function() return random:uniform(-0.6, 0.6) end)
  return function(z)
    for j, angle in ipairs(angles) do
      local cos, sin = math.cos(angle), math.sin(angle)
      z[j], z[j + 1] = cos * z[j] - sin * z[j + 1], sin * z[j] + cos * z[j + 1]
    end
    return z
  end
end

---@return apolune.Factor[] factors
---@return fun(settings: apolune.Settings): number regret as a share of the median over the space
local function instance(problem, random)
  local d, levels = problem[2], { 1, 2, 3, 4, 5, 6 }
  local f, rotate = FAMILIES[problem[1]](d, random), rotation(d, random)
  local stretch = list(d, function() return math.exp(0.3 * random:normal()) end)
  local optimum = list(d, function() return random:uniform(0.1, 0.9) end)
  local places = list(problem.categorical or 0, function(j)
    local exact = random(#levels)
    return list(#levels, function(level) return level == exact and optimum[j] or random:uniform() end)
  end)
  local factors = list(
    d,
    function(j) return places[j] and apo.categorical("x" .. j, levels) or apo.continuous("x" .. j, 0, 1) end
  )
  local function regret(value_of)
    return f(
      rotate(
        list(
          d,
          function(j) return stretch[j] * ((places[j] and places[j][value_of(j)] or value_of(j)) - optimum[j]) end
        )
      )
    )
  end
  local sampled = list(SAMPLED, function()
    return regret(function(j) return places[j] and random(#levels) or random:uniform() end)
  end)
  table.sort(sampled)
  return factors, function(x)
    return regret(function(j) return x["x" .. j] end) / sampled[SAMPLED // 2]
  end
end

---The mean log10 of the least noise-free regret, over the last two thirds of the budget.
local function score(problem, seed)
  local factors, regret = instance(problem, apo.random(1000 * seed + 10 * problem[2] + options.half))
  local budget, least, logs = problem[3], math.huge, {}
  apo.simulate {
    factors = factors,
    responses = { apo.minimize "y" },
    strategies = { default = apo.strategy.bayes { certify = false } },
    seeds = { seed },
    budget = budget,
    evaluate = function(x, _, random)
      local value = regret(x)
      least = math.min(least, value)
      logs[#logs + 1] = math.log(least + FLOOR, 10)
      return value + (problem.noise or 0) * random:normal()
    end,
  }
  return sum(budget - budget // 3, function(i) return logs[budget // 3 + i] end) / (budget - budget // 3)
end

local problems, total, variance = assert(HALVES[options.half], "--half is 1 or 2"), 0, 0
print "family     factors categorical noise log10 regret"
for _, problem in ipairs(problems) do
  local count = options.repeats
  local scores = list(count, function(i) return score(problem, options.seed + i) end)
  local mean = sum(count, function(i) return scores[i] end) / count
  total = total + mean
  variance = variance + sum(count, function(i) return (scores[i] - mean) ^ 2 end) / (count * math.max(count - 1, 1))
  common.printf(
    "%-10s %7d %11d %5.2f %12.2f",
    problem[1],
    problem[2],
    problem.categorical or 0,
    problem.noise or 0,
    mean
  )
end
common.printf("mean %.3f, standard error %.3f", total / #problems, math.sqrt(variance) / #problems)
