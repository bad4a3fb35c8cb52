---`apolune analyze`: the analysis of a filled run sheet, on standard output.
local apo = require "apolune"
local check = require "apolune.check"
local columns = require "apolune.doe.columns"
local constraint_of = require "apolune.cli.constraint"
local core = require "apolune.core"
local tables = require "apolune.tables"
local text = require "apolune.doe.text"

local USAGE = "Usage: apolune analyze SHEET [OPTION...]"

local EPILOG = [[
Examples:
  apolune analyze sheet.csv
  apolune analyze sheet.csv --response yield --response impurity --reduce --maximize yield --limit "impurity<=2"]]

---How far from the edges of the region the setpoint of a box is sought, in turn.
local MARGINS = { 0.2, 0.05, 0.01, 0.001 }

---The flag, what it takes, and its help. "..." marks one that may be repeated.
local OPTIONS = {
  { "response", "NAME...", "A column of results; the last column by default." },
  { "factor", "NAME...", "A factor, or NAME=LOW..HIGH to code it by that range; the other columns by default." },
  { "ignore", "NAME...", "A column that is neither." },
  { "categorical", "NAME...", "A factor whose numbers are only labels." },
  { "log", "NAME...", "A factor to code on a log scale." },
  { "block", "NAME", "The column of blocks, if it is not called block." },
  { "whole-plot", "NAME", "The column of whole plots, if it is not called whole_plot." },
  { "mixture", nil, "The numeric factors are the components of a mixture; by default, any with a constant sum are." },
  { "no-mixture", nil, "None are." },
  { "component", "NAME...", "A component, if not all numeric factors are." },
  { "exclude", "ROW...", "A row to leave out; the first under the header is 1." },
  {
    "model",
    "MODEL",
    "linear, interactions, quadratic, or terms such as a,b,a:b,a^2; the richest that fits by default.",
  },
  { "reduce", nil, "Choose among the model's terms, keeping their hierarchy." },
  { "transform", "NAME", "log, sqrt, or a Box-Cox power." },
  { "ss-type", "N", "1, 2 or 3, the type of the sums of squares; 3 by default." },
  { "confidence", "P", "0.95 by default." },
  { "residuals", nil, "List each run's residual and influence." },
  { "maximize", "NAME", "Find the settings at which this response is greatest." },
  { "minimize", "NAME", "Or least." },
  { "desire", "TEXT...", "Or most desirable: NAME=WORST..BEST or NAME=LOW..TARGET..HIGH." },
  { "limit", "TEXT...", 'Such as "yield>=80". Prints the widest box on which all limits are proven to hold.' },
  { "constraint", "TEXT...", 'Such as "a + 2*b <= 10", for the optimum and the box to keep to.' },
  { "setpoint", "NAME=X...", "A setting to put that box around; by default the safest away from the edges." },
  { "control", "NAME=SD...", "The standard deviation with which a factor is set." },
  { "report", "FILE", "Also write the analysis as one HTML page." },
  { "decimal", "MARK", "The sheet's decimal mark, where that is ambiguous." },
}

---@return table
local function new_parser()
  local parser = require "apolune.bundled.argparse"("apolune analyze", "Prints the analysis of a filled run sheet.")
  parser:add_help(false):usage(USAGE):epilog(EPILOG):help_max_width(120)
  parser:argument("SHEET", "A CSV file with a header, and a row for each run.")
  for _, option in ipairs(OPTIONS) do
    local name, repeats = (option[2] or ""):gsub("%.%.%.$", "")
    local help = option[3] .. (repeats > 0 and " May be repeated." or "")
    local made = option[2] and parser:option("--" .. option[1], help):argname(name)
      or parser:flag("--" .. option[1], help)
    if repeats > 0 then made:count "*" end
  end
  return parser
end

