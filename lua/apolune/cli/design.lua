---`apolune design`: a run sheet on standard output or in a file, and the design's summary on standard error.
local apo = require "apolune"
local check = require "apolune.base.check"
local constraint_of = require "apolune.cli.constraint"
local core = require "apolune.core"
local csv = require "apolune.table.csv"
local designs = require "apolune.doe.designs"
local files = require "apolune.base.files"
local numbers = require "apolune.table.numbers"
local quantities = require "apolune.table.quantities"
local source = require "apolune.table.source"
local tables = require "apolune.base.tables"

local USAGE = "Usage: apolune design KIND FACTOR... [OPTION...]"

local EPILOG = [[
Examples:
  apolune design fractional temp=60..100 time=1..4 conc=0.1..0.5 base=K2CO3,DBU --runs 8 --centre-points 4
  apolune design optimal temp=60..100:5 equiv=1..3 --model quadratic --constraint "temp + 20*equiv <= 140"]]

---Options that go to the design's function: the flag, how its value is read, and its help.
local OPTIONS = {
  { "factors", "number", "So many factors x1, x2, ... in place of FACTOR." },
  { "runs", "number", "How many runs, before replicates and centre points." },
  { "centre-points", "number", "Runs at the centre, in each block." },
  { "replicates", "number", "How often each run is made." },
  { "blocks", "number", "Days, lots or plates." },
  { "hard-to-change", "list", "A factor that stays set through each whole plot." },
  { "whole-plots", "number", "How many of those." },
  { "seed", "number", "For the run order and any search; 1 by default." },
  { "levels", "number", "factorial: levels of each range." },
  { "resolution", "either", "fractional: the least, such as 4 or IV." },
  { "generator", "list", 'fractional: such as "D = ABC".', name = "generators" },
  { "extra-runs", "number", "definitive-screening: a multiple of 4." },
  { "alpha", "either", "central-composite: face, rotatable, orthogonal, spherical, inscribed or a number." },
  { "cube", "text", "central-composite: fraction or full." },
  { "blends", "text", "mixture: lattice, centroid or extreme-vertices.", name = "kind" },
  { "degree", "number", "mixture: 2 by default." },
  { "component", "list", "mixture: one of the components, if not all factors are.", name = "components" },
  { "axial", "flag", "mixture: add blends halfway from each vertex to the centre." },
  { "mixture", "flag", "optimal, sobol: the numeric factors add up to the total." },
  { "total", "number", "Of a mixture; 1 by default." },
  { "criterion", "text", "optimal: D, I or A." },
  { "effort", "number", "optimal: a multiple of the usual search." },
  { "new-block", "flag", "optimal: the new runs are a block apart from the existing ones." },
}

---@param word string
---@return string
local function dashed(word) return (word:gsub("_", "-")) end

---@param word string
---@return string
local function joined(word) return (word:gsub("%-", "_")) end

local KINDS =
  tables.map(tables.filter(check.sorted_keys(designs), function(name) return name ~= "from_runs" end), dashed)

---@return table
local function new_parser()
  local parser = require "apolune.bundled.argparse"("apolune design", "Writes the run sheet of a designed experiment.")
  parser:add_help(false):usage(USAGE):epilog(EPILOG):help_max_width(120)
  parser:argument("KIND", table.concat(KINDS, ", "))
  parser:argument("FACTOR", 'NAME=LOW..HIGH, NAME=LOW..HIGH:STEP, or NAME=LEVEL,"LEVEL, WITH COMMA",...'):args "*"
  parser:option("-o --output", "The file to write, which must be new."):argname "FILE"
  parser
    :option("--response", "A column to leave empty; may be repeated. One called y by default.")
    :count("*")
    :argname "NAME"
  parser:option("--log", "A factor to vary on a log scale; may be repeated."):count("*"):argname "NAME"
  parser:option("--constraint", 'Such as "a + 2*b <= 10"; may be repeated.'):count("*"):argname "TEXT"
  parser:option("--model", "linear, interactions, quadratic, or terms such as a,b,a:b,a^2."):argname "MODEL"
  parser:option("--effect", "The change in the response to give power for; twice the sd by default."):argname "N"
  parser:option("--sd", "The standard deviation of a run; 1 by default."):argname "N"
  parser:option("--existing", "optimal: a sheet of runs already made, which --runs counts too."):argname "FILE"
  source.add_options(parser)
  parser:flag("--standard-order", "Do not shuffle the runs.")
  for _, option in ipairs(OPTIONS) do
    local flag, kind = "--" .. option[1], option[2]
    local made = kind == "flag" and parser:flag(flag, option[3])
      or parser
        :option(flag, option[3] .. (kind == "list" and " May be repeated." or ""))
        :argname(kind == "number" and "N" or "TEXT")
    if kind == "list" then made:count "*" end
    if flag == "--centre-points" then made:hidden_name "--center-points" end
  end
  return parser
