-- A made-up membrane, coated in a whole number of layers from a salt solution. More layers retain more and let less
-- water through. One solve picks the number and the salt; one solve for each number of layers checks it.
--   build/apolune examples/certified/membrane.lua
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local study = require "study"

local MOST_LAYERS, MOST_SALT, LEAST_RETENTION = 8, 1, 85
local random = apo.random(1)

---@param x number[] layers, and salt in mol/L
---@return number
local function thickness(x) return x[1] * (0.5 + x[2]) end

---@param x number[]
---@return number
local function measured_permeability(x) return 40 / (1 + 0.4 * thickness(x)) + 4 * x[2] + 0.1 * random:normal() end

---@param x number[]
---@return number percent
local function measured_retention(x)
  return 100 * (1 - math.exp(-0.6 * thickness(x))) - 40 * (x[2] - 0.4) ^ 2 + 0.5 * random:normal()
end

local x = study.latin_hypercube(48, { 0, 0 }, { MOST_LAYERS, MOST_SALT }, random)
for _, point in ipairs(x) do
  point[1] = math.ceil(point[1])
end
local permeability = apo.gp.fit { x = x, y = study.measure(x, measured_permeability) }
local retention = apo.gp.fit { x = x, y = study.measure(x, measured_retention) }

---@param at apolune.Value[]
---@return apolune.Comparison
local function retains_enough(at) return apo.at_least(retention:mean(at) - 1.96 * retention:sd(at), LEAST_RETENTION) end

---@param fewest integer layers
---@param most integer
local function design(fewest, most)
  local result = apo.solve {
    maximize = function(at) return permeability:mean(at) end,
    subject_to = { retains_enough },
    lower = { fewest, 0 },
    upper = { most, MOST_SALT },
    integer = { 1 },
  }
  local allowed, at = fewest .. ".." .. most, result.x
  if at then
    study.row(allowed, result.status, result.value, result.bound, at[1], at[2], retention:mean(at))
  else
    study.row(allowed, result.status)
  end
end

study.row("allowed", "status", "water", "bound", "layers", "salt", "retention")
design(1, MOST_LAYERS)
for layers = 1, MOST_LAYERS do
  design(layers, layers)
end
