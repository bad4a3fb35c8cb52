-- What the C interface and `serve` add to a suggestion, against the same asks made in Lua; and how long a cancel
-- takes, at moments spread over an ask. The campaign has 6 factors and is in memory.
--   build/apolune scripts/bench/interfaces.lua [--repeats 5] [--asks 21] [--cancels 20] [--seed N]
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local common = require "common"

local options = common.start { asks = 21, cancels = 20 }
local here, build = arg[0]:match "^(.*)/", arg[-1]:match "^(.*)/"
local host, script = build .. "/interfaces", build .. "/interfaces.lua"
local COMPILE = "cc -O2 -D_GNU_SOURCE -I'%s/../../engine/include' '%s/interfaces.c' -L'%s' -lapolune"
assert(os.execute((COMPILE .. " -Wl,-rpath,'$ORIGIN' -o '%s'"):format(here, here, build, host)))

---@param runs integer
local function write_script(runs)
  local data, file <close> = common.data(runs, 6, options.seed), assert(io.open(script, "w"))
  file:write [[
local apo, factors = require "apolune", {}
for j = 1, 6 do factors[j] = apo.continuous("x" .. j, 0, 1) end
local c = apo.campaign { factors = factors, responses = { apo.minimize "y" } }
]]
  for i, x in ipairs(data.x) do
    file:write(("c:add({ x1 = %q, x2 = %q, x3 = %q, x4 = %q, x5 = %q, x6 = %q }, "):format(table.unpack(x)))
    file:write(("%q)\n"):format(data.y[i]))
  end
  file:write "return c\n"
end

---@param mode string
---@param runs integer
---@param count integer
---@return number median
---@return number longest
local function measure(mode, runs, count)
  local pipe <close> = assert(io.popen(("'%s' %s '%s' %d %d '%s'"):format(host, mode, script, runs, count, arg[-1])))
  local median, longest = pipe:read("n", "n")
  return assert(median, "the host failed"), longest
end

print " runs   Lua ms   C adds ms      %   serve adds ms      %"
for _, runs in ipairs { 20, 200 } do
  write_script(runs)
  local least = { lua = math.huge, c = math.huge, serve = math.huge }
  for _ = 1, options.repeats do
    for mode, time in pairs(least) do
      least[mode] = math.min(time, (measure(mode, runs, options.asks)))
    end
  end
  local c, serve = least.c - least.lua, least.serve - least.lua
  common.printf(
    "%5d %8.2f %11.2f %6.1f %15.2f %6.1f",
    runs,
    least.lua,
    c,
    100 * c / least.lua,
    serve,
    100 * serve / least.lua
  )
end

print "\n runs   cancel: median ms   longest ms"
for _, runs in ipairs { 200, 2000 } do
  write_script(runs)
  common.printf("%5d %19.2f %12.2f", runs, measure("cancel", runs, options.cancels))
end
