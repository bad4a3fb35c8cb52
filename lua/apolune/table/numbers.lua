---Numbers as spreadsheets write them: with a decimal point or comma, and perhaps with grouped thousands.
local core = require "apolune.core"

local numbers = {}

---@alias apolune.DecimalMark "."|","

---@param text string
---@param mark apolune.DecimalMark
---@return number?
function numbers.parse(text, mark)
  if not text:find "^[-+.,%d]" then return nil end
  local group = mark == "." and "," or "."
  if text:find(group, 1, true) then
    local sign, whole, rest = text:match("^([-+]?)([1-9][%d" .. group .. "]*)(.*)$")
    local groups = whole and whole:match("^%d%d?%d?(%" .. group .. ".*)")
    if not groups or groups:gsub("%" .. group .. "%d%d%d", "") ~= "" or rest:find(group, 1, true) then return nil end
    text = sign .. whole:gsub("%" .. group, "") .. rest
  end
  local value = core.parse_number(mark == "," and text:gsub(",", ".") or text)
  return value and not text:find "[.,eE]" and math.tointeger(tonumber(text)) or value
end

---The decimal mark that a cell proves, or "either" if it is a different number under each.
---@param text string
---@return apolune.DecimalMark|"either"|nil
function numbers.evidence(text)
  if not text:find "^[-+]?%d*[.,]" then return nil end
  local with_point, with_comma = numbers.parse(text, "."), numbers.parse(text, ",")
  return with_point and with_comma and "either" or with_point and "." or with_comma and "," or nil
end

---Whether text needs a leading apostrophe to stay text: a spreadsheet would run it, or anyone read it as a number.
---@param text string
---@return boolean
function numbers.needs_guard(text)
  text = text:match "^'*(.*)"
  return text:find "^%s*[-=+@]" ~= nil or (numbers.parse(text, ".") or numbers.parse(text, ",")) ~= nil
end

return numbers
