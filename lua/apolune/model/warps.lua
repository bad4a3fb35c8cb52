---The scales on which a response can be modelled.
local apo_math = require "apolune.trace.math"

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

return warps
