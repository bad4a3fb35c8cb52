---Finds the column of each factor and response among headers as people type them.
local check = require "apolune.check"
local fold = require "apolune.fold"
local tables = require "apolune.tables"

local headers = {}

---What is left of a unit when its spelling is ignored. Letter case is kept, since mM is not MM.
---@param unit string
---@return string
local function plain_unit(unit)
  return (unit:gsub("%s", ""):gsub("°", ""):gsub("º", ""):gsub("^deg", ""):gsub("µ", "u"):gsub("μ", "u"))
end

---@param a string
---@param b string
---@return boolean
function headers.is_same_unit(a, b)
  a, b = plain_unit(a), plain_unit(b)
  local has_prefix = (a:find "^[mM]." or b:find "^[mM].") and not a:lower():find "^m[oi][ln]"
  return a == b or a:lower() == b:lower() and not (has_prefix and a:sub(1, 1) ~= b:sub(1, 1))
end

---@param header string
---@param item { name: string, unit?: string }
---@return string? unit that follows the name in the header
local function unit_after(header, item)
  local name, text = fold(item.name), header:gsub("%s+", " ")
  if text:lower():sub(1, #name) ~= name then return nil end
  local rest = text:sub(#name + 1)
  local unit = rest:match "^ ?%((.*)%)$"
    or rest:match "^ ?%[(.*)%]$"
    or rest:match "^ ?[/,] ?(.+)$"
    or rest:match "^ in (.+)$"
  local bare = rest:match "^[ _]?(.+)$"
  return unit or bare and (bare == "%" or item.unit and headers.is_same_unit(bare, item.unit)) and bare or nil
end

---@param what string starts an error message
---@param given string[] the headers
---@param items { name: string, unit?: string, names?: string[] }[] `names` are former ones
---@return table<string, string> headers by name, of those that are there
---@return table<string, string> units that those headers state
function headers.match(what, given, items)
  local names, found, units = tables.pluck(items, "name"), {}, {}
  local free = tables.filter(given, function(header) return not check.find(names, header) end)
  for _, item in ipairs(items) do
    local alike = check.find(given, item.name) and { item.name }
      or tables.filter(free, function(header) return fold(header) == fold(item.name) end)
    if not alike[1] then alike = tables.filter(free, function(header) return unit_after(header, item) end) end
    for _, former in ipairs(not alike[1] and item.names or {}) do
      alike[#alike + 1] = headers.match(what, free, { { name = former, unit = item.unit } })[former]
    end
    if alike[2] then check.fail('%s: both "%s" and "%s" could be "%s"', what, alike[1], alike[2], item.name) end
    local unit = alike[1] and unit_after(alike[1], item)
    if unit and item.unit and not headers.is_same_unit(unit, item.unit) then
      check.fail('%s: the column "%s" is not in %s, the unit of "%s"; convert it', what, alike[1], item.unit, item.name)
    end
    found[item.name], units[item.name] = alike[1], unit
  end
  return found, units
end

return headers