---@param whole string
---@param separator string a pattern
---@return string[]
local function split(whole, separator)
  local items = {}
  for item in (whole:gsub(separator, "\0") .. "\0"):gmatch "%s*(.-)%s*%z" do
    items[#items + 1] = item
  end
  return items
end

---@param flag string
---@param word string
---@return number
local function number_of(flag, word) return check.number("--" .. flag, core.parse_number(word) or word) end

---@param flag string
---@param word string NAME=A, or NAME=A..B and so on
---@param least integer
---@param most integer
---@return string name
---@return number[] values
local function assignment(flag, word, least, most)
  local name, rest = word:match "^%s*(.-)%s*=([^=]*)$"
  local values = split(rest or "", "%.%.")
  if not name or #values < least or #values > most then
    check.fail("--%s cannot be %s; see --help", flag, check.show(word))
  end
  return name, tables.map(values, function(value) return number_of(flag, value) end)
end

---@param parsed table
---@param rows table[]
---@param headers string[]
---@return apolune.Roles roles
---@return apolune.FitOptions options without the response
local function read_plan(parsed, rows, headers)
  local ranges = {}
  local names = tables.map(parsed.factor, function(word)
    if check.find(headers, word) or not word:find "=" then return word end
    local name, range = assignment("factor", word, 2, 2)
    ranges[name] = range
    return name
  end)
  local given = { responses = parsed.response, factors = names, ignored = parsed.ignore }
  local roles = columns(rows, headers, tables.copy(given, { block = parsed.block, whole_plot = parsed.whole_plot }))
  for _, name in ipairs(parsed.log) do
    local values = tables.filter(tables.map(rows, function(row) return row[name] or false end), check.is_finite)
    check.choice("--log", name, roles.factors)
    ranges[name] = ranges[name] or { core.column_summary(core.array(check.list("--log: the settings", values, 1)), 1) }
  end
  local mixture = parsed.component[1] and parsed.component or parsed.mixture
  if parsed.no_mixture then
    if mixture then check.fail "--no-mixture cannot go with --mixture or --component" end
    mixture = false
  end
  local model = parsed.model and (check.find(headers, parsed.model) and { parsed.model } or split(parsed.model, ","))
  return roles,
    {
      data = rows,
      factors = tables.map(roles.factors, function(name)
        local range = ranges[name]
        return range and apo.continuous(name, range[1], range[2], { log = check.find(parsed.log, name) ~= nil }) or name
      end),
      categorical = parsed.categorical,
      block = roles.block,
      whole_plot = roles.whole_plot,
      mixture = mixture,
      exclude = tables.map(parsed.exclude, function(word) return number_of("exclude", word) end),
      model = model and (model[2] and model or model[1]),
      transform = parsed.transform and (core.parse_number(parsed.transform) or parsed.transform),
      ss_type = parsed.ss_type and number_of("ss-type", parsed.ss_type),
      confidence = parsed.confidence and number_of("confidence", parsed.confidence),
    }
end

---@param roles apolune.Roles
---@return string
local function describe_roles(roles)
  local lines = {}
  for _, role in ipairs {
    { "Responses", roles.responses },
    { "Factors", roles.factors },
    { "Blocks", { roles.block } },
    { "Whole plots", { roles.whole_plot } },
    { "Not used", roles.ignored },
  } do
    lines[#lines + 1] = role[2][1] and ("%s: %s"):format(role[1], (table.concat(role[2], ", "):gsub("%c", " ")))
  end
  return table.concat(lines, "\n")
end

---@param fit apolune.Fit
---@param order? string
---@return string?
local function describe_drift(fit, order)
  if not order then return nil end
  local is_tested, drift = pcall(fit.drift, fit, order)
  if not is_tested then return ("Drift was not tested: %s."):format((tostring(drift):gsub("^.-drift: ", ""))) end
  if not (drift and (drift.p or 1) < 1 - fit.study.confidence) then return nil end
  local line = "Drift: the results move by %s from the first run to the last, p %s."
  return line:format(text.value(drift.estimate, 4), text.probability(drift.p))
end

---@param fit apolune.Fit
---@param parsed table
---@param roles apolune.Roles
---@param say fun(part: any)
local function report_fit(fit, parsed, roles, say)
  local model, degree, has_squares = fit.estimate.model, 0, false
  local has_shape = not model.components and #fit.aliased == 0
  for _, term in ipairs(model.terms) do
    for _, part in ipairs(term.parts) do
      if model.factors[part.input].kind == "categorical" and not model.blocks[part.input] then has_shape = false end
    end
    degree, has_squares = math.max(degree, term.degree), has_squares or term.degree == 2 and #term.parts == 1
  end
  say(fit)
  if degree == 1 and #fit.factors > 1 and not (parsed.model or parsed.reduce) then
    say "Not every interaction can be estimated. --model interactions names the aliases; --reduce then chooses."
  end
  say(describe_drift(fit, roles.order))
  say((fit:box_cox()))
  say(fit:natural())
  say(has_shape and has_squares and degree == 2 and fit:canonical())
  say(parsed.residuals and fit:residuals())
end

---@param parsed table
---@return table<string, { min?: number, max?: number }>
local function limits_of(parsed)
  local limits = {}
  for _, word in ipairs(parsed.limit) do
    local name, relation, value = word:match "^%s*(.-)%s*([<>])=?%s*([^<>=]-)%s*$"
    if not name then check.fail('write a limit like "yield>=80", not %s', check.show(word)) end
    limits[name] = tables.copy(limits[name] or {}, { [relation == ">" and "min" or "max"] = number_of("limit", value) })
  end
  return limits
end

---@param parsed table
---@return table<string, apolune.Scale>?
local function desirability_of(parsed)
  local scales = {}
  for _, word in ipairs(parsed.desire) do
    local name, at = assignment("desire", word, 2, 3)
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
---@param say fun(part: any)
---@param found table gets the `best` setting and the `box`
local function report_settings(parsed, fits, say, found)
  local aim = { maximize = parsed.maximize, minimize = parsed.minimize, desirability = desirability_of(parsed) }
  local limits, control, setpoint = limits_of(parsed), {}, {}
  for _, word in ipairs(parsed.control) do
    local name, values = assignment("control", word, 1, 1)
    control[name] = values[1]
  end
  for _, word in ipairs(parsed.setpoint) do
    local name, value = word:match "^%s*(.-)%s*=%s*([^=]-)%s*$"
    name = check.choice("--setpoint", name or word, tables.pluck(fits[1].study.runs.factors, "name"))
    setpoint[name] = core.parse_number(value or "") or value
  end
  if next(setpoint) and not next(limits) then check.fail "--setpoint needs a --limit" end
  if not (next(aim) or next(limits)) then
    local idle = next(control) and "--control" or parsed.constraint[1] and "--constraint"
    return idle and check.fail("%s needs a --limit or an aim", idle)
  end
  local options = { models = fits, limits = limits, control = control, confidence = fits[1].study.confidence }
  options.constraints = tables.map(parsed.constraint, constraint_of)
  local profiler = apo.doe.profiler(options)
  if next(aim) then
    local best, reason = profiler:optimize(aim)
    found.best = best
    say(best or ("No optimum: %s."):format(reason))
  end
  if not next(limits) then return end
  local box, reason
  if tables.filter(fits[1].factors, function(each) return setpoint[each.name] == nil end)[1] then
    local safest, why = roomy_setpoint(apo.doe.profiler(tables.copy(options, { ranges = setpoint })))
    setpoint, reason = safest and safest.settings or {}, why
  end
  if not reason then
    box, reason = profiler:box(setpoint)
  end
  found.box = box
  say(box or ("No box: %s."):format(reason))
end

---@param parsed table
---@return string
local function analysis(parsed)
  local rows, headers = apo.read_table(parsed.SHEET, { decimal = parsed.decimal })
  if #rows == 0 then check.fail("%s has no runs", parsed.SHEET) end
  local roles, options = read_plan(parsed, rows, headers)
  local parts = { describe_roles(roles) }
  local function say(part) parts[#parts + 1] = part and tostring(part) or nil end
  local fits = tables.map(roles.responses, function(response)
    local fit = apo.doe.fit(tables.copy(options, { response = response }))
    fit = parsed.reduce and fit:reduce() or fit
    report_fit(fit, parsed, roles, say)
    return fit
  end)
  local found = {}
  report_settings(parsed, fits, say, found)
  if parsed.report then require "apolune.report"(fits, parsed.report, found) end
  return table.concat(parts, "\n\n")
end

---@param arguments string[]
---@return string? complaint about the arguments
return function(arguments)
  local parser = new_parser()
  if check.find(arguments, "--help") or check.find(arguments, "-h") then
    io.write(parser:get_help(), "\n")
    return nil
  end
  local understood, parsed = parser:pparse(arguments)
  if not understood then return ("%s\n%s"):format(parsed, USAGE) end
  local done, result = pcall(analysis, parsed)
  if not done then error(type(result) == "string" and (result:gsub("^apo%.[%w_.]+: ", "")) or result, 0) end
  io.write(result, "\n")
  return nil
end
