-- Plates from large spaces: processor time and peak memory of one ask.
--   build/apolune scripts/bench/plate.lua [RUNS]
local apo = require "apolune"

local FACTORS, LEVELS, RESULTS = 20, 10, 300

---@return number mebibytes
local function peak_memory()
  local status <close> = assert(io.open "/proc/self/status")
  return status:read("a"):match "VmHWM:%s*(%d+)" / 1024
end

---@param kind "categorical"|"discrete"
---@param size integer
---@param batch? table
---@return number seconds
local function timed_ask(kind, size, batch)
  local random, factors, effects = apo.random(os.time()), {}, {}
  for j = 1, FACTORS do
    local levels, name = {}, "f" .. j
    effects[name] = {}
    for k = 1, LEVELS do
      levels[k] = kind == "discrete" and k or "level " .. k
      effects[name][levels[k]] = random:normal() / j
    end
    factors[j] = apo[kind](name, levels)
  end
  local campaign = apo.campaign { factors = factors, responses = { apo.maximize "y" }, batch = batch }
  for _, settings in ipairs(campaign:spread(RESULTS)) do
    local y = 0.05 * random:normal()
    for name, level in pairs(settings) do
      y = y + effects[name][level]
    end
    campaign:add(settings, y)
  end
  local began = os.clock()
  assert(#campaign:ask(size) == size)
  return os.clock() - began
end

print "factors,runs,layout,seconds,peak_mib"
for _, size in ipairs { tonumber(arg[1]) or 96 } do
  for _, kind in ipairs { "categorical", "discrete" } do
    for _, batch in ipairs { false, { size = size, shared = "f1", per_column = "f2", controls = 2, replicates = 4 } } do
      local seconds = timed_ask(kind, size, batch or nil)
      print(("%s,%d,%s,%.2f,%.0f"):format(kind, size, batch and "plate" or "free", seconds, peak_memory()))
    end
  end
end
