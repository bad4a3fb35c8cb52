---One response of a profiler: its name and its posterior.
local adapt = require "apolune.model.adapt"
local linear = require "apolune.doe.linear"
local tables = require "apolune.base.tables"

---@class apolune.ProfiledResponse
---@field name string
---@field model apolune.Posterior
---@field fit? apolune.Fit if the model is a polynomial

local response = {}

---@param what string
---@param name string
---@param given any
---@param names? string[] the order of the factors, for a model whose inputs have no names
---@return apolune.ProfiledResponse
function response.new(what, name, given, names)
  local model = adapt(("%s: the model of %s"):format(what, name), given, names)
  if model.fit then model.fit:require_estimable(what) end
  return { name = name, model = model, fit = model.fit }
end

---The correlations of the residuals of fits to the same rows. Other pairs count as independent.
---@param responses apolune.ProfiledResponse[]
---@return number[][]
function response.correlations(responses)
  local function source_of(each) return each.fit and each.fit.study.runs.given end
  local residuals = tables.map(responses, function(each)
    if not each.fit then return {} end
    local lost = {}
    for _, other in ipairs(tables.filter(responses, function(b) return source_of(b) == source_of(each) end)) do
      for _, row in ipairs(other.fit.omitted) do
        lost[row] = true
      end
    end
    return tables.pluck(tables.filter(each.fit:residuals(), function(run) return not lost[run.row] end), "residual")
  end)

  return tables.map(residuals, function(a, i)
    return tables.map(residuals, function(b, j)
      local size = source_of(responses[i]) == source_of(responses[j]) and math.sqrt(linear.dot(a, a) * linear.dot(b, b))
        or 0
      return i == j and 1 or size > 0 and linear.dot(a, b) / size or 0
    end)
  end)
end

return response
