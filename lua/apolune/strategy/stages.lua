---apo.strategy.drop_inert and augment: stages of a chain that build on the runs before them.
local check = require "apolune.check"
local doe = require "apolune.doe"
local mark_active = require "apolune.strategy.screening"
local tables = require "apolune.tables"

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
    for _, name in ipairs(campaign.measured_names) do
      mark_active(past, name, options, active)
    end
    local space, best = campaign.space, campaign:pareto()[1] or campaign:current_runs("done")[1]
    for _, factor in ipairs(past.factors) do
      if active[factor.name] == false and not factor.when then
        local j, middle =
          space.coordinates:place(factor.name),
          factor.log and math.sqrt(factor.lower * factor.upper) or (factor.lower + factor.upper) / 2
        local point = space.coordinates:round(tables.copy(campaign:point_of(best.settings, best.id), { [j] = middle }))
        local keeps_best = factor.kind == "categorical" or space.candidates or #space.rules > 0
        hold[factor.name], names[#names + 1] =
          keeps_best and best.settings[factor.name] or factor:decode(point[j]), factor.name
      end
    end
    if not check.find(tables.map(past.factors, function(factor) return active[factor.name] or false end), true) then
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
    local factors = tables.map(campaign.space.coordinates.declared, function(each)
      local value = past.held[each.name]
      return value ~= nil and each:fixed_at(value) or each
    end)
    return doe.optimal {
      factors = tables.filter(factors, function(each) return each.lower and not each.given end),
      constraints = campaign.constraints,
      existing = tables.map(past.rows, function(row) return tables.copy(row, past.held) end),
      runs = runs and { min = runs + #past.rows }, -- how many factors remain is not known beforehand
      model = options.model or "quadratic",
      criterion = options.criterion,
      new_block = campaign.space.coordinates.companions.block ~= nil,
      seed = campaign.seed,
    }
  end
end

return stages
