---What a campaign's model assumes where the user says nothing.
local tables = require "apolune.tables"

---The share of the results that are at least as good as the constant mean.
local ABOVE_THE_MEAN = 0.9

local prior = {}

---Bounds that keep the constant mean among the poor results. Runs gather where results are good, so a free mean
---promises too much of the rest of the space, and sends the search to its corners.
---@param y number[]
---@param sign integer
---@return { min?: number, max?: number }?
function prior.mean(y, sign)
  if #y == 0 or sign == 0 then return nil end
  local sorted, rank = tables.copy(y), math.ceil(ABOVE_THE_MEAN * #y)
  table.sort(sorted)
  return sign > 0 and { max = sorted[#y + 1 - rank] } or { min = sorted[rank] }
end

---The kernel names its inputs whenever it does not read them all.
---@param factors apolune.Factor[]
---@return (apolune.Factor|apolune.Feature)[] inputs
---@return string|apolune.Kernel kernel
function prior.covariance(factors) return factors, "matern52" end

return prior
