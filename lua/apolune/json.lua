---JSON through dkjson, with sorted keys and with numbers that read back exactly.
local check = require "apolune.check"
local core = require "apolune.core"
local dkjson = require "apolune.bundled.dkjson"

local json = {}

local DEEPEST = 50
local Literal = { __tojson = function(literal) return literal[1] end }

---@param what string
---@param value any
---@param depth integer
---@return any
local function prepare(what, value, depth)
  if math.type(value) == "float" then
    local text = core.format_number(check.number(what, value))
    return setmetatable({ text:find "[.e]" and text or text .. ".0" }, Literal)
  end
  if type(value) ~= "table" then
    if not (math.type(value) or type(value) == "string" or type(value) == "boolean") then
      check.refuse(what, "a number, text, true, false or a table of these", value)
    end
    return value
  end
  if depth > DEEPEST then check.fail("%s is nested more than %d deep", what:sub(1, 60), DEEPEST) end
  local keys, copy = check.sorted_keys(value), {}
  if #value > 0 then check.list(what, value) end
  for _, key in ipairs(keys) do
    if #value == 0 and type(key) ~= "string" then check.refuse(what, "a list, or keyed by text", value) end
    copy[key] = prepare(what .. "." .. key, value[key], depth + 1)
  end
  return setmetatable(copy, { __jsonorder = keys })
end

---@param value any
---@param what string names the value in errors
---@return string
function json.encode(value, what)
  return dkjson.encode(prepare(what, value, 1)) --[[@as string]]
end

---@param text string
---@return any
function json.decode(text)
  local value, _, why = dkjson.decode(text, 1, nil, nil, nil)
  if why then check.fail("the campaign file is damaged: %s", why) end
  return value
end

return json
