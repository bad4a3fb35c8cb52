---One ask: the runs that are fixed before the strategy has its turn, and the window that is open to each next one.
local check = require "apolune.check"
local coverage = require "apolune.campaign.coverage"
local layout = require "apolune.campaign.layout"
local pick_control = require "apolune.campaign.controls"
local safety = require "apolune.campaign.safety"
local stock = require "apolune.campaign.stock"
local tables = require "apolune.tables"
local trace = require "apolune.trace"
local vacancy = require "apolune.campaign.vacancy"
local window = require "apolune.space.window"

---@class apolune.Request
---@field n integer
---@field key? string
---@field from? apolune.Settings
---@field unknown? table<string, boolean> the factors for which `from` has only a stand-in
---@field context? apolune.Settings
---@field refill? boolean
---@field pin? apolune.Settings
---@field start? boolean whether the first run begins at once

---@class apolune.Agenda
---@field campaign apolune.Campaign
---@field context apolune.Settings
---@field origin? number[] where the rig stands
---@field unknown table<string, boolean> the factors of which that is not known
---@field fixed apolune.Well[] a shared coordinate of these may be false, until the first run is chosen
---@field held table<integer, number> by axis
---@field vacancies? apolune.Run[] for a refill: the runs to replace
---@field kept? apolune.Well[] and the rest of their batch
---@field wanted integer runs of the strategy
---@field replicates integer
---@field is_sequential boolean whether a run's window depends on those before it
---@field covers? boolean whether this is a first plate, which tries every level
---@field stock apolune.Stock
---@field base apolune.Window
---@field package laid? apolune.BatchLayout as of the last windows
local Agenda = {}
Agenda.__index = Agenda

local agenda = {}

---@param self apolune.Agenda
---@param open apolune.Window
---@param before? (number|false)[]
local function limit_steps(self, open, before)
  if not before then return end
  for j, factor in ipairs(self.campaign.factors) do
    local from, most = factor.max_step and (before[j] or self.origin and self.origin[j]), factor.max_step
    if from and not (before == self.origin and self.unknown[factor.name]) then
      open:between(j, from - most, from + most, ("may move by %s from %s"):format(check.show(most), check.show(from)))
    end
  end
end

