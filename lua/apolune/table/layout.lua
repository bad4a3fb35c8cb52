---Finds the table in the text of a CSV file: its separator, its header and its rows.
local check = require "apolune.check"
local core = require "apolune.core"
local numbers = require "apolune.table.numbers"
local tables = require "apolune.tables"

local MOST_LINES, MOST_COLUMNS, MOST_CELLS = 2000000, 100000, 20000000
local SAMPLE_BYTES, LONGEST_TITLE = 1 << 16, 30
local SEPARATORS = "\t;,"

---@alias apolune.Record { [integer]: string, line: integer }

local layout = {}

---@param cell string
---@return boolean
local function is_filled(cell) return cell ~= "" end

---The separator under which the quotes make sense for longest, and the fewest cells of text hold another one.
---@param sample string
---@return string
local function detect_separator(sample)
  local best, farthest, fewest = ",", 0, math.huge
  for separator in SEPARATORS:gmatch "." do
    local records, bad_line = core.split_csv(sample, separator, MOST_LINES, MOST_CELLS)
    local others, reached, unsplit = "[" .. SEPARATORS:gsub(separator, "") .. "]", bad_line or math.maxinteger, 0
    for _, record in ipairs(records) do
      unsplit = unsplit
        + #tables.filter(record, function(cell) return cell:find(others) and not numbers.is_one(cell) end)
    end
    if reached > farthest or reached == farthest and unsplit < fewest then
      best, farthest, fewest = separator, reached, unsplit
    end
  end
  return best
end

---@param record apolune.Record?
---@return boolean
local function has_number(record) return #tables.filter(record or {}, numbers.is_one) > 0 end

---Lines above the header are a title. A later line is taken for the header only if it holds no number and shows
---two signs of three: it is wider than all above, it stands apart from them, the first numbers come right below.
---Without the first sign it could be a row of text, so only one line of title is allowed for.
---@param records apolune.Record[]
---@return integer
local function find_header(records)
  local header, widest, numbers_above = 1, 0, false
  for i = 1, math.min(#records, LONGEST_TITLE) do
    local record = records[i]
    local width = #tables.filter(record, is_filled)
    if has_number(record) then
      numbers_above = true
    elseif i > 1 and width >= math.max(widest, 2) then
      local wider, apart = width > widest, widest == 1 or record.line > records[i - 1].line + 1
      local numbers_begin = not numbers_above and has_number(records[i + 1])
      if wider and apart or numbers_begin and (wider or apart and i == 2) then header = i end
    end
    widest = math.max(widest, width)
  end
  return header
end

---@param record apolune.Record
---@return integer
local function last_filled(record)
  local last = #record
  while record[last] == "" do
    last = last - 1
  end
  return last
end

---How many columns are in use. Spreadsheets add empty ones at the end of some lines.
---@param path string
---@param header apolune.Record
---@param body apolune.Record[]
---@return integer
local function count_columns(path, header, body)
  local named = last_filled(header)
  local used = named
  for _, record in ipairs(body) do
    used = math.max(used, last_filled(record))
    if #record < named or used > #header then
      local message = "%s, line %d has %d fields, but the header on line %d has %d"
      check.fail(message, path, record.line, #record, header.line, #header)
    end
  end
  return used
end

---@param path string
local function refuse_size(path)
  check.fail("%s: a table is limited to %d lines, %d columns and %d cells", path, MOST_LINES, MOST_COLUMNS, MOST_CELLS)
end

---@param path string for errors
---@param text string
---@param separator? string
---@return apolune.Record header with one cell for each column
---@return apolune.Record[] body
---@return string separator
function layout.find(path, text, separator)
  local hinted, after_hint = text:match '^"?sep=([^"\r\n\128-\255])"?[^\r\n]*()'
  if hinted then text = text:sub(after_hint) end
  separator = separator or hinted or detect_separator(text:sub(1, SAMPLE_BYTES))
  local records, bad_line = core.split_csv(text, separator, MOST_LINES, MOST_CELLS)
  if not records then refuse_size(path) end
  for _, record in ipairs(records) do
    if #record > MOST_COLUMNS then refuse_size(path) end
  end
  if bad_line then check.fail("%s, line %d: a quote is misplaced or never closed", path, bad_line) end
  if #records == 0 then check.fail("%s is empty", path) end
  local at = find_header(records)
  local header, body = records[at], table.move(records, at + 1, #records, 1, {})
  if #tables.filter(header, numbers.is_one) == #header then
    check.fail("%s, line %d: expected a header of column names, got numbers", path, header.line)
  end
  local count = count_columns(path, header, body)
  if count * #body > MOST_CELLS then refuse_size(path) end -- short rows are filled up
  -- A separator that separates nothing says nothing of the decimal mark.
  return table.move(header, 1, count, 1, { line = header.line }), body, #header > 1 and separator or "\t"
end

return layout
