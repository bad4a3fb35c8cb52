---Reads the values of the command's options.
local check = require "apolune.base.check"
local core = require "apolune.core"
local tables = require "apolune.base.tables"

local words = {}

---@param whole string
---@param separator string a pattern
---@return string[]
function words.split(whole, separator)
  local items = {}
  for item in (whole:gsub(separator, "\0") .. "\0"):gmatch "%s*(.-)%s*%z" do
    items[#items + 1] = item
  end
  return items
end

---@param flag string
---@param word string
---@return number
function words.number(flag, word) return check.number("--" .. flag, core.parse_number(word) or word) end

---@param flag string
---@param word string NAME=A, or NAME=A..B and so on
---@param least integer
---@param most integer
---@return string name
---@return number[] values
function words.assignment(flag, word, least, most)
  local name, rest = word:match "^%s*(.-)%s*=([^=]*)$"
  local values = words.split(rest or "", "%.%.")
  if not name or #values < least or #values > most then
    check.fail("--%s cannot be %s; see --help", flag, check.show(word))
  end
  return name, tables.map(values, function(value) return words.number(flag, value) end)
end

return words
