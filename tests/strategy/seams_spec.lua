-- What the manual promises to those who bring their own strategy or model.
local apo = require "apolune"
local campaigns = require "support.campaigns"
local process = require "support.process"

local function hill(x) return 90 - 50 * (x.a - 0.3) ^ 2 - 30 * (x.b - 0.6) ^ 2 end

describe("a copy of the file of bayes", function()
  it("proposes what the built-in one does, with nothing but the public interface", function()
    local folder <close> = process.folder()
    local source <close> = assert(io.open "lua/apolune/strategy/bayes.lua")
    folder:write("mine.lua", source:read "a")
    local closed = setmetatable({ require = false }, { __index = _G })
    local mine = assert(loadfile(folder:path "mine.lua", "t", closed))()
    local function history(strategy)
      local responses = { apo.maximize "y", apo.limit("p", { max = 1 }) }
      local c = campaigns.new { factors = campaigns.square(), responses = responses, strategy = strategy }
      for _, n in ipairs { 6, 1, 3, 2 } do
        for _, run in ipairs(c:ask(n)) do
          c:tell(run, { y = hill(run.settings), p = run.settings.a + run.settings.b })
        end
      end
      return campaigns.pluck(c:runs(), "settings")
    end
    assert.same(history(apo.strategy.bayes()), history(mine()))
  end)
end)

describe("a model of one's own", function()
  local function campaign_with(fit)
    return campaigns.new { factors = campaigns.square(), responses = { apo.maximize("y", { model = { fit = fit } }) } }
  end

  it("that has only predict is searched, predicted, diagnosed and plotted", function()
    local c = campaign_with(function()
      local function predict(_, rows)
        local means, sds = {}, {}
        for i, row in ipairs(rows) do
          means[i], sds[i] = hill(row), 0.1
        end
        return means, sds
      end
      return { predict = predict }
    end)
    local asked = campaigns.rounds(c, 9, hill)
    assert(hill(asked[9]) > 89.9)
    local at = { a = 0.9, b = 0.1 }
    local predicted = c:predict(at).y
    assert.near(hill(at), predicted.mean, 1e-9)
    assert.near(hill(at) + 0.196, predicted.upper, 1e-4)
    assert.near(1, c:diagnose().r_squared, 1e-9)
    assert.equal(3, #c:ask(3))
    assert.matches("<svg", apo.plot.slice(c):svg())
  end)

  it("is refused by name if its predictions are not numbers", function()
    local c = campaign_with(function()
      return { predict = function() return { "high" }, { 1 } end }
    end)
    c:add({ a = 0, b = 0 }, 1)
    campaigns.refuses('model.fit of "y"', c.predict, c, { a = 0.5, b = 0.5 })
  end)
end)
