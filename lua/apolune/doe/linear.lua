---What least squares and Bayesian regression share: predictions from coefficients and the root of their covariance.
local check = require "apolune.check"
local core = require "apolune.core"

---@class apolune.Linear
---@field coefficients apolune.Array
---@field root apolune.Array R with the covariance R'R; root[c][r] is 0 for r < c
---@field sparse? { places: integer[], values: number[] }[] the rows of R, made on first use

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
---@param sample { basis: apolune.Basis, points: apolune.Array, y: apolune.Array, weights?: apolune.Array }
---@param earlier? apolune.Array
---@return apolune.Array
function linear.moments(what, sample, earlier)
  local moments = core.moments(sample, earlier)
  if not moments then check.fail("%s: the model's columns or the response are too large to square", what) end
  return moments --[[@as apolune.Array]]
end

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

---Most of a balanced design's root is 0 but for rounding, and would only swell a trace.
---@param root apolune.Array
---@return { places: integer[], values: number[] }[]
local function sparse_rows(root)
  local rows = {}
  for r = 1, #root do
    rows[r] = { places = {}, values = {} }
  end
  for c, column in ipairs(root:totable()) do
    for r = c, #column do
      if math.abs(column[r]) > 1e-14 * column[c] then
        table.insert(rows[r].places, c)
        table.insert(rows[r].values, column[r])
      end
    end
  end
  return rows
end

---The variance of the coefficients' dot product with a row.
---@param estimate apolune.Linear
---@param row apolune.Value[] numbers or symbols
---@return apolune.Value
function linear.variance(estimate, row)
  estimate.sparse = estimate.sparse or sparse_rows(estimate.root)
  local total = 0
  for _, own in ipairs(estimate.sparse) do
    local sum, places, values = 0, own.places, own.values
    for k = 1, #places do
      sum = sum + values[k] * row[places[k]]
    end
    total = total + sum ^ 2
  end
  return total
end

return linear
