-- Random campaigns that combine the features. APOLUNE_TRIALS runs more of them.
local apo = require "apolune"

local function pick(random, list) return list[1 + math.floor(random:uniform() * #list)] end

local LEVELS = { p = 0.1, q = 0.5, r = 0.9 }

local function definition(random, seed)
  local model = pick(random, { {}, {}, { noise = 0 }, { kernel = "se" }, { transform = "log" }, { noise = 0.05 } })
  local responses = { pick(random, { apo.maximize, apo.minimize })("y", { model = model }) }
  local several = random:uniform() < 0.4
  if several then responses[2] = apo.minimize "cost" end
  local limit = pick(random, { false, { max = 1.4 }, { min = 1.2, max = 1.3 }, { min = 50 } })
  if limit then
    limit.model = model
    table.insert(responses, apo.limit("heat", limit))
  end
  local function own(p) return p.responses.y.sd - 0.01 * p.x.a end
  local scores = several and { false, own } or { false, own, apo.acquisition.ucb(), apo.acquisition.pi() }
  return {
    seed = seed,
    factors = {
      pick(random, { apo.continuous("a", 0, 1), apo.continuous("a", 0, 1, { step = 0.05 }) }),
      pick(
        random,
        { apo.continuous("b", 0.01, 1, { log = true }), apo.integer("b", 0, 1), apo.discrete("b", { 0.2, 0.7 }) }
      ),
      apo.categorical("c", pick(random, { { "p" }, { "p", "q", "r" } })),
    },
    constraints = pick(
      random,
      { {}, { function(x) return apo.at_most(x.a + x.b, 1.5) end }, { function(x) return x.a + x.b <= 1.5 end } }
    ),
    responses = responses,
    strategy = apo.strategy.bayes { acquisition = pick(random, scores) or nil },
  },
    limit
end

local function measure(options, x, noise)
  local c = LEVELS[x.c]
  local all = { y = 2 + math.sin(4 * x.a + c) * x.b + noise, cost = x.a + c, heat = 1 + x.a * x.b + 0.1 * c }
  local results = {}
  for _, response in ipairs(options.responses) do
    results[response.name] = all[response.name]
  end
  return results
end

describe("a random combination of features", function()
  for seed = 1, tonumber(os.getenv "APOLUNE_TRIALS") or 25 do
    it("keeps every promise, with seed " .. seed, function()
      local random = apo.random(seed)
      local options, limit = definition(random, seed)
      local c, seen, noise = apo.campaign(options), {}, pick(random, { 0, 0, 0.1 })
      while #c:runs() < 20 do
        local size = pick(random, { 1, 1, 4 })
        local runs = c:ask(size)
        assert.equal(size, #runs)
        for _, run in ipairs(runs) do
          local x, fate = run.settings, random:uniform()
          local key = ("%a %a %s"):format(x.a, x.b, x.c)
          assert.is_nil(seen[key])
          seen[key] = true
          assert(#options.constraints == 0 or x.a + x.b <= 1.5)
          assert(not run.certificate or run.certificate.value <= run.certificate.bound)
          if fate < 0.1 then
            c:fail(run)
          elseif fate < 0.9 then
            c:tell(run, measure(options, x, noise * random:uniform()))
          end
        end
      end
      local front, reason = c:pareto()
      assert(#front > 0 or limit and reason:find "feasible")
      for _, run in ipairs(limit and front or {}) do
        assert(run.results.heat >= (limit.min or 0) and run.results.heat <= (limit.max or math.huge))
      end
    end)
  end
end)
