-- The regions of campaigns, given straight to the engine and judged by enumeration.
local apo = require "apolune"
local coordinates = require "apolune.problem.coordinates"
local core = require "apolune.core"
local numeric = require "support.numeric"
local trace = require "apolune.trace"

local m = apo.math

---`region` may have lists of taken points and candidates, an excess and a filter, all in coordinates.
local function solve(space, score, region, plan)
  local tracing = trace.new(space)
  local function compile(term) return tracing:compile { term } end
  local function filter(...) return region.filter { ... } and -1 or 1 end
  plan = plan or {}
  plan.score, plan.abs_tol = compile(score(tracing.variables)), 1e-6
  plan.most_nodes = plan.most_nodes or 50000
  return core.solve({
    axes = space.axes,
    taken = region.taken and core.array(region.taken),
    candidates = region.candidates and core.array(region.candidates),
    constraints = region.excess and compile(region.excess(tracing.variables)),
    filters = region.filter and compile(core.opaque(filter, table.unpack(tracing.variables))),
  }, plan)
end

local function assert_optimal(best, r)
  assert.same({ "optimal" }, { r.status, r.limit })
  assert(r.bound >= best and r.value <= best + 1e-12, ("%.17g is not in %.17g, %.17g"):format(best, r.value, r.bound))
end

describe("a proof over a region", function()
  local space = coordinates.new {
    apo.continuous("step", 0.1, 0.75, { step = 0.1 }),
    apo.discrete("level", { 0.01, 0.3, 1, 40 }, { log = true }),
    apo.categorical("kind", { "a", "b", "c" }),
    apo.integer("unread", 1, 3),
  }
  local function score(p) return m.sin(9 * p[1] + m.log(p[2])) - 0.3 * (p[3] - 1.2) ^ 2 end
  local ranked = numeric.list(
    7 * 4 * 3 * 3,
    function(i) return { (i % 7 + 1) / 10, ({ 0.01, 0.3, 1, 40 })[i // 7 % 4 + 1], i // 28 % 3, i // 84 % 3 + 1 } end
  )
  table.sort(ranked, function(a, b) return score(a) > score(b) end)

  local function best_where(allowed)
    for _, point in ipairs(ranked) do
      if allowed(point) then return score(point) end
    end
    return nil
  end

  for _, descends in ipairs { true, false } do
    local function plan() return { descends = descends, starts = descends and 2 or 0 } end
    local suffix = descends and "" or ", without local search"

    it("passes over taken points until none is left" .. suffix, function()
      for _, count in ipairs { 1, 2, 3, 4, 50, #ranked - 1 } do
        local taken = table.move(ranked, 1, count, 1, {})
        assert_optimal(score(ranked[count + 1]), solve(space, score, { taken = taken }, plan()))
      end
      assert.equal("infeasible", solve(space, score, { taken = ranked }, plan()).status)
    end)

    it("obeys constraints and filters, also on a factor that the score does not read" .. suffix, function()
      local function excess(p) return p[1] * p[2] - 0.1 end
      local function filter(p) return p[4] == 3 and p[3] ~= 1 end
      local best = best_where(function(p) return excess(p) <= 0 and filter(p) end)
      assert_optimal(best, solve(space, score, { excess = excess, filter = filter }, plan()))
      assert.equal("infeasible", solve(space, score, { filter = function() return false end }, plan()).status)
    end)

    it("keeps its distance from taken points on continuous axes" .. suffix, function()
      local plane = coordinates.new({ apo.continuous("a", 0, 1), apo.continuous("b", 1, 1e4, { log = true }) }, 0.1)
      local function bowl(p) return -(p[1] - 0.5) ^ 2 - 2 * (m.log(p[2]) / math.log(1e4) - 0.5) ^ 2 end
      assert_optimal(-0.01, solve(plane, bowl, { taken = { { 0.5, 100 } } }, plan()))
      local row = { { 0.5, 100 }, { 0.4, 100 }, { 0.6, 100 } }
      assert_optimal(-0.02, solve(plane, bowl, { taken = row }, plan()))
      local function ridge(p) return p[1] end
      assert_optimal(1, solve(plane, ridge, { taken = { { 1, 5000 }, { 1, 100 }, { 1, 1 } } }, plan()))
      assert_optimal(1, solve(plane, function() return 1 end, { taken = { { 0.5, 5000 } } }, plan()))
    end)

    it("ends with a valid bound where a filter hides a continuous optimum" .. suffix, function()
      local line = coordinates.new { apo.continuous("a", 0, 1) }
      local r = solve(line, function(p) return p[1] end, { filter = function(p) return p[1] < 0.5 end }, plan())
      assert(r.status == "limit" and r.limit == "precision" and r.bound >= 0.5 and (r.value or 0) < 0.5)
    end)
  end

  it("chooses among candidates, and bounds those that it has not reached", function()
    local candidates = numeric.list(100, function(i) return ranked[#ranked - 2 * i] end)
    local best = score(candidates[100])
    assert_optimal(best, solve(space, score, { candidates = candidates }))
    assert_optimal(score(candidates[99]), solve(space, score, { candidates = candidates, taken = { candidates[100] } }))
    local r = solve(space, score, { candidates = candidates }, { most_nodes = 40 })
    assert(r.limit == "nodes" and r.value < best and r.bound >= best)
  end)

  it(
    "refuses a relative tolerance under which thresholds could rise",
    function() numeric.refuses("tolerances", solve, space, score, {}, { rel_tol = 1.5 }) end
  )
end)
