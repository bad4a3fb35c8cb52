local apo = require "apolune"
local refuses = require("support.numeric").refuses

local WIDE = { apo.integer("a", 0, 200), apo.integer("b", 0, 200), apo.continuous("t", 1, 2) }

local function campaign(options)
  options.responses = options.responses or { apo.maximize "y" }
  return apo.campaign(options)
end

describe("a branch that symbols do not take", function()
  local price, wanted = { [274] = 5 }, 137
  local function both(x) return x.a == 137 and x.b == 61 end
  local function catches(x)
    return select(2, pcall(function() return x.a > 136 and x.a < 138 and x.b == 61 end)) == true
  end
  local waiting = coroutine.wrap(function(x)
    while true do
      x = coroutine.yield(both(x))
    end
  end)
  local hidden = {
    ["a conjunction in a helper"] = function(x) return both(x) end,
    ["an upvalue on the left"] = function(x) return wanted == x.a and x.b == 61 end,
    ["a sum"] = function(x) return x.a + 1000 * x.b == 61137 end,
    ["a continuous value"] = function(x) return x.t == 1.2345 end,
    ["~="] = function(x) return not (x.a ~= 37 or x.b ~= 61) end, -- luacheck: ignore 581
    ["a computed key"] = function(x) return price[2 * x.a] and x.b == 61 end,
    ["an inherited key"] = function(x) return setmetatable({}, { __index = price })[2 * x.a] and x.b == 61 end,
    ["a stored key"] = function(x) return ({ [x.a] = true })[137] and x.b == 61 end,
    ["a table that grows"] = function(x)
      local list = {}
      list[137] = not list[x.a]
      return list[x.a] and x.b == 61
    end,
    ["rawget"] = function(x) return rawget(price, 2 * x.a) and x.b == 61 end,
    ["rawequal"] = function(x) return rawequal(x.a, 137) and x.b == 61 end,
    ["text"] = function(x) return tostring(x.a) == "137" and x.b == 61 end,
    ["formatted text"] = function(x) return ("%s %s %s"):format("a", x.a, x.b) == "a 137 61" end,
    ["type"] = function(x) return type(x.a) == "number" and both(x) end,
    ["math.type"] = function(x) return math.type(x.a) and both(x) end,
    ["a caught error"] = catches,
    ["an error that a handler drops"] = function(x)
      return select(2, xpcall(math.floor, function() end, x.a)) == 137 and x.b == 61
    end,
    ["text by way of pcall"] = function(x) return select(2, pcall(tostring, x.a)) == "137" and x.b == 61 end,
    ["a coroutine that was made before"] = function(x) return waiting(x) end,
    ["a coroutine"] = function(x) return coroutine.wrap(both)(x) end,
    ["code without debug information"] = load(string.dump(function(x) return x.t == 1.2345 end, true)),
  }
  for name, test in pairs(hidden) do
    it("is never left out of a proof: " .. name, function()
      local function f(x) return test(x) and 100 or x.t end
      local function limit(x) return apo.at_least(f(x), 50) end
      refuses("can hide a branch", apo.solve, { maximize = f, factors = WIDE })
      refuses(
        "subject_to[1]",
        apo.solve,
        { maximize = function(x) return x.t end, subject_to = { limit }, factors = WIDE }
      )
    end)
  end

  it("is named with its line", function()
    refuses(
      "branches_spec.lua:13)",
      apo.solve,
      { maximize = function(x) return both(x) and 1 or 0 end, factors = WIDE }
    )
  end)

  it("is found for any constant, however Lua stores it", function()
    local random = apo.random(3)
    for _ = 1, 40 do
      local constant = ({ random(120), 200 + random(700), -random(120), random() * 900 })[random(4)]
      local others = ("s = s + %d.5 s = s + #'%s' "):rep(random(3)):format(1, ("a"):rep(200), 2, "b", 3, "")
      local f = load(("local s = 0 %s return (...)[1] == %.17g and s or 0"):format(others, constant))
      refuses("must not test", apo.enclose, f, { constant - 0.3 }, { constant + 2 })
      assert.same({ 0, 0 }, { apo.enclose(f, { constant + 0.3 }, { constant + 2 }) })
    end
  end)

  it("is no obstacle where it cannot be taken, or changes nothing", function()
    local function guarded(x)
      if x.t == 0 or x.t == "none" or type(x.t) == "table" then return 9 end
      return price[x.t] or 1 / x.t
    end
    local solved = apo.solve { maximize = guarded, factors = WIDE }
    assert.same({ "optimal", 1 }, { solved.status, solved.value })
    solved = apo.solve {
      maximize = function(x) return x[1] == 3 and 9 or x[1] ^ 2 end,
      lower = { 0 },
      upper = { 500 },
      integer = { 1 },
    }
    assert.same({ "optimal", 250000 }, { solved.status, solved.value })
  end)

  it("still forbids a run", function()
    local c = campaign {
      factors = WIDE,
      constraints = { function(x) return not both(x) end },
      candidates = { { a = 137, b = 61, t = 1 }, { a = 1, b = 1, t = 1 } },
    }
    local runs = c:ask(2)
    assert.same({ 1, 1 }, { #runs, runs[1].settings.a })
  end)

  it("still forbids a run under a measured context", function()
    local c = campaign {
      factors = { apo.context "humidity", apo.continuous("t", 1, 2) },
      constraints = { function(x) return apo.at_most(x.t, x.humidity == 37 and 1.1 or 2) end },
    }
    for _, run in ipairs(c:ask { n = 4, context = { humidity = 37 } }) do
      assert.is_true(run.settings.t <= 1.1)
    end
  end)

  it("leaves a suggestion unproven", function()
    local function last_run(acquisition)
      local c = campaign {
        factors = { apo.continuous("t", 1, 2) },
        strategy = apo.strategy.bayes { acquisition = acquisition, certify = true, initial = 4 },
        evaluate = function(x) return math.sin(5 * x.t) end,
      }
      c:run { budget = 5 }
      return c:runs()[5]
    end
    assert.equal("score", last_run(function(p) return p.x.t == 1.2345 and 100 or p.mean end).certificate.limit)
    assert.equal("optimal", last_run(function(p) return p.x.t == 7 and 100 or p.mean end).certificate.status)
  end)

  it("is watched for without disturbing a debugger's hook", function()
    local counts, lines = 0, 0
    local function hook(event)
      counts, lines = counts + (event == "count" and 1 or 0), lines + (event == "line" and 1 or 0)
    end
    local thread = coroutine.create(function()
      apo.trace(function(x)
        local before = { counts, lines }
        for _ = 1, 1000 do
          assert(apo.trace)
        end
        assert(counts > before[1] and lines > before[2])
        return x[1]
      end, { 0 }, { 1 })
      return debug.gethook()
    end)
    debug.sethook(thread, hook, "l", 100)
    assert.same({ true, hook, "l", 100 }, { coroutine.resume(thread) })
  end)
end)

describe("a level in another spelling", function()
  local factors = {
    apo.categorical("solvent", { "THF", "toluene" }),
    apo.categorical("base", { "DBU", "NaH" }),
    apo.continuous("t", 20, 120),
  }
  local limit, word = { THF = 60, Toluene = 100 }, "Toluene"
  for name, rule in pairs {
    ["in a conjunction"] = function(x) return not (x.base == "NaH" and x.solvent == "Toluene") end,
    ["in a variable"] = function(x) return word ~= x.solvent end,
    ["as a key"] = function(x) return apo.at_most(x.t, limit[x.solvent] or 120) end,
    ["as a key that is missed"] = function(x) return apo.at_most(x.t, limit[x.solvent]) end,
    ["behind a comparison"] = function(x) return not (x.t > 100 and x.solvent == "Toluene") end,
    ["in an opaque rule"] = apo.opaque(function(x) return x.solvent ~= "Toluene" end),
    ["in a search"] = function(x) return not x.solvent:find "Toluene" end,
  } do
    it("is refused " .. name, function()
      refuses('constraints[1] names "Toluene"', campaign, { factors = factors, constraints = { rule } })
      refuses('of "solvent" is written "toluene"', campaign, { factors = factors, constraints = { rule } })
    end)
  end

  it("is refused with a stray space, in a cost, a formula and a proof", function()
    local function f(x) return x.solvent == "THF " and 2 or 1 end
    refuses('cost names "THF "', campaign, { factors = factors, cost = f })
    refuses(
      '"THF "',
      campaign,
      { factors = factors, responses = { apo.maximize "y", apo.minimize("z", { formula = f }) } }
    )
    refuses('maximize names "THF "', apo.solve, { factors = factors, maximize = f })
  end)

  it("is refused in a derived setting", function()
    local derived = apo.derived("volume", function(x) return x.solvent == "thf" and 2 or 1 end)
    refuses('factor "volume" names "thf"', campaign, { factors = { factors[1], factors[3], derived } })
  end)

  it("is refused before the run that it should forbid, however narrow the rule", function()
    local function rule(x) return not (x.t > 77.77 and x.t < 77.78 and x.solvent == "Toluene") end
    local candidates = { { solvent = "toluene", base = "NaH", t = 77.775 } }
    refuses(
      '"Toluene"',
      function() campaign({ factors = factors, constraints = { rule }, candidates = candidates }):ask() end
    )
  end)

  it("is not seen where levels differ by case, or in other text", function()
    local mode, banned = "None", { CO = true }
    local runs = campaign({
      factors = { apo.categorical("metal", { "Co", "none" }), apo.categorical("gas", { "CO", "co", "N2" }) },
      constraints = {
        function(x) return mode == "NONE" or x.metal ~= x.gas end,
        function(x) return not (banned[x.metal] or banned[x.gas]) end,
        function(x) return not (x.metal == "Co" and x.gas == "co") end,
        function(x) return x.metal:upper() ~= "NONE" or x.gas:lower() == "n2" end,
      },
    }):ask(6)
    assert.same({ 2, "N2", "N2" }, { #runs, runs[1].settings.gas, runs[2].settings.gas })
  end)
end)

describe("a conditional factor", function()
  local factors = {
    apo.categorical("additive", { "none", "salt" }),
    apo.categorical("salt", { "LiCl", "KBr" }, { when = { additive = "salt" } }),
    apo.continuous("amount", 0.1, 2, { when = { salt = "KBr" }, log = true }),
    apo.continuous("t", 0, 1),
  }
  local function yield(x) return (x.amount or 1) + math.sin(4 * x.t) - (x.salt and 1.5 or 0) end

  it("is left out of a formula mean where it does not apply", function()
    local function mean(x, p)
      assert((x.salt == nil) == (x.additive == "none"))
      return p.a + p.b * x.t + (x.salt == "KBr" and x.amount or 0)
    end
    local response = apo.maximize("y", { model = { mean = mean, parameters = { a = 1, b = 0.1 } } })
    local c = campaign { factors = factors, responses = { response }, evaluate = yield }
    c:run { budget = 14 }
    assert.equal(14, #c:runs())
  end)

  it("has no say in a proof about a model where it does not apply", function()
    local c = campaign { factors = factors, evaluate = yield }
    c:run { budget = 16 }
    local model, best = c:model(), -math.huge
    for i = 0, 100 do
      local t = i / 100
      best =
        math.max(best, model:mean { additive = "none", t = t }, model:mean { additive = "salt", salt = "LiCl", t = t })
      for k = 1, 20 do
        best = math.max(best, model:mean { additive = "salt", salt = "KBr", amount = k / 10, t = t })
      end
    end
    local solved = apo.solve { maximize = function(x) return model:mean(x) end, factors = c.factors }
    assert.equal("optimal", solved.status)
    assert.is_true(solved.bound >= best and solved.value < best + 0.01)
  end)
end)
