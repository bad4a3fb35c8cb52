---A model as data, from which assets/predictor.lua computes the same predictions in a browser.
local check = require "apolune.base.check"
local core = require "apolune.core"
local describe_process = require "apolune.model.describe"
local subject = require "apolune.plot.subject"
local tables = require "apolune.base.tables"
local warps = require "apolune.model.warps"

---The page inverts the covariance itself, which takes n³ steps.
local MOST_RUNS = 2000

---Long lists go as text, which is far quicker to write than JSON.
---@param numbers number[]
---@return string
local function packed(numbers)
  return table.concat(tables.map(numbers, function(value) return core.format_number(value, 17) end), " ")
end

---How each factor moves the model's point, found by trying: a level sets some coordinates, and a number sets those that
---are straight lines in it or in its logarithm.
---@param of apolune.PlotSubject
---@param point fun(settings: apolune.Settings): number[]
---@return table? encoding nil if it is not that simple
local function encoding(of, point)
  local base, moves = point(of.at), {}
  for j, factor in ipairs(of.factors) do
    local values = factor.kind == "categorical" and factor.levels
      or { factor.lower, factor.upper, of.at[factor.name], subject.grid(factor, 4)[2] }
    local points = tables.map(values, function(value) return point(tables.copy(of.at, { [factor.name] = value })) end)
    local scale = factor.log and math.log or function(value) return value end
    moves[j] = {}
    for column = 1, #base do
      local seen = tables.pluck(points, column --[[@as any]])
      if tables.first(seen, function(value) return value ~= base[column] end) then
        local move = { column = column - 1, levels = factor.kind == "categorical" and seen or nil }
        if not move.levels then
          move.from, move.start = scale(values[1]), seen[1]
          move.slope = (seen[2] - seen[1]) / (scale(values[2]) - move.from)
          for k = 3, 4 do
            local miss = move.start + move.slope * (scale(values[k]) - move.from) - seen[k]
            if math.abs(miss) > 1e-9 * (math.abs(seen[1]) + math.abs(seen[2])) then return nil end
          end
        end
        table.insert(moves[j], move)
      end
    end
  end
  return { base = base, moves = moves }
end

---@param of apolune.PlotSubject
---@return table? data
---@return string? reason
local function of_process(of)
  local model, name = of.model, of.response.name
  if of.snapshot.posteriors:related_tasks(name)[1] then return nil, "its model draws on related data" end
  if #model.runs > MOST_RUNS then return nil, ("its model has more than %d runs"):format(MOST_RUNS) end
  local process, reason = describe_process(model, name)
  if not process then return nil, reason end
  local x, y, noise = tables.map(process.x, packed), packed(process.y), packed(process.noise)
  return {
    encoding = encoding(of, process.point),
    process = { kernel = process.kernel, mean = process.mean, x = x, y = y, noise = noise },
    scale = model.warp == warps.log and "lognormal" or "none",
    multiple = model:multiple(),
    hidden = model:widening().variance,
  }
end

---@param of apolune.PlotSubject
---@return table? data
---@return string? reason
local function of_polynomial(of)
  local fit = of.model.fit --[[@as apolune.Fit]]
  local fitted, transform = fit.estimate, fit.study.transform.label or "none(%s)"
  local scale = transform:match "^(%a+)%(%%s%)$"
  if not check.find({ "none", "log", "sqrt" }, scale) then
    return nil, "it was fitted under a Box-Cox or logit transform"
  end
  if fitted.plots then return nil, "its intervals allow for whole plots" end
  if not fit.noise_variance then return nil, "its fit has no estimate of error" end
  local columns = tables.map(fitted.model.columns, function(column)
    return tables.map(
      column.parts,
      function(part)
        return { column = part.input - 1, power = part.power, contrast = part.contrast and part.contrast:totable() }
      end
    )
  end)
  return {
    encoding = encoding(of, function(settings) return fitted.model:encode(settings, "the settings") end),
    polynomial = {
      columns = columns,
      coefficients = packed(fitted.coefficients:totable()),
      root = tables.map(fitted.root:totable(), packed),
      variance = fitted.variance,
    },
    scale = scale,
    multiple = core.t_quantile((1 + of.confidence) / 2, fit.df),
  }
end

---@param of apolune.PlotSubject
---@return table? data
---@return string? reason why the page cannot compute this response
return function(of)
  local data, reason = (of.snapshot and of_process or of_polynomial)(of)
  if data and not data.encoding then return nil, "its model reads computed inputs" end
  return data, reason
end
