-- A strategy of your own: a random search around the best run, in a box that shrinks when runs stop
-- improving. It uses no model. The campaign rounds, checks and records what it proposes.
--   build/apolune run examples/strategy.lua
local apo = require "apolune"

local shrinking_box = { name = "shrinking box" }

---@param campaign apolune.Campaign
---@return apolune.Run?
local function lowest(campaign)
  local best
  for _, run in ipairs(campaign:runs()) do
    if run.state == "done" and (not best or run.results.loss < best.results.loss) then best = run end
  end
  return best
end

---@param campaign apolune.Campaign
---@param n integer
---@param turn apolune.TurnFields
---@return apolune.Settings[]
function shrinking_box.propose(_, campaign, n, turn)
  local best = lowest(campaign)
  if not best or turn.step <= 5 then return campaign:spread(n) end

  -- Memory goes in turn.state and chance comes from turn.random, so that a resumed campaign does the same.
  local state = turn.state
  state.radius = (state.radius or 0.3) * (state.centre == best.id and 0.88 or 1)
  state.centre = best.id

  local batch = {}
  for i = 1, n do
    batch[i] = {}
    for _, factor in ipairs(campaign.factors) do
      local centre, reach = best.settings[factor.name], state.radius * (factor.upper - factor.lower)
      local low, high = math.max(factor.lower, centre - reach), math.min(factor.upper, centre + reach)
      batch[i][factor.name] = turn.random:uniform(low, high)
    end
  end
  return batch
end

return apo.campaign {
  factors = { apo.continuous("a", -5, 5), apo.continuous("b", -5, 5) },
  responses = { apo.minimize "loss" },
  strategy = shrinking_box,
  evaluate = function(x) return (x.a - 1) ^ 2 + (x.b + 2) ^ 2 end,
  budget = 50,
}
