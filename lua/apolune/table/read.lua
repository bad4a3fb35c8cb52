---apo.read_table: a CSV file as rows of numbers and text.
local check = require "apolune.base.check"
local source = require "apolune.table.source"

---@param path string
---@param options? apolune.ReadOptions
---@return table[] rows keyed by the headers; a cell is a number, text, or nil where blank
---@return string[] columns the headers in order
return function(path, options)
  local file = source.open("apo.read_table", path, check.options("apo.read_table", options, source.OPTIONS))
  return file:rows(), file.columns
end
