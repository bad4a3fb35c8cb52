local apo = require "apolune"
local misuse = require "support.misuse"

local function nothing() end

describe("the misuse harness", function()
  local function faults(f, options)
    local ok, message = pcall(misuse.call, "f", f, function() return { n = 1 } end, options)
    return not ok and message or ""
  end

  it("finds raw errors of the library, also in nested entries", function()
    local map = require("apolune.tables").map
    assert.matches(
      "argument 1.n = nil: .*attempt to",
      faults(function(given)
        if type(given) == "table" and given.n ~= 1 then map(given.n, nothing) end
      end)
    )
  end)

  it("finds a runaway loop", function()
    assert.matches(
      "1.n = 1e9: a runaway loop",
      faults(function(given)
        for _ = 1, type(given) == "table" and given.n == 1e9 and given.n or 0 do
          nothing()
        end
      end)
    )
  end)

  it("finds a refusal that changed something", function()
    local calls = 0
    assert.matches(
      "the state changed",
      faults(function(given)
        calls = calls + 1
        if not given then error "give something" end
      end, { state = function() return calls end })
    )
  end)

  it("finds a function that is not covered", function()
    assert.error_matches(function() misuse.functions("m", { f = nothing }, {}) end, "m.f is not covered")
  end)
end)

describe("misuse of", function()
  it("apo.pareto", function()
    local points = { { 1, 2 }, { 2, 1 } }
    local function sorting() return points, { maximize = { true, false } } end
    misuse.functions("apo.pareto", apo.pareto, {
      front = sorting,
      ranks = sorting,
      hypervolume = function() return points, { 0, 0 }, { maximize = true } end,
      log_improvement = {
        function() return points, { 0, 0 } end,
        use = function(improvement) improvement({ 1, 1 }, { 1, 1 }) end,
      },
    })
  end)

  it("a model", function()
    local model = apo.gp.new { x = { { 0, 1 }, { 1, 0 } }, y = { 1, 2 }, noise_variance = 0.1 }
    local rows = { { 0.5, 0.5 }, { 0.2, 0.1 } }
    local function query() return rows, { noise = true } end
    local function point() return rows[1] end
    misuse.methods("model", function() return model end, {
      predict = query,
      posterior = query,
      mean = point,
      sd = point,
      sample = function() return rows, { n = 2, seed = 1, noise = true, prior = true } end,
      add = function() return rows[1], 1, { noise_variance = 0.1 } end,
      leave_one_out = nothing,
      log_likelihood = nothing,
      hyperparameters = nothing,
      extend = "internal",
    })
  end)
end)
