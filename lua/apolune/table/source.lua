---A CSV file as people save it, cut into cells of text. Every reader of tables starts here.
local check = require "apolune.check"
local core = require "apolune.core"
local layout = require "apolune.table.layout"
local numbers = require "apolune.table.numbers"
local tables = require "apolune.tables"

local MOST_MIB = 256
local WORKBOOKS = { "PK\3\4", "\xD0\xCF\x11\xE0" }

---@class apolune.ReadOptions
---@field separator? string
---@field decimal? apolune.DecimalMark
---@field encoding? string

---@class apolune.TableSource
---@field path string
---@field columns string[]
---@field records apolune.Record[]
---@field package separator string
---@field package mark? apolune.DecimalMark of the whole table
---@field package is_stated boolean whether the user gave it
---@field package marks table<integer, apolune.DecimalMark|false> that single columns prove
local Source = {}
Source.__index = Source

local source = { OPTIONS = { "separator", "decimal", "encoding" } }

---@param path string
---@return string
local function read_bytes(path)
  local file <close>, why = check.open(path, "rb")
  if not file then check.fail("cannot read %s", why) end
  ---@cast file -?
  local blocks = {}
  repeat
    if #blocks > MOST_MIB then check.fail("%s: a table is limited to %d MiB", path, MOST_MIB) end
    local block, failure = file:read(1 << 20)
    if failure then check.fail("cannot read %s: %s", path, failure) end
    blocks[#blocks + 1] = block
  until not block
  return table.concat(blocks)
end

---@param path string
---@param encoding string
---@return string
local function read_text(path, encoding)
  local bytes = read_bytes(path)
  if check.find(WORKBOOKS, bytes:sub(1, 4)) then check.fail("%s is a workbook; save its sheet as CSV UTF-8", path) end
  local text, before = bytes, nil ---@type string?, string?
  if encoding ~= "UTF-8" or not utf8.len(bytes) then
    text, before = core.decode(bytes, encoding)
  end
  if not (text or before) then check.fail('there is no encoding "%s"; try windows-1252 or utf-16', encoding) end
  local zero = text and text:find("\0", 1, true)
  before = before or text and zero and text:sub(1, zero)
  if before then
    local message = "%s, line %d: this is not %s text; save the file as CSV UTF-8, or name its encoding, such as %s"
    check.fail(message, path, select(2, before:gsub("\n", "")) + 1, encoding, "windows-1252 or utf-16")
  end
  ---@cast text -?
  return text:find "^\u{FEFF}" and text:sub(4) or text
end

---@param cell string
---@return string text without the apostrophe that apo.write_table guards it with
function source.unguarded(cell) return cell:find "^'" and numbers.needs_guard(cell) and cell:sub(2) or cell end

---@param path string
---@param header apolune.Record
---@return string[]
local function column_names(path, header)
  local seen = {}
  return tables.map(header, function(cell, j)
    local name = cell == "" and "column " .. j or source.unguarded(cell)
    if seen[name] then check.fail('%s, line %d: the column "%s" appears twice', path, header.line, name) end
    seen[name] = true
    return name
  end)
end

---@param what string
---@param path string
---@param options apolune.ReadOptions
---@return apolune.TableSource
function source.open(what, path, options)
  check.text(what .. ": the path", path)
  local given = check.optional(what .. ": separator", options.separator, "string")
  if given and not given:find '^[^"\r\n\0\128-\255]$' then
    check.refuse(what .. ": separator", "one character", given)
  end
  if options.decimal ~= nil then check.choice(what .. ": decimal", options.decimal, { ".", "," }) end
  local text = read_text(path, check.text(what .. ": encoding", options.encoding or "UTF-8"))
  local header, body, separator = layout.find(path, text, given)
  local mark = options.decimal or numbers.common_mark(body, separator)
  local self = { path = path, columns = column_names(path, header), records = body, separator = separator }
  return setmetatable(tables.copy(self, { mark = mark, is_stated = options.decimal ~= nil, marks = {} }), Source)
end

---@param record apolune.Record
---@param j integer
---@return string
function Source:place(record, j) return ('%s, line %d, column "%s"'):format(self.path, record.line, self.columns[j]) end

---The mark that settles a cell such as 1,250. Its own column comes first: a sheet's other columns may have been
---written by a program, with points, and this one typed with commas.
---@param self apolune.TableSource
---@param text string
---@param j integer
---@return apolune.DecimalMark?
local function mark_for(self, text, j)
  if self.is_stated then return self.mark end
  if self.marks[j] == nil then
    self.marks[j] = numbers.common_mark(tables.map(self.records, function(record) return { record[j] } end), ";")
      or false
  end
  local is_doubtful = self.mark == "." and self.separator ~= "," and text:find ","
  return self.marks[j] or not is_doubtful and self.mark or nil
end

---@param text string a cell, or the part of one that may be a number
---@param record apolune.Record
---@param j integer
---@return number?
function Source:number(text, record, j)
  if self.mark == "." and not text:find(",", 1, true) then return numbers.parse(text, ".") end
  local is_either = text:find "[.,]%d%d%d$" and not text:find "%d%d%d%d" and numbers.evidence(text) == "either"
  local mark = is_either and mark_for(self, text, j) or not is_either and (self.mark or numbers.evidence(text) or ".")
  if not mark or mark == "either" then
    local message =
      '%s: %s could have decimals or thousands; give decimal = "," or ".", which a command takes as --decimal'
    check.fail(message, self:place(record, j), text)
  end
  return numbers.parse(text, mark --[[@as apolune.DecimalMark]])
end

return source
