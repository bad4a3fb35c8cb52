---Numbers and tables as text for people.
local core = require "apolune.core"
local tables = require "apolune.base.tables"

local text = {}

---@param value? apolune.Level
---@param digits? integer
---@return string blank for nil
function text.value(value, digits)
  if type(value) ~= "number" then return value or "" end
  if math.type(value) == "integer" or value - value ~= 0 then return tostring(value) end
  local shown = core.format_number(value + 0.0, digits or 5)
  return shown:find "e%+0" and core.format_number(math.floor(value + 0.5)) or shown
end

---@param value? number from 0 to 1
---@return string in four decimals, whatever the locale
function text.probability(value)
  if not value then return "" end
  local count = math.floor(value * 1e4 + 0.5)
  return value < 1e-4 and "<0.0001" or ("%d.%04d"):format(count // 10000, count % 10000)
end

---@param lower? apolune.Level
---@param upper? apolune.Level
---@return string
function text.span(lower, upper) return lower and ("%s to %s"):format(text.value(lower), text.value(upper)) or "" end

---@param list any[]
---@param most? integer to name, 12 by default; the rest are counted
---@param separator? string
---@return string
function text.listed(list, most, separator)
  most = most or 12
  local shown = table.concat(list, separator or ", ", 1, math.min(#list, most))
  return #list > most and ("%s and %d more"):format(shown, #list - most) or shown
end

---The first column is set to the left and the others to the right. One with nothing under its heading is left out.
---@param headings string[]
---@param rows string[][]
---@return string
function text.table(headings, rows)
  local all = tables.map(tables.joined({ headings }, rows), function(row)
    return tables.map(headings, function(_, j) return ((row[j] or ""):gsub("%c", " ")) end)
  end)
  local widths = tables.map(headings, function(_, j)
    local width, is_used = 0, false
    for i, row in ipairs(all) do
      width, is_used = math.max(width, utf8.len(row[j]) or #row[j]), is_used or i > 1 and row[j] ~= ""
    end
    return is_used and width
  end)
  local lines = tables.map(all, function(row)
    local cells = { "" }
    for j, cell in ipairs(row) do
      local gap = widths[j] and (" "):rep(widths[j] - (utf8.len(cell) or #cell))
      cells[#cells + 1] = gap and (j == 1 and cell .. gap or gap .. cell) or nil
    end
    return table.concat(cells, "  "):match "^(.*%S)" or ""
  end)
  return table.concat(lines, "\n")
end

---@param names string[] of the responses
---@param intervals table<string, apolune.Interval>
---@param confidence number
---@return string
function text.intervals(names, intervals, confidence)
  local level = text.value(100 * confidence) .. "%"
  local rows = tables.map(names, function(name)
    local own = intervals[name]
    local place = own.outside and "outside the region studied" or ""
    return {
      name,
      text.value(own.mean),
      text.span(own.lower, own.upper),
      text.span(own.run_lower, own.run_upper),
      place,
    }
  end)
  return text.table({ "response", "predicted", level .. " for the mean", level .. " for one run", "" }, rows)
end

---Makes a result print itself.
---@generic T: table
---@param result T
---@param write fun(result: T): string
---@return T
function text.printable(result, write) return setmetatable(result, { __tostring = write }) end

return text
