---Collects the errors of a table's cells, so that one message names them all.
local check = require "apolune.base.check"
local core = require "apolune.core"

local MOST_SHOWN, MOST_COLLECTED = 20, 1000

---@class apolune.Faults
---@field messages string[]
local Faults = {}
Faults.__index = Faults

---@param message string
---@return string line which sorts by the line or row that the message names
local function order_of(message)
  local number = message:match ", line (%d+)" or message:match "row (%d+)"
  return ("%12s"):format(number or "")
end

---Raises the errors so far, if there are any, in the order of the table's rows. Advice that they share is given once.
---@param cure? string a last line
function Faults:raise(cure)
  local messages = self.messages
  if #messages <= 1 then return messages[1] and check.fail("%s", table.concat({ messages[1], cure }, "\n")) end
  local keys, lines, is_said = {}, {}, {}
  for i, message in ipairs(messages) do
    keys[i] = ("%s%6d"):format(order_of(message), i)
  end
  table.sort(keys)
  for i = 1, math.min(#keys, MOST_SHOWN) do
    local message = messages[tonumber(keys[i]:sub(-6))]
    local fault, advice = message:match '^(.-)(%. %u[^"].*)$'
    lines[i] = fault and is_said[advice] and fault or message
    is_said[advice or ""] = true
  end
  lines[#lines + 1] = #keys > MOST_SHOWN and "and more" or nil
  lines[#lines + 1] = cure
  local count = (#keys == MOST_COLLECTED and "at least " or "") .. #keys
  check.fail("the table has %s faults:\n  %s", count, table.concat(lines, "\n  "))
end

---@param message string
function Faults:add(message)
  self.messages[#self.messages + 1] = message
  if #self.messages == MOST_COLLECTED then self:raise() end
end

---Calls `read`. If that refuses its cell, the message is kept and nothing is returned.
---@param read function
---@param ... any
---@return any, any
function Faults:try(read, ...)
  local is_read, first, second = pcall(read, ...)
  if is_read then return first, second end
  if type(first) ~= "string" or not check.is_mistake(first) then error(first, 0) end
  self:add((select(2, core.status_of(first))))
  return nil, nil
end

---@return apolune.Faults
return function() return setmetatable({ messages = {} }, Faults) end
