---Narrower windows for a plate's next run, so that every level of a category gets its turn.
local tables = require "apolune.tables"
local tally = require "apolune.campaign.tally"

local coverage = {}

---@param campaign apolune.Campaign
---@param wells apolune.Well[]
---@param j integer
---@return table<number, integer> runs so far, by coordinate
local function counts_of(campaign, wells, j)
  local counts = tables.copy(tally(wells, j).counts)
  for _, point in ipairs(campaign:taken()) do
    counts[point[j]] = (counts[point[j]] or 0) + 1
  end
  return counts
end

---@param campaign apolune.Campaign
---@param open apolune.Window
---@param j integer
---@return number[]? coordinates
local function values_in(campaign, open, j)
  return open.openings[j] and open.openings[j].values or campaign.space.coordinates.axes[j].levels
end

---For a new column of a first design: the levels that have had the fewest runs.
---@param campaign apolune.Campaign
---@param open apolune.Window
---@param wells apolune.Well[]
---@return apolune.Window
function coverage.rarest(campaign, open, wells)
  local rare = open:copy()
  for _, j in ipairs(campaign.plate.per_column) do
    local values, counts, fewest = values_in(campaign, open, j), counts_of(campaign, wells, j), math.huge
    for _, value in ipairs(values or {}) do
      fewest = math.min(fewest, counts[value] or 0)
    end
    if values then
      rare:among(j, tables.filter(values, function(value) return (counts[value] or 0) == fewest end), "")
    end
  end
  return rare
end

---The levels that no run has had, of each category that needs all the room that is left to try them.
---@param campaign apolune.Campaign
---@param open apolune.Window
---@param wells apolune.Well[]
---@param runs_left integer
---@return apolune.Window? window nil while the strategy may still choose freely
function coverage.owed(campaign, open, wells, runs_left)
  local plate, owed = campaign.plate, nil
  ---@cast plate -?
  for j, factor in ipairs(campaign.factors) do
    local in_all, left = plate:room(j, wells, runs_left)
    local levels = factor.kind == "categorical" and not factor.when and #factor.levels or math.huge
    if left <= levels and levels <= in_all then
      local counts = counts_of(campaign, wells, j)
      local untried = tables.filter(
        values_in(campaign, open, j) --[[@as table]],
        function(value) return not counts[value] end
      )
      if untried[1] and #untried >= left then
        owed = owed or open:copy()
        owed:among(j, untried, "")
      end
    end
  end
  return owed
end

return coverage
