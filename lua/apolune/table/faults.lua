---Collects the errors of a table's cells, so that one message names them all.
local check = require "apolune.base.check"
local core = require "apolune.core"
local tables = require "apolune.base.tables"

local MOST_SHOWN, MOST_COLLECTED = 20, 1000

---@class apolune.Faults
---@field package row integer
---@field [integer] { row: integer, found: integer, message: string } `found` counts up, and orders those of one row
local Faults = {}
Faults.__index = Faults

---Raises the errors so far, if there are any, in the order of the table's rows.
---@param cure? string a last line
function Faults:raise(cure)
  if #self <= 1 then return self[1] and check.fail("%s", table.concat({ self[1].message, cure }, "\n")) end
  table.sort(self, function(a, b) return a.row < b.row or a.row == b.row and a.found < b.found end)
  local lines = tables.pluck(tables.head(self, MOST_SHOWN), "message")
  lines[#lines + 1] = #self > MOST_SHOWN and "and more" or nil
  lines[#lines + 1] = cure
  local count = (#self == MOST_COLLECTED and "at least " or "") .. #self
  check.fail("the table has %s faults:\n  %s", count, table.concat(lines, "\n  "))
end

---Names the row of the cells that are tried next, for a table that is not read row by row.
---@param row integer
---@return apolune.Faults
function Faults:at(row)
  self.row = row
  return self
end

---Calls `read`. If that refuses its cell, the message is kept and nothing is returned.
---@param read function
---@param ... any
---@return any, any
function Faults:try(read, ...)
  local is_read, first, second = pcall(read, ...)
  if is_read then return first, second end
  if type(first) ~= "string" or not check.is_mistake(first) then error(first, 0) end
  self[#self + 1] = { row = self.row, found = #self, message = select(2, core.status_of(first)) }
  if #self == MOST_COLLECTED then self:raise() end
  return nil, nil
end

---@return apolune.Faults
return function() return setmetatable({ row = 0 }, Faults) end
