---The optimum and the proven box that the command's options ask for.
local apo = require "apolune"
local check = require "apolune.base.check"
local constraint_of = require "apolune.cli.constraint"
local core = require "apolune.core"
local csv = require "apolune.table.csv"
local files = require "apolune.base.files"
local tables = require "apolune.base.tables"
local words = require "apolune.cli.analyze.words"

---How far from the edges of the region the setpoint of a box is sought, in turn.
local MARGINS = { 0.2, 0.05, 0.01, 0.001 }

local settings = {}

---@param parsed table
---@return table<string, { min?: number, max?: number }>
local function limits_of(parsed)
  local limits = {}
  for _, word in ipairs(parsed.limit) do
    local name, relation, value = word:match "^%s*(.-)%s*([<>])=?%s*([^<>=]-)%s*$"
    if not name then check.fail('write a limit like "yield>=80", not %s', check.show(word)) end
    limits[name] =
      tables.copy(limits[name] or {}, { [relation == ">" and "min" or "max"] = words.number("limit", value) })
  end
  return limits
end

---@param parsed table
---@return table<string, apolune.Scale>?
local function desirability_of(parsed)
  local scales = {}
  for _, word in ipairs(parsed.desire) do
    local name, at = words.assignment("desire", word, 2, 3)
    scales[name] = at[3] and { low = at[1], target = at[2], high = at[3] } or { worst = at[1], best = at[2] }
  end
  return next(scales) and scales
end

---The least risk is often on an edge, which leaves a box no room. A point further in is taken if it keeps at least
---half of the risk that is to spare.
---@param profiler apolune.Profiler
---@return apolune.Optimum?
---@return string? reason
local function roomy_setpoint(profiler)
  local safest, reason = profiler:optimize { safest = true }
  local allowed = 1 - profiler.confidence
  for _, margin in ipairs(safest and safest.risk < allowed and MARGINS or {}) do
    local inner = profiler:optimize { safest = true, margin = margin }
    if safest and inner and inner.risk <= (safest.risk + allowed) / 2 then return inner end
  end
  return safest, reason
end

---@param parsed table
---@param fits apolune.Fit[]
---@return { profiler: apolune.Profiler, options: table, aim: table, setpoint: apolune.Settings }? asked
function settings.read(parsed, fits)
  local aim = { maximize = parsed.maximize, minimize = parsed.minimize, desirability = desirability_of(parsed) }
  local limits, control, setpoint = limits_of(parsed), {}, {}
  for _, word in ipairs(parsed.control) do
    local name, values = words.assignment("control", word, 1, 1)
    control[name] = values[1]
  end
  for _, word in ipairs(parsed.setpoint) do
    local name, value = word:match "^%s*(.-)%s*=%s*([^=]-)%s*$"
    name = check.choice("--setpoint", name or word, tables.pluck(fits[1].study.runs.factors, "name"))
    setpoint[name] = core.parse_number(value or "") or value
  end
  if next(setpoint) and not next(limits) then check.fail "--setpoint needs a --limit" end
  if parsed.confirm and not next(limits) then check.fail "--confirm needs a --limit" end
  for name in pairs(tables.copy(aim.desirability or {}, { [aim.maximize or aim.minimize or fits[1].response] = 1 })) do
    check.choice("the response of an aim", name, tables.pluck(fits, "response"))
  end
  if not (next(aim) or next(limits)) then
    local idle = next(control) and "--control" or parsed.constraint[1] and "--constraint"
    return idle and check.fail("%s needs a --limit or an aim", idle)
  end
  local options = { models = fits, limits = limits, control = control, confidence = fits[1].study.confidence }
  options.constraints = tables.map(parsed.constraint, constraint_of)
  return { profiler = apo.doe.profiler(options), options = options, aim = aim, setpoint = setpoint }
end

---@param parsed table
---@param fits apolune.Fit[]
---@param say fun(part: any)
---@param found table gets the `best` setting and the `box`, and the sheet of confirmation runs among its `files`
function settings.report(parsed, fits, say, found)
  local asked = settings.read(parsed, fits)
  if not asked then return end
  local profiler, options, aim, setpoint = asked.profiler, asked.options, asked.aim, asked.setpoint
  if next(aim) then
    local best, reason = profiler:optimize(aim)
    found.best = best
    say(best or ("No optimum: %s."):format(reason))
  end
  if not next(options.limits) then return end
  local box, reason
  if tables.filter(fits[1].factors, function(each) return setpoint[each.name] == nil end)[1] then
    local safest, why = roomy_setpoint(apo.doe.profiler(tables.copy(options, { ranges = setpoint })))
    setpoint, reason = safest and safest.settings or {}, why
  end
  if not reason then
    box, reason = profiler:box(setpoint)
  end
  found.box = box
  say(box or ("No box%s: %s."):format(parsed.confirm and ", and so no confirmation runs" or "", reason))
  if not (box and parsed.confirm) then return end
  files.save(parsed.confirm, csv.marked(parsed.confirm, csv.encode(profiler:confirmation(box))))
  if not files.is_stream(parsed.confirm) then table.insert(found.files, parsed.confirm) end
  say(("Wrote the confirmation runs and their prediction intervals to %s."):format(parsed.confirm))
end

return settings
