---One ask: the runs that are fixed before the strategy has its turn, and the window that is open to each next one.
local apo_math = require "apolune.math"
local check = require "apolune.check"
local constraint = require "apolune.constraint"
local core = require "apolune.core"
local tables = require "apolune.tables"
local trace = require "apolune.trace"
local window = require "apolune.space.window"

---After a safe start, a run lies within this share of each range of those that were safe.
local SAFE_REACH = 0.1

---@class apolune.Request
---@field n integer
---@field key? string
---@field from? apolune.Settings
---@field context? apolune.Settings
---@field refill? boolean
---@field pin? apolune.Settings
---@field start? boolean whether the first run begins at once

---@class apolune.Agenda
---@field campaign apolune.Campaign
---@field context apolune.Settings
---@field origin? number[] where the rig stands
---@field fixed apolune.Well[] a shared coordinate of these may be false, until the first run is chosen
---@field held table<integer, number> by axis
---@field vacancies? apolune.Run[] for a refill: the runs to replace
---@field kept? apolune.Well[] and the rest of their batch
---@field wanted integer runs of the strategy
---@field replicates integer
---@field is_sequential boolean whether a run's window depends on those before it
---@field package base apolune.Window
local Agenda = {}
Agenda.__index = Agenda

local agenda = {}

---A window that only pins the context.
---@param campaign apolune.Campaign
---@param context apolune.Settings
---@return apolune.Window
function agenda.window_in(campaign, context)
  local open = window.new(campaign.space.coordinates)
  for j, factor in ipairs(campaign.factors) do
    if factor.given then open:among(j, { factor:encode(context[factor.name], "context") }, "is given, not chosen") end
  end
  return open
end

---The point of a run that the definition states. Only a safe start may fix what its batch shares.
---@param campaign apolune.Campaign
---@param settings any
---@param where string
---@return any[] point with false for what it leaves out
function agenda.stated_point(campaign, settings, where)
  local space, open, whole = campaign.space, {}, tables.copy(check.type(where, settings, "table"), campaign:present())
  for _, j in ipairs(campaign.plate and campaign.plate.shared or {}) do
    local factor = campaign.factors[j]
    if whole[factor.name] ~= nil and where ~= "safe_start" then
      check.fail('%s must leave out "%s", which the batch shares', where, factor.name)
    elseif whole[factor.name] == nil then
      whole[factor.name], open[j] = factor:decode(factor.lower), false
    end
  end
  local point = space.coordinates:encode(whole, where)
  space:check_bounds(point, where)
  return tables.copy(space.candidates and point or space:round(point, campaign:window()), open)
end

---@param self apolune.Agenda
---@param open apolune.Window
---@param before? (number|false)[]
local function limit_steps(self, open, before)
  if not before then return end
  for j, factor in ipairs(self.campaign.factors) do
    local from, reach = factor.max_step and (before[j] or self.origin and self.origin[j]), factor.max_step
    if from then
      open:between(
        j,
        from - reach,
        from + reach,
        ("may move by %s from %s"):format(check.show(reach), check.show(from))
      )
    end
  end
end

---The values within the safe reach of one, and at least its neighbours.
---@param factor apolune.Factor
---@param value number
---@param side integer
---@return number
local function reached(factor, value, side)
  local far = factor.log and value * (factor.upper / factor.lower) ^ (side * SAFE_REACH)
    or value + side * SAFE_REACH * (factor.upper - factor.lower)
  local near = factor.levels and factor.levels[(check.find(factor.levels, value) or -1) + side]
    or value + side * (factor.step or 0)
  return side * math.max(side * far, side * near)
end

