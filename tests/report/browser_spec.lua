local apo = require "apolune"
local json = require "apolune.base.json"
local plot = apo.plot
local process = require "support.process"

local MODULES = (os.getenv "APOLUNE_TOOLS" or process.root .. "/build/tools") .. "/node_modules"
local HOSTILE, SOLVENT = "</script><b>", "2-MeTHF & H₂O"

local function has_browser()
  return os.execute(
    ("command -v chromium node >/dev/null && test -d %s/playwright-core"):format(process.quote(MODULES))
  )
end

local FACTORS = {
  apo.continuous("heat", 30, 110),
  apo.continuous("loading", 0.1, 5, { log = true }),
  apo.categorical(HOSTILE, { SOLVENT, HOSTILE, "DMF" }),
  apo.discrete("cycles", { 1, 2, 4 }),
}

local function truth(x)
  local level = x[HOSTILE] == "DMF" and 9 or x[HOSTILE] == SOLVENT and 4 or 0
  return 60 - (x.heat - 75) ^ 2 / 90 + 4 * math.log(x.loading) + level + x.cycles + (x.salt or 0)
end

local function filled(options, more)
  local campaign, random = apo.campaign(options), apo.random(1)
  for i, settings in
    ipairs(apo.campaign({ factors = more and more.factors or FACTORS, responses = options.responses }):spread(24))
  do
    settings.plate = more and more.has_plates and "p" .. i % 3 or nil
    local results = { y = truth(settings) + random:normal() + (settings.plate == "p1" and 6 or 0) }
    results.z = options.responses[2] and math.exp(settings.heat / 30 + 0.1 * random:normal()) or nil
    campaign:add(settings, results, { sd = i == 3 and { y = 4 } or nil })
  end
  return campaign
end

local function cases()
  local y, make = apo.maximize "y", apo.kernel
  local z = apo.limit("z", { max = 30, model = { transform = "log" } })
  local kernel = make.rational_quadratic { inputs = { "heat", "loading" } } * make.categorical { inputs = { HOSTILE } }
    + make.periodic { inputs = { "heat" }, period = 200 } * make.matern32 { inputs = { "loading" } }
    + make.linear { inputs = { "cycles" } } * make.matern12 { inputs = { "heat" } }
    + make.se { inputs = { "heat" } } * 2
  local blocked, salted = { apo.block "plate", table.unpack(FACTORS) }, { table.unpack(FACTORS) }
  salted[5] = apo.continuous("salt", 1, 9, { when = { [HOSTILE] = { SOLVENT } } })
  local exact = filled { factors = FACTORS, responses = { apo.maximize("y", { model = { noise = 0 } }) } }
  exact:add(exact:runs()[1].settings, 70)
  local bounded = filled { factors = FACTORS, responses = { y } }
  bounded:add({ heat = 45, loading = 0.4, [HOSTILE] = SOLVENT, cycles = 2 }, apo.below(45))
  return {
    bounded = bounded,
    exact = exact,
    plain = filled { factors = FACTORS, responses = { y, z } },
    kernels = filled { factors = FACTORS, responses = { apo.maximize("y", { model = { kernel = kernel } }) } },
    plates = filled({ factors = blocked, responses = { y } }, { has_plates = true }),
    salted = filled({ factors = salted, responses = { y } }, { factors = salted }),
  }
end

local MOVED = {
  { heat = 41.5, loading = 0.37, [HOSTILE] = SOLVENT, cycles = 2, salt = 7 },
  { heat = 104, loading = 4.2, [HOSTILE] = HOSTILE, cycles = 1, salt = 7 },
}

local function moves(factors)
  local list = {}
  for i, settings in ipairs(MOVED) do
    list[i] = {}
    for j, factor in ipairs(factors) do
      list[i][j] = { factor.name, factor.levels and tostring(settings[factor.name]) or settings[factor.name] }
    end
  end
  return list
end

local function without_salt(settings, keeps)
  local copy = {}
  for name, value in pairs(settings) do
    copy[name] = (name ~= "salt" or keeps and settings[HOSTILE] == SOLVENT) and value or nil
  end
  return copy
end

local function assert_agrees(expected, readout)
  for _, key in ipairs { "mean", "lower", "upper" } do
    assert.near(expected[key], readout[key], 1e-6 * math.abs(expected[key]))
  end
  assert.near(expected.mean, tonumber(readout.textContent:match " (%S+)"), (expected.upper - expected.lower) / 20)
end

