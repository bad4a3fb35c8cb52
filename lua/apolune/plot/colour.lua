---Colours that stay distinct under the common kinds of colour blindness.
local colour = {}

---Okabe and Ito's palette, without its yellow, which is faint on white.
colour.SERIES = { "blue", "vermilion", "green", "purple", "orange", "sky", "black" }
colour.NAMED = {
  blue = "#0072b2",
  vermilion = "#d55e00",
  green = "#009e73",
  purple = "#cc79a7",
  orange = "#e69f00",
  sky = "#56b4e9",
  black = "#1c2430",
  grey = "#8a939e",
  white = "#ffffff",
}

---Stops along viridis, whose lightness rises evenly, so that it also prints in grey.
local RAMP = { 0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725 }

---@param share number from 0 to 1
---@return string
function colour.ramp(share)
  local place = math.max(0, math.min(1, share)) * (#RAMP - 1)
  local below, mixed = math.min(math.floor(place), #RAMP - 2), 0
  for shift = 0, 16, 8 do
    local from, to = RAMP[below + 1] >> shift & 255, RAMP[below + 2] >> shift & 255
    mixed = mixed | math.floor(from + (to - from) * (place - below) + 0.5) << shift
  end
  return ("#%06x"):format(mixed)
end

return colour
