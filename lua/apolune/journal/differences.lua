---How a definition differs from the one on file, and which differences would alter what stored runs mean.
local check = require "apolune.base.check"
local json = require "apolune.base.json"
local migration = require "apolune.journal.migration"
local recipe = require "apolune.base.recipe"
local tables = require "apolune.base.tables"

local MOST_LEVELS_TOLD = 50

local named, predecessor, renamed_levels = migration.named, migration.predecessor, migration.renamed_levels

---@class apolune.Differences
---@field refused string[]
---@field accepted string[]

---@param kind string
---@param before table
---@param item table
---@param key string
---@return string
local function changed(kind, before, item, key)
  return ('%s "%s": %s was %s and is now %s'):format(
    kind,
    item.name,
    key,
    check.show(before[key]),
    check.show(item[key])
  )
end

---@param runs apolune.Run[] in order
---@return string list of their ids and wells, with those that follow each other as a span
local function spans(runs)
  local function number(run) return run and tonumber(run.id:match "%d+") end
  local function label(run) return run.id .. (run.well and " (" .. run.well .. ")" or "") end
  local parts, first = {}, nil
  for i, run in ipairs(runs) do
    first = first or run
    if number(runs[i + 1]) ~= number(run) + 1 then
      parts[#parts + 1], first = label(first) .. (first ~= run and " to " .. label(run) or ""), nil
    end
  end
  return table.concat(parts, ", ")
end

---@param runs apolune.Run[]
---@param before table
---@param item table
---@param found apolune.Differences
local function compare_levels(runs, before, item, found)
  local renamed, known, present, pending, told, untold = renamed_levels(before, item), {}, {}, {}, 0, 0
  local function say(level, text)
    if told >= MOST_LEVELS_TOLD and not pending[level] then
      untold = untold + 1
      return
    end
    told = told + 1
    table.insert(found.accepted, ('factor "%s": the level %s is %s'):format(item.name, check.show(level), text))
  end
  for _, level in ipairs(item.levels) do
    present[level] = true
  end
  for _, run in ipairs(runs) do
    local level = run.state == "pending" and run.settings[before.name]
    if level then
      pending[level] = pending[level] or {}
      table.insert(pending[level], run)
    end
  end
  for _, level in ipairs(before.levels) do
    known[renamed[level] or level] = true
    if renamed[level] then
      say(level, "now called " .. check.show(renamed[level]))
    elseif not present[level] then
      local open = pending[level] and "; pending with it: " .. spans(pending[level]) or ""
      say(level, (item.kind == "categorical" and "retired" or "gone") .. open)
    end
  end
  for _, level in ipairs(item.levels) do
    if not known[level] then say(level, "new") end
  end
  if untold > 0 then table.insert(found.accepted, ('factor "%s": %d more levels changed'):format(item.name, untold)) end
end

---@param runs apolune.Run[]
---@param before table
---@param item table
---@return string? why a run's value is no longer one that the factor can have
local function misfit(runs, before, item)
  for _, run in ipairs(item.kind ~= "categorical" and runs or {}) do
    local value = run.settings[before.name]
    if value and (item.log and value <= 0 or item.kind == "integer" and value % 1 ~= 0) then
      return ('factor "%s" cannot be %s, since %s has %s'):format(
        item.name,
        item.log and value <= 0 and "on a log scale" or "an integer",
        run.id,
        check.show(value)
      )
    end
  end
  return nil
end

local NUMERIC = { continuous = true, integer = true, discrete = true }

---@param kind "factor"|"response"
---@param runs apolune.Run[]
---@param before table
---@param item table
---@param found apolune.Differences
local function compare_item(kind, runs, before, item, found)
  local function differs(key) return not tables.equal(before[key], item[key]) end
  local refusals = #found.refused
  for _, key in ipairs { "unit", "kind", "given", "computed" } do
    local is_harmless = key == "unit" and before.unit == nil
      or key == "kind" and NUMERIC[before.kind] and NUMERIC[item.kind]
    if differs(key) then
      table.insert(is_harmless and found.accepted or found.refused, changed(kind, before, item, key))
    end
  end
  if before.earlier ~= nil and item.earlier ~= nil and differs "earlier" and not differs "renamed" then
    table.insert(found.refused, changed(kind, before, item, "earlier") .. "; correct the runs instead")
  end
  if #found.refused > refusals then return end
  if before.name ~= item.name then
    table.insert(found.accepted, ('%s "%s" is now called "%s"'):format(kind, before.name, item.name))
  end
  for _, key in ipairs { "lower", "upper", "step", "log", "goal" } do
    if differs(key) and not differs "kind" then table.insert(found.accepted, changed(kind, before, item, key)) end
  end
  if before.levels and item.levels then compare_levels(runs, before, item, found) end
  if kind == "factor" then found.refused[#found.refused + 1] = misfit(runs, before, item) end
end

---@param now apolune.State
---@param name string
---@param by? string leave out the one that has this name now
---@return boolean
local function was_in_use(now, name, by)
  for owner, names in pairs(now.lineage.names) do
    if owner ~= by and check.find(names, name) then return true end
  end
  for _, gone in pairs(now.lineage.gone) do
    if check.find(gone.names or {}, name) then return true end
  end
  return false
end

---@param now apolune.State
---@param kind "factor"|"response"
---@param item table that is new
---@param found apolune.Differences
local function compare_new(now, kind, item, found)
  local what, needs_value = ('%s "%s" is new'):format(kind, item.name), NUMERIC[item.kind] or item.kind == "categorical"
  local gone = now.lineage.gone[item.name]
  if was_in_use(now, item.name) then
    table.insert(found.refused, what .. ", but something else once had that name; choose another")
  elseif
    gone and (gone.unit ~= item.unit or gone.computed ~= item.computed or (gone.goal == nil) ~= (kind == "factor"))
  then
    table.insert(
      found.refused,
      ("%s, but was once there in the unit %s or as something else; choose another name"):format(
        what,
        check.show(gone.unit)
      )
    )
  elseif gone and needs_value and gone.value ~= item.earlier then
    table.insert(
      found.refused,
      ("%s, but was %s when it was left out; give that as earlier"):format(what, check.show(gone.value))
    )
  elseif needs_value and item.given ~= "drift" and item.earlier == nil then
    table.insert(found.refused, what .. "; give its value so far as { earlier = }, or its former name as { was = }")
  else
    table.insert(
      found.accepted,
      item.earlier ~= nil and ("%s, and was %s so far"):format(what, check.show(item.earlier)) or what
    )
  end
end

---@param runs apolune.Run[]
---@param name string
---@return boolean
local function has_varied(runs, name)
  return tables.any(runs, function(run) return run.settings[name] ~= runs[1].settings[name] end)
end

---A condition may change as long as every run still has the settings that apply to it, and no others.
---@param now apolune.State
---@param new table
---@param found apolune.Differences
local function compare_conditions(now, new, found)
  for _, item in ipairs(new.factors) do
    local before = predecessor(now.description.factors, item)
    if before and not tables.equal(before.when, item.when) then
      local parent = item.when and named(new.factors, item.when.factor)
      local old_parent = parent and predecessor(now.description.factors, parent)
      local renamed = old_parent and parent and renamed_levels(old_parent, parent) or {}
      local odd = tables.filter(now.runs, function(run)
        local level = old_parent and run.settings[old_parent.name] or parent and not old_parent and parent.earlier
        return migration.applies(item, renamed[level] or level or nil) ~= (run.settings[before.name] ~= nil)
      end)[1]
      local text = ('factor "%s" applies at other levels than before'):format(item.name)
      table.insert(
        odd and found.refused or found.accepted,
        odd and ("%s, which does not fit %s"):format(text, odd.id) or text
      )
    end
  end
end

---@param now apolune.State
---@param new table
---@return apolune.Differences
local function compare_items(now, new)
  local found = { refused = {}, accepted = {} }
  for _, kind in ipairs { "factor", "response" } do
    local old, items, kept, has_new = now.description[kind .. "s"], new[kind .. "s"], {}, false
    for _, item in ipairs(items) do
      local before = predecessor(old, item)
      if
        before
        and before.name ~= item.name
        and (named(items, before.name) or now.lineage.gone[item.name] or was_in_use(now, item.name, before.name))
      then
        local text = '%s "%s" cannot be renamed "%s": one of the two names is, or was, that of something else'
        table.insert(found.refused, text:format(kind, before.name, item.name))
      end
      if item.was and before and before.name == item.name and named(old, item.was) then
        table.insert(
          found.refused,
          ('%s "%s" is there already, so "%s" cannot become it'):format(kind, item.name, item.was)
        )
      end
      if before then
        kept[before] = true
        compare_item(kind, now.runs, before, item, found)
      else
        has_new = true
        compare_new(now, kind, item, found)
      end
    end
    for _, before in ipairs(old) do
      local text = ('%s "%s" is gone'):format(kind, before.name)
      local why = kind == "response" and has_new and "; if it is renamed, give its former name as { was = }"
        or kind == "factor"
          and before.kind ~= "derived"
          and has_varied(now.runs, before.name)
          and ", but the runs differ in it; to fix it, give it one value"
      if not kept[before] then table.insert(why and found.refused or found.accepted, text .. (why or "")) end
    end
  end
  compare_conditions(now, new, found)
  return found
end

---As tables.equal, but a gap matches anything: format 1 left one for all that it could not store.
---@param old any
---@param new any
---@return boolean
local function may_equal(old, new)
  if recipe.is_gap(old) then return true end
  if type(old) ~= "table" or type(new) ~= "table" then return old == new end
  return tables.all(check.sorted_keys(tables.copy(old, new)), function(key) return may_equal(old[key], new[key]) end)
end

---The options of factors and responses that are compared one by one above, or together below.
local COMPARED = tables.joined(
  { "kind", "name", "was", "earlier", "renamed", "unit", "lower", "upper", "step", "log", "levels", "when" },
  { "value", "min", "max", "confidence", "of", "model" }
)

---Finds changes in all other options, including any that a constructor may come to have.
---@param old apolune.Description
---@param new apolune.Description
---@param accepted string[]
local function compare_options(old, new, accepted)
  local is_whole, models_differ = old.format > 1, false
  for _, kind in ipairs { "factor", "response" } do
    for _, item in ipairs(new.options[kind .. "s"]) do
      local before = predecessor(old.options[kind .. "s"], item) or item
      models_differ = models_differ
        or not (is_whole and tables.equal or may_equal)(before.model or {}, item.model or {})
      for _, key in ipairs(is_whole and check.sorted_keys(tables.copy(before, item)) or {}) do
        if not (check.find(COMPARED, key) or tables.equal(before[key], item[key])) then
          accepted[#accepted + 1] = ('%s "%s": the %s changed'):format(kind, item.name, key)
        end
      end
    end
  end
  if models_differ then accepted[#accepted + 1] = "the models changed" end
end

---Format 1 kept only their principal components, whose signs and last digits depend on the machine.
---@param old apolune.Description
---@param factors apolune.Factor[]
---@return boolean
local function descriptors_differ(old, factors)
  local stored = old.descriptors or {}
  return tables.any(factors, function(factor)
    local before, after = stored[factor.name] or stored[factor.was], factor.descriptors
    if not (before and after) then return before ~= after end
    return not require("apolune.problem.descriptors").are_alike(before.coordinates, after.coordinates)
  end)
end

---Each part of a definition that is compared as a whole, in a form that does not depend on how it was written.
---@param description apolune.Description
---@param is_whole boolean whether to include what format 1 did not store
---@return table<string, any>
local function parts_of(description, is_whole)
  local options, preference = description.options, description.preference
  return {
    constraints = description.constraints,
    limits = description.limits,
    targets = description.targets,
    reference = options.reference or {},
    preference = preference and { preference.kind, preference.terms } or options.preference,
    batch = options.batch,
    safe_start = options.safe_start,
    rerun = options.rerun,
    totals = options.totals or {},
    ["rules for stopping"] = is_whole and (options.stop or {}),
    ["option cost"] = is_whole and options.cost,
    ["option repeatable"] = is_whole and options.repeatable or false,
  }
end

---@param now apolune.State with the old description
---@param definition apolune.Definition
---@return string[] refused differences in what stored values mean
---@return string[] accepted differences in how the campaign goes on
return function(now, definition)
  local old, new = now.description, definition.description
  ---@cast old -?
  local found, is_whole = compare_items(now, new), old.format > 1
  local accepted = found.accepted
  local function agrees(key, before, after)
    local text = ("%s was %s and is now %s"):format(key, check.show(before), check.show(after))
    accepted[#accepted + 1] = before ~= after and text or nil
    return before == after
  end
  agrees("seed", old.seed, new.seed)
  agrees("budget", old.budget, new.budget)
  agrees("spacing", old.options.spacing or nil, new.options.spacing or nil)
  if
    agrees("strategy", old.strategy, new.strategy)
    and is_whole
    and not tables.equal(old.options.strategy, new.options.strategy)
  then
    accepted[#accepted + 1] = "the strategy's options changed"
  end
  if agrees("candidates", old.candidates, new.candidates) and now.candidates and old.digest ~= new.digest then
    local lineage = migration.lineage(now, new)
    local listed = tables.map(
      json.decode(now.candidates),
      function(each) return migration.translated(lineage, new, each) end
    )
    if not tables.equal(listed, definition:candidates()) then accepted[#accepted + 1] = "the candidates changed" end
  end
  compare_options(old, new, accepted)
  if not is_whole and descriptors_differ(old, definition.factors) then
    accepted[#accepted + 1] = "the descriptors changed"
  end
  local before, after = parts_of(old, is_whole), parts_of(new, is_whole)
  for _, key in ipairs(check.sorted_keys(tables.copy(before, after))) do
    if not tables.equal(before[key], after[key]) then accepted[#accepted + 1] = ("the %s changed"):format(key) end
  end
  return found.refused, accepted
end
