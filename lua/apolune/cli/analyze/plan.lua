---An analysis plan: the options and runs of an analysis, recorded before it has results.
local check = require "apolune.base.check"
local core = require "apolune.core"
local files = require "apolune.base.files"
local json = require "apolune.base.json"
local options = require "apolune.cli.options"
local tables = require "apolune.base.tables"
local text = require "apolune.base.text"

local FORMAT, MOST_MIB = "apolune analysis plan 1", 64

---@class apolune.AnalysisPlan
---@field made string
---@field digest string of the file
---@field options table<string, string|string[]|true> by flag
---@field terms string[] of the model, before any reduction
---@field runs string[] the settings of each

local plan = {}

---Rows may be sorted again, and levels respelt, without departing from a plan.
---@param fit apolune.Fit
---@return string[]
local function runs_of(fit)
  local runs = fit.study.runs
  return tables.map(runs.rows, function(row)
    local settings = tables.map(runs.factors, function(each)
      local value = row[each.name]
      if each.kind == "categorical" then value = each:decode(each:encode(value, "a run")) end
      return ("%s=%s"):format(each.name, text.value(value, 12))
    end)
    settings[#settings + 1] = runs.plots and ("%s=%s"):format(runs.plots.name, text.value(row[runs.plots.name], 12))
    return table.concat(settings, " ")
  end)
end

---@param fit apolune.Fit
---@return string[]
local function terms_of(fit) return tables.pluck(fit.estimate.problem.model.terms, "name") end

---@param path string
---@param given table<string, string|string[]|true>
---@param fit apolune.Fit to the planned runs, with any results
---@return string receipt
function plan.write(path, given, fit)
  local recorded = { format = FORMAT, made = core.timestamp(), version = core.version, options = given }
  recorded.terms, recorded.runs = terms_of(fit), runs_of(fit)
  local contents = json.encode(recorded, "the plan") .. "\n"
  files.save(path, contents)
  local receipt = "Wrote %s: %d runs, and the terms %s.\nSHA-256: %s\n"
    .. "Put this hash in a dated record of your own: that is what shows that the plan came first."
  return receipt:format(path, #recorded.runs, text.listed(recorded.terms), core.digest(contents))
end

---@param list any
---@return boolean
local function is_texts(list)
  return type(list) == "table" and tables.all(list, function(item) return type(item) == "string" end)
end

---@param path string
---@param declared apolune.Option[] that a plan may hold
---@param parsed table gets the plan's options, where it has none of its own
---@return apolune.AnalysisPlan
function plan.adopt(path, declared, parsed)
  local contents = files.read(path, MOST_MIB, "a plan")
  local is_sound, found = pcall(json.decode, contents)
  is_sound = is_sound and type(found) == "table" and found.format == FORMAT and type(found.made) == "string"
  is_sound = is_sound and is_texts(found.terms) and is_texts(found.runs) and type(found.options) == "table"
  for flag, value in pairs(is_sound and found.options or {}) do
    local option = tables.first(declared, function(each) return each[1] == flag end)
    local kind = option and (not option[2] and "boolean" or option[2]:find "%.%.%.$" and "table" or "string")
    is_sound = is_sound and type(value) == kind and (kind ~= "table" or is_texts(value))
    if is_sound then parsed[options.key(flag)] = options.given(parsed, flag) or value end
  end
  if not is_sound then check.fail("%s is not a plan as --write-plan makes it", path) end
  return tables.copy(found, { digest = core.digest(contents) })
end

---@param list string[]
---@param other string[]
---@return string[] items that `other` does not have as often
local function beyond(list, other)
  local counts = {}
  for _, item in ipairs(other) do
    counts[item] = (counts[item] or 0) + 1
  end
  return tables.filter(list, function(item)
    counts[item] = (counts[item] or 0) - 1
    return counts[item] < 0
  end)
end

---@param value string|string[]|true|nil
---@return string
local function shown(value)
  if type(value) == "table" then return table.concat(value, ", ") end
  return type(value) == "string" and value or value and "given" or "not given"
end

---@param planned apolune.AnalysisPlan
---@param given table<string, string|string[]|true> those of the analysis
---@param fits apolune.Fit[] before any reduction
---@return string[] lines which name the plan, and each departure from it
function plan.compare(planned, given, fits)
  local lines = {}
  for _, flag in ipairs(check.sorted_keys(tables.copy(planned.options, given))) do
    if not tables.equal(planned.options[flag], given[flag]) then
      lines[#lines + 1] = ("--%s is %s; planned: %s."):format(flag, shown(given[flag]), shown(planned.options[flag]))
    end
  end
  for _, fit in ipairs(fits) do
    local terms, runs = terms_of(fit), runs_of(fit)
    for _, case in ipairs {
      { "planned terms that are not in the model", beyond(planned.terms, terms) },
      { "terms that were not planned", beyond(terms, planned.terms) },
      { "planned runs that are not in the fit", beyond(planned.runs, runs) },
      { "runs that were not planned", beyond(runs, planned.runs) },
    } do
      lines[#lines + 1] = case[2][1] and ("%s, %s: %s."):format(fit.response, case[1], text.listed(case[2], 12, "; "))
    end
  end
  local heading = "This analysis %s the plan of %s, whose SHA-256 is %s."
  return tables.joined(
    { heading:format(lines[1] and "departs from" or "follows", planned.made, planned.digest) },
    lines
  )
end

return plan
