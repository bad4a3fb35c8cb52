---Numbers as spreadsheets write them: with a decimal point or comma, and perhaps with grouped thousands.
local core = require "apolune.core"

local numbers = { parse = core.read_number }

---@alias apolune.DecimalMark "."|","

---@param text string
---@return number? value under whichever decimal mark makes it one, and under the point if both do
function numbers.is_one(text) return numbers.parse(text, ".") or numbers.parse(text, ",") end

---@param text string such as 85%, 1.2e-3 M or $1,200
---@return string? digits
---@return string? unit
function numbers.split_unit(text)
  text = text:gsub("^\u{2212}", "-"):gsub("\u{202F}", "\u{A0}")
  text = text:gsub("%f[%D]\u{A0}(%d%d%d)%f[%D]", "%1"):gsub("\u{A0}", " ") -- before three digits it groups them
  for _, sign in ipairs { "$", "€", "£", "¥" } do
    if text:sub(1, #sign) == sign then return text:match("^%s*(.*)", #sign + 1), sign end
  end
  local digits, rest = text:match "^([-+.,%d]+[eE][-+]?%d+)%s*(.*)"
  if not digits then
    digits, rest = text:match "^([-+.,%d]+)%s*(.*)"
  end
  if digits and rest:find "^[^%d.,]" then return digits, rest end
  return nil, nil
end

---The decimal mark that a cell proves, or "either" if it is a different number under each.
---@param text string
---@return apolune.DecimalMark|"either"|nil
function numbers.evidence(text)
  local with_point, with_comma = numbers.parse(text, "."), numbers.parse(text, ",")
  if with_point == with_comma then return nil end
  return with_point and with_comma and "either" or with_point and "." or ","
end

---The decimal mark of a table or of one column; nil if each cell must speak for itself.
---@param body string[][]
---@param separator string
---@param column? integer
---@return apolune.DecimalMark?
function numbers.common_mark(body, separator, column)
  local has_point, has_comma, has_doubtful_comma = core.decimal_marks(body, column)
  if has_point ~= has_comma then return has_point and "." or "," end
  -- Without proof 1.234 has decimals, except between semicolons, the sign of a country that writes 1,234.
  return not (has_comma or has_doubtful_comma or separator == ";") and "." or nil
end

local MONTHS = "jan feb mar mär mrz apr may mai jun jul aug sep sept oct okt nov dec dez "
  .. "january february march april june july august september october november december"
local TRUTHS = { ["true"] = true, ["false"] = true, wahr = true, falsch = true, vrai = true, faux = true }

---Whether a spreadsheet may take text for a date, a time, a share or money: apart from digits and signs, it has
---at most a month, an exponent or a half of the day.
---@param text string
---@return boolean
local function looks_like_a_value(text)
  if not text:find "%d" or text:find "^[<>]" then return TRUTHS[text:lower()] or text:find "^#" ~= nil end
  local word, more = text:lower():gsub("€", ""):gsub("£", ""):match "^[%d%s%p]*([%a\128-\255]*)[%d%s%p]*(.?)"
  if more ~= "" then return false end
  if word == "e" or word == "t" then return text:find "^[%d.,]" ~= nil end
  return word == "" or (" am pm " .. MONTHS .. " "):find(" " .. word .. " ", 1, true) ~= nil
end

---Whether text needs a leading apostrophe to stay text: a spreadsheet would run it or convert it, or anyone read it
---as a number.
---@param text string
---@return boolean
function numbers.needs_guard(text)
  text = text:match "^'*(.*)"
  if text:find "^sep=" or text:find "^\u{FEFF}" then return true end -- as a file's first cell, it would be dropped
  return text:find "^%s*[-=+@]" ~= nil or looks_like_a_value(text) or numbers.is_one(text) ~= nil
end

return numbers
