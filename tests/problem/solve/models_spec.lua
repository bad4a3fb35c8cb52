local apo = require "apolune"
local numeric = require "support.numeric"

local m, huge = apo.math, math.huge

local function model(seed, count, f, kernel)
  local x = numeric.points(apo.random(seed), count, 2)
  kernel = kernel or apo.kernel.matern52 { lengthscales = { 0.3, 0.4 }, variance = 1 }
  return apo.gp.new { x = x, y = numeric.map(x, f), kernel = kernel, noise_variance = 1e-3 }
end

local function wavy(p) return math.sin(9 * p[1]) * math.cos(7 * p[2]) + p[1] end

local function grid(steps, lower, upper)
  return numeric.list((steps + 1) ^ 2 // 1, function(i)
    return numeric.map(
      { (i - 1) % (steps + 1), (i - 1) // (steps + 1) },
      function(k, j) return lower[j] + (upper[j] - lower[j]) * k / steps end
    )
  end)
end

local UNIT_GRID = grid(120, { 0, 0 }, { 1, 1 })

---The least value at those of the points where no excess is above 0.
local function least_at(points, f, excesses, lower, upper)
  local function values(g) return apo.trace(g, lower or { 0, 0 }, upper or { 1, 1 }):values(points) end
  local costs, limits, least = values(f), numeric.map(excesses or {}, values), huge
  for i = 1, #points do
    local allowed = true
    for _, limit in ipairs(limits) do
      allowed = allowed and limit[i] <= 0
    end
    if allowed and costs[i] < least then least = costs[i] end
  end
  assert(least < huge)
  return least
end

---Minimizes on the unit square, with and without local search, and compares with a grid.
local function closes(f, excesses, tolerance)
  tolerance = tolerance or 1e-4
  local least = least_at(UNIT_GRID, f, excesses)
  for _, local_search in ipairs { true, false } do
    local r = apo.solve {
      minimize = f,
      subject_to = numeric.map(excesses or {}, function(excess)
        return function(x) return apo.at_most(excess(x), 0) end
      end),
      lower = { 0, 0 },
      upper = { 1, 1 },
      abs_tol = tolerance,
      rel_tol = 0,
      node_limit = 50000,
      local_search = local_search,
    }
    assert.same({ "optimal" }, { r.status, r.limit })
    assert(r.bound <= least and r.value - r.bound <= tolerance)
    numeric.close(f(r.x), r.value, 1e-9)
    for _, excess in ipairs(excesses or {}) do
      assert(excess(r.x) <= 1e-6)
    end
  end
end

local function written_ei(gain, sd) return gain * m.normal_cdf(gain / sd) + sd * m.normal_pdf(gain / sd) end

describe("apo.solve over models", function()
  local f, g, h
  setup(function()
    f = model(1, 30, wavy)
    g = model(2, 20, function(p) return p[2] - p[1] ^ 2 end)
    h = model(3, 25, function(p) return math.cos(5 * p[1] + 3 * p[2]) end)
  end)

  for name, score in pairs {
    ["the mean"] = function(x) return f:mean(x) end,
    ["the deviation"] = function(x) return f:sd(x) end,
    ["minus the deviation"] = function(x) return -f:sd(x) end,
    ["a lower confidence bound"] = function(x) return f:mean(x) - 2 * f:sd(x) end,
    ["a pessimistic bound"] = function(x) return f:mean(x) + 2 * f:sd(x) end,
    ["EI"] = function(x) return -m.expected_improvement(-0.7 - f:mean(x), f:sd(x)) end,
    ["log EI"] = function(x) return -m.log_expected_improvement(-2 - f:mean(x), f:sd(x)) end,
    ["PI"] = function(x) return -m.probability_of_improvement(-0.9 - f:mean(x), f:sd(x)) end,
    ["EI as a formula"] = function(x) return -written_ei(-0.7 - f:mean(x), f:sd(x)) end,
    ["UCB with a cost"] = function(x) return 0.8 * x[1] + x[2] ^ 2 - f:mean(x) - 2 * f:sd(x) end,
    ["EI for each unit of cost"] = function(x) return -written_ei(f:mean(x) - 1, f:sd(x)) / (1 + 3 * x[1]) end,
    ["the distance from a target"] = function(x) return (f:mean(x) - 0.3) ^ 2 + f:sd(x) ^ 2 end,
    ["a product of models"] = function(x) return f:mean(x) * g:mean(x) - h:sd(x) end,
    ["a model of curved inputs"] = function(x) return f:mean { x[1] * x[2], m.sin(2 * x[1]) } + 0.1 * x[2] end,
    ["a model of a model"] = function(x) return f:mean { g:mean(x), x[2] } - f:sd(x) end,
    ["a model of one variable twice"] = function(x) return f:mean { x[1], 1 - x[1] } + x[2] end,
    ["a model with a constant input"] = function(x) return f:mean { 0.3, x[2] } - f:sd { 0.3, x[2] } end,
    ["a model whose input is undefined in part"] = function(x) return f:mean { m.sqrt(x[1] - 0.3), x[2] } end,
  } do
    it("minimizes " .. name, function() closes(score) end)
  end

  local function chance(gp, limit)
    return function(x) return gp:mean(x) + 1.96 * gp:sd(x) - limit end
  end

  it("meets a chance constraint", function()
    closes(function(x) return f:mean(x) end, { chance(g, 0) })
  end)

  it("meets chance constraints on several models", function()
    closes(function(x) return f:mean(x) - f:sd(x) end, { chance(g, 0.2), chance(h, -0.3) })
    closes(function(x) return x[1] end, { chance(f, 0.5), chance(g, 0.2), chance(h, -0.3) })
  end)

  it("meets a constraint on the probability itself", function()
    closes(function(x) return f:mean(x) end, { function(x) return 0.9 - m.normal_cdf(-g:mean(x) / g:sd(x)) end })
  end)

  it("proves a chance constraint infeasible just past its edge, and no sooner", function()
    local edge = apo.solve { minimize = chance(f, 0), lower = { 0, 0 }, upper = { 1, 1 }, abs_tol = 1e-6, rel_tol = 0 }
    for shift, status in pairs { [-1e-4] = "infeasible", [1e-4] = "optimal" } do
      local r = apo.solve {
        maximize = function(x) return g:mean(x) end,
        subject_to = { function(x) return apo.at_most(chance(f, 0)(x), edge.value + shift) end },
        lower = { 0, 0 },
        upper = { 1, 1 },
      }
      assert.equal(status, r.status)
    end
  end)

  it("follows a level set of a model", function()
    local r = apo.solve {
      minimize = function(x) return f:mean(x) end,
      subject_to = { function(x) return apo.equal(g:mean(x), 0.1) end },
      lower = { 0, 0 },
      upper = { 1, 1 },
    }
    assert.equal("optimal", r.status)
    numeric.close(0.1, g:mean(r.x), 1e-6)
    for i = 0, 90 do
      local a, low, high = i / 100, 0, 1
      for _ = 1, 40 do
        local middle = (low + high) / 2
        low, high = g:mean { a, middle } < 0.1 and middle or low, g:mean { a, middle } < 0.1 and high or middle
      end
      assert(r.bound <= f:mean { a, low })
    end
  end)

  local TOO_LOOSE_TO_CLOSE = { categorical = true }
  for _, case in ipairs(numeric.kernels(apo.kernel)) do
    it("takes the kernel " .. case.name, function()
      local gp = model(4, 15, wavy, case.kernel)
      local function lcb(x) return gp:mean(x) - gp:sd(x) end
      if not TOO_LOOSE_TO_CLOSE[case.name] then return closes(lcb, nil, 0.05) end
      local r = apo.solve { minimize = lcb, lower = { 0, 0 }, upper = { 1, 1 }, node_limit = 2000 }
      assert(r.bound > -huge and r.bound <= least_at(UNIT_GRID, lcb))
    end)
  end

  it("takes a categorical input", function()
    local x = numeric.map(numeric.points(apo.random(5), 24, 2), function(p, i) return { p[1], i % 4 } end)
    local kernel = apo.kernel.matern52 { inputs = { 1 }, lengthscales = 0.2 }
      * apo.kernel.categorical { inputs = { 2 } }
    local gp = apo.gp.new { x = x, y = numeric.map(x, wavy), kernel = kernel, noise_variance = 1e-3 }
    local function lcb(p) return gp:mean(p) - 2 * gp:sd(p) end
    local r = apo.solve { minimize = lcb, lower = { 0, 0 }, upper = { 1, 3 }, integer = { 2 }, node_limit = 5000 }
    local points = numeric.list(4000, function(i) return { (i - 1) // 4 / 999, i % 4 } end)
    assert.equal("optimal", r.status)
    assert(r.bound <= least_at(points, lcb, nil, { 0, 0 }, { 1, 3 }))
  end)

  it("never puts the bound above a well that a search passes late", function()
    -- Wells of nearly equal depth and no local search: the ball and the contour are made for poor incumbents.
    local random, searched = apo.random(6), 0
    for _ = 1, 6 do
      local x = numeric.points(random, 60, 4)
      local y = numeric.map(x, function() return random:uniform(-1, -0.9) end)
      local kernel = apo.kernel.matern52 { lengthscales = { 0.2, 0.3, 0.2, 0.4 }, variance = 1 }
      local gp = apo.gp.new { x = x, y = y, kernel = kernel, noise_variance = 1e-2, mean = 0 }
      local function solve(improvement, local_search)
        local r = apo.solve {
          maximize = function(p) return improvement(-1 - gp:mean(p), gp:sd(p)) end,
          lower = { 0, 0, 0, 0 },
          upper = { 1, 1, 1, 1 },
          abs_tol = 0,
          local_search = local_search,
        }
        assert.equal("optimal", r.status)
        searched = math.max(searched, r.nodes)
        return r
      end
      local built_in, written = solve(m.expected_improvement, true), solve(written_ei, false)
      assert(written.bound >= built_in.value and built_in.bound >= written.value)
    end
    assert(searched > 1000)
  end)
end)

describe("a narrow deep well (failure case 22)", function()
  for name, case in pairs {
    ["continuous inputs"] = { upper = 1 },
    ["an integer input"] = { upper = 20, integer = { 2 } },
    ["a limit of 1 ms"] = { upper = 1, time_limit = 1e-3 },
    ["a limit of 3 nodes"] = { upper = 1, node_limit = 3 },
  } do
    it("gets no false certificate with " .. name, function()
      local random, lower, upper = apo.random(22), { 0, 0 }, { 1, case.upper }
      local x = numeric.list(80, function() return { random(), case.integer and random(21) - 1 or random() } end)
      local y = numeric.map(x, function(_, i) return i == 37 and -10 or random:uniform(-1, 1) end)
      local kernel = apo.kernel.matern52 { lengthscales = { 0.01, 0.01 }, variance = 1 }
      local gp = apo.gp.new { x = x, y = y, kernel = kernel, noise_variance = 1e-6 }
      local function mean(p) return gp:mean(p) end
      local points = numeric.map(
        grid(200, lower, upper),
        function(p) return { p[1], case.integer and p[2] // 1 or p[2] } end
      )
      local least = math.min(least_at(points, mean, nil, lower, upper), least_at(x, mean, nil, lower, upper))
      assert(least < -9.9)
      for _, local_search in ipairs { true, false } do
        local r = apo.solve {
          minimize = mean,
          lower = lower,
          upper = upper,
          integer = case.integer,
          time_limit = case.time_limit,
          node_limit = case.node_limit,
          local_search = local_search,
        }
        assert(r.bound <= least and r.bound > -huge)
        assert.equal(r.value and r.value - r.bound or huge, r.gap)
        local closed = r.value and r.gap <= 1e-3 * math.max(1, math.abs(r.value))
        assert(r.status == "optimal" and closed or r.limit == (case.time_limit and "time" or "nodes"))
        if case.node_limit then assert.equal("limit", r.status) end
        if not (case.node_limit or case.time_limit) then assert.equal("optimal", r.status) end
      end
    end)
  end
end)

describe("the frozen problems of the paper", function()
  local OBJECTIVES = {
    mean = function(gp, x) return gp:mean(x) end,
    neg_mean = function(gp, x) return -gp:mean(x) end,
    lcb = function(gp, x, o) return gp:mean(x) - o.kappa * gp:sd(x) end,
    neg_ei = function(gp, x, o) return -m.expected_improvement(o.best - o.margin - gp:mean(x), gp:sd(x)) end,
    neg_pi = function(gp, x, o) return -m.probability_of_improvement(o.best - o.margin - gp:mean(x), gp:sd(x)) end,
  }

  it("all close on their reference values", function()
    local listing <close> = assert(io.popen "ls ../shared/certify/paper-*.json 2>/dev/null")
    local count = 0
    for path in listing:lines() do
      local file <close> = assert(io.open(path))
      local case = require("dkjson").decode(file:read "a")
      local gp = apo.gp.new(case.models[case.objective.model])
      local r = apo.solve {
        minimize = function(x) return OBJECTIVES[case.objective.kind](gp, x, case.objective) end,
        subject_to = numeric.map(case.constraints, function(each)
          local limited = apo.gp.new(case.models[each.model])
          return function(x) return apo.at_most(limited:mean(x) + each.z * limited:sd(x), each.limit) end
        end),
        lower = case.lower,
        upper = case.upper,
        node_limit = 2000,
      }
      assert.equal("optimal", r.status, path)
      assert(r.bound <= case.reference.value + 1e-6, path)
      numeric.close(case.reference.value, r.value, 1e-3, path)
      count = count + 1
    end
    if count == 0 then return pending "../shared/certify is absent" end
    assert.equal(23, count)
  end)
end)
