---The entries for experiments that were made elsewhere, less those that the campaign has already.
local check = require "apolune.check"
local core = require "apolune.core"
local entries = require "apolune.campaign.entries"
local outcome = require "apolune.campaign.outcome"
local tables = require "apolune.tables"

---The entry that adds a run and that of its outcome, still without an id.
---@alias apolune.Addition { [1]: apolune.Entry, [2]: apolune.Entry, where: string }

local addition = {}

---@param campaign apolune.Campaign
---@param where string
---@param settings any
---@param result apolune.Entry
---@param related? string
---@return apolune.Addition
function addition.new(campaign, where, settings, result, related)
  local coordinates, has_given = campaign.space.coordinates, campaign.given_inputs[1]
  settings = has_given and tables.copy(check.type(where .. ": the settings", settings, "table")) or settings
  for _, input in ipairs(campaign.given_inputs) do
    if input.given == "drift" then settings[input.name] = 0 end
    if input.kind == "block" and settings[input.name] == nil then settings[input.name] = "earlier" end
  end
  local details = related ~= nil and { related = check.text(where .. ": related", related) } or nil
  local point = coordinates:encode(settings, where)
  settings = coordinates:labelled(coordinates:decode(point), settings, where)
  local added = { kind = "added", settings = settings, details = details }
  if not has_given then campaign.points[added.settings] = point end -- a drift is still to be numbered
  outcome.compute(campaign, where, result, added.settings)
  return { added, result, where = where }
end

---A related run has no place in this campaign's time.
---@param campaign apolune.Campaign
---@param pair apolune.Addition
---@param now apolune.State
---@param ahead integer 1 for the next run
function addition.number(campaign, pair, now, ahead)
  pair[1].run = now:new_id(ahead)
  pair[2].run = pair[1].run
  for _, input in ipairs(campaign.given_inputs) do
    if input.given == "drift" then pair[1].settings[input.name] = pair[1].details and 0.0 or #now.runs + ahead + 0.0 end
  end
end

---The factors that a table of earlier runs may state.
---@param campaign apolune.Campaign
---@return (apolune.Factor|apolune.Companion)[]
function addition.factors(campaign)
  return tables.filter(
    campaign.space.coordinates.declared,
    function(each) return not each.formula and each.given ~= "drift" end
  )
end

---@param campaign apolune.Campaign
---@param what string
---@param given any what all rows of a table were made at, where they do not say
---@return apolune.Settings
function addition.common_settings(campaign, what, given)
  local factors = addition.factors(campaign)
  given = check.options(what, given, tables.pluck(factors, "name"))
  for _, each in ipairs(factors) do
    local value = given[each.name]
    if value ~= nil then (each.kind == "block" and each.label or each.encode)(each, value, what) end
  end
  return given
end

---Values as a key that survives a spreadsheet's rounding.
---@param names string[]
---@param values table<string, any>
---@param censored? table<string, string>
---@return string
local function fingerprint(names, values, censored)
  return table.concat(
    tables.map(names, function(name)
      local value = values[name] or ""
      return type(value) == "number" and core.format_number(value + 0.0, 12) .. (censored and censored[name] or "")
        or value
    end),
    "\0"
  )
end

---Matches rows with the runs that were added before, each run at most once. A run answers both to what was first
---told and to its correction, since the table may or may not have been mended.
---@param campaign apolune.Campaign
---@param now apolune.State
---@return fun(pair: apolune.Addition, loosely?: "more"|"any"): string? find the run with just these results,
---with other responses that agree as far as they go, or with any
function addition.matcher(campaign, now)
  local factors, matched, groups, indexes = tables.pluck(addition.factors(campaign), "name"), {}, {}, {}
  local unlabelled = {}
  for _, block in ipairs(campaign.space.coordinates.blocks) do
    unlabelled[block.name] = "earlier"
  end
  local function told_in(results)
    return tables.filter(campaign.measured_names, function(name) return results[name] end)
  end
  local function key_of(settings, related, names, told)
    local place = fingerprint(factors, next(unlabelled) and tables.copy(unlabelled, settings) or settings)
    return ("%s\1%s\1%s"):format(place, related or "", fingerprint(names, told.results or {}, told.censored))
  end
  for _, run in ipairs(now.runs) do -- grouped by the responses that they have
    for _, version in ipairs(run.suggested and {} or { run, now.as_added[run.id] }) do
      local names = told_in(version.results)
      local kind = table.concat(names, "\0")
      groups[kind] = groups[kind] or { names = names }
      table.insert(groups[kind], version)
    end
  end
  local kinds = check.sorted_keys(groups)

  local function take(kind, names, pair)
    local name = kind .. "\1" .. table.concat(names, "\0")
    if not indexes[name] then
      indexes[name] = {}
      for _, run in ipairs(groups[kind]) do
        local key = key_of(run.settings, run.related, names, run)
        indexes[name][key] = indexes[name][key] or {}
        table.insert(indexes[name][key], run.id)
      end
    end
    local ids = indexes[name][key_of(pair[1].settings, pair[1].details and pair[1].details.related, names, pair[2])]
      or {}
    while matched[ids[#ids]] do
      ids[#ids] = nil
    end
    if ids[1] then matched[ids[#ids]] = true end
    return ids[#ids]
  end
  return function(pair, loosely)
    local results = pair[2].results or {}
    local own = kinds[1] and table.concat(told_in(results), "\0")
    for _, kind in ipairs(kinds) do
      local shared = loosely == "any" and {}
        or tables.filter(groups[kind].names, function(name) return results[name] end)
      local fits = loosely == "any" or loosely == "more" and kind ~= own and shared[1] or not loosely and kind == own
      local id = fits and take(kind, shared, pair)
      if id then return id end
    end
    return nil
  end
end

---@param campaign apolune.Campaign
---@param now apolune.State
---@param additions apolune.Addition[]
---@param options? { is_strict?: boolean, is_retold?: boolean, correct?: string } if strict, a changed result
---in a table that was told before is a correction and no new run
---@return apolune.Entry[] entries
---@return string[] added ids
---@return apolune.Entry[] amended those of the entries that are about runs which were there
function addition.entries(campaign, now, additions, options)
  options = options or {}
  local find, found, made, added, amended = addition.matcher(campaign, now), {}, {}, {}, {}
  local is_known = tables.map(additions, function(pair) return find(pair) or false end)
  local has_known = false
  for i, pair in ipairs(additions) do
    found[i] = not is_known[i] and find(pair, "more")
    if is_known[i] or found[i] then has_known = true end
  end
  -- A table is one that was told before, and not a table of replicates, if some of its rows are known.
  local is_retold = options.is_strict and (has_known or options.is_retold)
  for i, pair in ipairs(additions) do
    local id = found[i] or not is_known[i] and is_retold and find(pair, "any")
    if id then
      local telling =
        { where = pair.where, reason = options.correct, cure = '--correct "why"; a replicate needs the old row too' }
      amended[#amended + 1] = entries.told(campaign, now.by_id[id], pair[2], telling)
    elseif not is_known[i] then
      addition.number(campaign, pair, now, #added + 1)
      added[#added + 1], made[#made + 1], made[#made + 2] = pair[1].run, pair[1], pair[2]
    end
  end
  return tables.joined(amended, made), added, amended
end

return addition
