---The risk that a run misses its limits.
local apo_math = require "apolune.trace.math"
local blocks = require "apolune.doe.profiler.blocks"
local check = require "apolune.base.check"
local coordinates = require "apolune.problem.coordinates"
local core = require "apolune.core"
local grid = require "apolune.doe.grid"
local linear = require "apolune.doe.linear"
local propagation = require "apolune.doe.profiler.propagation"
local response = require "apolune.doe.profiler.response"
local tables = require "apolune.base.tables"
local trace = require "apolune.trace"

---Past this, the bounds on t's distribution are loose. Fewer degrees of freedom only overstate a tail.
local MOST_DF = 1000

---@class apolune.ProfilerLimit
---@field response apolune.ProfiledResponse
---@field min? number
---@field max? number

local risk = {}

---@param what string
---@param given any
---@param responses apolune.ProfiledResponse[]
---@return apolune.ProfilerLimit[]
function risk.read_limits(what, given, responses)
  local by_name, limits = check.options(what, given, tables.pluck(responses, "name")), {}
  for _, each in ipairs(tables.filter(responses, function(each) return by_name[each.name] ~= nil end)) do
    local name = ("%s: %s"):format(what, each.name)
    local own = check.options(name, by_name[each.name], { "min", "max" })
    if next(own) == nil then check.fail("%s needs min, max or both", name) end
    for key, value in pairs(own) do
      check.number(("%s.%s"):format(name, key), value)
    end
    if own.min and own.max and own.min >= own.max then check.refuse(name .. ".max", "above min", own.max) end
    if each.fit then each.fit:require_error(what) end
    local has_room_below = not own.max or each.model.warp.forward(own.max) > -math.huge
    if not has_room_below or own.min and each.model.warp.forward(own.min) == math.huge then
      check.fail("%s cannot be met by any value that its transform allows", name)
    end
    limits[#limits + 1] = { response = each, min = own.min, max = own.max }
  end
  return check.list(what, limits, 0, core.MOST_JOINT)
end

---@param model apolune.Posterior
---@param limit? number
---@return number? bound on the latent scale; nil where the transform itself keeps to the limit
local function bound_of(model, limit)
  local bound = limit and model.warp.forward(limit)
  return check.is_finite(bound) and bound or nil
end

---@param profiler apolune.Profiler
---@param limit apolune.ProfilerLimit
---@return number? df nil for the normal distribution
local function degrees_of_freedom(profiler, limit)
  local df = limit.response.model:degrees_of_freedom(profiler.of)
  return df and math.min(df, MOST_DF)
end

---@class apolune.Tails
---@field below apolune.Value the probability of a value under the limit's min
---@field above apolune.Value
---@field beyond apolune.Value by how many deviations the mean itself is outside
---@field mean apolune.Value on the latent scale, as are the next three
---@field sd apolune.Value
---@field lower? number
---@field upper? number
---@field own apolune.Value with `loadings`, the variance
---@field loadings apolune.Value[]

---@param profiler apolune.Profiler
---@param limit apolune.ProfilerLimit
---@param x apolune.Settings
---@return apolune.Tails
local function tails_of(profiler, limit, x)
  x = blocks.known(profiler.region.blocks, limit.response, x)
  local model, is_run = limit.response.model, profiler.of == "run"
  local mean, loadings = propagation.propagate(profiler, limit.response, x, true)
  local lower, upper = bound_of(model, limit.min), bound_of(model, limit.max)
  -- A model without noise would divide 0 by 0 at its data.
  local least = (1e-9 * math.max(math.abs(lower or 0), math.abs(upper or 0), 1e-9)) ^ 2
  local own = model:latent_variance(x) + math.max(is_run and model.noise_variance or 0, least)
  local sd = apo_math.sqrt(is_run and #loadings > 0 and own + propagation.variance(loadings) or own)
  local tails =
    { beyond = 0, own = own, loadings = is_run and loadings or {}, mean = mean, sd = sd, lower = lower, upper = upper }
  local df = degrees_of_freedom(profiler, limit)
  local function tail(z)
    tails.beyond = tails.beyond + apo_math.max(z, 0)
    return df and core.t_cdf(z, df) or apo_math.normal_cdf(z)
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
---@param settings apolune.Settings numbers or symbols
---@return apolune.Value[] parts each limit's lower tail, then each one's upper, then their correlations row by row
local function parts_in_block(profiler, settings)
  local all = tables.map(profiler.limits, function(limit) return tails_of(profiler, limit, settings) end)
  profiler.correlations = profiler.correlations or response.correlations(tables.pluck(profiler.limits, "response"))
  local sds = tables.map(
    all,
    function(tails) return apo_math.sqrt(tails.own + propagation.variance(tails.loadings)) end
  )
  local parts = tables.joined(tables.pluck(all, "below"), tables.pluck(all, "above"))
  for i, a in ipairs(all) do
    for j, b in ipairs(all) do
      parts[#parts + 1] = j == i and 1
        or j < i and parts[(j + 1) * #all + i]
        or (profiler.correlations[i][j] * apo_math.sqrt(a.own * b.own) + linear.dot(a.loadings, b.loadings))
          / (sds[i] * sds[j])
    end
  end
  return parts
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

---A redundant constraint that speeds up proofs: no single tail may exceed the risk allowed for their sum. Written as a
---quantile it is nearly linear in the mean, so its bounds rule out much more of a wide box than those on the sum do.
---@param profiler apolune.Profiler
---@param limit apolune.ProfilerLimit
---@param x apolune.Settings numbers or symbols
---@return apolune.Value? excess at most 0 where that holds; nil if the transform alone keeps to the limit
function risk.overshoot(profiler, limit, x)
  local df, worst = degrees_of_freedom(profiler, limit), nil
  local quantile = df and core.t_quantile(profiler.confidence, df) or core.normal_quantile(profiler.confidence)
  for _, case in ipairs(cases_of(profiler, x)) do
    local tails = tails_of(profiler, limit, case)
    local reach = (1 - 1e-6) * quantile * tails.sd
    local under, over =
      tails.lower and tails.lower + reach - tails.mean, tails.upper and tails.mean + reach - tails.upper
    for _, excess in ipairs { under or over, under and over } do
      worst = worst and apo_math.max(worst, excess) or excess
    end
  end
  local noise = limit.response.model.noise_variance
  return worst and worst / (noise > 0 and math.sqrt(noise) or 1)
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
  local count, each, least, parts = #profiler.limits, {}, nil, {}
  for _, case in ipairs(cases_of(profiler, settings)) do
    local own = parts_in_block(profiler, case)
    local together = core.joint_probabilities(core.array { own }, count)[1]
    if not least or together < least then
      least, parts = together, own
    end
  end
  for i, limit in ipairs(profiler.limits) do
    each[limit.response.name] = math.max(0, 1 - parts[i] - parts[count + i])
  end
  return least, each
end

---@param profiler apolune.Profiler
---@param rows apolune.Settings[]
---@param names string[] the numeric factors in which they differ
---@return number[] probabilities
local function traced_probabilities(profiler, rows, names)
  local points, least = tables.map(rows, function(row) return grid.pick(row, names) end), grid.filled(#rows, 1)
  local tracing, cases = trace.new(coordinates.box(points[1], points[1])), {}
  local _, why = tracing:term(function(at)
    local x = tables.copy(rows[1])
    for j, name in ipairs(names) do
      x[name] = at[j]
    end
    cases = tables.map(cases_of(profiler, x), function(case) return parts_in_block(profiler, case) end)
    return 0
  end)
  if why then error(why, 0) end
  for _, parts in ipairs(cases) do
    local values = tracing:compile(parts):values(core.array(points))
    for i, together in ipairs(core.joint_probabilities(values, #profiler.limits):totable()) do
      least[i] = math.min(least[i], together)
    end
  end
  return least
end

---Sets the `probability` of each row. Fits are traced once for many rows; other models may run a user's code.
---@param profiler apolune.Profiler
---@param rows apolune.Settings[]
---@param varied apolune.Factor[] the free factors in which they differ
function risk.add_probabilities(profiler, rows, varied)
  local names, categories = {}, {}
  for _, each in ipairs(varied) do
    table.insert(each.kind == "categorical" and categories or names, each)
  end
  names = tables.pluck(names, "name")
  local is_traced = names[1] and tables.all(profiler.limits, function(limit) return limit.response.fit end)
  local function levels_of(row)
    return grid.key(tables.map(categories, function(each) return each:encode(row[each.name], "map") end))
  end
  for _, group in ipairs(grid.grouped(rows, levels_of)) do
    local found = is_traced and traced_probabilities(profiler, group, names)
    for i, row in ipairs(group) do
      row.probability = found and found[i] or risk.probability(profiler, row)
    end
  end
end

return risk
