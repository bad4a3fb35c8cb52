local apo = require "apolune"
local core = require "apolune.core"
local numeric = require "support.numeric"
local studies = require "support.studies"

local close, refuses, map, list = numeric.close, numeric.refuses, numeric.map, numeric.list

local function exact(f, model)
  return studies.fit(studies.measured(studies.grid(2, { -1, -0.5, 0, 1 }), f), { "a", "b" }, model or "quadratic")
end

describe("the shape of a surface", function()
  it("is called what it is", function()
    for kind, f in pairs {
      maximum = function(r) return -(r.a - 0.2) ^ 2 - 2 * (r.b + 0.1) ^ 2 + (r.a - 0.2) * (r.b + 0.1) end,
      minimum = function(r) return (r.a - 0.2) ^ 2 + (r.b + 0.1) ^ 2 end,
      saddle = function(r) return (r.a - 0.2) * (r.b + 0.1) end,
    } do
      local shape = exact(f):canonical()
      assert.equal(kind, shape.kind)
      close(
        { 0.2, -0.1, 0 },
        { shape.stationary.settings.a, shape.stationary.settings.b, shape.stationary.mean },
        1e-12
      )
    end
    local rising = exact(function(r) return r.a + r.b - (r.a - r.b) ^ 2 end):canonical()
    assert.same({ "ridge" }, { rising.kind, rising.stationary })
    close({ 0, -2 }, rising.eigenvalues, 1e-12)
    refuses(
      'this has "a^2:b"',
      exact(function(r) return r.a end, "cubic").canonical,
      exact(function(r) return r.a end, "cubic")
    )
  end)

  it("has eigenvalues with the errors of a fit on the rotated axes", function()
    local rows = studies.measured(studies.grid(2, { -1, -0.5, 0, 1 }), function(r) return r.a * r.b - r.a ^ 2 end, 0.2)
    local axes = studies.fit(rows, { "a", "b" }, "quadratic"):canonical().axes
    for _, row in ipairs(rows) do
      row.u, row.v =
        table.unpack(map(axes, function(axis) return axis.direction.a * row.a + axis.direction.b * row.b end))
    end
    local square = studies.fit(rows, { "u", "v" }, "quadratic", { coded = false }).terms["u^2"]
    close({ square.estimate, square.std_error, square.p }, { axes[1].eigenvalue, axes[1].std_error, axes[1].p }, 1e-10)
  end)

  it("has a ridge that no point of a circle beats, also where the slope along it is 0", function()
    local random = apo.random(1)
    for trial = 1, 12 do
      local c = list(5, function(j) return trial % 3 == 0 and (j == 1 or j == 3) and 0 or random:normal() end)
      local function f(r) return c[1] * r.a + c[2] * r.b + c[3] * r.a * r.b + c[4] * r.a ^ 2 + c[5] * r.b ^ 2 end
      local sign, radius = trial % 2 == 0 and 1 or -1, random:uniform(0.1, 3)
      local top = exact(f):ridge({ distances = { radius }, goal = sign > 0 and "maximize" or "minimize" })[1]
      local values = list(
        720,
        function(i)
          return sign * f { a = radius * math.cos(i * math.pi / 360), b = radius * math.sin(i * math.pi / 360) }
        end
      )
      close({ radius, math.max(table.unpack(values)) }, { top.distance, sign * top.mean }, 1e-3)
    end
  end)

  it("has a steepest path in real units, at the level that is asked for", function()
    local rows = studies.grid(3, { 0, 10 })
    studies.measured(rows, function(r) return 3 * r.a + (r.c == 0 and 4 or -4) * r.b end)
    local fit = studies.fit(rows, studies.names(3), "interactions", { categorical = { "c" } })
    local step = fit:steepest({ goal = "minimize", distances = { 2 }, at = { c = 10 } })[1]
    close({ 5 - 6, 5 + 8 }, { step.settings.a, step.settings.b }, 1e-12)
    assert.is_true(step.outside)
    refuses("at = { c = ... }", fit.steepest, fit)
  end)
end)

describe("a fit in the expression graph", function()
  local random = apo.random(2)
  local MODELS = { "linear", "quadratic", "cubic", { "a^5", "a:b:(a-b)", "b^2:c^2", "c" } }

  local function random_fit(trial)
    local offset = trial % 3 == 0 and 50 or 0
    local rows = list(
      40,
      function() return { a = offset + random(), b = random(), c = 1 + random(), y = random:normal() } end
    )
    local factors = { "a", "b", apo.continuous("c", 1, 2, { log = true }) }
    return studies.fit(rows, factors, MODELS[trial % 4 + 1], { coded = trial % 5 ~= 0 }), offset
  end

  it("has bounds that hold on boxes of every size, and close in on it", function()
    for trial = 1, 60 do
      local fit, offset = random_fit(trial)
      local width = 10 ^ -(trial % 7) * random:uniform(0.5, 1)
      local lower = { offset + random(), random(), 1 + random() }
      local upper = map(lower, function(low) return low + width * random() end)
      for _, f in ipairs { fit.mean, fit.sd, function(_, x) return core.t_cdf(fit:mean(x) / fit:sd(x), trial) end } do
        local low, high = apo.enclose(function(x) return f(fit, x) end, lower, upper)
        local values = list(24, function(i)
          return f(
            fit,
            map(
              lower,
              function(least, j)
                return i <= 8 and (i >> (j - 1) & 1 == 0 and least or upper[j]) or random:uniform(least, upper[j])
              end
            )
          )
        end)
        local least, greatest = math.min(table.unpack(values)), math.max(table.unpack(values))
        assert.is_true(low <= least and greatest <= high)
        if width < 1e-4 and trial % 5 ~= 0 then assert.is_true(high - low <= 1.1 * (greatest - least) + 1e-7) end
      end
    end
  end)

  it("has the values of its batch predictions, and their gradients", function()
    for trial = 1, 4 do
      local fit, offset = random_fit(trial)
      local x = { offset + 0.3, 0.6, 1.4 }
      for k, f in ipairs { fit.mean, fit.sd } do
        local function plain(at) return select(k, fit:predict { at })[1] end
        local traced = apo.trace(function(at) return f(fit, at) end, { offset, 0, 1 }, { offset + 1, 1, 2 })
        close({ numeric.gradient(plain, x), plain(x) }, { traced:gradient(x) }, 1e-7)
      end
    end
  end)

  it("is solved over named factors, with their levels and steps", function()
    local fit = studies.fit(studies.unbalanced(), { "a", "b", "base" }, "quadratic")
    local function cautious(x) return fit:mean(x) + 30 * fit:sd(x) end
    local factors = { apo.continuous("a", -1, 1, { step = 0.1 }), apo.discrete("b", { -1, 0.3, 0.9 }), fit.factors[3] }
    local best, least = apo.solve { minimize = cautious, factors = factors, rel_tol = 0, abs_tol = 1e-9 }, math.huge
    for i = 0, 21 * 9 - 1 do
      least = math.min(
        least,
        cautious { a = i % 21 / 10 - 1, b = factors[2].levels[i // 21 % 3 + 1], base = factors[3].levels[i // 63 + 1] }
      )
    end
    assert.equal("optimal", best.status)
    close({ least, least }, { best.value, cautious(best.x) }, 1e-9)
    refuses("either factors, or lower and upper", apo.solve, { minimize = cautious, factors = factors, lower = { 0 } })
  end)
end)
