local apo = require "apolune"
local core = require "apolune.core"
local numeric = require "support.numeric"
local terms = require "apolune.doe.terms"

local close = numeric.close

describe("distributions", function()
  it("agree with closed forms, far into the tails", function()
    local random = apo.random(1)
    for _ = 1, 300 do
      local f, df = math.exp(random:uniform(-6, 5)), math.exp(random:uniform(-1, 12))
      local tail = (1 + 2 * f / df) ^ (-df / 2)
      close(1, core.f_tail(f, 2, df) / tail, 1e-9)
      close(1, core.f_critical(tail, 2, df) / f, 1e-7)
      local t = random:uniform(-30, 30)
      close(0.5 + math.atan(t) / math.pi, core.t_cdf(t, 1), 1e-14)
      close(t, core.t_quantile(0.5 + t / (2 * math.sqrt(2 + t * t)), 2), 1e-11)
      close(-f / 5, core.normal_quantile(apo.math.normal_cdf(-f / 5)), 1e-12)
      local shift, top = math.exp(random:uniform(-3, 9)), random(1, 40)
      local x = top * f / (top * f + 2)
      close(1 - x ^ (top / 2) * math.exp(-shift * (1 - x) / 2), core.f_tail(f, top, 2, shift), 1e-10)
    end
  end)

  it("give the tables' values", function()
    close(2.228139, core.t_quantile(0.975, 10), 1e-6)
    close(1.959964, core.t_quantile(0.975, math.huge), 1e-6)
    close(3.325835, core.f_critical(0.05, 5, 10), 1e-6)
    assert.same({ 0, 1, 0 }, { core.t_quantile(0.5, 3), core.f_tail(0, 1, 1), core.f_tail(math.huge, 1, 1) })
  end)
end)

describe("a model's terms", function()
  local a, b, c = apo.continuous("a", 0, 1), apo.continuous("b", 0, 1), apo.continuous("c", 0, 1)
  local base = apo.categorical("base", { "x", "y", "z" })
  local function names(options)
    return table.concat(numeric.map(terms.new("test", options).columns, function(column) return column.name end), " ")
  end

  it("follow from its name", function()
    assert.equal("intercept a b a:b a^2 b^2", names { factors = { a, b }, model = "quadratic" })
    assert.equal("intercept a b a:b a^2 b^2 a^2:b a:b^2 a^3 b^3", names { factors = { a, b }, model = "cubic" })
    assert.equal(
      "intercept a base[y] base[z] a:base[y] a:base[z] a^2",
      names { factors = { a, base }, model = "quadratic" }
    )
    assert.equal("intercept d", names { factors = { apo.discrete("d", { 1, 2 }) }, model = "quadratic" })
    assert.equal(
      "a b c a:b a:c b:c a:b:c a:b:(a-b) a:c:(a-c) b:c:(b-c)",
      names { factors = { a, b, c }, model = "scheffe_cubic" }
    )
    assert.equal("a b a:b a:c b:c c^2", names { factors = { a, b, c }, model = "quadratic", mixture = { "a", "b" } })
  end)

  it("may be spelled in several ways, with any names", function()
    local odd = apo.continuous("a:b (mol^-1)", 0, 1)
    assert.equal(
      "intercept a:b a^2 a:a:b (mol^-1)^3 a:b:(a-b)",
      names { factors = { a, b, odd }, model = { "b * a", "a:b", "a*a", "a:b (mol^-1)^3:a", "a:b:(a-b)" } }
    )
    assert.error_matches(function() names { factors = { a, base }, model = { "a:bass" } } end, 'did you mean "base"')
    assert.error_matches(function() names { factors = { base }, model = { "base^2" } } end, "categorical")
    assert.error_matches(function() names { factors = { a }, model = "quadradic" } end, 'did you mean "quadratic"')
  end)

  it("give the matrix of coded settings", function()
    local factors = { apo.continuous("t", 20, 60), apo.continuous("c", 1, 100, { log = true }), base }
    local model = terms.new("test", { factors = factors, model = { "t^2", "t:c", "base" } })
    local point = model:encode({ t = 30, c = 100, base = "x" }, "test")
    close({ { 1, 0.25, -0.5, -1, -1 } }, model:matrix { point }, 1e-15)
    close(100, model:decode(point).c, 1e-15)
  end)
end)
