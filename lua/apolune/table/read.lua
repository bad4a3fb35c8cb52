---apo.read_table: a CSV file as people save it.
local check = require "apolune.check"
local core = require "apolune.core"
local numbers = require "apolune.table.numbers"
local tables = require "apolune.tables"

local LARGEST_FILE, SAMPLE_BYTES, LONGEST_TITLE = 256 << 20, 1 << 18, 30
local SEPARATORS = { "\t", ";", "," }

---@alias apolune.Record { [integer]: string, line: integer, filled: integer }

---@param path string
---@return string
local function read_text(path)
  local file <close>, why = io.open(path, "rb")
  if not file then check.fail("cannot read %s", why) end
  ---@cast file -?
  local blocks, size = {}, 0
  repeat
    local block, failure = file:read(1 << 20)
    if failure then check.fail("cannot read %s: %s", path, failure) end
    blocks[#blocks + 1], size = block, size + #(block or "")
    if size > LARGEST_FILE then check.fail("%s: a table is limited to %d MiB", path, LARGEST_FILE >> 20) end
  until not block
  local text = table.concat(blocks)
  if text:find "^PK\3\4" or text:find "^\xD0\xCF\x11\xE0" then
    check.fail("%s is a workbook; save it as CSV UTF-8", path)
  end
  local _, invalid = utf8.len(text)
  invalid = invalid or text:find("\0", 1, true)
  if invalid then
    local _, breaks = text:sub(1, invalid):gsub("\n", "")
    check.fail("%s, line %d: the text is not encoded as UTF-8; save the file as CSV UTF-8", path, breaks + 1)
  end
  return (text:gsub("^\u{FEFF}", ""))
end

---@param cell string
---@return string
local function trimmed(cell)
  if not (cell:find "^[%s\xC2]" or cell:find("[%s\xA0]", -1)) then return cell end
  cell = cell:gsub("\u{A0}", " ")
  local first = cell:find "%S"
  return first and cell:match(".*%S", first) or ""
end

---@param text string
---@param separator string
---@return apolune.Record[] records those that are not empty
---@return integer? line of a misplaced quote
local function split(text, separator)
  local records, bad_line = core.split_csv(text, separator)
  return tables.filter(records, function(record)
    local filled = 0
    for j, cell in ipairs(record) do
      record[j] = trimmed(cell)
      filled = filled + (record[j] ~= "" and 1 or 0)
    end
    record.filled = filled
    return filled > 0
  end),
    bad_line
end

---The separator under which most lines agree on a number of fields above one.
---@param text string
---@return string
local function detect_separator(text)
  local sample = text:sub(1, SAMPLE_BYTES)
  local best, most = ",", 0
  for _, separator in ipairs(SEPARATORS) do
    local counts, records = {}, core.split_csv(sample, separator)
    for _, record in ipairs(records) do
      counts[#record] = (counts[#record] or 0) + 1
      if
        #record > 1
        and counts[#record] > most
        and (separator == "," or 2 * counts[#record] >= #records - LONGEST_TITLE)
      then
        best, most = separator, counts[#record]
      end
    end
  end
  return best
end

---@param record apolune.Record?
---@return integer
local function count_numbers(record)
  return #tables.filter(record or {}, function(cell) return numbers.parse(cell, ".") or numbers.parse(cell, ",") end)
end

---Lines above the header are a title. The header is wider than they are and holds no number; to be told from a
---ragged row of text, it must also follow a lone cell or a gap, or have numbers below it.
---@param records apolune.Record[]
---@return integer
local function find_header(records)
  local header, widest = 1, records[1].filled
  for i = 2, math.min(#records - 1, LONGEST_TITLE) do
    local record = records[i]
    if record.filled > widest then
      local apart = widest == 1 or record.line > records[i - 1].line + 1 or count_numbers(records[i + 1]) > 0
      if
        apart
        and (
          count_numbers(record) == 0 or widest == 1 and count_numbers(record) < record.filled and records[1][1] ~= ""
        )
      then
        header = i
      end
      widest = record.filled
    end
  end
  return header
end

---@param cell string
---@return string? text the cell without its guarding apostrophe
local function unguarded(cell) return cell:find "^'" and numbers.needs_guard(cell) and cell:sub(2) or nil end

---@param path string
---@param header apolune.Record
---@param body apolune.Record[]
---@return string[]
local function column_names(path, header, body)
  local width = #header
  while header[width] == "" do
    width = width - 1
  end
  for _, record in ipairs(body) do
    local last = #record
    while last > #header and record[last] == "" do
      last = last - 1
    end
    if last < width or last > #header then
      check.fail(
        "%s, line %d has %d fields, but the header on line %d has %d",
        path,
        record.line,
        #record,
        header.line,
        #header
      )
    end
    while last > width and record[last] == "" do
      last = last - 1
    end
    header.widest = math.max(header.widest or width, last)
  end
  local names, seen = {}, {}
  for j = 1, header.widest or width do
    names[j] = header[j] == "" and "column " .. j or unguarded(header[j]) or header[j]
    if seen[names[j]] then check.fail('%s, line %d: the column "%s" appears twice', path, header.line, names[j]) end
    seen[names[j]] = true
  end
  return names
end

---The decimal mark for cells such as 1,234 that could have either: the one that the other cells agree on.
---@param body apolune.Record[]
---@param separator string
---@return apolune.DecimalMark?
local function detect_decimal_mark(body, separator)
  local seen = {}
  for _, record in ipairs(body) do
    for _, cell in ipairs(record) do
      local evidence = (not seen["."] or cell:find(",", 1, true)) and numbers.evidence(cell)
      if evidence then
        seen[evidence == "either" and cell:find(",", 1, true) and "doubtful comma" or evidence] = true
      end
    end
  end
  if seen["."] ~= seen[","] then return seen["."] and "." or "," end
  if seen["."] then return separator == "," and not seen["doubtful comma"] and "." or nil end
  return separator ~= ";" and not seen["doubtful comma"] and "." or nil
end

---@param path string
---@param options? { separator?: string, decimal?: apolune.DecimalMark }
---@return table[] rows keyed by the headers; a cell is a number, text, or nil where blank
---@return string[] columns the headers in order
return function(path, options)
  options = check.options("apo.read_table", options, { "separator", "decimal" })
  local text = read_text(check.text("apo.read_table: the path", path))
  local hinted, after_hint = text:match '^"?sep=([^"\r\n])"?[^\r\n]*()'
  if hinted then text = text:sub(after_hint) end
  local separator = options.separator or hinted or detect_separator(text)
  if type(separator) ~= "string" or not separator:find '^[^"\r\n]$' then
    check.refuse("separator", "one character", separator)
  end
  local records, bad_line = split(text, separator)
  if bad_line then check.fail("%s, line %d: a quote is misplaced or never closed", path, bad_line) end
  if #records == 0 then check.fail("%s is empty", path) end

  local at = find_header(records)
  local header, body = records[at], table.move(records, at + 1, #records, 1, {})
  if count_numbers(header) == #header then
    check.fail("%s, line %d: expected a header of column names, got numbers", path, header.line)
  end
  local names = column_names(path, header, body)
  local mark = options.decimal and check.choice("decimal", options.decimal, { ".", "," })
    or detect_decimal_mark(body, separator)
  return tables.map(body, function(record)
    local row = {}
    for j, name in ipairs(names) do
      local cell = record[j] or ""
      local own_mark = mark or numbers.evidence(cell) or "."
      if own_mark == "either" then
        check.fail(
          '%s, line %d, column "%s": %s could have decimals or thousands; give the option decimal = "," or "."',
          path,
          record.line,
          name,
          cell
        )
      end
      if cell ~= "" then row[name] = numbers.parse(cell, own_mark) or unguarded(cell) or cell end
    end
    return row
  end),
    names
end
