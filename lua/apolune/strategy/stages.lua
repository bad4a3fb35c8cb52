---apo.strategy.drop_inert and augment: stages of a chain that build on the runs before them.
local check = require "apolune.base.check"
local doe = require "apolune.doe"
local factors = require "apolune.problem.factor"
local mark_active = require "apolune.strategy.screening"
local range = require "apolune.strategy.range"
local tables = require "apolune.base.tables"

local stages = {}

---@param options? { alpha?: number, model?: string|string[] }
---@return fun(past: apolune.Past): apolune.Stage
function stages.drop_inert(options)
  local what = "apo.strategy.drop_inert"
  options = tables.copy({ alpha = 0.1, model = "linear" }, check.options(what, options, { "alpha", "model" }))
  if check.positive(what .. ": alpha", options.alpha) >= 1 then
    check.refuse(what .. ": alpha", "below 1", options.alpha)
  end
  return function(past)
    local campaign, active, hold, names = past.campaign, {}, {}, {}
    for _, response in ipairs(campaign.responses) do
      if not response.formula then mark_active(past, response.name, options, active) end
    end
    local best = campaign:pareto()[1] or tables.first(campaign:runs(), function(run) return run.state == "done" end)
    local middle = campaign:round(range.settings(campaign, 0.5))
    for _, factor in ipairs(past.factors) do
      if active[factor.name] == false and not factor.when then
        local keeps_best = factor.kind == "categorical" or campaign.is_constrained
        local source = keeps_best and best and best.settings or middle
        hold[factor.name], names[#names + 1] = source[factor.name], factor.name
      end
    end
    if not tables.any(past.factors, function(factor) return active[factor.name] end) then
      return { hold = {}, note = "no factor stood out, so all are kept" }
    end
    return { hold = hold, note = names[1] and "held from here on, as inert: " .. table.concat(names, ", ") }
  end
end

---@param options? { runs?: integer, model?: string|string[], criterion?: string }
---@return fun(past: apolune.Past): table
function stages.augment(options)
  local what = "apo.strategy.augment"
  options = check.options(what, options, { "runs", "model", "criterion" })
  local runs = options.runs ~= nil and check.integer(what .. ": runs", options.runs, 1) or nil
  return function(past)
    local campaign = past.campaign
    local held = tables.map(campaign.factors, function(each)
      local value = past.held[each.name]
      if value == nil then return each end
      return (each.kind == "categorical" and factors.categorical or factors.discrete)(each.name, { value })
    end)
    return doe.optimal {
      factors = tables.filter(held, function(each) return not each.given end),
      constraints = campaign.constraints,
      existing = tables.map(past.rows, function(row) return tables.copy(row, past.held) end),
      runs = runs and { min = runs + #past.rows }, -- how many factors remain is not known beforehand
      model = options.model or "quadratic",
      criterion = options.criterion,
      new_block = check.find(campaign.blocks, "block") ~= nil,
      seed = campaign.seed,
    }
  end
end

return stages
