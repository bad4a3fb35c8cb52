---The places in a batch that a refill or a pinned run takes.
local check = require "apolune.base.check"
local tables = require "apolune.base.tables"

local vacancy = {}

---@param definition apolune.Definition
---@param run apolune.Run
---@param point? number[] its own by default
---@return apolune.Well
function vacancy.well_of(definition, run, point)
  return {
    point = point or run.settings and definition.coordinates:point_of(run.settings, run.id),
    column = math.tointeger(tonumber((run.well or ""):match "%d+" or "")),
  }
end

---The runs of the latest batch that has any which are struck out and not yet replaced.
---@param now apolune.State
---@param is_pin? boolean whether the batch is rather the last while that is open, and else a new one
---@return apolune.Run[] vacancies
---@return apolune.Run[] kept
function vacancy.find(now, is_pin)
  local replaced, batch = {}, nil
  for i = #now.runs, 1, -1 do
    local run = now.runs[i]
    replaced[run.replaces or i] = true
    if run.state == "struck" and run.batch and not replaced[run.id] then batch = math.max(batch or 0, run.batch) end
  end
  if is_pin then batch = now.last and now.last.state == "pending" and now.batches or now.batches + 1 end
  if not batch then check.fail "there is nothing to refill: no run is struck out" end
  local runs = tables.filter(now.runs, function(run) return run.batch == batch and not replaced[run.id] end)
  local function is_struck(run) return run.state == "struck" end
  return tables.filter(runs, is_struck), tables.filter(runs, function(run) return not is_struck(run) end)
end

---@param plate apolune.Plate
---@param runs apolune.Run[] all of a batch
---@param batch integer
---@return table[] places that none of them has
local function empty_wells(plate, runs, batch)
  local used, places = {}, {}
  for _, run in ipairs(runs) do
    used[run.well or run.id] = true
  end
  for i = 0, #runs < plate.size and plate.size - 1 or -1 do
    local name = plate.rows and plate:name { column = i // plate.rows + 1, row = i % plate.rows + 1 }
    if not used[name] then places[#places + 1] = { batch = batch, well = name } end
  end
  return places
end

---The place for a run of the user's own: a struck-out or else an empty well, in a column that suits it if any does.
---@param snapshot apolune.Snapshot
---@param settings apolune.Settings
---@param struck apolune.Run[]
---@param kept apolune.Run[]
---@return apolune.Run vacancy with only a batch and a well, if it was empty
function vacancy.for_pin(snapshot, settings, struck, kept)
  local definition = snapshot.definition
  local plate, any = definition.plate, kept[1] or struck[1]
  local batch = any and any.batch or snapshot.state.batches + 1
  if not plate then return struck[1] or { batch = batch } end
  local places, clashes = tables.joined(struck, empty_wells(plate, tables.joined(struck, kept), batch)), {}
  if not places[1] then check.fail "ask: the plate is full; strike out a well first" end
  for _, j in ipairs(plate.per_column) do
    local value = definition.factors[j]:encode(settings[definition.factors[j].name], "ask: pin")
    for _, run in ipairs(kept) do
      local well = vacancy.well_of(definition, run)
      if well.column and well.point[j] ~= value then clashes[well.column] = true end
    end
  end
  return tables.first(places, function(place) return not clashes[vacancy.well_of(definition, place).column] end)
    or places[1]
end

return vacancy
