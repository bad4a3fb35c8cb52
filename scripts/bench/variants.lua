-- Times each set of vector instructions on one thread, then the widest on two, each in a process of its own.
--   build/apolune scripts/bench/variants.lua [--n 200] [--d 6] [--repeats 11] [--seed N]
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local common = require "common"

if arg[1] == "--child" then
  local machine = apo.machine()
  return print(machine.simd, machine.threads, table.unpack(common.time_tasks(common.child_arguments())))
end

local options = common.start { n = 200, d = 6, repeats = 11 }

---@param simd string
---@param threads integer
---@param reference? number[] seconds to compare with
---@return number[]? seconds nil where the machine lacks the instructions or the processors
local function measure(simd, threads, reference)
  local environment = ("APOLUNE_SIMD=%s APOLUNE_THREADS=%d"):format(simd, threads)
  local output = common.child(environment, options.n, options.d, options.seed, options.repeats)
  local used_simd, used_threads, times = output:match "^(%S+)%s+(%d+)(.*)"
  if used_simd ~= simd or tonumber(used_threads) ~= threads then
    common.printf("%-8s %7d  not available here", simd, threads)
    return nil
  end
  local seconds, cells = {}, {}
  for text in times:gmatch "%S+" do
    local i = #seconds + 1
    seconds[i] = tonumber(text)
    cells[i] = ("%10.2f %5.2fx"):format(1e3 * seconds[i], (reference or seconds)[i] / seconds[i])
  end
  common.printf("%-8s %7d %s", simd, threads, table.concat(cells, " "))
  return seconds
end

print "simd     threads     fit ms        predict ms        suggest ms"
local baseline = measure("baseline", 1)
local widest, one_thread = "baseline", baseline
for _, simd in ipairs { "avx2", "avx512" } do
  local seconds = measure(simd, 1, baseline)
  if seconds then
    widest, one_thread = simd, seconds
  end
end
measure(widest, 2, one_thread)
print "\nSpeed-ups on one thread are over the baseline; on two, over the same instructions on one."
