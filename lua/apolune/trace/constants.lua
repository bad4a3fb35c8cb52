---The constants of a Lua function, read from its compiled form (ldump.c of Lua 5.4).

---The bytes before the function itself; and those for its parameters and registers.
local HEADER, SIZES = 32, 3
local INSTRUCTION = 4
local FORMATS, IS_STRING = { [3] = "j", [19] = "n" }, { [4] = true, [20] = true }

---@type table<function, (number|string)[]>
local known = setmetatable({}, { __mode = "k" })

---@param f function
---@return (number|string)[] constants with gaps for nil, true and false
local function constants_of(f)
  if known[f] then return known[f] end
  local chunk, at, constants = string.dump(f, true), HEADER + 1, {}
  local function count() -- seven bits to a byte, and the top bit marks the last
    local value = 0
    repeat
      local byte = chunk:byte(at)
      value, at = value << 7 | byte & 0x7F, at + 1
    until byte >= 0x80
    return value
  end
  for _ = 1, 3 do -- the source, which is left out, and the first and last line
    count()
  end
  at = at + SIZES
  local instructions = count()
  at = at + INSTRUCTION * instructions
  for k = 1, count() do
    local tag = chunk:byte(at)
    at = at + 1
    local format = FORMATS[tag] or IS_STRING[tag] and "c" .. count() - 1
    if format then
      constants[k], at = string.unpack(format, chunk, at)
    end
  end
  known[f] = constants
  return constants
end

-- The format is private, so it is tried on a known function. The module is false if that fails.
local ok, sample = pcall(constants_of, function(a) return a == true or a == "text" or a == 0.5 or a == 1000 end)
return ok and sample[2] == "text" and sample[3] == 0.5 and sample[4] == 1000 and constants_of
