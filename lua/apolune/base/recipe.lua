---Remembers the call that made one of the library's functions or objects, so that it can be written as plain data.
local tables = require "apolune.base.tables"

local recipe = {}

---@type table<any, table>
local recipes = setmetatable({}, { __mode = "k" })

---@generic T
---@param value T
---@param kind string its constructor
---@param arguments? table by name
---@return T value
function recipe.note(value, kind, arguments)
  recipes[value] = tables.copy(arguments or {}, { kind = kind })
  return value
end

---@param value any
---@return table? recipe the arguments and the `kind`; nil for a user's own value
function recipe.of(value) return recipes[value] end

return recipe