describe("a report in Chromium", function()
  if not has_browser() then return pending "needs chromium, node and playwright-core: scripts/setup browser" end
  local campaigns, fit, seen

  setup(function()
    local folder <close> = process.folder()
    local plan = {}
    campaigns = cases()
    for name, campaign in pairs(campaigns) do
      plot.report(campaign, folder:path(name .. ".html"), { title = HOSTILE })
      plan[name] = { file = name .. ".html", moves = moves(campaign.factors) }
    end
    plan.plain.sort, plan.plain.slide = { "y", "y" }, true
    plan.plain.point = campaigns.plain:runs()[1].id

    fit = apo.doe.fit {
      data = campaigns.plain:rows(),
      response = "y",
      factors = FACTORS,
      model = { "linear", "heat^2", "heat:loading" },
      transform = "sqrt",
    }
    plot.report(fit, folder:path "study.html", { best = { settings = without_salt(MOVED[1]) } })
    plot.report(fit, folder:path "moved.html", { best = { settings = without_salt(MOVED[2]) } })
    plan.study, plan.moved = { file = "study.html", moves = moves(FACTORS) }, { file = "moved.html" }
    plan.still = { file = "plain.html", still = true }
    folder:write("plan.json", json.encode(plan, "the plan"))
    local command = "NODE_PATH=%s node %s/tests/report/browser.js $(command -v chromium) plan.json"
    seen = json.decode(folder:output(command:format(process.quote(MODULES), process.quote(process.root))))
  end)

  it("has no errors, asks for nothing but itself, and fits a phone", function()
    for name, page in pairs(seen) do
      assert.same({ {}, { (name == "still" and "plain" or name) .. ".html" } }, { page.errors, page.requests })
      assert.is_true(name == "still" or page.width == 360)
    end
  end)

  it("shows names as text", function()
    assert.equal(HOSTILE, seen.plain.title)
    assert.matches(HOSTILE, seen.plain.text, 1, true)
    assert.matches(SOLVENT, seen.plain.text, 1, true)
  end)

  it("predicts at moved settings what the campaign does", function()
    for name, campaign in pairs(campaigns) do
      for i, settings in ipairs(MOVED) do
        settings = without_salt(settings, name == "salted")
        for k, response in ipairs(campaign.responses) do
          local readout = seen[name].moves[i].readouts[k]
          assert_agrees(campaign:predict(settings)[response.name], readout)
          assert.near(campaign:model(response.name):predict({ settings })[1], readout.mean, 1e-4)
        end
      end
    end
  end)

  it("predicts what a fit does", function()
    for i, settings in ipairs(MOVED) do
      assert_agrees(fit:interval(without_salt(settings)), seen.study.moves[i].readouts[1])
    end
  end)

  it("redraws every slice as a report made at those settings draws it", function()
    -- The two pages have different vertical scales, so heights are compared up to a straight line.
    local redrawn, drawn = seen.study.moves[2].curves, seen.moved.curves
    local first, other = redrawn[2], drawn[2]
    local slope = (other[2] - other[#other // 4 * 2]) / (first[2] - first[#first // 4 * 2])
    assert.equal(8, #drawn)
    for k, curve in ipairs(drawn) do
      assert.equal(#curve, #redrawn[k])
      assert.are_not.same(seen.study.curves[k], redrawn[k])
      for i = 1, #curve, 2 do
        assert.near(curve[i], redrawn[k][i], 0.1)
        assert.near(curve[i + 1], other[2] + slope * (redrawn[k][i + 1] - first[2]), 0.5)
      end
    end
  end)

  it("moves a setting by its slider", function() assert.equal("110", seen.plain.slid) end)

  it("sorts the runs by a column, each way", function()
    local runs, up, down = campaigns.plain:runs(), {}, {}
    table.sort(runs, function(a, b) return a.results.y < b.results.y end)
    for i, run in ipairs(runs) do
      up[i], down[#runs + 1 - i] = run.id, run.id
    end
    assert.same({ up, down }, seen.plain.sorted)
  end)

  it("shows the run of a point", function()
    local run = campaigns.plain:runs()[1]
    assert.matches("run: " .. run.id, seen.plain.tip, 1, true)
    assert.near(run.settings.heat, tonumber(seen.plain.tip:match "heat: ([%d.]+)"), 0.01)
  end)

  it("is complete without JavaScript, and shows no dead controls", function()
    assert.matches("Best setting by the model.*Profiler.*95%% interval.*run%-0024.*Journal hash", seen.still.text)
    assert.equal(0, seen.still.controls)
  end)
end)
