---Numbers as spreadsheets write them: with a decimal point or comma, and perhaps with grouped thousands.
local core = require "apolune.core"

local numbers = {}

---@alias apolune.DecimalMark "."|","

---Takes out a typeset minus sign, and the unbreakable spaces that group thousands.
---@param text string
---@return string
local function plain(text)
  if not text:find "[\xC2\xE2]" then return text end
  return (text:gsub("^\u{2212}", "-"):gsub("\u{202F}", "\u{A0}"):gsub("%f[%D]\u{A0}(%d%d%d)%f[%D]", "%1"))
end

---@param text string with a decimal point
---@return number?
local function ungrouped(text)
  local value = core.parse_number(text)
  return value and value % 1 == 0 and not text:find "[.eE]" and math.tointeger(tonumber(text)) or value
end

---@param text string
---@param mark apolune.DecimalMark
---@return number?
function numbers.parse(text, mark)
  local usual = mark == "." and ungrouped(text)
  if usual then return usual end
  text = plain(text)
  if not text:find "^[-+.,%d]" then return nil end
  local group = mark == "." and "," or "."
  if text:find(group, 1, true) then
    local sign, whole, rest = text:match("^([-+]?)([1-9][%d" .. group .. "]*)(.*)$")
    local groups = whole and whole:match("^%d%d?%d?(%" .. group .. ".*)")
    if not groups or groups:gsub("%" .. group .. "%d%d%d", "") ~= "" or rest:find(group, 1, true) then return nil end
    text = sign .. whole:gsub("%" .. group, "") .. rest
  end
  return ungrouped(mark == "," and text:gsub(",", ".") or text)
end

---@param text string
---@return boolean
function numbers.is_one(text) return (numbers.parse(text, ".") or numbers.parse(text, ",")) ~= nil end

---@param text string such as 85%, 1.2e-3 M or $1,200
---@return string? digits
---@return string? unit
function numbers.split_unit(text)
  text = plain(text):gsub("\u{A0}", " "):gsub("\u{202F}", " ")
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
  if not plain(text):find "^[-+]?%d*[.,]" then return nil end
  local with_point, with_comma = numbers.parse(text, "."), numbers.parse(text, ",")
  return with_point and with_comma and "either" or with_point and "." or with_comma and "," or nil
end

---@param cell string
---@return string word without the sign of a bound or a share; empty if there are several
local function bare(cell)
  local word, more = cell:match "^[<>=%s]*([^%s%%]*)%s*%%?(.?)" -- an anchor at the end would backtrack
  return more == "" and word or ""
end

---The decimal mark of a whole table; nil if each cell must speak for itself.
---@param body string[][]
---@param separator string
---@return apolune.DecimalMark?
function numbers.common_mark(body, separator)
  local proven, doubtful_comma = {}, false
  for _, record in ipairs(body) do
    local can_tell = not proven["."] or table.concat(record):find(",", 1, true)
    for _, cell in ipairs(can_tell and record or {}) do
      local has_comma = cell:find(",", 1, true) ~= nil
      local evidence = (has_comma or not proven["."] and cell:find(".", 1, true)) and numbers.evidence(bare(cell))
      if evidence then proven[evidence] = true end
      doubtful_comma = doubtful_comma or has_comma and evidence == "either"
    end
  end
  if proven["."] ~= proven[","] then return proven["."] and "." or "," end
  -- Without proof 1.234 has decimals, except between semicolons, the sign of a country that writes 1,234.
  return not (proven[","] or doubtful_comma or separator == ";") and "." or nil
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
  return text:find "^%s*[-=+@]" ~= nil or looks_like_a_value(text) or numbers.is_one(text)
end

return numbers
