---Reads results from the last line that a program printed.
local check = require "apolune.base.check"
local core = require "apolune.core"
local json = require "apolune.base.json"
local censoring = require "apolune.base.censoring"

local NOT_FINITE = { nan = 0 / 0, inf = math.huge, infinity = math.huge }

local output = {}

---@param text string
---@return string line the last that is not blank, trimmed
function output.last_line(text)
  local last = ""
  for line in text:gmatch "%S[^\r\n]*" do
    last = line
  end
  return last:match "^.*%S" or ""
end

---@param text string
---@return string text fit for the journal: one short line of UTF-8
function output.printable(text)
  text = text:sub(1, 200):gsub("%c", " ")
  return utf8.len(text) and text or (text:gsub("[\128-\255]", "?"))
end

---@param word string
---@return number|apolune.Bound|nil
local function value_of(word)
  local sign, rest = word:match "^([<>]?)%s*(.*)$"
  local value = core.parse_number(rest)
  if sign == "" then return value or NOT_FINITE[rest:lower():match "^[+-]?(.*)$"] end
  return value and (sign == "<" and censoring.below or censoring.above)(value)
end

---@param text string
---@return any results
function output.results(text)
  local line = output.last_line(text)
  local value = value_of(line)
  if value then return value end
  -- Python writes NaN and Infinity bare, which is not JSON.
  local quoted = line:gsub(":%s*(NaN)%f[%s,}]", ':"%1"'):gsub(":%s*(%-?Infinity)%f[%s,}]", ':"%1"')
  local results = json.parse(quoted)
  if not json.is_object(results) then
    error(("its last line must be a number or a JSON object, got %s"):format(check.show(line:sub(1, 200))), 0)
  end
  for name, given in pairs(results) do
    results[name] = type(given) == "string" and value_of(given) or given
  end
  return setmetatable(results, nil)
end

return output
