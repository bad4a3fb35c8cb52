---apo.strategy.design and confirm: runs that are settled before the first of them is made.
local check = require "apolune.check"
local core = require "apolune.core"
local tables = require "apolune.tables"

local design = {}

---@param value any
---@return boolean
function design.is_design(value) return type(value) == "table" and not value.propose and type(value.runs) == "table" end

---A design's run as the campaign's settings, which are checked now so that a mistake shows before any experiment.
---@param campaign apolune.Campaign
---@param run any
---@param held apolune.Settings
---@param where string
---@return apolune.Settings
local function adopted(campaign, run, held, where)
  local space, settings = campaign.space, tables.copy(held, check.type(where, run, "table"))
  for _, key in ipairs { "block", "whole_plot" } do
    if settings[key] ~= nil and not check.find(tables.pluck(space.coordinates.declared, "name"), key) then
      check.fail('%s has a %s, so the campaign needs apo.block "%s" among its factors', where, key, key)
    end
  end
  local point = space.coordinates:encode(campaign:in_context(settings, where), where)
  space:check_bounds(point, where)
  campaign:vet(space.candidates and point or space:round(point, campaign:window()), where)
  return settings
end

---The next runs of a list, of which the turn's state counts those that are used.
---@param runs apolune.Settings[]
---@param n integer
---@param turn apolune.Turn
---@return apolune.Settings[]
local function next_of(runs, n, turn)
  local used = turn.state.used or 0
  turn.state.used = math.min(used + n, #runs)
  return table.move(runs, used + 1, turn.state.used, 1, {})
end

---@param given { runs: apolune.Settings[], existing?: integer }
---@return apolune.Settings[] runs those that are still to be made
function design.new_runs(given) return table.move(given.runs, (given.existing or 0) + 1, #given.runs, 1, {}) end

---@param given any a design, or any table with a list of settings as `runs`
---@return apolune.Strategy
function design.strategy(given)
  if not design.is_design(given) then check.refuse("apo.strategy.design: the argument", "a design", given) end
  check.list("the design's runs", given.runs, 1)
  local runs = design.new_runs(given)
  local function propose(_, campaign, n, turn)
    local all = tables.map(runs, function(run, i)
      local is_used = i <= (turn.state.used or 0) or turn.state.used and i > turn.state.used + n
      return is_used and run or adopted(campaign, run, turn.held, ("run %d of the design"):format(i))
    end)
    turn.keeps_order = true
    return next_of(all, n, turn)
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
    local batch = next_of(tables.map(core.filled(count, 0), function() return kept.settings end), n, turn)
    return batch, tables.map(batch, function() return { note = kept.note } end)
  end
  return { name = "confirm", propose = propose }
end

return design