---The allowed point that lies nearest to `goal` within one step of `before`; nil if `goal` itself does, and
---`before` if there is none.
---@param self apolune.Agenda
---@param before number[]?
---@param goal (number|false)[]
---@param wells apolune.Well[] the runs of this batch whose levels are spoken for
---@return number[]?
local function waypoint(self, before, goal, wells)
  local open, campaign = self.base:copy(), self.campaign
  limit_steps(self, open, before)
  if campaign.plate then campaign.plate:cap(open, self.fixed) end
  if not open:excludes(goal) then return nil end
  self.stock:narrow(open, wells)
  if open.is_empty then return before end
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
  return campaign.space:search(plan) or before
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
  while #self.fixed < n and not self.stock:lacks(self.fixed, goal, 1) do
    local before = self.fixed[1] and self.fixed[#self.fixed].point or self.origin
    local step = waypoint(self, before, goal, tables.joined(self.fixed, { { point = goal } }))
    if step and tables.equal(step, before) then return end
    self.fixed[#self.fixed + 1] = { point = step or goal, role = step and "approach" or role }
    if not step then return end
  end
end

---@param self apolune.Agenda
local function add_controls(self)
  local campaign, stated = self.campaign, self.campaign.plate.controls
  local count = math.type(stated) and stated --[[@as integer]]
  local picked = count and count > 0 and pick_control(self, count)
  for i = 1, picked and count or not count and #stated or 0 do
    local where = ("batch.controls[%d]"):format(i)
    local point = campaign:stated_point(picked or stated[i], where)
    local short = self.stock:lacks(self.fixed, point, 1)
    if short and picked then return end
    if short then check.fail('%s: "%s" has no uses left of that level', where, short.name) end
    self.fixed[#self.fixed + 1] = { point = point, role = "control" }
  end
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
    vacancies, kept = vacancy.find(now, request.pin ~= nil)
    if request.pin then vacancies = { vacancy.for_pin(campaign, request.pin, vacancies, kept) } end
    given = tables.copy((kept[1] or vacancies[1].id) and campaign:context_of(kept[1] or vacancies[1]) or {}, given)
  end
  local context, from = campaign:context_for_ask(given), request.from or now:last_settings()
  local self =
    setmetatable({ campaign = campaign, context = context, fixed = {}, held = {}, replicates = 0, wanted = n }, Agenda)
  self.base, self.origin = campaign:window(context), from and campaign:point_of(from, "ask: from")
  self.unknown = request.unknown or {}
  self.is_sequential = plate ~= nil or campaign.is_stepwise or campaign.is_rationed
  self.stock, campaign.agenda = stock(campaign), self
  if vacancies and kept then
    self.wanted = #vacancies
    self.vacancies, self.kept = vacancies, tables.map(kept, function(run) return vacancy.well_of(campaign, run) end)
    return self
  end
  if campaign.safe_start and (now.proposed == 0 or now.is_starting) then
    approach(self, n, campaign:stated_point(campaign.safe_start, "safe_start"), "start")
  elseif campaign.rerun and is_rerun_due(campaign) then
    approach(self, n, campaign:stated_point(campaign.rerun.settings, "rerun.settings"), "reference")
  end
  if plate and n == plate.size then
    add_controls(self)
    self.covers = now.batches == 0 and not campaign.safe_start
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

---The wells of a batch with these runs chosen.
---@param chosen number[][]
---@return apolune.Well[]
function Agenda:lay(chosen)
  if self.vacancies then
    return tables.map(
      chosen,
      function(point, i) return tables.copy(vacancy.well_of(self.campaign, self.vacancies[i], point), { index = i }) end
    )
  end
  return layout.new(self):with(chosen):in_order()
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
  local wells = tables.joined(self.fixed, tables.map(chosen, function(point) return { point = point } end))
  local step = waypoint(self, self:before(chosen), goal, wells)
  return not tables.equal(step, self:before(chosen)) and step or nil
end

---The windows for the run that follows `chosen`, to be tried in turn.
---@param chosen number[][]
---@param is_blind? boolean whether the run is space-filling
---@param is_far? boolean whether to disregard the step limits
---@return apolune.Window[]
function Agenda:windows(chosen, is_blind, is_far)
  local campaign, open = self.campaign, self.base:copy()
  local plate = campaign.plate
  local grows = (plate or campaign.is_rationed) and not self.vacancies
  self.laid = grows and (self.laid or layout.new(self)):with(chosen) or nil
  local wells = self.laid and self.laid.wells
    or self.vacancies and (plate or campaign.is_rationed) and self:lay(chosen)
    or {}
  if not is_far then limit_steps(self, open, self:before(chosen)) end
  if campaign.safe_start then safety.narrow(campaign, open, is_blind or false) end
  for j, value in pairs(self.held) do
    if open.openings[j] and campaign.factors[j].kind ~= "categorical" then
      open:between(j, value, value, "is on its way to where it is held")
    else
      open:among(j, { value }, "is held")
    end
  end
  self.stock:narrow(open, wells)
  if not plate then return { not open.is_empty and open or nil } end
  wells = self.kept and tables.joined(self.kept, wells) or wells
  plate:cap(open, wells)
  if self.vacancies then
    local column = vacancy.well_of(campaign, self.vacancies[#chosen + 1] or self.vacancies[1]).column
    local mate = tables.filter(wells, function(well) return column and well.column == column end)[1]
    open = mate and plate:beside(open, mate) or open
    return { not open.is_empty and open or nil }
  end
  local same, fresh = plate:columns(open, wells)
  local function owed(within)
    return self.covers and within and coverage.owed(campaign, within, wells, self.wanted - #chosen) or nil
  end
  local windows = tables.map(self.laid.gaps, function(before) return plate:beside(open, before) end)
  windows[#windows + 1] = owed(same)
  windows[#windows + 1] = same
  windows[#windows + 1] = owed(fresh)
  windows[#windows + 1] = fresh and not (campaign.cost or campaign.is_stepwise) and plate:for_controls(fresh, wells)
    or nil
  if fresh and is_blind and plate.per_column[1] then windows[#windows + 1] = coverage.rarest(campaign, fresh, wells) end
  windows[#windows + 1] = fresh
  return tables.filter(windows, function(each) return not each.is_empty end)
end

---What a window cannot say. With the values that the first choice gives them, the fixed runs must be allowed,
---and differ from it.
---@param chosen number[][]
---@param is_blind boolean
---@return function[]
function Agenda:constraints(chosen, is_blind)
  local safe = self.campaign.safe_start and safety.constraints(self.campaign, is_blind) or {}
  local space, waiting =
    self.campaign.space, tables.filter(self.fixed, function(well) return check.find(well.point, false) end)
  if chosen[1] or #waiting == 0 then return safe end
  local function allows(x)
    local own = space.coordinates:encode(x, "the batch")
    for _, well in ipairs(waiting) do
      local point = tables.map(well.point, function(value, j) return value or own[j] end)
      if space:place_among({ point }, own) or not space:allows(point) then return false end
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
