---A batch as it grows: the fixed runs, then the chosen ones, with replicates spread evenly among them.
local tables = require "apolune.tables"

---@class apolune.BatchLayout
---@field wells apolune.Wells
---@field gaps apolune.Well[] the last of each column that the fixed runs opened and left
---@field package plan apolune.Agenda
---@field package chosen number[][]
---@field package replicates integer so far
local Layout = {}
Layout.__index = Layout

local layout = {}

---@param self apolune.BatchLayout
---@param well table
local function append(self, well)
  local plate = self.plan.campaign.plate
  if plate then return plate:append(self.wells, well) end
  self.wells[#self.wells + 1] = well
end

---@param plan apolune.Agenda
---@param first? number[] the first run chosen, from which the fixed ones take what the batch shares
---@return apolune.BatchLayout
function layout.new(plan, first)
  local self = setmetatable({ plan = plan, wells = {}, gaps = {}, chosen = {}, replicates = 0 }, Layout)
  for _, well in ipairs(plan.fixed) do
    local before, point =
      self.wells.last, tables.map(well.point, function(value, j) return value or first and first[j] or false end)
    append(self, { role = well.role, point = point })
    -- Under a step limit the runs must be made in the order in which they were chosen.
    local is_left = before and self.wells.last.row == 1 and before.row < plan.campaign.plate.rows
    self.gaps[#self.gaps + 1] = is_left and not plan.campaign.is_stepwise and before or nil
  end
  return self
end

---@param self apolune.BatchLayout
---@param well table
---@return boolean
local function fill_gap(self, well)
  local plate = self.plan.campaign.plate --[[@as apolune.Plate]]
  for k, before in ipairs(self.gaps) do
    if plate:suits(before, well.point) then
      well.column, well.row, self.wells[#self.wells + 1], self.gaps[k] = before.column, before.row + 1, well, well
      if well.row == plate.rows then table.remove(self.gaps, k) end
      return true
    end
  end
  return false
end

---@param self apolune.BatchLayout
---@param point number[]
local function add(self, point)
  local plan, wells, i = self.plan, self.wells, #self.chosen + 1
  local plate, well = plan.campaign.plate, { point = point, index = i }
  self.chosen[i] = point
  if not fill_gap(self, well) then append(self, well) end
  while self.replicates < i * plan.replicates // plan.wanted and not plan.stock:lacks(wells, point, 1) do
    ---@cast plate -?
    local replicate = { point = point, role = "replicate" }
    if not fill_gap(self, replicate) then
      if not (#plate.per_column == 0 or plate:continues(wells.last, point) or i == plan.wanted) then break end
      if plate:has(plate:place_after(wells.last, point)) then append(self, replicate) end
    end
    self.replicates = self.replicates + 1
  end
end

---This layout carried on, or a new one if the runs chosen so far are not those that it holds.
---@param chosen number[][]
---@return apolune.BatchLayout
function Layout:with(chosen)
  local held, same = self.chosen, 0
  while held[same + 1] and held[same + 1] == chosen[same + 1] do
    same = same + 1
  end
  local grown = same > 0 and same == #held and self or layout.new(self.plan, chosen[1])
  for i = #grown.chosen + 1, #chosen do
    add(grown, chosen[i])
  end
  return grown
end

---@return apolune.Well[] wells column by column
function Layout:in_order()
  local wells = table.move(self.wells, 1, #self.wells, 1, {})
  if self.plan.campaign.plate then
    table.sort(wells, function(a, b) return a.column < b.column or a.column == b.column and a.row < b.row end)
  end
  return wells
end

return layout
