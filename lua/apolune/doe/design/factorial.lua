---apo.doe.factorial and apo.doe.fractional.
local blocking = require "apolune.doe.design.blocking"
local check = require "apolune.base.check"
local conference = require "apolune.doe.design.conference"
local core = require "apolune.core"
local formula = require "apolune.doe.formula"
local fraction = require "apolune.doe.design.fraction"
local grid = require "apolune.doe.grid"
local run_order = require "apolune.doe.design.run_order"
local tables = require "apolune.base.tables"
local wording = require "apolune.doe.wording"

---Textbooks leave out I, which stands for the intercept.
local LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"
local MOST_LEVELS = 1000

local factorial = {}

---@param what string
---@param given apolune.Fraction
---@return fun(count: integer): integer[]
function factorial.splitter(what, given)
  return function(count)
    if count & count - 1 ~= 0 then
      local fewer = 1 << math.floor(math.log(count, 2))
      local message = "%s: two-level runs split by halves, into %d or %d blocks but not %d; "
        .. wording.of "whole replicates can be blocks too, and {apo.doe.optimal} takes any number"
      check.fail(message, what, fewer, 2 * fewer, count)
    end
    return core.design.confound(core.array(given.columns), given.runs, count)
  end
end

---@param scope apolune.Scope
function factorial.check_two_levels(scope)
  for _, factor in ipairs(scope.factors) do
    if factor.kind == "categorical" and #factor.levels > 2 then
      local message =
        wording.of '%s: "%s" has %d levels, and this design takes 2; {apo.doe.optimal} and {apo.doe.factorial} take any'
      check.fail(message, scope.what, factor.name, #factor.levels)
    end
  end
end

---@param plan apolune.DesignPlan
---@param j integer
---@param given any a count or a list of settings
---@return number[]
local function levels_of(plan, j, given)
  local scope, factor = plan.scope, plan.scope.factors[j]
  local what = ('%s: the levels of "%s"'):format(plan.what, factor.name)
  if given == nil then return scope:levels(j, { -1, 1 }, factor.levels and math.huge or 0) end
  if not math.type(given) then
    local values = tables.map(check.list(what, given, 2, MOST_LEVELS), function(value)
      value = factor:encode_current(value, what)
      if scope:round(j, value) ~= value then check.fail("%s: it cannot be set to %s", what, check.show(value)) end
      return value
    end)
    if #grid.unique(values) < #values then check.fail("%s must all differ", what) end
    return values
  end
  local count = check.integer(what, given, 2, MOST_LEVELS)
  local values = scope:levels(j, grid.even(count), count)
  if #values ~= count then check.fail("%s: %d evenly spread ones cannot be set; list them", what, count) end
  return values
end

---Adding up the levels of three or more factors, as in a Latin square, confounds no effect of fewer.
---@param scope apolune.Scope
---@param levels number[][]
---@param points number[][]
---@return fun(count: integer): integer[]
local function latin_splitter(scope, levels, points)
  return function(count)
    local places = tables.indices(#levels, function(j) return #levels[j] % count == 0 end)
    if #places < 3 then return blocking.balanced(scope, points, count) end
    return tables.map(points, function(point)
      return tables.sum(places, function(j) return check.find(levels[j], point[j]) end) % count + 1
    end)
  end
end

---@param given table
---@return apolune.Design
function factorial.full(given)
  local plan, options = run_order.start("factorial", given, { "levels" })
  local scope, by_name, count = plan.scope, {}, nil
  if type(options.levels) == "table" then
    by_name = check.options(wording.option(plan.what, "levels"), options.levels, scope.names)
  elseif options.levels ~= nil then
    count = check.integer(wording.option(plan.what, "levels"), options.levels, 2, MOST_LEVELS)
  end
  local levels = tables.map(scope.factors, function(factor, j)
    local own = by_name[factor.name]
    return levels_of(plan, j, own == nil and not factor.levels and count or own)
  end)
  plan:check_size(grid.size(levels), wording.of "{apo.doe.fractional} and {apo.doe.optimal} need far fewer")
  local model, is_two_level = { "interactions" }, true
  for j, factor in ipairs(scope.factors) do
    is_two_level = is_two_level and #levels[j] == 2
    if #levels[j] > 2 and factor.kind ~= "categorical" then model[#model + 1] = factor.name .. "^2" end
  end
  local sizes = table.concat(tables.map(levels, function(list) return #list end), " x ")
  local facts =
    { title = "Full factorial " .. (is_two_level and "2^" .. #levels or sizes), model = model[2] and model or model[1] }
  local points = grid.product(levels)
  local splitter = is_two_level and factorial.splitter(plan.what, fraction.full(#levels))
  return plan:build(points, facts, splitter or latin_splitter(scope, levels, points))
end

---@param scope apolune.Scope
---@param text string names joined by : or *, or letters that count the factors
---@param where string
---@return integer[] places
local function product_of(scope, text, where)
  local term, reason = formula.parse(scope.factors, text)
  local places = term and tables.pluck(term.parts, "input") or {}
  for letter in (term and "" or text:upper()):gmatch "[^%s:*]" do
    local place = LETTERS:find(letter, 1, true)
    if not place or place > #scope.factors then check.fail("%s: %s", where, reason) end
    places[#places + 1] = place
  end
  if term and term.degree > #places or #grid.unique(places) < #places or #places == 0 then
    check.fail("%s must name each of its factors once", where)
  end
  return places
end

---@param plan apolune.DesignPlan
---@param generators any such as "D = ABC" or "time = -base:heat"; without a left side, for the last factors
---@return apolune.Fraction
local function from_generators(plan, generators)
  local scope, count, products, negated = plan.scope, #plan.scope.factors, {}, {}
  generators = check.list(wording.option(plan.what, "generators"), generators, 1, math.max(1, count - 2))
  for i, text in ipairs(generators) do
    check.text(("%s: generators[%d]"):format(plan.what, i), text)
    local where, left, right = ("%s: the generator %s"):format(plan.what, check.show(text)), text:match "^(.-)=(.*)$"
    local sign, product = (right or text):match "^%s*([-+]?)(.*)$"
    local defined = left and product_of(scope, left, where) or { count - #generators + i }
    if #defined > 1 or products[defined[1]] then check.fail("%s must define one factor, and a new one", where) end
    products[defined[1]], negated[defined[1]] = product_of(scope, product, where), sign == "-"
  end
  plan:check_size(2 ^ (count - #generators))
  local base = tables.indices(count, function(j) return not products[j] end)
  local columns, owners = grid.with(grid.filled(count, 0), base, fraction.full(#base).columns), {}
  for j, name in ipairs(scope.names) do
    for _, place in ipairs(products[j] or {}) do
      if products[place] then
        check.fail('%s: the generator of "%s" uses "%s", which is generated too', plan.what, name, scope.names[place])
      end
      columns[j] = columns[j] | columns[place]
    end
    if owners[columns[j]] then
      check.fail('%s: these generators give "%s" and "%s" the same column', plan.what, owners[columns[j]], name)
    end
    owners[columns[j]] = name
  end
  return { runs = 1 << #base, columns = columns, negated = negated }
end

---@param count integer
---@param runs integer
---@return string
local function offer(count, runs)
  local resolution = fraction.resolution(fraction.best(count, runs))
  return ("%d runs (%s)"):format(
    runs,
    resolution == math.huge and "the full factorial" or "resolution " .. fraction.roman(resolution)
  )
end

---@param what string
---@param count integer
---@param runs integer
---@return apolune.Fraction
local function by_runs(what, count, runs)
  local least, most = 2 << math.floor(math.log(count, 2) + 1e-9), 1 << math.min(count, 7)
  local screening = count // 4 * 4 + 4
  if runs <= count then
    local other = screening < least
      and screening <= conference.MOST_RUNS
      and (wording.of ", or %d with {apo.doe.plackett_burman}"):format(screening)
    local message = "%s: %d runs can separate at most %d factors, not %d; the nearest is %s%s"
    check.fail(message, what, runs, runs - 1, count, offer(count, least), other or "")
  elseif runs > most and count <= 7 then
    check.fail(
      "%s: %d factors have only %d combinations, not %d; add replicates for more runs",
      what,
      count,
      most,
      runs
    )
  elseif runs > most then
    local message = "%s: fractions are listed up to %s; for more, give generators, or use "
      .. wording.of "{apo.doe.factorial} or {apo.doe.optimal}"
    check.fail(message, what, offer(count, most))
  elseif runs & runs - 1 ~= 0 then
    local fewer = 1 << math.floor(math.log(runs, 2))
    local nearest = (fewer > count and offer(count, fewer) .. " or " or "") .. offer(count, 2 * fewer)
    local other = runs % 4 == 0 and runs <= conference.MOST_RUNS and wording.of "{apo.doe.plackett_burman}"
      or wording.of "{apo.doe.optimal}"
    local message = "%s: the runs must be a power of 2; the nearest is %s, and %s takes %d"
    check.fail(message, what, nearest, other, runs)
  end
  return fraction.best(count, runs)
end

---@param what string
---@param count integer
---@param resolution integer
---@return apolune.Fraction
local function by_resolution(what, count, resolution)
  local found, fewer = fraction.smallest(count, resolution), count
  while not found and not fraction.smallest(fewer, resolution) do
    fewer = fewer - 1
  end
  local message = "%s: %d factors need more than %d runs for resolution %s; the nearest is %s, or %d factors"
  local most = fraction.MOST_RUNS
  if not found then check.fail(message, what, count, most, fraction.roman(resolution), offer(count, most), fewer) end
  return found --[[@as apolune.Fraction]]
end

---@param what string
---@param given any a number, or a Roman numeral
---@return integer
local function read_resolution(what, given)
  for resolution = 3, 10 do
    if given == fraction.roman(resolution) then return resolution end
  end
  return check.integer(wording.option(what, "resolution"), given, 3)
end

---Gives the hard-to-change factors the base columns, whose few combinations make few whole plots.
---@param plan apolune.DesignPlan
---@param chosen apolune.Fraction
local function put_hard_first(plan, chosen)
  local easy = tables.indices(#chosen.columns, function(j) return not check.find(plan.hard, j) end)
  chosen.columns = grid.with(chosen.columns, tables.joined(plan.hard, easy), chosen.columns)
end

---@param names string[]
---@param chosen apolune.Fraction
---@return string[]
local function describe_generators(names, chosen)
  local generators, columns = {}, chosen.columns
  for j, column in ipairs(columns) do
    local base = tables.indices(
      #columns,
      function(k) return columns[k] & columns[k] - 1 == 0 and columns[k] & column ~= 0 end
    )
    local product = table.concat(grid.pick(names, base), ":")
    local sign = chosen.negated and chosen.negated[j] and "-" or ""
    if #base > 1 then generators[#generators + 1] = ("%s = %s%s"):format(names[j], sign, product) end
  end
  return generators
end

---@param given table
---@return apolune.Design
function factorial.fractional(given)
  local plan, options = run_order.start("fractional", given, { "runs", "resolution", "generators" })
  local what, scope, count = plan.what, plan.scope, #plan.scope.factors
  local runs = options.runs ~= nil and check.integer(wording.option(what, "runs"), options.runs, 2)
  local wanted = options.resolution ~= nil and read_resolution(what, options.resolution)
  factorial.check_two_levels(scope)
  if count >= fraction.MOST_RUNS then check.fail("%s: the limit is %d factors", what, fraction.MOST_RUNS - 1) end
  local chosen = options.generators ~= nil and from_generators(plan, options.generators)
    or runs and by_runs(what, count, runs)
    or wanted and by_resolution(what, count, wanted)
    or check.fail(
      "%s needs runs, resolution or generators; the smallest fraction has %s",
      what,
      offer(count, by_resolution(what, count, 3).runs)
    )
  ---@cast chosen apolune.Fraction
  if runs and runs ~= chosen.runs then
    check.fail("%s: these generators make %d runs, not %d", what, chosen.runs, runs)
  end
  if not options.generators then put_hard_first(plan, chosen) end
  local resolution = fraction.resolution(chosen)
  if wanted and resolution < wanted then
    local message = "%s: these %d runs have resolution %s, not %s; the nearest is %s"
    local needed = by_resolution(what, count, wanted).runs
    check.fail(message, what, chosen.runs, fraction.roman(resolution), fraction.roman(wanted), offer(count, needed))
  end
  local generators = describe_generators(scope.names, chosen)
  return plan:build(scope:realize(fraction.rows(chosen), plan.notes), {
    title = #generators == 0 and "Full factorial 2^" .. count
      or ("Fractional factorial 2^(%d-%d)"):format(count, #generators),
    model = resolution >= 5 and count <= 40 and "interactions" or "linear",
    generators = generators,
    aberration = chosen.aberration,
  }, factorial.splitter(what, chosen))
end

return factorial
