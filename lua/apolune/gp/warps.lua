---The scales on which a response can be modelled, and the choice among them.
local apo_math = require "apolune.math"
local core = require "apolune.core"
local gp = require "apolune.gp"

---How many results a choice needs, and how many it looks at.
local FEWEST, MOST = 8, 32
---By how much the compressed results must be more likely, in logarithms.
local EVIDENCE = 2

---An increasing map from a response to the scale on which it is Gaussian.
---@class apolune.Warp
---@field forward fun(value: apolune.Value): apolune.Value
---@field inverse fun(latent: apolune.Value): apolune.Value
---@field slope fun(value: number): number
---@field moments fun(mean: apolune.Value, sd: apolune.Value): apolune.Value, apolune.Value in the response's units
---@field gain fun(mean: apolune.Value, sd: apolune.Value, best: number, sign: integer): apolune.Value likewise

local warps = {
  none = {
    forward = function(value) return value end,
    inverse = function(latent) return latent end,
    slope = function() return 1 end,
    moments = function(mean, sd) return mean, sd end,
    gain = function(mean, sd, best, sign) return apo_math.expected_improvement(sign * (mean - best), sd) end,
  },
  log = {
    forward = apo_math.log,
    inverse = apo_math.exp,
    slope = function(value) return 1 / value end,
    moments = function(mean, sd)
      local average = apo_math.exp(mean + sd ^ 2 / 2)
      return average, average * apo_math.sqrt(apo_math.exp(sd ^ 2) - 1)
    end,
    gain = function(mean, sd, best, sign)
      local ahead, cdf = sign * (mean - best) / sd, apo_math.normal_cdf
      return sign * (apo_math.exp(mean + sd ^ 2 / 2) * cdf(ahead + sign * sd) - math.exp(best) * cdf(ahead))
    end,
  },
}

---The logarithm of the distance from a limit that lies `room` beyond `top`, scaled to change nothing near `top`.
---Values past the limit count as just short of it.
---@param top number
---@param room number
---@param sign integer 1 if the limit is above
---@return apolune.Warp
function warps.compressing(top, room, sign)
  local unit = -sign * room
  local function distance(value) return apo_math.max(1 + (value - top) / unit, 1e-9) end
  return {
    forward = function(value) return top + unit * apo_math.log(distance(value)) end,
    inverse = function(latent) return top + unit * (apo_math.exp((latent - top) / unit) - 1) end,
    slope = function(value) return 1 / distance(value) end,
    moments = function(mean, sd)
      local average, spread = warps.log.moments((mean - top) / unit, sd / room)
      return top + unit * (average - 1), room * spread
    end,
    gain = function(mean, sd, best, towards)
      return room * warps.log.gain((mean - top) / unit, sd / room, (best - top) / unit, -sign * towards)
    end,
  }
end

---How much more likely the logarithms of `distances` are than they themselves, each with its best signal variance.
---The length scales stay at their prior medians, which costs no fit.
---@param factors apolune.Factor[]
---@param x apolune.Settings[]
---@param distances number[] ascending
---@return number
local function evidence_for_logs(factors, x, distances)
  local count, logs, jacobian = #x, {}, 0
  for i, distance in ipairs(distances) do
    logs[i] = math.log(distance)
    jacobian = jacobian - logs[i]
  end
  local lengthscales = gp.fit({ inputs = factors, starts = 1 }):hyperparameters().lengthscales
  local function likelihood(y)
    local mean = y[math.ceil(0.9 * count)] -- cautious, like that of the model to come
    return gp.new({ x = x, y = y, inputs = factors, lengthscales = lengthscales, noise_variance = 1e-4, mean = mean })
      :log_likelihood()
  end
  local flat = likelihood(core.filled(count, 0))
  return jacobian + count / 2 * math.log((flat - likelihood(distances)) / (flat - likelihood(logs)))
end

---Compresses the poor results if the data are then clearly more likely, whatever their units and offset.
---@param factors apolune.Factor[]
---@param x apolune.Settings[]
---@param y number[]
---@param sign integer 1 if larger is better
---@return apolune.Warp
function warps.choose(factors, x, y, sign)
  if #y < FEWEST then return warps.none end
  local losses, last_with, earlier = {}, {}, {}
  for i, value in ipairs(y) do
    local loss = -sign * (value + 0.0)
    losses[i], earlier[i], last_with[loss] = loss, last_with[loss], i
  end
  table.sort(losses)
  local least = losses[1]
  local middle, range = losses[#y // 2 + 1] - least, losses[#y] - least
  local room = math.max(middle / 2, range / 100)
  local has_tail, resolved = range > 2 * middle, room > math.max(1e-10 * math.abs(least), 1e-130)
  if not (has_tail and resolved) then return warps.none end
  local rows, distances, count = {}, {}, math.min(#y, MOST)
  for i = 1, count do -- evenly by rank, from the best to the worst
    local loss = losses[1 + (i - 1) * (#y - 1) // (count - 1)]
    local run = last_with[loss]
    rows[i], distances[i], last_with[loss] = x[run], 1 + (loss - least) / room, earlier[run]
  end
  if evidence_for_logs(factors, rows, distances) > EVIDENCE then return warps.compressing(-sign * least, room, sign) end
  return warps.none
end

return warps
