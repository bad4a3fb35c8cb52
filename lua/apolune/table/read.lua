---apo.read_table: a CSV file as people save it.
local check = require "apolune.check"
local layout = require "apolune.table.layout"
local numbers = require "apolune.table.numbers"
local tables = require "apolune.tables"

local MOST_MIB = 256

---@param path string
---@return string
local function read_text(path)
  local file <close>, why = io.open(path, "rb")
  if not file then check.fail("cannot read %s", why) end
  ---@cast file -?
  local blocks = {}
  repeat
    if #blocks > MOST_MIB then check.fail("%s: a table is limited to %d MiB", path, MOST_MIB) end
    local block, failure = file:read(1 << 20)
    if failure then check.fail("cannot read %s: %s", path, failure) end
    blocks[#blocks + 1] = block
  until not block
  local text = table.concat(blocks)
  local invalid = select(2, utf8.len(text)) or text:find("\0", 1, true)
  if invalid then
    local _, breaks = text:sub(1, invalid):gsub("\n", "")
    check.fail("%s, line %d: this is not UTF-8 text; save the file as CSV UTF-8", path, breaks + 1)
  end
  return (text:gsub("^\u{FEFF}", ""))
end

---@param cell string
---@return string text without the apostrophe that apo.write_table guards it with
local function unguarded(cell) return cell:find "^'" and numbers.needs_guard(cell) and cell:sub(2) or cell end

---@param path string
---@param header apolune.Record
---@return string[]
local function column_names(path, header)
  local seen = {}
  return tables.map(header, function(cell, j)
    local name = cell == "" and "column " .. j or unguarded(cell)
    if seen[name] then check.fail('%s, line %d: the column "%s" appears twice', path, header.line, name) end
    seen[name] = true
    return name
  end)
end

---@param path string
---@param options? { separator?: string, decimal?: apolune.DecimalMark }
---@return table[] rows keyed by the headers; a cell is a number, text, or nil where blank
---@return string[] columns the headers in order
return function(path, options)
  check.text("apo.read_table: the path", path)
  options = check.options("apo.read_table", options, { "separator", "decimal" })
  local given = check.optional("apo.read_table: separator", options.separator, "string")
  if given and not given:find '^[^"\r\n]$' then check.refuse("apo.read_table: separator", "one character", given) end
  if options.decimal ~= nil then check.choice("apo.read_table: decimal", options.decimal, { ".", "," }) end

  local header, body, separator = layout.find(path, read_text(path), given)
  local names, mark = column_names(path, header), options.decimal or numbers.common_mark(body, separator)
  local rows = tables.map(body, function(record)
    local row = {}
    for j, name in ipairs(names) do
      local cell = record[j] or ""
      local own_mark = mark or numbers.evidence(cell) or "."
      if own_mark == "either" then
        local message = '%s, line %d, column "%s": %s could have decimals or thousands; give decimal = "," or "."'
        check.fail(message, path, record.line, name, cell)
      end
      ---@cast own_mark apolune.DecimalMark
      if cell ~= "" then row[name] = numbers.parse(cell, own_mark) or unguarded(cell) end
    end
    return row
  end)
  return rows, names
end
