local apo = require "apolune"
local refuses = require("support.numeric").refuses

describe("apo.random", function()
  it("follows its seed", function()
    assert.equal(apo.random(7)(), apo.random(7)())
    assert.not_equal(apo.random(7)(), apo.random(8)())
  end)

  it("draws from the distributions that it names", function()
    local random, count = apo.random(1), 10000
    for name, case in pairs {
      unit = { random, { [0] = 0, [0.3] = 0.3, [1] = 1 } },
      uniform = { function() return random:uniform(-2, 6) end, { [-2] = 0, [0] = 0.25, [6] = 1 } },
      normal = { function() return random:normal() end, { [-1.96] = 0.025, [0] = 0.5, [1] = 0.8413 } },
      die = { function() return random(6) end, { [0] = 0, [1] = 1 / 6, [5] = 5 / 6, [6] = 1 } },
      range = { function() return random(-1, 2) end, { [-2] = 0, [-1] = 0.25, [1] = 0.75, [2] = 1 } },
    } do
      for limit, share in pairs(case[2]) do
        local below = 0
        for _ = 1, count do
          below = below + (case[1]() <= limit and 1 or 0)
        end
        assert.near(share, below / count, 4.5 * math.sqrt(share * (1 - share) / count), name)
      end
    end
  end)

  it("refuses bad seeds and intervals", function()
    local random = apo.random()
    refuses("the seed must be a whole number", apo.random, 0.5)
    refuses("empty or too large", random, 3, 2)
    refuses("empty or too large", random, math.mininteger, math.maxinteger)
    refuses("empty or too large", random.uniform, random, 0, 0 / 0)
    refuses("empty or too large", random.uniform, random, 2)
  end)
end)
