---apo.write_table.
local check = require "apolune.check"
local csv = require "apolune.table.csv"

---@param path string
---@param rows table[]
---@param columns? string[]
---@param options? { decimal?: apolune.DecimalMark }
return function(path, rows, columns, options)
  check.text("apo.write_table: the path", path)
  csv.save(path, csv.encode(rows, columns, check.options("apo.write_table", options, { "decimal" }).decimal))
end
