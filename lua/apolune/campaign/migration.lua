---What a change of the factors or responses does to the runs so far, and which changes would alter their meaning.
local check = require "apolune.check"
local fold = require("apolune.factor").fold
local tables = require "apolune.tables"

---What a reader of the raw entries must know to follow those changes.
---@class apolune.Lineage
---@field names table<string, string[]> the former names of each factor and response
---@field levels table<string, { [1]: apolune.Level, [2]: apolune.Level, entries: integer }[]> old and new
---@field gone table<string, table> the descriptions of what was left out, which may come back
---@field earlier table<string, { value?: apolune.Level, entries: integer }> of a factor that was added

local migration = {}

---@param items table[]
---@param name? string
---@return table?
local function named(items, name) return items[check.find(tables.pluck(items, "name"), name)] end

---@param old table[]
---@param item table
---@return table? before what it was, under this name or its former one
local function predecessor(old, item) return named(old, item.name) or named(old, item.was) end

---@param before table a factor's description
---@param item table
---@return table<apolune.Level, apolune.Level> new levels by the old ones that they replace
local function renamed_levels(before, item)
  local renamed = {}
  for _, pair in ipairs(item.renamed or {}) do
    renamed[pair[1]] = pair[2]
  end
  return before.kind == "categorical" and renamed or {}
end

---@param now apolune.State
---@param description table the next one
---@return apolune.Lineage
function migration.lineage(now, description)
  local old, was = now.description or description, now.lineage
  local lineage, kept = { names = {}, levels = {}, earlier = {}, gone = tables.copy(was.gone) }, {}
  for _, part in ipairs { "factors", "responses" } do
    for _, item in ipairs(description[part]) do
      local before, name = predecessor(old[part], item), item.name
      if before then
        local renamed, is_fresh = renamed_levels(before, item), not tables.equal(before.renamed, item.renamed)
        local levels = tables.map(
          was.levels[before.name] or {},
          function(pair) return tables.copy(pair, { [2] = renamed[pair[2]] }) end
        )
        local fresh = tables.map(
          is_fresh and item.renamed or {},
          function(pair) return tables.copy(pair, { entries = now.entries }) end
        )
        lineage.names[name] =
          tables.joined(was.names[before.name] or {}, { before.name ~= name and before.name or nil })
        lineage.levels[name], lineage.earlier[name], kept[before] =
          tables.joined(levels, fresh), was.earlier[before.name], true
      else
        lineage.earlier[name], lineage.names[name] =
          { value = item.earlier, entries = now.entries }, was.gone[name] and was.gone[name].names
      end
      lineage.gone[name] = nil
    end
    for _, before in ipairs(now.runs[1] and old[part] or {}) do
      local value = now.runs[1].settings[before.name]
      if not kept[before] then
        lineage.gone[before.name] = tables.copy(before, { value = value, names = was.names[before.name] })
      end
    end
  end
  return lineage
end

---@param lineage apolune.Lineage
---@param name string of a factor
---@param level any
---@return any level what it has been renamed to, or itself
function migration.present_level(lineage, name, level)
  for _, pair in ipairs(lineage.levels[name] or {}) do
    if pair[1] == level then return pair[2] end
  end
  return level
end

---@param lineage apolune.Lineage
---@param description table
---@param settings apolune.Settings
---@return apolune.Settings
function migration.translated(lineage, description, settings)
  local present = {}
  for _, item in ipairs(description.factors) do
    local value = settings[item.name]
    for _, former in ipairs(lineage.names[item.name] or {}) do
      value = value or settings[former]
    end
    local is_former = item.levels and not check.find(item.levels, value)
    present[item.name] = is_former and migration.present_level(lineage, item.name, value) or value
  end
  return present
end

---@param item table a factor's description
---@param level? apolune.Level of the factor on which it depends
---@return boolean
local function applies(item, level)
  return not item.when or level ~= nil and check.find(tables.map(item.when.levels, fold), fold(level)) ~= nil
end

---@param old table[]
---@param new table[]
---@param settings apolune.Settings
---@param number? number the run's
---@return apolune.Settings
local function moved_settings(old, new, settings, number)
  local moved = {}
  for k, factor in ipairs(new) do
    local before, value = old[k], factor.earlier
    if before then
      value = before.renamed[settings[before.name]] or settings[before.name]
    elseif factor.given == "drift" then
      value = number + 0.0
    end
    if before or applies(factor, factor.when and moved[factor.when.factor]) then moved[factor.name] = value end
  end
  return moved
end

---Rewrites runs, and not the entries that made them, in the terms of a new definition.
---@param runs table<any, apolune.Run>
---@param old table
---@param new table
function migration.apply(runs, old, new)
  local sources, is_same = {}, #old.factors == #new.factors
  for k, factor in ipairs(new.factors) do
    local before = predecessor(old.factors, factor)
    sources[k] = before and { name = before.name, renamed = renamed_levels(before, factor) }
    is_same = is_same and before ~= nil and before.name == factor.name and tables.equal(before.renamed, factor.renamed)
  end
  local renamed = tables.filter(
    new.responses,
    function(item) return not named(old.responses, item.name) and named(old.responses, item.was) end
  )
  for _, run in pairs(runs) do
    if not is_same then
      local number, was_suggested =
        tonumber(run.id:match "%d+"), --[[@as integer]]
        run.suggested == run.settings
      run.settings = moved_settings(sources, new.factors, run.settings, number)
      run.suggested = was_suggested and run.settings
        or run.suggested and moved_settings(sources, new.factors, run.suggested, number)
    end
    for _, item in ipairs(renamed) do
      for _, section in ipairs { "results", "sd", "censored" } do
        local values = run[section] and tables.copy(run[section])
        if values then
          values[item.name], values[item.was] = values[item.was], nil
        end
        run[section] = values
      end
    end
  end
end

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

---@param runs apolune.Run[]
---@param before table
---@param item table
---@param found apolune.Differences
local function compare_levels(runs, before, item, found)
  local renamed, what, known, present = renamed_levels(before, item), ('factor "%s": '):format(item.name), {}, {}
  for _, level in ipairs(item.levels) do
    present[level] = true
  end
  for _, level in ipairs(before.levels) do
    known[renamed[level] or level] = true
    if renamed[level] then
      table.insert(
        found.accepted,
        ("%sthe level %s is now called %s"):format(what, check.show(level), check.show(renamed[level]))
      )
    elseif not present[level] then
      local open = tables.filter(
        runs,
        function(run) return run.state == "pending" and run.settings[before.name] == level end
      )
      local ids = open[1] and "; pending with it: " .. table.concat(tables.pluck(open, "id"), ", ") or ""
      table.insert(
        found.accepted,
        ("%sthe level %s is %s%s"):format(
          what,
          check.show(level),
          item.kind == "categorical" and "retired" or "gone",
          ids
        )
      )
    end
  end
  for _, level in ipairs(item.levels) do
    if not known[level] then table.insert(found.accepted, ("%sthe level %s is new"):format(what, check.show(level))) end
  end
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
  return #tables.filter(runs, function(run) return run.settings[name] ~= runs[1].settings[name] end) > 0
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
        return applies(item, renamed[level] or level or nil) ~= (run.settings[before.name] ~= nil)
      end)[1]
      local text = ('factor "%s" applies at other levels than before'):format(item.name)
      table.insert(
        odd and found.refused or found.accepted,
        odd and ("%s, which does not fit %s"):format(text, odd.id) or text
      )
    end
  end
end

---@param now apolune.State with the old description
---@param new table
---@return apolune.Differences
function migration.compare(now, new)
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

return migration