---Where a run is near enough to the safe ones.
---@param campaign apolune.Campaign
---@param is_blind boolean whether no model guides the run
---@return table<integer, { least: number, greatest: number }> by axis; for a category, its one level
local function safe_ranges(campaign, is_blind)
  local done, ranges = campaign:current_runs "done", {}
  local start = agenda.stated_point(campaign, campaign.safe_start, "safe_start")
  local is_early = is_blind and #done <= math.max(5, #campaign.factors)
  local safe = tables.map(
    is_early and {} or campaign.goal:meeting(done),
    function(run) return campaign:point_of(run.settings, run.id) end
  )
  for j, factor in ipairs(campaign.factors) do
    local least, greatest = not factor.given and start[j], start[j]
    if least and factor.kind ~= "categorical" then
      for _, point in ipairs(safe) do
        least, greatest = math.min(least, point[j]), math.max(greatest, point[j])
      end
      ranges[j] = { least = reached(factor, least, -1), greatest = reached(factor, greatest, 1) }
    elseif least and is_early then
      ranges[j] = { least = least, greatest = least }
    end
  end
  return ranges
end

---A factor that may not apply must be able to rest on its lower bound, so it is held by constraints instead.
---@param self apolune.Agenda
---@param open apolune.Window
---@param is_blind boolean
local function stay_safe(self, open, is_blind)
  for j, range in pairs(safe_ranges(self.campaign, is_blind)) do
    local factor = self.campaign.factors[j]
    if not factor.when and factor.kind == "categorical" then
      open:among(j, { range.least }, "must stay at the safe start")
    elseif not factor.when then
      open:between(j, range.least, range.greatest, "must stay near the safe runs")
    end
  end
end

