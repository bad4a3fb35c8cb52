---apo.doe.fit: from options to a fitted model.
local check = require "apolune.check"
local core = require "apolune.core"
local data = require "apolune.doe.fit.data"
local model = require "apolune.doe.fit.model"
local tables = require "apolune.tables"
local terms = require "apolune.doe.terms"
local transform = require "apolune.doe.fit.transform"

local WHAT = "apo.doe.fit"

---How far the components of a run may be from their total, as a share of it.
local TOTAL_TOLERANCE = 0.02

---A model is not chosen unasked if a coefficient has this many times the variance that a two-level factorial of the
---same size would give it. Such a term is estimable only because settings were missed. Nor is one of very many terms.
local MOST_INFLATION, MOST_UNASKED = 200, 500

---@class apolune.FitOptions
---@field data? table[]
---@field response string
---@field factors? (string|apolune.Factor)[]
---@field design? table
---@field model? string|string[]
---@field coded? boolean
---@field intercept? boolean
---@field categorical? string[]
---@field block? string|false
---@field whole_plot? string|false
---@field mixture? boolean|string[]
---@field total? number
---@field transform? string|number|{ lower: number, upper: number }
---@field exclude? integer[]
---@field ss_type? 1|2|3
---@field confidence? number

local OPTIONS = {
  "data",
  "response",
  "factors",
  "design",
  "model",
  "coded",
  "intercept",
  "categorical",
  "block",
  "whole_plot",
  "mixture",
  "total",
  "transform",
  "exclude",
  "ss_type",
  "confidence",
}

---@param given any
---@return apolune.FitOptions
local function checked(given)
  local options = check.options(WHAT, given, OPTIONS)
  local design = check.optional(WHAT .. ": design", options.design, "table")
  if design then
    if not (design.factors and design.runs) then check.refuse(WHAT .. ": design", "made by apo.doe", design) end
    options = tables.copy({
      data = design.runs,
      factors = design.factors,
      block = design.blocked and "block",
      whole_plot = design.split_plot and "whole_plot",
      mixture = design.mixture,
      total = design.total,
    }, options)
  end
  if options.factors == nil then check.fail("%s needs factors, or a design", WHAT) end
  check.text(WHAT .. ": response", options.response)
  for _, name in ipairs { "block", "whole_plot" } do
    if options[name] then check.text(("%s: %s"):format(WHAT, name), options[name]) end
  end
  check.optional(WHAT .. ": coded", options.coded, "boolean")
  check.optional(WHAT .. ": intercept", options.intercept, "boolean")
  return options
end

---@param options apolune.FitOptions
---@param runs apolune.Data
---@return string[]? components
---@return number? total as given, or else that of the runs to three digits
local function mixture_of(options, runs)
  local given = terms.mixture_asked(options)
  if not given then return nil, nil end
  local numeric =
    tables.pluck(tables.filter(runs.factors, function(each) return each.kind ~= "categorical" end), "name")
  local names = given == true and numeric or check.list(WHAT .. ": mixture", given)
  local sums = tables.map(runs.rows, function(row)
    local sum = 0
    for _, name in ipairs(names) do
      sum = sum + row[check.choice(WHAT .. ": a component of the mixture", name, numeric)]
    end
    return sum
  end)
  local sorted = tables.copy(sums)
  table.sort(sorted)
  local usual = core.parse_number(core.format_number(sorted[(#sorted + 1) // 2], 3)) ---@type any
  local total = check.positive(WHAT .. ": the total of the mixture", options.total or usual)
  for i, sum in ipairs(sums) do
    if math.abs(sum - total) > TOTAL_TOLERANCE * total then
      check.fail("%s: row %d: the components add up to %g, not %g", WHAT, data.number(runs, i), sum, total)
    end
  end
  return names, total
end

---The full quadratic as far as factors have a third level, then simpler ones.
---@param runs apolune.Data
---@param is_mixture boolean
---@return (string|string[])[]
local function usual_models(runs, is_mixture)
  local curved, mains, products = { "interactions" }, 0, 0
  for j, factor in ipairs(runs.factors) do
    local own = runs.blocks[j] and 0 or factor.kind == "categorical" and #factor.levels - 1 or 1
    mains, products = mains + own, products + own * mains
  end
  if mains + products > math.min(#runs.y, MOST_UNASKED) and not is_mixture then return { "linear" } end
  if is_mixture then return { mains < 30 and "quadratic" or "linear", "linear" } end
  for j, factor in ipairs(runs.factors) do
    local coding = terms.coding(tables.copy(factor, { lower = runs.least[j], upper = runs.greatest[j] }))
    for _, row in ipairs(factor.kind ~= "categorical" and runs.least[j] < runs.greatest[j] and runs.rows or {}) do
      local value = coding.log and math.log(row[factor.name]) or row[factor.name]
      if math.abs(value - coding.centre) < 0.7 * coding.half then
        curved[#curved + 1] = factor.name .. "^2"
        break
      end
    end
  end
  return { curved, "interactions", "linear" }
end

---@param fit apolune.Fit
---@return boolean
local function is_supported(fit)
  local fitted = fit.estimate
  if #fit.aliased > 0 then return false end
  local _, greatest = core.column_summary(fitted.ordinary.variances, 1)
  return fitted.model.components ~= nil or not fitted.problem.coded or greatest * fit.count <= MOST_INFLATION
end

---@param given apolune.FitOptions
---@return apolune.Fit
return function(given)
  local options = checked(given)
  local runs = data.read(WHAT, options)
  local scale, y = transform.of(WHAT, options.transform, runs)
  local size = math.max(-runs.least[#runs.least], runs.greatest[#runs.greatest])
  if size > 1e100 or size > 0 and size < 1e-100 then
    check.fail("%s: the response must be 1e-100 to 1e100 in size", WHAT)
  end
  local study = {
    response = options.response,
    runs = runs,
    transform = scale,
    design = options.design,
    ss_type = check.integer(WHAT .. ": ss_type", options.ss_type or 3, 1, 3),
    confidence = model.confidence(WHAT .. ": confidence", options.confidence, 0.95),
  }
  local components, total = mixture_of(options, runs)
  local fit, points = nil, nil
  local planned = options.design and not given.factors and options.design.model or nil
  for _, candidate in
    ipairs(
      options.model == nil and tables.joined({ planned }, usual_models(runs, components ~= nil)) or { options.model }
    )
  do
    local asked = terms.new(WHAT, {
      factors = runs.factors,
      model = candidate,
      intercept = options.intercept,
      coded = options.coded,
      mixture = components,
      total = total,
      blocks = runs.blocks,
    })
    local codings = tables.map(asked.coding, function(each) return { each.centre, each.half, each.log and 1 or 0 } end)
    points = points or core.recode(runs.settings, core.array(codings))
    local coded = options.coded ~= false
    fit = model.new(study, { what = WHAT, model = asked, points = points, y = y, coded = coded, plots = runs.plots })
    if is_supported(fit) then break end
  end
  return fit --[[@as apolune.Fit]]
end
