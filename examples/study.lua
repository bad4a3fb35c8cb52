-- One study through all three stages, on a simulated reaction: screen seven factors, map the three that matter, and
-- prove the ranges in which the process may be run.
--   build/apolune examples/study.lua
local apo = require "apolune"

local LIMITS = { yield = { min = 78 }, impurity = { max = 2.5 } }
local CONTROL = { temperature = 0.5, equivalents = 0.01 }

local factors = {
  apo.continuous("temperature", 60, 100, { unit = "°C", step = 0.5 }),
  apo.continuous("time", 2, 8, { unit = "h", step = 0.1 }),
  apo.continuous("equivalents", 1, 2, { step = 0.01 }),
  apo.continuous("stirring", 200, 600, { unit = "rpm" }),
  apo.continuous("water", 0, 0.5, { unit = "%" }),
  apo.continuous("addition", 10, 60, { unit = "min" }),
  apo.categorical("supplier", { "A", "B" }),
}

local random = apo.random(1)

---The laboratory, which writes its results beside the settings.
---@param run table
---@return table
local function measure(run)
  local heat, time, excess = (run.temperature - 80) / 20, (run.time - 5) / 3, (run.equivalents - 1.5) / 0.5
  local bend = 6 * heat ^ 2 + 3 * time ^ 2 + 3 * excess ^ 2 + 2 * heat * time
  run.yield = 84 + 6 * heat + 4 * time + 4 * excess - bend + 0.6 * random:normal()
  run.impurity = 1.2 * math.exp(0.6 * heat + 0.4 * time + 0.3 * excess + 0.04 * random:normal())
  return run
end

---@param design apolune.Design
---@return apolune.Design
local function carry_out(design)
  for _, run in ipairs(design.runs) do
    measure(run)
  end
  return design
end

print "== Screening ==\n"
local screen = carry_out(apo.doe.fractional { factors = factors, runs = 16, centre_points = 4 })
local first = apo.doe.fit { design = screen, response = "yield", model = "linear" }
print(first)
local active, names = {}, {}
for _, factor in ipairs(factors) do
  if first.anova.terms[factor.name].p < 0.05 then
    active[#active + 1], names[#names + 1] = factor, factor.name
  end
end
table.sort(names)
print("\nActive: " .. table.concat(names, ", "))

print "\n== Optimization ==\n"
local surface = carry_out(apo.doe.central_composite { factors = active, alpha = "face", centre_points = 6 })
local yield = apo.doe.fit({ design = surface, response = "yield" }):reduce()
print(apo.doe.fit({ design = surface, response = "impurity" }):box_cox())
local impurity = apo.doe.fit({ design = surface, response = "impurity", transform = "log" }):reduce()
print(("\n%s\n\n%s\n"):format(yield, yield:canonical()))
local profiler = apo.doe.profiler { models = { yield, impurity }, limits = LIMITS, control = CONTROL }
local best = assert(profiler:optimize {
  desirability = { yield = { worst = 78, best = 90 }, impurity = { worst = 2.5, best = 0.5 } },
})
print(best)

print "\n== Robustness ==\n"
local setpoint = best.settings
local spread = profiler:propagate(setpoint).yield
print(
  ("Control error moves the yield by an sd of %.2f, beside noise of %.2f.\n"):format(
    spread.transmitted_sd,
    spread.noise_sd
  )
)
print(profiler:map { factors = { "temperature", "time" }, at = setpoint, points = 17 })
local box = assert(profiler:box(setpoint))
print(("\n%s\n"):format(box))

-- The usual shortcut moves each factor as far as it can go while the others stay at the setpoint.
local ranges = {}
for _, factor in ipairs(active) do
  local at, allowed = {}, {}
  for _, name in ipairs(names) do
    at[name] = setpoint[name]
  end
  for i = 0, 20 do
    at[factor.name] = factor.lower + i * (factor.upper - factor.lower) / 20
    if profiler:probability(at) >= 0.95 then allowed[#allowed + 1] = at[factor.name] end
  end
  ranges[factor.name] = { allowed[1], allowed[#allowed] }
end
local naive = profiler:worst(ranges)
print("Ranges found one factor at a time:\n" .. tostring(naive))

---@param at apolune.Settings
---@return number percent
local function share_within_limits(at)
  local count = 0
  for _ = 1, 1000 do
    local run = {}
    for _, name in ipairs(names) do
      run[name] = at[name] + (CONTROL[name] or 0) * random:normal()
    end
    measure(run)
    if run.yield >= LIMITS.yield.min and run.impurity <= LIMITS.impurity.max then count = count + 1 end
  end
  return count / 10
end

print "\nSimulated batches within the limits, at the worst point of"
print(("  the proven box:                     %5.1f%%"):format(share_within_limits(box.worst.settings)))
print(("  the box from one factor at a time:  %5.1f%%"):format(share_within_limits(naive.worst.settings)))
