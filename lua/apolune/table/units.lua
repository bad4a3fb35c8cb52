---Units as people spell them.
local words = require "apolune.table.words"

local units = {}

local PREFIX = "^[pnumcdhkMG]"
local SYMBOLS =
  words.set "g, l, L, m, M, N, mol, s, Pa, bar, V, A, W, J, Hz, K, S, U, Da, eV, cal, Wh, Ah, ohm, Ω, rad"
local NAMES = words.set [[
  %, ‰, $, €, £, ¥, Å, c, f, h, hr, hrs, d, min, mins, sec, eq, equiv, equivs, rpm, ppm, ppb, psi, atm, torr, mmhg, cp
  au, wt, vol, w, v, ee, area, ml, ul, usd, eur, gbp, chf, sccm, celsius, kelvin, fahrenheit, degree, degrees, percent
  second, seconds, minute, minutes, hour, hours, day, days, gram, grams, molar, equivalents
]]

---@param unit? string
---@return string words to follow "a number" in a message
function units.phrase(unit) return unit and " in " .. unit or "" end

---@param text string
---@return string unit without the brackets around it
function units.bare(text) return text:match "^%(([^()]*)%)$" or text:match "^%[(.*)%]$" or text end

---What is left of a unit when its spelling is ignored. Letter case is kept, since mM is not MM.
---@param unit string
---@return string
local function plain(unit)
  unit = unit:gsub("℃", "C"):gsub("°", ""):gsub("º", ""):gsub("^deg%.?%s*([CF])$", "%1")
  return (unit:gsub("µ", "u"):gsub("μ", "u"))
end

---@param a string
---@param b string
---@return boolean
function units.is_same(a, b)
  a, b = plain(a):gsub("%s", ""):gsub("^deg", ""), plain(b):gsub("%s", ""):gsub("^deg", "")
  local has_prefix = (a:find "^[mM]." or b:find "^[mM].") and not a:lower():find "^m[oi][ln]"
  return a == b or a:lower() == b:lower() and not (has_prefix and a:sub(1, 1) ~= b:sub(1, 1))
end

---Whether text is made of well-known units, as are mL/min, mol% and g cm^-3.
---@param text string
---@return boolean
function units.is_known(text)
  if #text > 40 or text:find "^[-+<>%d]" and not text:find "^1/" or words.is_missing(text) then return false end
  if text:lower():gsub("%p", "") == "nd" then return false end -- not detected
  local parts =
    plain(text):gsub("%%", " %% "):gsub("·", " "):gsub("⁻", ""):gsub("¹", ""):gsub("²", ""):gsub("³", "")
  local is_known = text == "°"
  for part in parts:gsub("%.", ""):gmatch "[^%s%d/*^()-]+" do
    if not (SYMBOLS[part] or SYMBOLS[part:gsub(PREFIX, "")] or NAMES[part:lower()]) then return false end
    is_known = true
  end
  return is_known
end

return units
