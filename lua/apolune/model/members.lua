---Draws the members of a campaign's posterior: Gaussian processes that differ in whatever the data leave open.
---docs/models.md explains the model.
local core = require "apolune.core"
local gp = require "apolune.model.gp"
local kernel = require "apolune.model.kernel"
local tables = require "apolune.base.tables"
local terms = require "apolune.model.terms"
local warps = require "apolune.model.warps"

local function T(name, default) return tonumber(os.getenv(name) or default) end
local MEMBERS = T("MEMBERS", 16)

---The trend and the local detail: their length scales as shares of each range, and the prior medians of their variances
---as shares of the results' variance.
local TREND_SCALE, TREND_VARIANCE, DETAIL_SCALE, DETAIL_VARIANCE = T("TS", 1), T("TV", 2), T("DS", 0.1), T("DV", 0.01)

---So short a length scale leaves the levels of a category unrelated.
local UNRELATED = 0.1

---Results that were chosen to be good say less of the rest of the space than a random sample would.
local POWER = T("POWER", 0.7)

---One reading in so many has five times the usual noise.
local ODD_SHARE, ODD_VARIANCE = T("ODD", 0.03), 25

---The prior of the skew, and how far its logarithm goes on past the worst result.
local SKEW_SCALE, BEYOND = T("SKEW", 1.5), T("BEYOND", 1.5)

---The likelihoods that one chain may compute, each about as dear as that of 100 runs under three kernel parts.
local WORK, MOST_SPACING = T("WORK", 700), T("SPACING", 2)

---How far the results may be compressed from one end: to the scale of half the distance to their median, so that the
---results at that end are not pulled apart without limit where many are alike.
---@param sorted number[]
---@param from number
---@return number
local function greatest_skew(sorted, from)
  local range, middle = sorted[#sorted] - sorted[1], math.abs(sorted[#sorted // 2 + 1] - from)
  return range > 0 and math.log(1 + range / math.max(middle * T("MID", 0.5), range / T("FLOOR", 100))) or 0
end

---@param task table for apo.gp.fit
---@param variance number of the results
local function add_trend_and_detail(task, variance)
  local factors = tables.filter(task.inputs, function(input) return not (input.read or input:is_constant()) end)
  local numeric = tables.filter(factors, function(factor) return factor.kind ~= "categorical" end)
  local function part(make, read, share, prior_variance, least)
    local lengthscales = tables.map(read, function(factor)
      local range = factor.log and math.log(factor.upper / factor.lower) or factor.upper - factor.lower
      return factor.kind == "categorical" and UNRELATED or share * math.sqrt(#numeric) * (range > 0 and range or 1)
    end)
    return make { inputs = tables.pluck(read, "name"), lengthscales = lengthscales, variance = { start = prior_variance, min = least } }
  end
  local make = kernel.constructors
  if not factors[1] then return end
  local added = part(make.matern52, factors, DETAIL_SCALE, DETAIL_VARIANCE * variance)
  if numeric[1] and os.getenv "QUAD" then
    local names = tables.pluck(numeric, "name")
    local ls = tables.map(numeric, function(f) return (f.upper - f.lower) / 2 * math.sqrt(#numeric) end)
    local v = T("QUAD") * variance
    added = added + make.linear { inputs = names, lengthscales = ls, variance = { start = v, min = v * T("TMIN", 1e-6) } } * make.linear { inputs = names, lengthscales = ls }
  end
  if numeric[1] then added = added + part(make.se, numeric, TREND_SCALE, TREND_VARIANCE * variance, TREND_VARIANCE * variance * T("TMIN", 1e-6)) end
  terms.add(task, {}, added)
end

---@class apolune.Member
---@field latent apolune.LatentModel
---@field warp apolune.Warp
---@field odd_share? number of new readings, which have `odd_variance` times the noise
---@field odd_variance? number

---@class apolune.MemberOptions
---@field warp apolune.Warp the user's transform
---@field has_default_kernel boolean
---@field may_skew boolean
---@field sign integer 1 if high results are good, -1 if low ones are

---@param task table for apo.gp.fit, without a formula for the mean
---@param options apolune.MemberOptions
---@return apolune.Member[]? members nil where the runs are so many that they settle the hyperparameters
return function(task, options)
  local count, sorted = #task.y, tables.copy(task.y)
  local variance = select(4, core.column_summary(core.array(sorted), 1)) ^ 2
  table.sort(sorted)
  if os.getenv "RANGE" then variance = ((sorted[count] - sorted[1]) / 3) ^ 2 end
  task = tables.copy(task)
  if options.has_default_kernel and variance > 0 then add_trend_and_detail(task, variance) end
  table.sort(sorted)
  local function plan(free, leaves)
    local size = math.max(count / 100, 0.3)
    local affordable = WORK * math.max(size, 1) ^ 1.3 / (size ^ 2 * (size + leaves) / 4)
    local sweeps = math.floor(affordable / (free + 6))
    local members = math.min(MEMBERS, sweeps * 3 // 4)
    if members < 2 then return nil end
    local spacing = math.min(MOST_SPACING, sweeps * 3 // 4 // members)
    return {
      members = members,
      spacing = spacing,
      burn_in = members * spacing // 3,
      power = POWER,
      odd_share = task.noise_variance == nil and ODD_SHARE or 0,
      odd_variance = ODD_VARIANCE,
      skew_scale = SKEW_SCALE,
      least_skew = options.may_skew and -greatest_skew(sorted, sorted[count]) or 0,
      greatest_skew = options.may_skew and greatest_skew(sorted, sorted[1]) or 0,
      beyond_low = options.sign >= 0 and BEYOND or 0,
      beyond_high = options.sign <= 0 and BEYOND or 0,
    }
  end
  local drawn, skews = gp.members(task, plan)
  return drawn
    and tables.map(drawn, function(latent, m)
      local warp = options.may_skew and warps.skewed(skews[m]) or options.warp
      return { latent = latent, warp = warp, odd_share = task.noise_variance == nil and ODD_SHARE or nil, odd_variance = ODD_VARIANCE }
    end)
end
