-- A yield with a diagonal ridge. Changing one factor at a time stalls on its side; a quadratic fitted to nine runs
-- finds the peak at (0.5, 0.5).
--   build/apolune examples/ridge.lua
local apo = require "apolune"

---@param t number
---@param c number
---@return number
local function yield(t, c)
  local along, across = (t + c - 1) / math.sqrt(2), (t - c) / math.sqrt(2)
  return math.exp(-(along ^ 2 / 0.5 + across ^ 2 / 0.05))
end

---@param f fun(x: number): number
---@return number the best of 120 settings from 0 to 1
local function scan(f)
  local best = 0.0
  for i = 1, 119 do
    if f(i / 119) > f(best) then best = i / 119 end
  end
  return best
end

local t = scan(function(x) return yield(x, 0.15) end)
local c = scan(function(x) return yield(t, x) end)

local design = apo.doe.factorial {
  factors = { apo.continuous("T", 0.2, 0.8), apo.continuous("C", 0.2, 0.8) },
  levels = 3,
}
for _, run in ipairs(design.runs) do
  run.yield = yield(run.T, run.C)
end
local fit = apo.doe.fit { design = design, response = "yield", model = "quadratic" }
local best = assert(fit:maximize()).settings

print(fit)
print()
print(fit:canonical())
print()
print(("One factor at a time: T = %.2f, C = %.2f, yield %.2f"):format(t, c, yield(t, c)))
print(("Nine runs:            T = %.2f, C = %.2f, yield %.2f"):format(best.T, best.C, yield(best.T, best.C)))
