---JSON with sorted keys, and with numbers that read back exactly in any locale.
local check = require "apolune.check"
local core = require "apolune.core"
local quoted = require("apolune.bundled.dkjson").quotestring

local DEEPEST = 64
local Literal, Object = {}, {}

local json = {}

---@param text string
---@return table value that is written as this JSON
function json.literal(text) return setmetatable({ text }, Literal) end

json.null = json.literal "null"

---@generic T: table
---@param fields T
---@return T fields marked to be written as {} if empty, and not as []
function json.object(fields) return setmetatable(fields, Object) end

---@param value any from json.parse
---@return boolean
function json.is_object(value) return getmetatable(value) == Object end

---@param value any
---@param is_lenient? boolean
---@return string? text nil for a table, and for what JSON cannot hold
local function scalar(value, is_lenient)
  local kind = math.type(value) or type(value)
  if kind == "string" then return value:find "[^%w _.-]" and quoted(value) or '"' .. value .. '"' end
  if kind == "integer" or kind == "boolean" then return tostring(value) end
  if kind == "float" and value - value == 0 then
    local text = core.format_number(value)
    return text:find "[.e]" and text or text .. ".0"
  end
  return is_lenient and (kind == "float" or kind == "nil") and "null" or nil
end

---@param value any anything that is no scalar
---@param what string
---@param is_lenient? boolean
---@param depth integer
---@return string
local function compound(value, what, is_lenient, depth)
  if math.type(value) then check.number(what, value) end
  if check.is_array(value) then value = value:totable() end
  if type(value) ~= "table" then check.refuse(what, "a number, text, true, false or a table of these", value) end
  if getmetatable(value) == Literal then return value[1] end
  if depth > DEEPEST then check.fail("%s is nested more than %d deep", what:sub(1, 60), DEEPEST) end
  local parts = {}
  if #value > 0 or next(value) == nil and getmetatable(value) ~= Object then
    for i, item in ipairs(check.list(what, value)) do
      parts[i] = scalar(item, is_lenient) or compound(item, what .. "." .. i, is_lenient, depth + 1)
    end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key in pairs(value) do
    if type(key) ~= "string" then check.refuse(what, "a list, or keyed by text", value) end
    parts[#parts + 1] = key
  end
  table.sort(parts)
  for i, key in ipairs(parts) do
    local item = value[key]
    parts[i] = scalar(key)
      .. ":"
      .. (scalar(item, is_lenient) or compound(item, what .. "." .. key, is_lenient, depth + 1))
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

---@param value any
---@param what string names the value in errors
---@param is_lenient? boolean whether nil, NaN and infinity are null, and no error
---@return string
function json.encode(value, what, is_lenient)
  local text = scalar(value, is_lenient)
  return text or compound(value, what, is_lenient, 1)
end

---Reads text from outside.
---@param text string
---@param null? any what stands for null; by default it is left out
---@return any value
---@return string? mistake
function json.parse(text, null)
  local is_text, place = utf8.len(text)
  if not is_text then return nil, ("invalid UTF-8 at byte %d"):format(place) end
  return core.parse_json(text, null, Object)
end

---Reads text from a campaign file.
---@param text string
---@return any
function json.decode(text)
  local value, why = core.parse_json(text)
  if why then check.fail("the campaign file is damaged: %s", why) end
  return value
end

return json