---@param campaign apolune.Campaign
---@param is_blind boolean
---@return function[]
local function safe_constraints(campaign, is_blind)
  local has_conditions, list = campaign.safe_start and campaign.space.coordinates.conditions[1], {}
  local ranges = has_conditions and safe_ranges(campaign, is_blind) or {}
  for j, factor in ipairs(campaign.factors) do
    local range = factor.when and ranges[j]
    list[#list + 1] = range
        and function(x)
          local value = x[factor.name]
          if not value or factor.kind == "categorical" then return not value or value == factor:decode(range.least) end
          return constraint.at_most(apo_math.max(range.least - value, value - range.greatest), 0)
        end
      or nil
  end
  return list
end

---The allowed point that lies nearest to `goal` within one step of `before`; nil if `goal` itself does.
---@param self apolune.Agenda
---@param before number[]?
---@param goal (number|false)[]
---@return number[]?
local function waypoint(self, before, goal)
  local open, campaign = self.base:copy(), self.campaign
  limit_steps(self, open, before)
  if campaign.plate then campaign.plate:cap(open, self.fixed) end
  if not open:excludes(goal) then return nil end
  local function closeness(x)
    local total = 0
    for j, factor in ipairs(campaign.factors) do
      if goal[j] and factor.kind ~= "categorical" and not (factor.given or factor.when or factor:is_constant()) then
        total = total - ((x[factor.name] - goal[j]) / (factor.upper - factor.lower)) ^ 2
      end
    end
    return total
  end
  local plan = {
    score = closeness,
    name = "the way to the reference",
    taken = {},
    hints = {},
    samples = 256,
    starts = 2,
    key = 0,
    window = open,
  }
  return campaign.space:search(plan)
end

---@param campaign apolune.Campaign
---@return boolean
local function is_rerun_due(campaign)
  local now = campaign:snapshot()
  return not now.last_reference or now.proposed + 1 - now.last_reference >= campaign.rerun.every
end

---@param self apolune.Agenda
---@param n integer
---@param goal any[]
---@param role "start"|"reference"
local function approach(self, n, goal, role)
  while #self.fixed < n do
    local before = self.fixed[1] and self.fixed[#self.fixed].point or self.origin
    local step = waypoint(self, before, goal)
    if step and tables.equal(step, before) then return end
    self.fixed[#self.fixed + 1] = { point = step or goal, role = step and "approach" or role }
    if not step then return end
  end
end

---A number of controls repeat the last one while it is allowed. The first is the safe start or a space-filling point.
---@param self apolune.Agenda
local function add_controls(self)
  local campaign, controls = self.campaign, self.campaign.plate.controls
  if math.type(controls) then
    local first = campaign:snapshot().control --[[@as table]]
    local point = first and campaign.space.coordinates:encode(tables.copy(first.suggested, self.context), first.id)
    local is_allowed = first
      and not campaign.space.coordinates:is_retired(first.suggested)
      and not campaign.space:broken_rule(campaign.space.rules, point)
    local settings = tables.copy(
      is_allowed and first.suggested or not first and campaign.safe_start or campaign:sample(1, campaign.seed)[1] or {}
    )
    for _, j in ipairs(campaign.plate.shared) do
      settings[campaign.factors[j].name] = nil
    end
    controls = tables.map(core.filled(controls --[[@as integer]], 0), function() return settings end)
  end
  for i, settings in
    ipairs(controls --[[@as table]])
  do
    local point = agenda.stated_point(campaign, settings, ("batch.controls[%d]"):format(i))
    self.fixed[#self.fixed + 1] = { point = point, role = "control" }
  end
end

---@param campaign apolune.Campaign
---@param run apolune.Run
---@param point? number[] its own by default
---@return apolune.Well
local function well_of(campaign, run, point)
  local letter, column = (run.well or ""):match "(%a)(%d+)"
  return {
    point = point or run.settings and campaign:point_of(run.settings, run.id),
    row = letter and letter:byte() - 64,
    column = math.tointeger(column),
  }
end

---The runs of the latest batch that has any which are struck out and not yet replaced.
---@param now apolune.State
---@param is_pin? boolean whether one place is wanted: in the last batch while that is open, else in a new one
---@return apolune.Run[] vacancies
---@return apolune.Run[] kept
function agenda.vacancies(now, is_pin)
  local replaced, batch = {}, nil
  for i = #now.runs, 1, -1 do
    local run = now.runs[i]
    replaced[run.replaces or i] = true
    if run.state == "struck" and not replaced[run.id] then batch = math.max(batch or 0, run.batch) end
  end
  if is_pin then batch = now.last and now.last.state == "pending" and now.batches or now.batches + 1 end
  if not batch then check.fail "there is nothing to refill: no run is struck out" end
  local runs = tables.filter(now.runs, function(run) return run.batch == batch and not replaced[run.id] end)
  local function is_struck(run) return run.state == "struck" end
  local struck = tables.filter(runs, is_struck)
  return is_pin and { struck[1] or { batch = batch } } or struck,
    tables.filter(runs, function(run) return not is_struck(run) end)
end

---Becomes the campaign's agenda until its freeze ends.
---@param campaign apolune.Campaign
---@param request apolune.Request
---@return apolune.Agenda
function agenda.open(campaign, request)
  local now, plate, n = campaign:snapshot(), campaign.plate, request.n
  if plate and n > plate.size then check.fail("ask: a batch holds %d runs, not %d", plate.size, n) end
  local vacancies, kept, given = nil, nil, request.context
  if request.refill or request.pin then
    vacancies, kept = agenda.vacancies(now, request.pin ~= nil)
    given = tables.copy((kept[1] or vacancies[1].id) and campaign:context_of(kept[1] or vacancies[1]) or {}, given)
  end
  if plate and vacancies and not vacancies[1].id and kept and #kept >= plate.size then
    check.fail "ask: the plate is full; strike out a well first"
  end
  local context, from = campaign:context_for_ask(given), request.from or now.last and now.last.settings
  local self =
    setmetatable({ campaign = campaign, context = context, fixed = {}, held = {}, replicates = 0, wanted = n }, Agenda)
  self.base, self.origin = agenda.window_in(campaign, context), from and campaign:point_of(from, "ask: from")
  self.is_sequential = plate ~= nil or campaign.is_stepwise or campaign.is_rationed
  campaign.agenda = self
  if vacancies and kept then
    self.wanted = #vacancies
    self.vacancies, self.kept = vacancies, tables.map(kept, function(run) return well_of(campaign, run) end)
    return self
  end
  if campaign.safe_start and (now.proposed == 0 or now.is_starting) then
    approach(self, n, agenda.stated_point(campaign, campaign.safe_start, "safe_start"), "start")
  elseif campaign.rerun and is_rerun_due(campaign) then
    approach(self, n, agenda.stated_point(campaign, campaign.rerun.settings, "rerun.settings"), "reference")
  end
  if plate and n == plate.size then
    add_controls(self)
    self.fixed = table.move(self.fixed, 1, n, 1, {})
    self.replicates = math.max(0, math.min(plate.replicates, n - #self.fixed - 1))
  end
  self.wanted = n - #self.fixed - self.replicates
  return self
end

---Keeps some factors at one value in the runs that the strategy chooses.
---@param settings apolune.Settings
function Agenda:hold(settings)
  local coordinates = self.campaign.space.coordinates
  for name, value in pairs(settings) do
    local j = coordinates:place(name)
    self.held[j] = coordinates.factors[j]:encode(value, "hold")
  end
end

---The batch so far: the fixed runs, then the chosen ones, with replicates spread evenly among them.
---@param chosen number[][]
---@return apolune.Well[]
function Agenda:lay(chosen)
  if self.vacancies then
    return tables.map(
      chosen,
      function(point, i) return tables.copy(well_of(self.campaign, self.vacancies[i], point), { index = i }) end
    )
  end
  local plate, wells, made = self.campaign.plate, {}, 0
  local function append(well)
    if plate then return plate:append(wells, well) end
    wells[#wells + 1] = well
  end
  for _, well in ipairs(self.fixed) do
    append {
      role = well.role,
      point = tables.map(well.point, function(value, j) return value or chosen[1] and chosen[1][j] or false end),
    }
  end
  for i, point in ipairs(chosen) do
    append { point = point, index = i }
    while made < i * self.replicates // self.wanted do
      ---@cast plate -?
      local last = wells[#wells]
      local stays = #plate.per_column == 0 or plate:continues(last, point)
      if not (stays or i == self.wanted) then break end
      made = made + 1
      append { point = point, role = "replicate" }
      if not plate:has(wells[#wells]) then wells[#wells] = nil end
    end
  end
  return wells
end

---A first design gives each new column the levels that have had the fewest runs.
---@param self apolune.Agenda
---@param open apolune.Window
---@param wells apolune.Well[]
---@return apolune.Window
local function with_rarest_levels(self, open, wells)
  local campaign, rare = self.campaign, open:copy()
  local points = tables.joined(campaign:taken(), tables.pluck(wells, "point"))
  for _, j in ipairs(campaign.plate.per_column) do
    local axis, counts, fewest = open.openings[j], {}, math.huge
    local values = axis and axis.values or campaign.space.coordinates.axes[j].levels
    for _, point in ipairs(values and points or {}) do
      counts[point[j]] = (counts[point[j]] or 0) + 1
    end
    for _, value in ipairs(values or {}) do
      fewest = math.min(fewest, counts[value] or 0)
    end
    if values then
      rare:among(j, tables.filter(values, function(value) return (counts[value] or 0) == fewest end), "")
    end
  end
  return rare
end

---@param chosen number[][]
---@return any[]? point from which the next run steps
function Agenda:before(chosen)
  local fixed = self.fixed[#self.fixed]
  return chosen[#chosen] or fixed and fixed.point or self.origin
end

---A step from the last run toward a goal that is out of reach. It may well have been tried.
---@param chosen number[][]
---@param goal number[]
---@return number[]?
function Agenda:toward(chosen, goal)
  local step = waypoint(self, self:before(chosen), goal)
  return not tables.equal(step, self:before(chosen)) and step or nil
end

---Closes the levels that have had all of their uses.
---@param campaign apolune.Campaign
---@param open apolune.Window
---@param batch any[][] the points of this batch so far
local function ration(campaign, open, batch)
  local proposed = tables.filter(
    campaign:snapshot().runs,
    function(run) return run.suggested and run.state ~= "struck" end
  )
  local points =
    tables.joined(tables.map(proposed, function(run) return campaign:point_of(run.settings, run.id) end), batch)
  for j, factor in ipairs(campaign.factors) do
    local uses, left = {}, {}
    for _, point in ipairs(factor.most_uses and points or {}) do
      uses[point[j]] = (uses[point[j]] or 0) + 1
    end
    for k, level in ipairs(factor.most_uses and factor.levels or {}) do
      if (uses[k - 1] or 0) < (factor.most_uses[level] or math.huge) then left[#left + 1] = k - 1 end
    end
    if left[1] then open:among(j, left, "has no uses left of that level") end
    open.is_empty = open.is_empty or factor.most_uses and not left[1]
  end
end

---The windows for the run that follows `chosen`, to be tried in turn.
---@param chosen number[][]
---@param is_blind? boolean whether the run is space-filling
---@param is_far? boolean whether to disregard the step limits
---@return apolune.Window[]
function Agenda:windows(chosen, is_blind, is_far)
  local campaign, open = self.campaign, self.base:copy()
  local plate = campaign.plate
  local wells = plate and self:lay(chosen) or {}
  if not is_far then limit_steps(self, open, self:before(chosen)) end
  if campaign.safe_start then stay_safe(self, open, is_blind or false) end
  for j, value in pairs(self.held) do
    if open.openings[j] and campaign.factors[j].kind ~= "categorical" then
      open:between(j, value, value, "is on its way to where it is held")
    else
      open:among(j, { value }, "is held")
    end
  end
  if campaign.is_rationed then ration(campaign, open, tables.pluck(self:lay(chosen), "point")) end
  if not plate then return { not open.is_empty and open or nil } end
  wells = self.kept and tables.joined(self.kept, wells) or wells
  plate:cap(open, wells)
  if self.vacancies then
    local column = well_of(campaign, self.vacancies[#chosen + 1] or self.vacancies[1]).column
    local mate = tables.filter(wells, function(well) return column and well.column == column end)[1]
    open = mate and plate:beside(open, mate) or open
    return { not open.is_empty and open or nil }
  end
  local same, fresh = plate:columns(open, wells)
  local windows = { same }
  if fresh and is_blind and plate.per_column[1] then windows[#windows + 1] = with_rarest_levels(self, fresh, wells) end
  windows[#windows + 1] = fresh
  return tables.filter(windows, function(each) return not each.is_empty end)
end

---What a window cannot say. With the values that the first choice gives them, the fixed runs must be allowed,
---and differ from it.
---@param chosen number[][]
---@param is_blind boolean
---@return function[]
function Agenda:constraints(chosen, is_blind)
  local safe = safe_constraints(self.campaign, is_blind)
  local space, waiting =
    self.campaign.space, tables.filter(self.fixed, function(well) return check.find(well.point, false) end)
  if chosen[1] or #waiting == 0 then return safe end
  local function allows(x)
    local own = space.coordinates:encode(x, "the batch")
    for _, well in ipairs(waiting) do
      local point = tables.map(well.point, function(value, j) return value or own[j] end)
      if space:place_among({ point }, own) or space:broken_rule(space.rules, point) then return false end
    end
    return true
  end
  return tables.joined(safe, { trace.opaque(allows) })
end

---Why a run cannot follow `before` under the step limits.
---@param before? number[]
---@param point number[]
---@return string?
function Agenda:oversteps(before, point)
  local open = window.new(self.base.space)
  limit_steps(self, open, before)
  return open:excludes(point)
end

return agenda
