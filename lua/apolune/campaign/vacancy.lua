---The places in a batch that a refill or a pinned run takes.
local check = require "apolune.check"
local tables = require "apolune.tables"

local vacancy = {}

---@param campaign apolune.Campaign
---@param run apolune.Run
---@param point? number[] its own by default
---@return apolune.Well
function vacancy.well_of(campaign, run, point)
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
function vacancy.find(now, is_pin)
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

return vacancy
