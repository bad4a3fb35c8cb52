---The risk that a run misses its limits.
local apo_math = require "apolune.math"
local belief = require "apolune.doe.profiler.belief"
local blocks = require "apolune.doe.profiler.blocks"
local check = require "apolune.check"
local control = require "apolune.doe.profiler.control"
local core = require "apolune.core"
local linear = require "apolune.doe.linear"
local tables = require "apolune.tables"

---@class apolune.ProfilerLimit
---@field belief apolune.Forecast
---@field min? number
---@field max? number

local risk = {}

---@param what string
---@param given any
---@param beliefs apolune.Forecast[]
---@return apolune.ProfilerLimit[]
function risk.read_limits(what, given, beliefs)
  local by_name, limits = check.options(what, given, tables.pluck(beliefs, "name")), {}
  for _, each in ipairs(tables.filter(beliefs, function(each) return by_name[each.name] ~= nil end)) do
    local name = ("%s: %s"):format(what, each.name)
    local own = check.options(name, by_name[each.name], { "min", "max" })
    if next(own) == nil then check.fail("%s needs min, max or both", name) end
    for key, value in pairs(own) do
      check.number(("%s.%s"):format(name, key), value)
    end
    if own.min and own.max and own.min >= own.max then check.refuse(name .. ".max", "above min", own.max) end
    if each.fit then each.fit:require_error(what) end
    local has_room_below = not own.max or each.latent.forward(own.max) > -math.huge
    if not has_room_below or own.min and each.latent.forward(own.min) == math.huge then
      check.fail("%s cannot be met by any value that its transform allows", name)
    end
    limits[#limits + 1] = { belief = each, min = own.min, max = own.max }
  end
  return check.list(what, limits, 0, core.MOST_JOINT)
end

---@param latent apolune.Latent
---@param limit? number
---@return number? bound on the latent scale; nil where the transform itself keeps to the limit
local function bound_of(latent, limit)
  local bound = limit and latent.forward(limit)
  return check.is_finite(bound) and bound or nil
end

---@class apolune.Tails
---@field below apolune.Value the probability of a value under the limit's min
---@field above apolune.Value
---@field beyond apolune.Value by how many deviations the mean itself is outside
---@field own apolune.Value with `loadings`, the variance
---@field loadings apolune.Value[]

---@param profiler apolune.Profiler
---@param limit apolune.ProfilerLimit
---@param x apolune.Settings
---@return apolune.Tails
local function tails_of(profiler, limit, x)
  x = blocks.known(profiler.region.blocks, limit.belief, x)
  local latent, is_run = limit.belief.latent, profiler.of == "run"
  local mean, loadings = control.carry(profiler, latent, x)
  local lower, upper = bound_of(latent, limit.min), bound_of(latent, limit.max)
  -- A model without noise would divide 0 by 0 at its data.
  local least = (1e-9 * math.max(math.abs(lower or 0), math.abs(upper or 0), 1e-9)) ^ 2
  local own = latent.variance(x) + math.max(is_run and latent.noise_variance or 0, least)
  local sd = apo_math.sqrt(is_run and #loadings > 0 and own + control.variance(loadings) or own)
  local tails = { beyond = 0, own = own, loadings = is_run and loadings or {} }
  local function tail(z)
    tails.beyond = tails.beyond + apo_math.max(z, 0)
    return latent.df and core.t_cdf(z, latent.df[profiler.of]) or apo_math.normal_cdf(z)
  end
  tails.below = lower and tail((lower - mean) / sd) or 0
  tails.above = upper and tail((mean - upper) / sd) or 0
  return tails
end

---The sum of the chances of missing each limit. Whatever their dependence, that of missing any is no greater.
---@param profiler apolune.Profiler
---@param settings apolune.Settings numbers or symbols
---@return apolune.Value risk
---@return apolune.Value beyond goes on rising where the risk levels off, for searches to follow
local function total_in_block(profiler, settings)
  local sum, beyond = 0, 0
  for _, limit in ipairs(profiler.limits) do
    local tails = tails_of(profiler, limit, settings)
    sum, beyond = sum + tails.below + tails.above, beyond + tails.beyond
  end
  return sum, beyond
end

---@param profiler apolune.Profiler
---@param settings apolune.Settings
---@return number probability of meeting all limits together
---@return table<string, number> each
local function probability_in_block(profiler, settings)
  local all, each = tables.map(profiler.limits, function(limit) return tails_of(profiler, limit, settings) end), {}
  profiler.correlations = profiler.correlations or belief.correlations(tables.pluck(profiler.limits, "belief"))
  local sds = tables.map(all, function(tails) return math.sqrt(tails.own + control.variance(tails.loadings)) end)
  local correlations = tables.map(all, function(a, i)
    each[profiler.limits[i].belief.name] = math.max(0, 1 - a.below - a.above)
    return tables.map(all, function(b, j)
      local covariance = profiler.correlations[i][j] * math.sqrt(a.own * b.own) + linear.dot(a.loadings, b.loadings)
      return covariance / (sds[i] * sds[j])
    end)
  end)
  local below, above = core.array(tables.pluck(all, "below")), core.array(tables.pluck(all, "above"))
  return core.joint_probability(below, above, core.array(correlations)), each
end

---@param profiler apolune.Profiler
---@param x apolune.Settings
---@return apolune.Settings[]
local function cases_of(profiler, x) return blocks.cases(profiler.region.blocks, profiler.region:complete(x)) end

---@param profiler apolune.Profiler
---@param x apolune.Settings numbers or symbols
---@return apolune.Value risk in the worst block
---@return apolune.Value beyond
function risk.total(profiler, x)
  local worst, farthest
  for _, case in ipairs(cases_of(profiler, x)) do
    local sum, beyond = total_in_block(profiler, case)
    worst, farthest = worst and apo_math.max(worst, sum) or sum, farthest and apo_math.max(farthest, beyond) or beyond
  end
  return worst, farthest
end

---@param profiler apolune.Profiler
---@param x apolune.Settings
---@return apolune.Settings the same in the block where their risk is greatest
function risk.in_worst_block(profiler, x)
  local worst, greatest
  for _, case in ipairs(cases_of(profiler, x)) do
    local sum = total_in_block(profiler, case)
    if not worst or sum > greatest then
      worst, greatest = case, sum
    end
  end
  return worst
end

---@param profiler apolune.Profiler
---@param settings apolune.Settings
---@return number probability of meeting all limits together, in the block where it is least
---@return table<string, number> each
function risk.probability(profiler, settings)
  local least, parts
  for _, case in ipairs(cases_of(profiler, settings)) do
    local together, each = probability_in_block(profiler, case)
    if not least or together < least then
      least, parts = together, each
    end
  end
  return least, parts
end

return risk
