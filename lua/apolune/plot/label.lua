---The words and numbers on a figure.
local check = require "apolune.base.check"
local core = require "apolune.core"
local markup = require "apolune.plot.markup"
local tables = require "apolune.base.tables"

local label = {}

---A generous mean width of a letter, in pixels. An SVG file cannot measure its own text.
local LETTER = 6.7

---@param text string
---@return number
function label.width(text) return LETTER * (utf8.len(text) or #text) end

---@param text string
---@param room number
---@return string
function label.fitted(text, room)
  if label.width(text) <= room then return text end
  return text:sub(1, (utf8.len(text) and utf8.offset(text, math.max(2, math.floor(room / LETTER))) or 2) - 1) .. "…"
end

---@param item { name?: string, unit?: string }
---@return string
function label.of(item) return (item.name or "") .. (item.unit and (" (%s)"):format(item.unit) or "") end

---A number with the digits that its uncertainty leaves meaningful.
---@param value number
---@param doubt? number half of an interval
---@return string
function label.rounded(value, doubt)
  if value - value ~= 0 then return value > 0 and "∞" or value < 0 and "-∞" or "-" end
  doubt = math.max(doubt and doubt - doubt == 0 and doubt or 1e-2 * math.abs(value), 1e-13 * math.abs(value), 1e-300)
  local step = 10.0 ^ (math.floor(math.log(doubt, 10)) - 1)
  return core.format_number((value / step + 0.5) // 1 * step + 0.0, 15)
end

---Cells are compared with each other, so all are rounded alike, to about a hundredth of their range.
---@param z any[][] numbers, or `false`
---@return (string|false)[][]
function label.grid(z)
  local least, greatest = math.huge, -math.huge
  for _, row in ipairs(z) do
    for _, value in ipairs(tables.filter(row, check.is_finite)) do
      least, greatest = math.min(least, value), math.max(greatest, value)
    end
  end
  local doubt = greatest > least and (greatest - least) / 3 or nil
  return tables.map(z, function(row)
    return tables.map(row, function(value) return value and label.rounded(value, doubt) end)
  end)
end

---@param x number
---@param y number of the middle of the letters
---@param content any
---@param style? { anchor?: string, angle?: number, fill?: string, weight?: string }
---@return apolune.Markup
function label.text(x, y, content, style)
  style = style or {}
  return markup.tag("text", {
    x = x,
    y = y,
    dy = "0.35em",
    fill = style.fill,
    ["text-anchor"] = style.anchor,
    ["font-weight"] = style.weight,
    transform = style.angle and ("rotate(%d %s %s)"):format(style.angle, markup.pixel(x), markup.pixel(y)),
  }, content)
end

return label
