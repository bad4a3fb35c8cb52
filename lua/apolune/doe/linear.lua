---What least squares and Bayesian regression share: predictions from coefficients and the root of their covariance.
local check = require "apolune.base.check"
local core = require "apolune.core"
local tables = require "apolune.base.tables"

---@class apolune.Linear
---@field coefficients apolune.Array
---@field root apolune.Array R with the covariance R'R; root[c][r] is 0 for r < c
---@field surface? apolune.CoreSurface made on first use

local linear = {}

---@param count integer
---@return integer[]
function linear.places(count)
  local places = {}
  for j = 1, count do
    places[j] = j
  end
  return places
end

---@param what string
---@param sample apolune.Sample
---@param earlier? apolune.Array
---@return apolune.Array
function linear.moments(what, sample, earlier)
  local moments = core.moments(sample, earlier)
  if not moments then check.fail("%s: the model's columns or the response are too large to square", what) end
  return moments --[[@as apolune.Array]]
end

---@param moments apolune.Array
---@param i integer a column; the response follows the last
---@param j integer
---@return number
function linear.moment(moments, i, j) return moments[(i - 1) * math.floor(math.sqrt(#moments)) + j][1] end

---@param a apolune.Numbers
---@param b apolune.Value[]
---@return apolune.Value
function linear.dot(a, b)
  local sum = 0
  for j = 1, #b do
    sum = sum + a[j] * b[j]
  end
  return sum
end

---The basis whose columns are its inputs.
---@param count integer
---@return apolune.Basis
function linear.identity(count)
  local places = linear.places(count)
  return core.basis(count, tables.map(places, function(j) return { input = j, power = 1 } end), core.array(places))
end

---@param estimate apolune.Linear
---@param contrasts number[][]
---@return apolune.Array values of their dot products with the coefficients
---@return apolune.Array deviations
function linear.contrasts(estimate, contrasts)
  local sample = { basis = linear.identity(#estimate.coefficients), points = core.array(contrasts, "the contrasts") }
  local values, deviations = core.linear_predict(sample, estimate)
  return values, deviations
end

---The estimate as an operation on numbers or symbols.
---@param estimate apolune.Linear
---@param basis apolune.Basis
---@return apolune.CoreSurface
function linear.surface(estimate, basis)
  estimate.surface = estimate.surface or core.surface({ basis = basis }, estimate)
  return estimate.surface
end

return linear
