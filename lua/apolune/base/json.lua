---JSON with sorted keys, and with numbers that read back exactly in any locale.
local check = require "apolune.base.check"
local core = require "apolune.core"

local Object = {}

local json = { null = setmetatable({}, { __name = "null" }) }

---@generic T: table
---@param fields T
---@return T fields marked to be written as {} if empty, and not as []
function json.object(fields) return setmetatable(fields, Object) end

---@param value any from json.parse
---@return boolean
function json.is_object(value) return getmetatable(value) == Object end

---@param value any
---@param what string names the value in errors
---@param is_lenient? boolean whether nil, NaN and infinity are null, and no error
---@return string
function json.encode(value, what, is_lenient)
  local text, path, wanted, culprit = core.write_json(value, json.null, Object, is_lenient)
  return text or check.refuse(what .. path:sub(1, 60), wanted, culprit) --[[@as string]]
end

---@param text string
---@param is_shallow boolean
---@return any value
---@return string? mistake
local function parse(text, is_shallow)
  local is_text, place = utf8.len(text)
  if not is_text then return nil, ("invalid UTF-8 at byte %d"):format(place) end
  return core.parse_json(text, Object, is_shallow)
end

---Reads text from outside. A null is left out.
---@param text string
---@return any value
---@return string? mistake
function json.parse(text) return parse(text, false) end

---The same, but the members of an array or object stay JSON text, just as they were written.
---@param text string
---@return any value
---@return string? mistake
function json.members(text) return parse(text, true) end

---Reads text from a campaign file.
---@param text string
---@return any
function json.decode(text)
  local value, why = core.parse_json(text)
  if why then check.fail("the campaign file is damaged: %s", why) end
  return value
end

return json
