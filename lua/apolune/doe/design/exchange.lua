---The coordinate-exchange search for an optimal design: simulated annealing on coarse levels of each factor, then
---hill climbing on finer ones.
local check = require "apolune.base.check"
local conference = require "apolune.doe.design.conference"
local core = require "apolune.core"
local grid = require "apolune.doe.grid"
local polytope = require "apolune.doe.design.polytope"
local regions = require "apolune.doe.design.region"
local tables = require "apolune.base.tables"

local FEW_LEVELS, FINE_LEVELS, MOST_PAIRS, CORNERS_TRIED, MOST_SMALL = 7, 21, 24, 4, 50

---Coded distances at which the constrained factors look for better neighbours, and how often at each.
local STRIDES, ROUNDS = { 1, 2, 1, 0.4, 0.1 }, 8

---With constrained factors, a few pilot searches choose among all allowed combinations, and two longer ones among
---those that the pilots used. These are the number of pilots, and the share of the work for a search of each kind.
local PILOTS, PILOT_SHARE, POOL_SHARE = 6, 0.04, 0.3

---Settings off the coarse levels are harder for an operator to set, so they must gain this much efficiency.
local LEAST_GAIN = 0.005

---Work is counted in rough operations, never in time, so that a seed gives one design.
local LEAST_WORK, MOST_WORK, WORK_FOR_A_CHOICE, LEAST_SWEEPS = 5e6, 2e9, 3e5, 16

---Past this many runs for each coefficient, one run counts for so little that all local optima are nearly alike.
local AMPLE = 6

---A search ends early once this many of its starts have found the best design.
local ENOUGH = 12

---@class apolune.Exchange
---@field model apolune.DesignModel
---@field fixed apolune.DesignRow[]
---@field rows apolune.DesignRow[] to choose; they come with blocks and whole plots
---@field hard integer[]
---@field ratio number
---@field criterion "D"|"I"|"A"
---@field effort number
---@field key integer

---@param job apolune.Exchange
---@param region apolune.Region
---@return apolune.Array? weights of the coefficients' covariances
local function weights_for(job, region)
  if job.criterion ~= "A" then return job.criterion == "I" and region:moments(job.model) or nil end
  local zeros = grid.filled(job.model.size, 0)
  return core.array(
    tables.map(
      zeros,
      function(_, c) return check.find(job.model.own, c) and grid.with(zeros, { c }, { 1 }) or zeros end
    )
  )
end

