---apo.strategy.design and confirm: runs that are settled before the first of them is made.
local check = require "apolune.check"
local core = require "apolune.core"
local tables = require "apolune.tables"

local design = {}

---@param value any
---@return boolean
function design.is_design(value) return type(value) == "table" and not value.propose and type(value.runs) == "table" end

---A design's run as the campaign's settings.
---@param campaign apolune.Campaign
---@param run any
---@param held apolune.Settings
---@param where string
---@return apolune.Settings
---@return number[] point
local function adopted(campaign, run, held, where)
  local space, settings = campaign.space, tables.copy(held, check.type(where, run, "table"))
  for _, key in ipairs { "block", "whole_plot" } do
    if settings[key] ~= nil and not check.find(tables.pluck(space.coordinates.declared, "name"), key) then
      check.fail('%s has a %s, so the campaign needs apo.block "%s" among its factors', where, key, key)
    end
  end
  local point = space.coordinates:encode(campaign:in_context(settings, where), where)
  space:check_bounds(point, where)
  return settings, space.candidates and point or space:round(point, campaign:window())
end

---@param campaign apolune.Campaign
---@param point number[]
---@return string key of what is set, whatever the context
local function key_of(campaign, point)
  return table.concat(
    tables.map(
      campaign.factors,
      function(factor, j) return factor.given and "" or core.format_number(point[j] + 0.0, 12) end
    ),
    " "
  )
end

---The journal says which runs of a design are made, so the design may be changed or moved into a chain.
---@param campaign apolune.Campaign
---@param since integer runs that do not count
---@return table<string, integer> counts by key
local function made_since(campaign, since)
  local runs, counts = campaign:snapshot().runs, {}
  for i = since + 1, #runs do
    local run = runs[i]
    if run.suggested and not run.role and not (run.state == "struck" and campaign.agenda.vacancies) then
      local key = key_of(campaign, campaign:point_of(run.suggested, run.id))
      counts[key] = (counts[key] or 0) + 1
    end
  end
  return counts
end

---@param given { runs: apolune.Settings[], existing?: integer }
---@return apolune.Settings[] runs those that are still to be made
function design.new_runs(given)
  local count = #check.list("the design's runs", given.runs)
  return table.move(given.runs, check.integer("the design's existing", given.existing or 0, 0, count) + 1, count, 1, {})
end

---@param given any a design, or any table with a list of settings as `runs`
---@return apolune.Strategy
function design.strategy(given)
  if not design.is_design(given) then check.refuse("apo.strategy.design: the argument", "a design", given) end
  check.list("the design's runs", given.runs, 1)
  local runs = design.new_runs(given)
  local function propose(_, campaign, n, turn)
    local made, batch = made_since(campaign, turn.since or 0), {}
    for i, run in ipairs(runs) do
      if #batch == n and turn.state.is_checked then break end
      local where = ("run %d of the design"):format(i)
      local settings, point = adopted(campaign, run, turn.held, where)
      local key = key_of(campaign, point)
      made[key] = (made[key] or 0) - 1
      if made[key] < 0 and #batch < n then
        campaign:vet(point, where)
        batch[#batch + 1] = settings
      elseif made[key] < 0 and not turn.state.is_checked then -- so that a mistake shows before any experiment
        campaign:vet(point, where)
      end
    end
    turn.keeps_order, turn.state.is_checked = true, true
    return batch
  end
  return { name = "design", propose = propose }
end

---Repeats the best predicted setting. The note of each run holds what was predicted before any of them.
---@param options? { runs?: integer }
---@return apolune.Strategy
function design.confirm(options)
  local what = "apo.strategy.confirm"
  local count = check.integer(what .. ": runs", check.options(what, options, { "runs" }).runs or 3, 1, 10000)
  local function propose(_, campaign, n, turn)
    local kept = turn.state
    if not kept.settings then
      local best, reason = campaign:best { predicted = true }
      if not best then check.fail("%s has nothing to confirm: %s", what, reason) end
      local predicted = campaign:predict(best.settings, { noise = true })
      local parts = tables.map(campaign.measured_names, function(name)
        local lower, upper = predicted[name].lower, predicted[name].upper
        return ("%s from %s to %s"):format(name, core.format_number(lower, 5), core.format_number(upper, 5))
      end)
      kept.settings, kept.note = best.settings, "confirmation; predicted with 95%: " .. table.concat(parts, ", ")
      for _, input in ipairs(campaign.given_inputs) do
        kept.settings[input.name] = nil
      end
    end
    local left = math.max(0, math.min(n, count - (kept.made or 0)))
    local batch = tables.map(core.filled(left, 0), function() return campaign:in_present_terms(kept.settings) end)
    kept.made = (kept.made or 0) + left
    return batch, tables.map(batch, function() return { note = kept.note } end)
  end
  return { name = "confirm", propose = propose }
end

return design
