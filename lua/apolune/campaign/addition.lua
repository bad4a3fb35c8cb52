---The entries for experiments that were made elsewhere, less those that the campaign has already.
local check = require "apolune.check"
local core = require "apolune.core"
local entries = require "apolune.campaign.entries"
local outcome = require "apolune.campaign.outcome"
local reading = require "apolune.campaign.reading"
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
  settings = tables.copy(check.type(where .. ": the settings", settings, "table"))
  for _, input in ipairs(campaign.given_inputs) do
    if input.given == "drift" then settings[input.name] = 0 end
    if input.kind == "block" and settings[input.name] == nil then settings[input.name] = "earlier" end
  end
  local details = related ~= nil and { related = check.text(where .. ": related", related) } or nil
  local added = { kind = "added", settings = campaign.space.coordinates:normalize(settings, where), details = details }
  outcome.compute(campaign, where, result, added.settings)
  return { added, result, where = where }
end

---A related run has no place in this campaign's time.
---@param campaign apolune.Campaign
---@param pair apolune.Addition
---@param now apolune.State
---@param ahead integer 1 for the next run
function addition.number(campaign, pair, now, ahead)
  pair[1].run, pair[2].run = now:new_id(ahead), now:new_id(ahead)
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

---@param names string[]
---@param values table<string, any>
---@return string
local function fingerprint(names, values)
  return table.concat(
    tables.map(names, function(name)
      local value = values[name] or ""
      return type(value) == "number" and core.format_number(value + 0.0) or value
    end),
    "\0"
  )
end

---Whether two sets of results have some in common, and differ in none.
---@param a apolune.Run
---@param b apolune.Entry
---@param names string[]
---@return boolean
local function agree(a, b, names)
  local shared = tables.filter(names, function(name) return a.results[name] and b.results and b.results[name] end)
  return #shared > 0
    and #tables.filter(shared, function(name)
        return reading.cell(a, name) ~= reading.cell(b --[[@as any]], name)
      end)
      == 0
end

---Matches rows with the runs that were added before, each run at most once. A run answers both to what was first
---told and to its correction, since the table may or may not have been mended. One that lacks a result also answers
---to a row that brings it.
---@param campaign apolune.Campaign
---@param now apolune.State
---@return fun(pair: apolune.Addition, loosely?: "more"|"any"): string? find the run with just these results,
---with some of them, or with any
function addition.matcher(campaign, now)
  local factors, responses, ids_by_key, matched =
    tables.pluck(addition.factors(campaign), "name"), campaign.measured_names, {}, {}
  local function place_of(settings, related) return fingerprint(factors, settings) .. "\0" .. (related or "") end
  local function file(key, run)
    ids_by_key[key] = ids_by_key[key] or {}
    table.insert(ids_by_key[key], run.id)
  end
  for _, run in ipairs(now.runs) do
    for _, version in ipairs(run.suggested and {} or { run, now.as_added[run.id] }) do
      file(
        place_of(version.settings, run.related)
          .. "\0"
          .. fingerprint(responses, version.results)
          .. fingerprint(responses, version.censored or {}),
        run
      )
    end
    if not run.suggested then file(place_of(run.settings, run.related), run) end
  end
  return function(pair, loosely)
    if not next(ids_by_key) then return nil end
    local place, results =
      place_of(pair[1].settings, pair[1].details and pair[1].details.related), pair[2].results or {}
    local ids = not loosely
        and ids_by_key[place .. "\0" .. fingerprint(responses, results) .. fingerprint(
          responses,
          pair[2].censored or {}
        )]
      or {}
    while matched[ids[#ids]] do
      ids[#ids] = nil
    end
    if #ids > 0 then
      matched[ids[#ids]] = true
      return ids[#ids]
    end
    for _, id in ipairs(loosely and ids_by_key[place] or {}) do
      local run = now.by_id[id]
      if not matched[id] and (loosely == "any" or next(run.results) and agree(run, pair[2], responses)) then
        matched[id] = true
        return id
      end
    end
    return nil
  end
end

---@param campaign apolune.Campaign
---@param now apolune.State
---@param additions apolune.Addition[]
---@param options? { is_strict?: boolean, correct?: string } if strict, a changed result is a correction and no new run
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
  local is_retold = options.is_strict and (has_known or options.correct)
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
