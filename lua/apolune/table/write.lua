---apo.write_table.
local check = require "apolune.base.check"
local csv = require "apolune.table.csv"
local files = require "apolune.base.files"

---ASCII means the same in every code page, so it gets no byte-order mark, which would trouble some programs.
---@param path string
---@param rows table[]
---@param columns? string[]
---@param options? { decimal?: apolune.DecimalMark }
return function(path, rows, columns, options)
  check.text("apo.write_table: the path", path)
  local text = csv.encode(rows, columns, check.options("apo.write_table", options, { "decimal" }).decimal)
  files.save(path, utf8.len(text) < #text and csv.marked(path, text) or text)
end
