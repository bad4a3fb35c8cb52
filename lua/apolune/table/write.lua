---apo.write_table: rows as CSV that reads back the same, and in which no text can run as a formula.
local check = require "apolune.check"
local core = require "apolune.core"
local numbers = require "apolune.table.numbers"
local tables = require "apolune.tables"

---@param value any
---@return string? field nil if the value cannot be written
local function field(value)
  if value == nil then return "" end
  if check.is_finite(value) then return core.format_number(value) end
  if type(value) == "boolean" then return tostring(value) end
  if type(value) ~= "string" or value:find "%z" or not utf8.len(value) then return nil end
  if numbers.needs_guard(value) then value = "'" .. value end
  return value:find '[",;\t\r\n]' and '"' .. value:gsub('"', '""') .. '"' or value
end

---@param rows table[]
---@param columns? string[] by default every key of the rows, sorted
---@return string
local function encode(rows, columns)
  local keys = {}
  for i, row in ipairs(check.list("apo.write_table: the rows", rows)) do
    for key in pairs(check.type(("apo.write_table: row %d"):format(i), row, "table")) do
      keys[key] = true
    end
  end
  columns = check.list("apo.write_table: the columns", columns or check.sorted_keys(keys))
  local header = tables.map(
    columns,
    function(name) return field(check.text("apo.write_table: a column's name", name)) end
  )
  local lines = { table.concat(header, ",") }
  for i, row in ipairs(rows) do
    local fields = tables.map(
      columns,
      function(name)
        return field(row[name])
          or check.refuse(('apo.write_table: row %d, "%s"'):format(i, name), "a finite number or text", row[name])
      end
    )
    lines[i + 1] = table.concat(fields, ",")
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param path string
---@param rows table[]
---@param columns? string[]
return function(path, rows, columns)
  check.text("apo.write_table: the path", path)
  local text = encode(rows, columns)
  local file, why = io.open(path, "wb")
  if not file then return check.fail("cannot write %s", why) end
  local written, write_failure = file:write(text)
  local closed, close_failure = file:close()
  if not (written and closed) then check.fail("cannot write %s: %s", path, write_failure or close_failure) end
end
