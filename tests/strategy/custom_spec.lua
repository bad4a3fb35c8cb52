local apo = require "apolune"
local campaigns = require "support.campaigns"
local process = require "support.process"

local function with(propose, options)
  options = options or {}
  options.strategy = { propose = propose }
  return campaigns.new(options)
end

describe("a custom strategy", function()
  it("gets its state back after a restart, exactly, and the same random numbers", function()
    local folder <close> = process.folder()
    local function walk(_, _, _, turn)
      local state = turn.state
      assert.equal(turn.step - 1, #(state.trail or {}))
      state.trail, state.count = state.trail or {}, (state.count or 0) + 1
      table.insert(state.trail, (state.trail[#state.trail] or 0.1) / 3 + turn.random() / 2)
      return { { x = state.trail[#state.trail] } }, { { note = "turn " .. state.count } }
    end
    local straight = with(walk)
    for i = 1, 4 do
      local run = with(walk, { file = folder:path "c.db" }):ask()
      assert.same(straight:ask(), run)
      assert.equal("turn " .. i, run.note)
    end
  end)

  it("has its settings rounded, and its repeats kept and labelled", function()
    local c = with(
      function() return { { x = 0.31 }, { x = 0.29 } } end,
      { factors = { apo.continuous("x", 0, 1, { step = 0.1 }) } }
    )
    local runs = c:ask(2)
    assert.same({ { x = 0.3 }, { x = 0.3 } }, campaigns.pluck(runs, "settings"))
    assert.same({ nil, "run-0001" }, { runs[1].replicate_of, runs[2].replicate_of })
  end)

  it("can be built on the campaign's model and search", function()
    local c = with(function(_, campaign, n)
      if #campaign:runs() < 6 then return campaign:spread(n) end
      return { (campaign:search { score = function(x) return campaign:model():mean(x) end }) }
    end)
    assert.near(0.4, campaigns.rounds(c, 7, function(x) return -(x.x - 0.4) ^ 2 end)[7].x, 0.02)
  end)

  it("ends the campaign by proposing nothing", function()
    assert.same({ nil, "exhausted" }, { with(function() return {} end):ask() })
  end)

  it("is not trusted", function()
    for message, propose in pairs {
      ['"x" must be from 0 to 1, got 2'] = function() return { { x = 2 } } end,
      ["{ x = 0.9 } breaks constraints[1]"] = function() return { { x = 0.9 } } end,
      ['"x" must be a finite number, got NaN'] = function() return { { x = 0 / 0 } } end,
      ['must be a list, but has the key "x"'] = function() return { x = 0 } end,
      ["returned 2 settings when asked for 1"] = function() return { { x = 0 }, { x = 0.1 } } end,
      ["cannot change its campaign"] = function(_, c) c:add({ x = 0 }, 1) end,
      ["cannot ask its own campaign"] = function(_, c) c:ask() end,
      ["the strategy's state.f must be"] = function(_, _, _, turn)
        turn.state.f = print
        return { { x = 0 } }
      end,
    } do
      local c = with(propose, { constraints = { function(x) return apo.at_most(x.x, 0.5) end } })
      assert.error_matches(function() c:ask() end, message, 1, true)
      assert.equal("run-0001", c:add({ x = 0 }, 1).id)
    end
    local c = with(function() return { { x = 0.5 } } end, { candidates = { { x = 0 } } })
    assert.error_matches(function() c:ask() end, "is not a candidate")
  end)
end)
