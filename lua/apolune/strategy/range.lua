---Settings by their place in the factors' ranges.
local at = require("apolune.problem.range").at

local range = {}

---@param factor apolune.Factor
---@param share number of its range, on its own scale
---@return apolune.Level value not yet rounded; a category's first level
function range.value(factor, share) return factor.kind == "categorical" and factor.levels[1] or at(factor, share) end

---@param campaign apolune.Campaign
---@param share number
---@return apolune.Settings settings of every factor that is chosen
function range.settings(campaign, share)
  local settings = {}
  for _, factor in ipairs(campaign.factors) do
    if not factor.given then settings[factor.name] = range.value(factor, share) end
  end
  return settings
end

return range
