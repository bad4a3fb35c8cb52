local apo = require "apolune"
local warps = require "apolune.model.warps"

describe("the default model of a campaign", function()
  local function model_of(f, goal, model, told)
    local campaign = apo.campaign {
      factors = { apo.continuous("a", 0, 1), apo.continuous("b", 0, 1) },
      responses = { apo[goal or "minimize"]("y", { model = model }) },
      strategy = apo.strategy.bayes { initial = 40, design = "sobol" },
    }
    for i, run in ipairs(campaign:ask(40)) do
      campaign:tell(run, f(run.settings, i), told)
    end
    local searched = campaign:model("y", { warp = true })
    return searched, campaign:model()
  end
  local function steep(x) return math.exp(4 * x.a + 2 * x.b) end

  it("compresses a tail of poor results, and no other", function()
    assert.are_not.equal(warps.none, model_of(steep).warp)
    assert.equal(warps.none, model_of(steep, "maximize").warp)
    assert.equal(warps.none, model_of(function(x) return x.a + x.b end).warp)
  end)

  it(
    "keeps the warp, and its ceiling, out of what it reports",
    function() assert.equal(warps.none, select(2, model_of(steep)).warp) end
  )

  it("is the same in any units, offset and direction", function()
    local at = { a = 0.3, b = 0.6 }
    local plain = model_of(steep)
    assert.near(steep(at), plain:mean(at), 0.2)
    for _, scale in ipairs { 1e-60, -3, 1e60 } do
      local model = model_of(function(x) return scale * (steep(x) + 1000) end, scale < 0 and "maximize" or nil)
      assert.near(plain:mean(at), model:mean(at) / scale - 1000, 1e-4)
      assert.near(plain:sd(at), model:sd(at) / math.abs(scale), 1e-4)
    end
  end)

  it("leaves the response unwarped where anything is stated", function()
    for _, model in ipairs { { transform = "none" }, { noise = 0.1 }, { mean = 3 }, { signal_variance = 100 } } do
      assert.equal(warps.none, model_of(steep, nil, model).warp)
    end
    assert.equal(warps.none, model_of(steep, nil, nil, { sd = 0.1 }).warp)
  end)

  it("takes ties and extreme results", function()
    for _, pair in ipairs { { 0, 0 }, { 0, 1 }, { 1e-100, 1e100 }, { 1, 1 + 2 ^ -52 }, { 0, math.maxinteger } } do
      local model = model_of(function(_, i) return pair[i % 13 == 0 and 2 or 1] end)
      local mean, sd = model:moments { a = 0.5, b = 0.5 }
      assert.equal(0, (mean - mean) + (sd - sd))
    end
  end)

  it("keeps its mean among the poor results unless told otherwise", function()
    local function wave(x) return math.sin(12 * x.a) * math.sin(9 * x.b) end
    assert.is_true(model_of(wave, "maximize").gp:hyperparameters().mean < -0.4)
    assert.is_true(model_of(wave, "minimize").gp:hyperparameters().mean > 0.4)
    assert.near(0, model_of(wave, "maximize", { mean = {} }).gp:hyperparameters().mean, 0.3)
  end)

  it("reports the mean and the quantiles of its own draws, where the response is skewed", function()
    for _, sign in ipairs { 1, -1 } do
      local model = model_of(function(x) return sign * math.exp(4 * x.a + math.sin(9 * x.b)) end, "maximize")
      local at = { a = 0.9, b = 0.5 }
      local draws, reported, sum = model:sample({ at }, { n = 40000 }), model:intervals({ at })[1], 0
      for i, draw in ipairs(draws) do
        draws[i], sum = draw[1], sum + draw[1]
      end
      table.sort(draws)
      assert.near(sum / #draws, reported.mean, 0.05 * reported.sd)
      assert.near(reported.mean, model:mean(at), 1e-9 * reported.sd)
      assert.near(draws[1000], reported.lower, 0.1 * reported.sd)
      assert.near(draws[39000], reported.upper, 0.1 * reported.sd)
    end
  end)
end)

describe("the default model of levels", function()
  local LEVELS = { "a", "b", "c", "d", "e", "f" }
  local function screening(f, count, scale)
    local factors = { apo.categorical("p", LEVELS), apo.categorical("q", LEVELS), apo.discrete("r", { 1, 2, 3 }) }
    local campaign = apo.campaign { factors = factors, responses = { apo.maximize "y" } }
    for _, x in ipairs(campaign:spread(count)) do
      if x.p ~= "f" then campaign:add(x, (scale or 1) * f(x)) end
    end
    return campaign
  end
  local function additive(x) return x.p:byte() % 4 + 2 * (x.q:byte() % 3) + x.r end

  it("adds up main effects for combinations that were not run", function()
    local campaign = screening(additive, 36)
    for _, x in ipairs(campaign:spread(20)) do
      if x.p ~= "f" then assert.near(additive(x), campaign:predict(x).y.mean, 0.1) end
    end
  end)

  it("is the same in any units", function()
    local at = { p = "f", q = "b", r = 2 }
    local plain = screening(additive, 14):predict(at).y
    for _, scale in ipairs { 1e-60, 1e60 } do
      assert.near(plain.sd, screening(additive, 14, scale):predict(at).y.sd / scale, 1e-4)
    end
  end)
end)
