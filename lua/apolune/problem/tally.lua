---How often each value of an axis occurs among some wells. A batch is counted as it grows, since every next well asks.

---@class apolune.Tally
---@field counts table<number, integer>
---@field values number[] in the order of their first use
---@field package wells integer counted so far

---@type table<apolune.Well[], table<integer, apolune.Tally>>
local kept = setmetatable({}, { __mode = "k" })

---@param wells apolune.Well[] to which wells are only ever appended
---@param j integer
---@return apolune.Tally tally not to be changed
return function(wells, j)
  kept[wells] = kept[wells] or {}
  local tally = kept[wells][j] or { counts = {}, values = {}, wells = 0 }
  for i = tally.wells + 1, #wells do
    local value = wells[i].point[j]
    if value then
      tally.values[#tally.values + 1] = not tally.counts[value] and value or nil
      tally.counts[value] = (tally.counts[value] or 0) + 1
    end
  end
  kept[wells][j], tally.wells = tally, #wells
  return tally
end