end

---@param text string
---@return string
local function trimmed(text) return text:match "^%s*(.-)%s*$" end

---@param what string
---@param text string
---@return number
local function number_of(what, text)
  local value = not text:find "," and numbers.parse(trimmed(text), ".")
  return value or check.refuse(what, "a number, with a decimal point if any", text) --[[@as number]]
end

---@param text string
---@return string[]
local function items_of(text)
  local items = {}
  for item in (text .. ","):gmatch "(.-)," do
    items[#items + 1] = trimmed(item)
  end
  return items
end

---Whether the comma between two items may belong to one level: 1,4-dioxane, N,N-dimethylaniline, 0,5 M or 1,000.
---@param before string
---@param after string
---@return boolean
local function may_be_one(before, after)
  if select(2, before:gsub("[(%[]", "")) > select(2, before:gsub("[)%]]", "")) then return true end
  before, after = before:gsub("'", ""):gsub("′", ""), after:gsub("'", ""):gsub("′", "")
  if numbers.is_one(before) and numbers.is_one(after) then return after:find "^0%d" ~= nil end
  local last = before:match "[^-%s]*$"
  local is_locant = last:find "^%d+[RSEZH]?$" and (last == before or before:find "%a") or last:find "^[NOSP]$"
  return is_locant
      and (after:find "^[NOSP]%-" or after:find "^%d" and (last:find "%d$" or after:find "^%d+%a%-"))
      and true
    or false
end

---Levels are written as a line of CSV, so double quotes hold a level together.
---@param what string
---@param values string
---@return string[]
local function levels_of(what, values)
  if values:find '^%s*"' or values:find ',%s*"' then
    local records, bad_line = core.split_csv(values, ",", 1, #values + 1)
    if bad_line or not (records and records[1]) then check.fail("%s: a quote is misplaced or never closed", what) end
    return table.move(records[1], 1, #records[1], 1, {})
  end
  local levels = items_of(values)
  for i = 2, #levels do
    if may_be_one(levels[i - 1], levels[i]) then
      local cure = [[Put each level in double quotes, as in 'solvent="THF","1,4-dioxane"']]
      check.fail("%s: is %s,%s one level or two? %s", what, levels[i - 1], levels[i], cure)
    end
  end
  if values:find ", " and values:find ",%S" and values:find "%a" then
    check.fail("%s: only some commas have a space after them; put double quotes around a level with a comma", what)
  end
  return levels
end

---@param word string
---@param logged string[]
---@return apolune.Factor
local function factor_of(word, logged)
  local name, values = word:match "^%s*(.-)%s*=(.*)$"
  if not name then check.fail("write a factor as NAME=LOW..HIGH or NAME=LEVEL,LEVEL, not %s", check.show(word)) end
  local what, log = ('factor "%s"'):format(name), check.find(logged, name) and true or nil
  local lower, upper = values:match "^(.-)%.%.(.*)$"
  if lower then
    local last, step = upper:match "^(.-):(.*)$"
    local options = { log = log, step = step and number_of(what .. ": the step", step) }
    return apo.continuous(name, number_of(what .. ": LOW", lower), number_of(what .. ": HIGH", last or upper), options)
  end
  local levels = levels_of(what, values)
  local parsed = tables.map(
    levels,
    function(level) return not level:find "," and numbers.parse(level, ".") or false end
  )
  if not check.find(parsed, false) then return apo.discrete(name, parsed, { log = log }) end
  if #levels == 1 and values:find "^%s*%-?[%d.]+%s*[-:]%s*%-?[%d.]" then
    check.fail("%s: write a range with two dots, as LOW..HIGH, not %s", what, check.show(values))
  end
  if log then check.fail("%s: a log scale needs numbers", what) end
  return apo.categorical(name, levels)
end

---@type table<string, fun(value: any, flag: string): any>
local READERS = {
  flag = function(value) return value end,
  list = function(list) return list[1] and list end,
  text = joined,
  number = function(text, flag) return number_of(flag, text) end,
  either = function(text) return core.parse_number(text) or text end,
}

---@param parsed table
---@return table options for the design's function
local function options_of(parsed)
  local options = { randomize = not parsed.standard_order } ---@type table<string, any>
  for _, option in ipairs(OPTIONS) do
    local value = parsed[joined(option[1])]
    options[option.name or joined(option[1])] = value and READERS[option[2]](value, "--" .. option[1])
  end
  local factors = tables.map(parsed.FACTOR, function(word) return factor_of(word, parsed.log) end)
  for _, name in ipairs(parsed.log) do
    check.choice("--log", name, tables.pluck(factors, "name"))
  end
  if (options.factors ~= nil) == (factors[1] ~= nil) then
    check.fail "give factors such as temp=60..100, or else --factors"
  end
  options.factors = options.factors or factors
  options.constraints = parsed.constraint[1] and tables.map(parsed.constraint, constraint_of)
  return options
end

---The library's message in the command's words.
---@param message string
---@return string
local function reworded(message)
  local flags = {}
  for _, option in ipairs(OPTIONS) do
    flags[option.name or joined(option[1])] = "--" .. option[1]
  end
  local unknown = message:match 'unknown option "([%w_]+)"'
  if unknown then return ("this kind of design takes no %s"):format(flags[unknown] or ("--" .. unknown)) end
  message =
    message:gsub("^apo%.doe%.[%w_]+: ", ""):gsub("^design:[%w_]+: ", ""):gsub("^%-%-constraint:1", "--constraint")
  message = message:gsub("apo%.doe%.([%w_]+)", dashed):gsub('kind = "extreme_vertices"', "--blends extreme-vertices")
  return (
    message
      :gsub("mixture = true", "--mixture")
      :gsub('(%a+) = (["%d])', function(name, first) return flags[name] and flags[name] .. " " .. first end)
      :gsub("^([%w_]+) ", function(name) return flags[name] and flags[name] .. " " end)
  )
end

---@param parsed table
---@param factors apolune.Factor[]|integer
---@return table[] rows with each setting under its factor's name
---@return string[] columns
local function existing_runs(parsed, factors)
  local file = source.open("--existing", parsed.existing, source.options_in(parsed))
  for _, note in ipairs(file.notes) do
    io.stderr:write(note, ".\n")
  end
  local items = tables.copy(type(factors) == "table" and factors or {})
  for _, name in ipairs { "run", "block", "whole_plot" } do -- the sheet's own columns, in whatever letter case
    local is_taken = tables.first(items, function(each) return each.name:lower() == name end)
    items[#items + 1] = not is_taken and { name = name, kind = "block" } or nil
  end
  return quantities.settings(file, items)
end

---@param parsed table
---@param options table
local function make(parsed, options)
  local kind, terms = joined(parsed.KIND), parsed.model and items_of(parsed.model)
  local model, existing, headers = terms and (terms[2] and terms or terms[1]), nil, {}
  if parsed.existing then
    existing, headers = existing_runs(parsed, options.factors)
  elseif next(source.options_in(parsed)) then
    check.fail("--%s is for reading the sheet of --existing", (next(source.options_in(parsed))))
  end
  local design =
    designs[kind](tables.copy(options, { model = kind == "optimal" and model or nil, existing = existing }))
  local asked = { model = model, effect = parsed.effect, sd = parsed.sd }
  local summary, _, own = design:summary(next(asked) and asked or nil), design:sheet()
  local responses = tables.filter(
    headers,
    function(name) return not check.find(tables.joined(own, parsed.response), name) end
  )
  responses = tables.joined(responses, parsed.response)
  local rows, columns = design:sheet(responses[1] and responses or check.find(own, "y") and "response" or "y")
  if parsed.output then
    files.save(parsed.output, csv.marked(parsed.output, csv.encode(rows, columns)))
  else
    io.write(csv.encode(rows, columns))
  end
  io.stderr:write(summary, parsed.output and ("\nWrote %s.\n"):format(parsed.output) or "")
end

---@param arguments string[]
---@return string? complaint about the arguments
return function(arguments)
  local parser = new_parser()
  if check.find(arguments, "--help") or check.find(arguments, "-h") or arguments[1] == "help" then
    io.write(parser:get_help(), "\n")
    return nil
  end
  local understood, parsed = parser:pparse(arguments)
  local options = parsed
  if understood then
    understood, options = pcall(function()
      check.choice("KIND", dashed(parsed.KIND), KINDS)
      for _, name in ipairs { "effect", "sd" } do
        parsed[name] = parsed[name] and READERS.number(parsed[name], "--" .. name)
      end
      return options_of(parsed)
    end)
  end
  if not understood then return ("%s\n%s"):format(options, USAGE) end
  if parsed.output then files.fresh(parsed.output) end
  local made, why = pcall(make, parsed, options)
  if not made then error(type(why) == "string" and reworded(why) or why, 0) end
  return nil
end
