---Loads the target that APOLUNE_FUZZ names, and returns its functions. With an argument, it writes the target's
---seeds and dictionary into the folder APOLUNE_FUZZ_FOLDER instead.
package.path = "tests/?.lua;" .. package.path
local fuzz = require "fuzz.fuzz"

---@type { seeds: fun(): string[], words: string[], try: fun(bytes: string) }
local target = require("fuzz." .. os.getenv "APOLUNE_FUZZ")

local ODD = fuzz.words '0 -1 0.5 1e308 -1e308 1e-320 9223372036854775807 x "x" "" [] {} [[]] [1] {"a":1} true null'
local TOKENS = { '%b""', "%b[]", "%b{}", "[%w._-]+", "[%w._-]+", "[^\n]*\n", '"%w+":[^,}]*,' }

---Replaces a token by an odd value, a word of the target's, another token or nothing.
local function mutate(bytes, seed)
  math.randomseed(seed)
  local function pick(list) return list[math.random(#list)] end
  local kind = pick(TOKENS)
  local first, last = bytes:find(kind, math.random(#bytes + 1))
  local other = bytes:match(kind, math.random(#bytes + 1)) or ""
  local new = pick { pick(ODD), pick(ODD), pick(target.words), other, "" }
  return first and bytes:sub(1, first - 1) .. new .. bytes:sub(last + 1) or bytes .. new
end

if not ... then return target.try, mutate end

for i, seed in ipairs(target.seeds()) do
  fuzz.write("corpus/seed" .. i, seed)
end
local lines = {}
for i, word in ipairs(target.words) do
  lines[i] = '"' .. word:gsub("%W", function(byte) return ("\\x%02x"):format(byte:byte()) end) .. '"\n'
end
fuzz.write("dictionary", table.concat(lines))
