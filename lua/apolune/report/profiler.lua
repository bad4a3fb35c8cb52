---The profiler: a slice of every response along every factor, and what a page needs to redraw them.
local answer = require "apolune.report.answer"
local axis = require "apolune.plot.axis"
local check = require "apolune.base.check"
local core = require "apolune.core"
local figure = require "apolune.plot.figure"
local format = require "apolune.journal.format"
local json = require "apolune.base.json"
local layout = require "apolune.plot.frame"
local markup = require "apolune.plot.markup"
local models = require "apolune.plot.models"
local page = require "apolune.report.page"
local subject = require "apolune.plot.subject"
local tables = require "apolune.base.tables"
local text = require "apolune.base.text"

local tag = markup.tag

local MOST_LEVELS, MOST_OPTIONS = 12, 1000

---@param of apolune.PlotSubject
---@param grids any[][]
---@return table[] curves by factor: `means`, `lower` and `upper`
---@return table y an axis that holds them and the readings, since settings that move will reach those
local function curves_of(of, grids)
  local y = axis.new("y", {})
  local curves = tables.map(of.factors, function(factor, j)
    local means, lower, upper = subject.intervals(of, subject.rows_along(of, factor, grids[j]))
    y:take("means", means)
    return { means = means, lower = lower, upper = upper }
  end)
  y:take("readings", tables.pluck(of.runs, "value"))
  local least, greatest = y:range()
  for _, curve in ipairs(curves) do -- a far interval must not flatten the curves
    for _, value in ipairs(tables.joined(curve.lower, curve.upper)) do
      y:take(
        "limits",
        { value and math.max(1.5 * least - 0.5 * greatest, math.min(value, 1.5 * greatest - 0.5 * least)) }
      )
    end
  end
  least, greatest = y:range()
  return curves, { name = of.response.name, unit = of.response.unit, min = least, max = greatest }
end

---@param of apolune.PlotSubject
---@param factor apolune.Factor
---@param grid any[]
---@param curve table
---@param y table
---@param is_last boolean
---@return apolune.Markup svg
---@return table place its geometry, for the page
local function cell(of, factor, grid, curve, y, is_last)
  local along, x, spread = axis.of_factor(factor, grid), models.positions(factor, grid)
  local made = figure {
    width = 240,
    height = 105,
    margin = 58,
    x = { levels = along.levels, log = along.log, whole = along.whole, hidden = not is_last },
    y = y,
  }
  made:band { x = x, lower = spread(curve.lower), upper = spread(curve.upper), colour = "blue", class = "interval" }
  made:line { x = x, y = spread(curve.means), colour = "blue", class = "mean" }
  local limit = of.response.limit
  if limit then made:rule { y = { limit.min or false, limit.max or false }, colour = "vermilion", dashed = true } end
  made:rule { x = { of.at[factor.name] }, colour = "black", dashed = true, class = "setting" }
  local svg, frame = layout(made)
  local xs = tables.map(made.x:take("x", grid), frame.x)
  return svg,
    {
      xs = xs,
      half = 0.3 * (along.levels and frame.x(2) - frame.x(1) or 0),
      top = frame.top,
      bottom = frame.bottom,
      min = y.min,
      max = y.max,
    }
end

---@param factor apolune.Factor
---@param value apolune.Level
---@return any control which the page's script shows
local function control(factor, value)
  local name = text.heading(factor)
  if factor.levels then
    local options = tables.map(
      factor.levels,
      function(level, i)
        return (i <= MOST_OPTIONS or level == value)
          and tag("option", { value = tostring(i - 1), selected = level == value and "" }, format.value(level, nil, 15))
      end
    )
    return tag("select", { ["aria-label"] = name, autocomplete = "off" }, options)
  end
  return {
    tag("input", { type = "range", min = "0", max = "1", step = "any", ["aria-label"] = name }),
    tag("input", {
      type = "number",
      step = factor.step and core.format_number(factor.step) or "any",
      min = core.format_number(factor.lower),
      max = core.format_number(factor.upper),
      ["aria-label"] = name,
    }),
  }
end

---@param of apolune.PlotSubject
---@param factor apolune.Factor
---@param grid any[]
---@return table
local function factor_data(of, factor, grid)
  local function coordinate(value) return factor:encode(value, "the profiler") end
  local names = tables.pluck(of.factors, "name")
  local parent = factor.when and check.find(names, factor.when.factor)
  return {
    value = coordinate(of.at[factor.name]),
    grid = tables.map(grid, coordinate),
    lower = factor.lower,
    upper = factor.upper,
    step = factor.step,
    log = factor.log,
    is_category = factor.kind == "categorical",
    levels = factor.levels and tables.map(factor.levels, coordinate),
    parent = parent and parent - 1,
    applies = parent
      and tables.map(factor.when.levels, function(level) return of.factors[parent]:encode(level, "when") end),
  }
end

---@param subjects apolune.PlotSubject[] with the same factors and settings
---@param exported? table[] their models, if the settings can be moved
---@return apolune.Markup
local function panel(subjects, exported)
  local first, most_runs = subjects[1], 0
  for _, of in ipairs(subjects) do
    most_runs = math.max(most_runs, #of.runs)
  end
  local grids = tables.map(
    first.factors,
    function(factor) return subject.grid(factor, most_runs > 500 and 13 or 33, MOST_LEVELS, first.at[factor.name]) end
  )
  local cells, readouts = tables.map(grids, function() return {} end), {}
  for i, of in ipairs(subjects) do
    local places, curves, y = {}, curves_of(of, grids)
    for j, factor in ipairs(of.factors) do
      cells[j][i], places[j] = cell(of, factor, grids[j], curves[j], y, i == #subjects)
    end
    local means, lower, upper = subject.intervals(of, { of.row(of.at) })
    local start = { mean = means[1], lower = lower[1] or nil, upper = upper[1] or nil }
    readouts[i] = tag("output", nil, answer.prediction(of.response, start, of.confidence))
    if exported then
      exported[i] = tables.copy(
        exported[i],
        { name = of.response.name, unit = of.response.unit, places = places, start = start, confidence = of.confidence }
      )
    end
  end
  local cards = tables.map(first.factors, function(factor, j)
    local value, is_cut = first.at[factor.name], factor.kind == "categorical" and #grids[j] < #factor.levels
    return tag("div", { class = "factor" }, {
      cells[j],
      tag("p", nil, {
        tag("b", nil, text.heading(factor)),
        " ",
        tag("span", { class = "held" }, format.setting(tables.copy(factor, { unit = false }), value)),
      }),
      is_cut and tag("small", nil, ("%d of %d levels drawn"):format(#grids[j], #factor.levels)),
      exported and tag("div", { class = "control", hidden = "" }, control(factor, value)) or false,
    })
  end)
  local data = exported
    and {
      responses = exported,
      factors = tables.map(first.factors, function(factor, j) return factor_data(first, factor, grids[j]) end),
    }
  return tag("div", { class = "profiler", ["data-model"] = data and json.encode(data, "the profiler") }, {
    tag("div", { class = "readout" }, readouts),
    tag("div", { class = "factors" }, cards),
  })
end

---@param subjects apolune.PlotSubject[] with the same factors and settings
---@param remark? string|false
---@return any
return function(subjects, remark)
  if not (subjects[1] and subjects[1].factors[1]) then return false end
  return {
    page.say(
      "Each curve is the prediction along one factor, with the others held at the dashed settings. "
        .. "The band is the interval of the mean. %s",
      remark or ""
    ),
    panel(subjects),
  }
end
