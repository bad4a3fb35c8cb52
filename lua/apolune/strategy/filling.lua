---apo.strategy.sobol and apo.strategy.latin_hypercube: space-filling points, whatever the results.
local check = require "apolune.base.check"
local search_size = require "apolune.problem.search_size"

local filling = {}

---@param options? {}
---@return apolune.Strategy
function filling.sobol(options)
  check.options("apo.strategy.sobol", options, {})
  return { name = "sobol", propose = function(_, campaign, n) return campaign:spread(n) end }
end

---@param options? { size?: integer } the campaign's budget by default; Sobol points follow
---@return apolune.Strategy
function filling.latin_hypercube(options)
  local size = check.options("apo.strategy.latin_hypercube", options, { "size" }).size
  if size ~= nil then check.integer("apo.strategy.latin_hypercube: size", size, 1, search_size.MOST_SPREAD) end
  return {
    name = "latin_hypercube",
    propose = function(_, campaign, n)
      if not (size or campaign.budget) then check.fail "a Latin hypercube needs a size, or a campaign with a budget" end
      return campaign:spread(n, { hypercube = size or campaign.budget })
    end,
  }
end

return filling
