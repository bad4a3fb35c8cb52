-- Random campaigns that combine the features. APOLUNE_TRIALS runs more of them.
local apo = require "apolune"
local campaigns = require "support.campaigns"
local process = require "support.process"
local tables = require "apolune.base.tables"

local LEVELS = { p = 0.1, q = 0.5, r = 0.9 }

---Each feature adds to the options, and may return a test of a run and the one before it.
local FEATURES = {
  function(options, pick)
    table.insert(
      options.constraints,
      pick {
        function(x) return apo.at_most(x.a + x.b, 1.5) end,
        function(x) return x.a + x.b <= 1.5 end,
      }
    )
    return function(x) assert(x.a + x.b <= 1.5) end
  end,
  function(options, pick)
    local step, most = pick { false, 0.05 } or nil, pick { 2, 3 }
    for _, name in ipairs { "u", "v", "w" } do
      table.insert(options.factors, apo.continuous(name, 0, 1, { step = step }))
    end
    table.insert(options.constraints, apo.mixture({ "u", "v", "w" }, { at_most = most }))
    options.home.u, options.home.v, options.home.w = 0.5, 0.5, 0
    return function(x) assert(math.abs(x.u + x.v + x.w - 1) < 1e-10 and (most == 3 or x.u * x.v * x.w == 0)) end
  end,
  function(options)
    table.insert(options.factors, apo.continuous("d", 1, 2, { when = { c = "p" } }))
    options.home.d = 1.5
    return function(x) assert.equal(x.c == "p", x.d ~= nil) end
  end,
  function(options, pick)
    local limits = { max = 2.5, step = pick { false, 0.2 } or nil }
    table.insert(options.factors, apo.derived("rate", function(x) return 3 * x.a end, limits))
    return function(x) assert(x.rate <= 2.5 and math.abs(x.rate - 3 * x.a) < 0.11) end
  end,
  function(options)
    table.insert(options.factors, apo.continuous("t", 0, 10, { max_step = 3 }))
    options.home.t = 5
    return function(x, before) assert(not before or math.abs(x.t - before.t) <= 3 + 1e-9) end
  end,
  function(options, pick) table.insert(options.factors, pick { apo.block "plate", apo.drift() }) end,
  function(options)
    table.insert(options.factors, apo.context "room")
    options.has_room = true
  end,
  function(options, pick)
    local controls = not options.home.t and pick { 0, 1 } or 0
    options.batch = { size = 6, shared = "b", replicates = pick { 0, 1 }, controls = controls }
    options.batch.per_column = pick { false, "c" } or nil
    return function(x, before, is_first) assert(is_first or x.b == before.b) end
  end,
  function(options)
    options.cost = function(x, last) return 1 + LEVELS[x.c] + apo.math.max(0, last.a - x.a) end
  end,
  function(options) options.rerun = { settings = options.home, every = 7 } end,
  function(options) options.safe_start = options.home end,
}

local function define_goal(options, pick)
  local model = pick { {}, {}, {}, { noise = 0 }, { kernel = "se" }, { transform = "log" }, { noise = 0.05 } }
  local function target(name, more) return apo.target(name, 2.3, more) end
  options.responses = { pick { apo.maximize, apo.minimize, target }("y", { model = model }) }
  local own = function(p) return p.responses.y.sd - 0.01 * p.x.a end
  local scores = { false, false, own, apo.acquisition.thompson(), apo.acquisition.ucb(), apo.acquisition.pi() }
  if pick { true, false, false } then
    options.responses[2] =
      apo.minimize("price", { formula = pick { false, function(x) return x.a + LEVELS[x.c] end } or nil })
    options.preference = pick {
      false,
      apo.prefer.weighted { y = 1, price = 2 },
      function(r) return r.y / (1 + r.price ^ 2) end,
    } or nil
    if not options.preference then scores = { table.unpack(scores, 1, 4) } end
  end
  local limit = pick { false, { max = 1.4 }, { min = 1.2, max = 1.3 }, { min = 50 } }
  if limit and not options.responses[2] and limit.min == 1.2 then -- no objective at all
    options.responses[1] = apo.limit("y", { min = 1.5, model = model })
  end
  if limit then
    limit.model = model
    table.insert(options.responses, apo.limit("heat", limit))
  end
  options.strategy = apo.strategy.bayes { acquisition = pick(scores) or nil, certify = pick { false, false, "auto" } }
  return limit