---Sorts a choice's options by the settings of its hard-to-change factors.
---@param choice apolune.DesignChoice
---@param hard integer[]
---@return apolune.DesignChoice
local function classified(choice, hard)
  local own = tables.indices(#choice.places, function(k) return check.find(hard, choice.places[k]) end)
  if #own == 0 then return choice end
  local groups = grid.grouped(choice.values, function(values) return grid.key(grid.pick(values, own)) end)
  local classes = tables.map(groups, function(group, g) return grid.filled(#group, g) end)
  return { places = choice.places, values = grid.flatten(groups), classes = grid.flatten(classes), hard = true }
end

---One more level than the degree, crowded toward the ends as a polynomial's best points are.
---@param model apolune.DesignModel
---@param j integer
---@return number[]
local function coarse_levels(model, j)
  local degree = model:degree(j)
  local coded = tables.map(grid.even(degree + 1), function(level)
    local node = math.sin(level * math.pi / 2)
    return degree > 6 and node or math.floor(10 * node + 0.5) / 10
  end)
  local levels = model.scope:levels(j, coded, FEW_LEVELS)
  return #levels > degree and levels or model.scope:levels(j, grid.even(10 * degree + 1), 10 * degree + 1)
end

---@param job apolune.Exchange
---@param region apolune.Region
---@param choices apolune.DesignChoice[]
---@param task table
---@return number[][] points
---@return number merit
local function run(job, region, choices, task)
  local picks, merit = core.design.exchange(job.model.terms.basis, region:for_engine(choices), task)
  return tables.map(picks, function(own) return regions.point_of(choices, own) end), merit
end

---Allowed points near one: each constrained factor moved alone, parts of a mixture traded, and steps toward corners.
---@param job apolune.Exchange
---@param region apolune.Region
---@param point number[]
---@param stride number
---@param random apolune.Random
---@return number[][] points the given one first
local function neighbours(job, region, point, stride, random)
  local scope, found, parts = region.scope, { point }, {}
  local easy = tables.filter(region.constrained, function(j) return not check.find(job.hard, j) end)
  local function offer(moved)
    local trial = polytope.settle(scope, region:round_short(moved))
    local keeps_hard = trial and grid.key(grid.pick(trial, job.hard)) == grid.key(grid.pick(point, job.hard))
    if
      keeps_hard and region:allows(trial --[[@as number[] ]])
    then
      found[#found + 1] = trial
    end
  end
  for _, j in ipairs(easy) do
    local factor = scope.factors[j]
    if scope.is_component[j] then
      parts[#parts + 1] = j
    else
      for sign = -1, 1, 2 do
        local value = factor.kind == "categorical" and random(0, factor.upper)
          or scope:decode(j, scope:code(j, point[j]) + sign * stride)
        found[#found + 1] = region:move_toward(point, j, scope:round_short(j, value))
      end
    end
  end
  local trades = #parts * #parts
  for trade = 0, math.min(trades, MOST_PAIRS) - 1 do
    local place = trades > MOST_PAIRS and random(trades) - 1 or trade
    local up, down = parts[place // #parts + 1], parts[place % #parts + 1]
    local rising, falling = scope.factors[up], scope.factors[down]
    local wanted =
      math.max(rising.step or 0, stride / 4 * math.min(rising.upper - rising.lower, falling.upper - falling.lower))
    local amount = math.min(wanted, rising.upper - point[up], point[down] - falling.lower)
    if up ~= down and amount > 0 then
      offer(grid.with(point, { up, down }, { point[up] + amount, point[down] - amount }))
    end
  end
  for _ = 1, math.min(#region.corners, CORNERS_TRIED) do
    local corner, numeric =
      region.corners[random(#region.corners)],
      tables.filter(easy, function(j) return scope.factors[j].kind ~= "categorical" end)
    offer(
      grid.with(
        point,
        numeric,
        tables.map(numeric, function(j) return point[j] + stride / 4 * (corner[j] - point[j]) end)
      )
    )
  end
  return grid.distinct(found)
end

---The free factors take tenths of a coded unit, and the settings that they have in the points.
---@param job apolune.Exchange
---@param region apolune.Region
---@param points number[][]
---@param pool? number[][] for the constrained factors, in place of all the region's
---@return apolune.DesignChoice[]
local function fine_choices(job, region, points, pool)
  local choices = region:choices(function(j)
    -- The determinant is convex in a factor that enters the model only linearly, so one of the ends is best.
    local is_straight = job.criterion == "D" and job.model:degree(j) == 1 and not check.find(job.hard, j)
    local fine = is_straight and coarse_levels(job.model, j)
      or region.scope:levels(j, grid.even(FINE_LEVELS), 2 * FINE_LEVELS)
    local used = tables.joined(fine, tables.map(points, function(point) return point[j] end))
    return grid.unique(used)
  end, pool)
  return tables.map(choices, function(choice) return classified(choice, job.hard) end)
end

---Hill climbing from these points, one exchange at a time.
---@param job apolune.Exchange
---@param region apolune.Region
---@param points number[][]
---@param task table
---@param choices apolune.DesignChoice[] which hold the settings of the points
---@param stride? number with it, the constrained factors of each run choose among its own neighbours instead
---@return number[][] points
---@return number merit
local function climb(job, region, points, task, choices, stride)
  choices = tables.copy(choices)
  local start = tables.map(points, function() return {} end)
  for g, choice in ipairs(choices) do
    if stride and choice.places == region.constrained then
      local random = core.random(core.key(job.key, task.key))
      choices[g] = { places = region.constrained, values = {}, classes = {} }
      for i, point in ipairs(points) do
        local values, classes = choices[g].values, choices[g].classes --[[@as integer[] ]]
        start[i][g] = #values + 1
        for _, near in ipairs(neighbours(job, region, point, stride, random)) do
          values[#values + 1], classes[#classes + 1] = grid.pick(near, region.constrained), i
        end
      end
    else
      local places = {}
      for option, values in ipairs(choice.values) do
        places[grid.key(values)] = option
      end
      for i, point in ipairs(points) do
        start[i][g] = places[grid.key(grid.pick(point, choice.places))]
      end
    end
  end
  return run(job, region, choices, tables.copy(task, { start = core.array(start), starts = 1, sweeps = 1 }))
end

---Large designs repay slow annealing. Small ones often have a few narrow peaks, and get many quick starts too.
---@param job apolune.Exchange
---@param choices apolune.DesignChoice[]
---@param share number of the whole search
---@return { starts: integer, sweeps: integer }[]
local function schedules(job, choices, share)
  local runs, size, tries = #job.rows, job.model.size + (job.rows[#job.rows].plot or 0), 0
  for _, choice in ipairs(choices) do
    tries = tries + math.min(#choice.values - 1, 6) * #choice.places
  end
  local sweep = runs * (tries * (40 + 2 * size) + size * size) * (job.criterion == "D" and 1 or 2)
  local choosing = runs * job.model.size * math.min(1, AMPLE * job.model.size / runs) ^ 2
  local work = job.effort * math.max(LEAST_WORK, math.min(MOST_WORK, WORK_FOR_A_CHOICE * choosing))
  local slow = math.max(LEAST_SWEEPS, math.min(work / sweep / 2, job.model.size ^ 2 / 3 * job.effort ^ 0.75))
  local lengths = job.model.size <= MOST_SMALL and { slow, LEAST_SWEEPS } or { slow }
  return tables.map(
    lengths,
    function(sweeps)
      return {
        starts = math.max(share < 1 and 1 or 2, math.floor(share * work / #lengths / sweep / sweeps)),
        sweeps = math.floor(sweeps),
      }
    end
  )
end

---For main effects at two levels, orthogonal columns are best by every criterion, and hard for an exchange to find.
---@param job apolune.Exchange
---@param region apolune.Region
---@return number[][]? points
local function orthogonal(job, region)
  local scope, rows = region.scope, job.rows
  local mains = tables.filter(job.model.terms.terms, function(term) return term.degree == 1 end)
  local is_plain = not (job.fixed[1] or region.constrained[1] or rows[1].block or rows[1].plot)
  local is_linear = #mains == #scope.factors and job.model.size == #mains + 1
  if not (is_plain and is_linear and #rows % 4 == 0 and #rows <= conference.MOST_RUNS) then return nil end
  return scope:realize(conference.hadamard(#rows, #mains), {})
end

---@param job apolune.Exchange
---@param region apolune.Region
---@param task table
---@param choices apolune.DesignChoice[]
---@param share number of the whole search
---@return number[][] points
---@return number merit
local function anneal(job, region, task, choices, share)
  local best, greatest = nil, -math.huge
  for _, schedule in ipairs(schedules(job, choices, share)) do
    task.key = task.key + 1
    local points, merit = run(job, region, choices, tables.copy(task, schedule))
    if not best or merit > greatest then
      best, greatest = points, merit
    end
  end
  return assert(best), greatest
end

---Refines the constrained factors beyond the region's list of candidates, in ever shorter steps.
---@param job apolune.Exchange
---@param region apolune.Region
---@param points number[][]
---@param merit number
---@param task table
---@return number[][] points
---@return number merit
local function refine_constrained(job, region, points, merit, task)
  for _, stride in ipairs(STRIDES) do
    for _ = 1, ROUNDS do
      local before, choices = merit, fine_choices(job, region, points, {})
      task.key = task.key + 1
      points, merit = climb(job, region, points, task, choices, stride)
      if merit <= before + LEAST_GAIN / 10 * job.model.size then break end
    end
  end
  return points, merit
end

---@param job apolune.Exchange
---@param region apolune.Region
---@param pool? number[][] for the constrained factors, in place of all the region's
---@return apolune.DesignChoice[]
local function coarse_choices(job, region, pool)
  local choices = region:choices(function(j) return coarse_levels(job.model, j) end, pool)
  return tables.map(choices, function(choice) return classified(choice, job.hard) end)
end

---Few of the many combinations of constrained factors belong in a good design, and annealing among all of them seldom
---draws one. So short searches find those first, and the long ones choose among them.
---@param job apolune.Exchange
---@param region apolune.Region
---@param task table
---@return number[][] points
---@return number merit
local function anneal_constrained(job, region, task)
  local used, best, greatest, all = {}, nil, -math.huge, coarse_choices(job, region)
  local function keep(points, merit)
    used = grid.distinct(
      tables.joined(used, points),
      function(point) return grid.key(grid.pick(point, region.constrained)) end
    )
    if not best or merit > greatest then
      best, greatest = points, merit
    end
    return points
  end
  for _ = 1, job.model.size <= MOST_SMALL and PILOTS or PILOTS // 2 do
    keep(anneal(job, region, task, all, PILOT_SHARE))
  end
  if greatest == -math.huge then return anneal(job, region, task, all, 1) end
  for _ = 1, 2 do
    local points = keep(anneal(job, region, task, coarse_choices(job, region, used), POOL_SHARE))
    keep(climb(job, region, points, task, all))
  end
  return assert(best), greatest
end

---@param job apolune.Exchange
---@return number[][] points one for each of the job's rows
return function(job)
  local model, all = job.model, tables.joined(job.fixed, job.rows)
  local region = regions.of(model.scope)
  local known = orthogonal(job, region)
  if known then return known end
  local task = {
    points = model:points(all),
    fixed = #job.fixed,
    plots = all[1].plot and core.array(tables.pluck(all, "plot")),
    ratio = job.ratio,
    weights = weights_for(job, region),
    enough = math.ceil(job.effort * ENOUGH),
    key = job.key,
  }
  local rough, rough_merit, points, merit
  if region.constrained[1] then
    rough, rough_merit = anneal_constrained(job, region, task)
  else
    rough, rough_merit = anneal(job, region, task, coarse_choices(job, region), 1)
  end
  if region.is_listed or not region.constrained[1] then
    points, merit = climb(job, region, rough, task, fine_choices(job, region, rough))
  else
    points, merit = refine_constrained(job, region, rough, rough_merit, task)
  end
  return merit > rough_merit + LEAST_GAIN * model.size and points or rough
end
