---c:batch_gain: what one more batch is likely to bring. It plans that batch, and draws its outcomes from the models.
local belief = require "apolune.strategy.belief"
local check = require "apolune.check"
local core = require "apolune.core"
local pareto = require "apolune.pareto"
local plate = require "apolune.campaign.plate"
local tables = require "apolune.tables"

local DRAWS = 200

---@class apolune.BatchGain
---@field runs integer in that batch
---@field mean number
---@field upper number one batch in ten would gain more
---@field volume? number of the front now, if the gain is in hypervolume

---Joint draws of every response that is known, without noise.
---@param campaign apolune.Campaign
---@param rows apolune.Settings[]
---@return table<string, number>[][] results by draw and row
local function outcomes(campaign, rows)
  local draws = {}
  for k = 1, DRAWS do
    draws[k] = tables.map(rows, function() return {} end)
  end
  for _, name in ipairs(campaign.response_names) do
    local model = campaign:model(name)
    local known = campaign.formulas[name] and model:predict(rows)
    local drawn = known and {} or model.gp:sample(rows, { n = DRAWS, seed = core.key(campaign.seed, name) }):totable()
    for k, results in ipairs(draws) do
      for i, result in ipairs(results) do
        result[name] = known and known[i] or model.warp.inverse(drawn[k][i])
      end
    end
  end
  return draws
end

---@param goal apolune.Goal
---@param results table<string, number>[]
---@param reference? number[]
---@return number worth the best utility, or the hypervolume
local function worth(goal, results, reference)
  if reference then
    local points = tables.map(results, function(result) return goal:turned(result) end)
    points = tables.filter(points, function(point) return #tables.filter(point, check.is_finite) == #point end)
    return pareto.hypervolume(points, reference, { maximize = true })
  end
  local most = -math.huge
  for _, result in ipairs(results) do
    most = math.max(most, goal:utility(result))
  end
  return most
end

---@param campaign apolune.Campaign
---@param n integer
---@return apolune.Run[] runs that an ask would give, in the latest context
local function planned(campaign, n)
  local context, present = {}, campaign:present()
  for _, input in ipairs(campaign.given_inputs) do
    context[input.name] = input.given == "context" and present[input.name] or nil
  end
  return (campaign:rehearsal():ask { n = n, context = context })
end

---@class apolune.Campaign
local Campaign = {}

---By how much the best of the next `n` runs is expected to beat the best so far, or to add to the front.
---@param n? integer a full batch by default
---@return apolune.BatchGain?
---@return string? reason
function Campaign:batch_gain(n)
  n = check.integer("batch_gain: n", n == nil and (self.plate and self.plate.size or 1) or n, 1, plate.MOST_WELLS)
  if self.goal.has_only_limits then return nil, "a campaign with only limits has no objective to gain in" end
  local goal, standing, reason = self.goal, self:pareto()
  if not standing[1] then return nil, reason end
  for _, objective in ipairs(goal.objectives) do
    if not (objective.computed or self:snapshot():shows_variation(objective.name)) then
      return nil, ('the results of "%s" show no variation yet'):format(objective.name)
    end
  end
  standing = goal:is_single() and { (self:best()) } or standing
  local reference = not goal:is_single() and belief.new(self, "prediction").reference or nil
  local runs, gains = planned(self, n), {}
  if not runs[1] then return nil, "an ask would give no runs" end
  local found = { runs = #runs, mean = 0, volume = reference and 0 }
  for k, results in ipairs(outcomes(self, self:at_present(tables.pluck(tables.joined(standing, runs), "settings")))) do
    local before = table.move(results, 1, #standing, 1, {})
    local new = tables.filter(
      table.move(results, #standing + 1, #results, 1, {}),
      function(result) return not goal:missed(result) end
    )
    local present = worth(goal, before, reference)
    gains[k] = math.max(0, worth(goal, tables.joined(before, new), reference) - present)
    found.mean, found.volume = found.mean + gains[k] / DRAWS, reference and found.volume + present / DRAWS
  end
  table.sort(gains)
  found.upper = gains[DRAWS - DRAWS // 10]
  return found
end

return Campaign