end

local function definition(random, seed)
  local function pick(list) return list[random(#list)] end
  local options = { seed = seed, constraints = {}, home = { a = 0.25, c = "p" } }
  options.factors = {
    pick { apo.continuous("a", 0, 1), apo.continuous("a", 0, 1, { step = 0.01 }) },
    pick { apo.continuous("b", 0.01, 1, { log = true }), apo.integer("b", 0, 1), apo.discrete("b", { 0.2, 1 }) },
    apo.categorical("c", pick { { "p" }, { "p", "q", "r" } }),
  }
  local tests = {}
  for _, feature in ipairs(FEATURES) do
    if random() < 0.3 then tests[#tests + 1] = feature(options, pick) end
  end
  local home, has_room = options.home, options.has_room
  home.b, options.home, options.has_room = not options.batch and 1 or nil, nil, nil
  return options, tests, define_goal(options, pick), has_room
end

local function measure(options, x, random)
  local c = LEVELS[x.c]
  local all = { y = 2 + math.sin(4 * x.a + c) * x.b + (x.u or 0), price = x.a + c, heat = 1 + x.a * x.b + 0.1 * c }
  local results = {}
  for _, response in ipairs(options.responses) do
    results[response.name] = all[response.name]
  end
  local fate = random()
  if fate < 0.1 then results.heat = nil end
  if fate > 0.97 then results.y = 10 * results.y end
  if fate > 0.8 and results.y < 2 then results.y = apo.below(2) end
  return results
end

describe("a random combination of features", function()
  for seed = 1, tonumber(os.getenv "APOLUNE_TRIALS") or 30 do
    it("keeps every promise, with seed " .. seed, function()
      local random = apo.random(seed)
      local folder <close> = process.folder()
      local options, tests, limit, has_room = definition(random, seed)
      options.file = seed % 5 == 0 and folder:path "c.db" or nil
      local c, before = apo.campaign(options), nil
      for _, x in ipairs(seed % 7 == 0 and c:spread(8) or {}) do
        c:add(x, measure(options, x, random), { related = "other" })
      end
      local function request()
        return { n = options.batch and 6 or random(3), context = has_room and { room = random(18, 24) } or nil }
      end
      while #c:runs() < 22 do
        local asked = request()
        local runs, reason = c:ask(asked)
        assert(#runs > 0 and (#runs == asked.n or reason == "restricted"), reason)
        for i, run in ipairs(runs) do
          for _, test in ipairs(tests) do
            test(run.settings, before, i == 1)
          end
          assert(run.role or not run.replicate_of, run.id .. " repeats " .. tostring(run.replicate_of))
          assert(not run.certificate or run.certificate.value <= run.certificate.bound)
          local fate = random()
          if fate < 0.1 then
            c:fail(run)
          elseif fate < 0.9 then
            c:tell(run, measure(options, run.settings, random))
          end
          before = run.settings
        end
      end
      local front, reason = c:pareto()
      assert(#front > 0 or limit and reason:find "feasible")
      for _, run in ipairs(limit and front or {}) do
        assert(run.results.heat >= (limit.min or 0) and run.results.heat <= (limit.max or math.huge))
      end
      local best = c:best { predicted = true }
      assert(not best or best.predicted.y.lower <= best.predicted.y.upper)
      local diagnosis, readings = c:diagnose "y", campaigns.pluck(c:rows(), "y")
      local varies = #tables.filter(readings, function(y) return y ~= readings[1] end) > 0
      assert.equal(varies and #readings >= 4, diagnosis ~= nil) -- every reading may be below detection
      if options.file then -- a restart changes nothing
        folder:write("copy.db", folder:read "c.db")
        options.file = folder:path "copy.db"
        local asked = request()
        assert.same(c:ask(asked), apo.campaign(options):ask(asked))
        assert.matches("Runs: ", folder:output "apolune status c.db")
      end
    end)
  end
end)
