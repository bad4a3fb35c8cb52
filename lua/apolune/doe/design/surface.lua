---apo.doe.central_composite and apo.doe.box_behnken. Factors without a middle value repeat the design at each level.
local check = require "apolune.base.check"
local factorial = require "apolune.doe.design.factorial"
local fraction = require "apolune.doe.design.fraction"
local grid = require "apolune.doe.grid"
local run_order = require "apolune.doe.design.run_order"
local tables = require "apolune.base.tables"
local wording = require "apolune.doe.wording"

local MOST_COMPOSITE, MOST_BOX_BEHNKEN, MOST_ALPHA = 11, 12, 100
local ALPHAS = { "face", "rotatable", "orthogonal", "spherical", "inscribed" }

---Factors that vary together, from 0, after Box and Behnken (1960): one set to shift round, or all the sets.
local CYCLES = { [6] = { 0, 1, 3 }, [7] = { 0, 1, 3 }, [11] = { 0, 2, 3, 4, 8 }, [12] = { 0, 1, 4, 6 } }
local SETS = {
  [9] = "036 147 258 012 345 678 048 237 156 057 246 138 036 147 258",
  [10] = "1569 0149 1267 1358 0789 2349 0367 2468 0258 3457",
}

local surface = {}

---@param plan apolune.DesignPlan
---@return integer[] places of the factors that have a middle value
local function curved_of(plan)
  return tables.indices(#plan.scope.factors, function(j) return plan.scope:has_middle(j) end)
end

---Turns levels of the curved factors into points, at every combination of the others.
---@param plan apolune.DesignPlan
---@param rows number[][]
---@return number[][]
function surface.crossed(plan, rows)
  local scope, curved = plan.scope, curved_of(plan)
  local flat = tables.indices(#scope.factors, function(j) return not scope:has_middle(j) end)
  local levels, low = tables.map(flat, function(j) return scope:levels(j, {}, 2) end), grid.filled(#scope.factors, -1)
  plan:check_size(grid.size(levels) * #rows, wording.of "{apo.doe.optimal} needs far fewer")
  local points = scope:realize(tables.map(rows, function(row) return grid.with(low, curved, row) end), plan.notes)
  return grid.crossed(points, flat, levels)
end

---@class apolune.CompositeCounts
---@field cube number corner runs
---@field cube_centres number
---@field axial_centres number
---@field copies integer of each axial run
---@field blocked boolean

---@param what string
---@param given any
---@param count integer of factors
---@param runs apolune.CompositeCounts
---@return number distance of the axial runs from the centre, in units of the cube's half width
function surface.alpha(what, given, count, runs)
  if math.type(given) then
    if not (given > 0 and given <= MOST_ALPHA) then
      check.refuse(wording.option(what, "alpha"), "above 0 and at most 100", given)
    end
    return given
  end
  local kind, cube, axial =
    check.choice(wording.option(what, "alpha"), given, ALPHAS), runs.cube, 2 * count * runs.copies
  if kind == "face" then return 1 end
  if kind == "spherical" then return math.sqrt(count) end
  if kind ~= "orthogonal" then return (cube / runs.copies) ^ 0.25 end
  -- Either each square has the same mean in both blocks, or the squares are uncorrelated.
  local total = cube + axial + runs.cube_centres + runs.axial_centres
  local squares = runs.blocked and cube * (axial + runs.axial_centres) / (cube + runs.cube_centres)
    or math.sqrt(cube * total) - cube
  return math.sqrt(squares / (2 * runs.copies))
end

---@param plan apolune.DesignPlan
---@param alpha number
---@return number[][] points
function surface.star(plan, alpha)
  local scope, curved, rows = plan.scope, curved_of(plan), {}
  for k, j in ipairs(curved) do
    for _, level in ipairs { -alpha, alpha } do
      rows[#rows + 1] = grid.with(grid.filled(#curved, 0), { k }, { level })
    end
    local low, high = scope:level(j, -alpha), scope:level(j, alpha)
    if low < scope.factors[j].lower or high > scope.factors[j].upper then
      table.insert(
        plan.notes,
        ('axial runs take "%s" outside its range, to %.6g and %.6g'):format(scope.names[j], low, high)
      )
    end
  end
  return surface.crossed(plan, rows)
end

---@param plan apolune.DesignPlan
---@param rows apolune.DesignRow[]
---@param points number[][]
---@param copies integer
---@param block_of fun(i: integer): integer
local function append(plan, rows, points, copies, block_of)
  plan:check_size((#rows + 1.0 * #points * copies) / plan.replicates)
  for copy = 1, copies do
    for i, point in ipairs(points) do
      rows[#rows + 1] = {
        point = point,
        copy = copies == plan.replicates and copy or nil,
        block = plan.blocks > 1 and block_of(i) or nil,
      }
    end
  end
end

---@param plan apolune.DesignPlan
---@param rows apolune.DesignRow[]
---@param counts integer[] by block, at each combination of the factors without a middle
local function append_centres(plan, rows, counts)
  local centres = surface.crossed(plan, { grid.filled(#curved_of(plan), 0) })
  for block, count in ipairs(counts) do
    plan:check_size((#rows + 1.0 * #centres * count) / plan.replicates)
    for _, point in ipairs(grid.flatten(grid.filled(count, centres))) do
      rows[#rows + 1] = { point = point, block = plan.blocks > 1 and block or nil }
    end
  end
end

---@param plan apolune.DesignPlan
---@return integer
local function centre_count(plan) return plan.centre_points or plan.blocks > 1 and 2 or 3 end

---@param given table
---@return apolune.Design
function surface.central_composite(given)
  local plan, options = run_order.start("central_composite", given, { "alpha", "cube", "axial_centre_points" })
  local what, count, parts = plan.what, #curved_of(plan), math.max(1, plan.blocks - 1)
  if count < 2 or count > MOST_COMPOSITE then
    local nearest = count < 2 and wording.of "{apo.doe.factorial} with {levels = 3}" or wording.of "{apo.doe.optimal}"
    check.fail(
      "%s takes 2 to %d factors with a middle value, not %d; the nearest is %s",
      what,
      MOST_COMPOSITE,
      count,
      nearest
    )
  end
  local is_full = check.choice(wording.option(what, "cube"), options.cube or "fraction", { "fraction", "full" })
    == "full"
  local cube = not is_full and fraction.smallest(count, 5) or fraction.full(count)
  if parts & parts - 1 ~= 0 or parts > cube.runs // 2 then
    local message =
      "%s: the axial runs are one block and the cube splits by halves, so blocks can be 2, 3, 5, 9... up to %d"
    check.fail(message, what, cube.runs // 2 + 1)
  end
  local centres = grid.filled(plan.blocks, centre_count(plan))
  if options.axial_centre_points ~= nil then
    if plan.blocks == 1 then check.fail("%s: axial_centre_points needs blocks", what) end
    centres[plan.blocks] =
      check.integer(what .. ": axial_centre_points", options.axial_centre_points, 0, run_order.MOST_RUNS)
  end
  local kind = options.alpha == nil and "face" or options.alpha
  local alpha = surface.alpha(what, kind, count, {
    cube = cube.runs * plan.replicates,
    cube_centres = parts * centres[1],
    axial_centres = plan.blocks > 1 and centres[plan.blocks] or 0,
    copies = plan.replicates,
    blocked = plan.blocks > 1,
  })
  local shrink, rows = kind == "inscribed" and alpha or 1, {}
  local corners = tables.map(fraction.rows(cube), function(row)
    return tables.map(row, function(level) return level / shrink end)
  end)
  local blocks = parts > 1 and factorial.splitter(what, cube)(parts) or {}
  append(
    plan,
    rows,
    surface.crossed(plan, corners),
    plan.replicates,
    function(i) return blocks[(i - 1) % cube.runs + 1] or 1 end
  )
  append(plan, rows, surface.star(plan, alpha / shrink), plan.replicates, function() return plan.blocks end)
  append_centres(plan, rows, centres)
  local title = ("Central composite, %s"):format(
    kind == "face" and "face-centred" or math.type(kind) and "alpha as given" or kind
  )
  return plan:finish(rows, { title = title, alpha = alpha, model = plan:estimable(rows, "quadratic") })
end

---@param count integer
---@return integer[][] sets of factors that vary together
local function sets_of(count)
  local sets = {}
  for digits in (SETS[count] or ""):gmatch "%d+" do
    sets[#sets + 1] = tables.map({ digits:byte(1, -1) }, function(byte) return byte - 47 end)
  end
  for shift = 0, CYCLES[count] and count - 1 or -1 do
    sets[#sets + 1] = tables.map(CYCLES[count], function(j) return (j + shift) % count + 1 end)
  end
  return sets[1] and sets or grid.subsets(count, 2)
end

---@param given table
---@return apolune.Design
function surface.box_behnken(given)
  local plan = run_order.start("box_behnken", given, {})
  local what, count, levels = plan.what, #curved_of(plan), {}
  if count < 3 then
    local message =
      "%s needs 3 factors with a middle value, not %d: it varies two while a third rests; the nearest is %s"
    check.fail(
      message,
      what,
      count,
      count == 2 and wording.of "{apo.doe.central_composite}" or wording.of "{apo.doe.factorial} with {levels = 3}"
    )
  elseif count > MOST_BOX_BEHNKEN then
    check.fail(
      wording.of "%s takes at most %d factors with a middle value; the nearest is {apo.doe.optimal}",
      what,
      MOST_BOX_BEHNKEN
    )
  elseif plan.centre_points == 0 then
    check.fail("%s needs a centre point: all other runs are equally far out, which hides the curvature", what)
  end
  for _, set in ipairs(sets_of(count)) do
    for _, signs in ipairs(fraction.rows(fraction.best(#set, math.min(1 << #set, 16)))) do
      levels[#levels + 1] = grid.with(grid.filled(count, 0), set, signs)
    end
  end
  local rows = plan:replicate(surface.crossed(plan, levels))
  append_centres(plan, rows, grid.filled(plan.blocks, centre_count(plan)))
  return plan:finish(rows, { title = "Box-Behnken", model = plan:estimable(rows, "quadratic") })
end

return surface
