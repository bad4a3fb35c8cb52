---apo.strategy.one_at_a_time: scans each factor with the others at their best so far. It is blind to interactions, and
---is here to be compared with.
local check = require "apolune.check"
local tables = require "apolune.tables"

local WHAT = "apo.strategy.one_at_a_time"

---@param factor apolune.Factor
---@param share number of its range
---@return number coordinate
local function along(factor, share)
  if factor.levels and factor.kind == "categorical" then return 0 end
  local value = factor.log and factor.lower * (factor.upper / factor.lower) ^ share
  return math.min(value or factor.lower + share * (factor.upper - factor.lower), factor.upper)
end

---The allowed and untried settings along one axis.
---@param campaign apolune.Campaign
---@param base number[]
---@param j integer
---@param levels integer
---@param most integer
---@return apolune.Settings[]
local function scan(campaign, base, j, levels, most)
  local space, factor, line = campaign.space, campaign.factors[j], {}
  local taken, is_listed = campaign:tried(), factor.kind == "categorical" or factor.levels and #factor.levels <= levels
  for k = 0, (is_listed and #factor.levels or levels) - 1 do
    local value = is_listed and factor:encode(factor.levels[k + 1], WHAT) or along(factor, k / (levels - 1))
    local point = space:round(tables.copy(base, { [j] = value }), campaign:window())
    if space:allows(point) and not space:place_among(taken, point) then
      line[#line + 1], taken[#taken + 1] = space.coordinates:decode(point), point
      if #line == most then break end
    end
  end
  return line
end

---@param options? { start?: apolune.Settings, levels?: integer, rounds?: integer }
---@return apolune.Strategy
return function(options)
  options = check.options(WHAT, options, { "start", "levels", "rounds" })
  local start = check.optional(WHAT .. ": start", options.start, "table") or {}
  local levels = check.integer(WHAT .. ": levels", options.levels or 5, 2, 1000)
  local rounds = check.integer(WHAT .. ": rounds", options.rounds or 1, 1, 1000)

  local function propose(_, campaign, n, turn)
    if not campaign.goal:is_single() then check.fail("%s needs one objective, or a preference", WHAT) end
    local kept, factors, coordinates = turn.state, campaign.factors, campaign.space.coordinates
    local middle =
      coordinates:decode(coordinates:round(tables.map(factors, function(factor) return along(factor, 0.5) end)))
    kept.scans, kept.base = kept.scans or 0, kept.base or tables.copy(tables.copy(middle, start), turn.held)
    kept.base = campaign:in_present_terms(kept.base)
    while kept.scans < rounds * #factors do
      local j = kept.scans % #factors + 1
      local base =
        coordinates:encode(tables.copy(tables.copy(middle, kept.base), campaign:present()), WHAT .. ": start")
      local is_fixed = factors[j].given or turn.held[factors[j].name] ~= nil or not coordinates:applies(j, base)
      local line = is_fixed and {} or scan(campaign, base, j, levels, n)
      if #line > 0 then return line, nil, #line < n and "waiting" or nil end
      if campaign:snapshot():is_waiting() then return {}, nil, "waiting" end
      local best = campaign:best()
      kept.scans, kept.base =
        kept.scans + 1, best and not is_fixed and tables.copy(best.settings, turn.held) or kept.base
    end
    return {}
  end
  return { name = "one at a time", propose = propose }
end
