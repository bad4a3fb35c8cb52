---Finds the one reading that looks like a slip. It may also be a discovery, so it is set aside only where a misplaced
---decimal point explains it.
local check = require "apolune.check"
local core = require "apolune.core"
local tables = require "apolune.tables"

local FEWEST_RUNS = 8

---In deviations: what is worth a second fit, what is suspect in that fit, and what agrees with it.
local ODD, SUSPECT, AGREES = 2.5, 6, 3

---The others must predict each other this well before they can vouch for a mended value.
local LEAST_R_SQUARED = 0.5
local SHIFTS = { 0.1, 10, 0.01, 100, 0.001, 1000 }

---@class apolune.Suspect
---@field id string
---@field response string
---@field value number
---@field expected number by the other runs
---@field set_aside boolean whether the model leaves it out
---@field message string

---@param model apolune.Surrogate
---@param values number[]
---@param range number
---@return integer? index of a reading that would fit if its decimal point were moved
local function shifted_reading(model, values, range)
  local warp, worst, largest = model.warp, nil, ODD
  local means, sds = model.gp:leave_one_out()
  for i, value in ipairs(values) do
    local z = math.abs(warp.forward(value) - means[i]) / sds[i]
    if z > largest then
      worst, largest = i, z
    end
  end
  if not worst then return nil end
  local expected = warp.inverse(means[worst])
  local miss = math.abs(values[worst] - expected)
  for _, shift in ipairs(miss > range / 4 and SHIFTS or {}) do
    if math.abs(values[worst] * shift - expected) < miss / 2 then return worst end
  end
  return nil
end

---@param model apolune.Surrogate
---@param values number[]
---@return integer? index
---@return number? cap if it lies further from the others than they spread: the value at that distance
local function candidate(model, values)
  local sorted = tables.copy(values)
  table.sort(sorted)
  local least, low, high, greatest = sorted[1], sorted[2], sorted[#sorted - 1], sorted[#sorted]
  if low == high then return nil end
  if greatest - high > 2 * (high - least) then return check.find(values, greatest), 2 * high - least end
  if low - least > 2 * (greatest - low) then return check.find(values, least), 2 * low - greatest end
  return shifted_reading(model, values, greatest - least)
end

---@param others apolune.Surrogate
---@param name string
---@param value number
---@param mean number latent
---@param sd number
---@return number? mended
local function mended_value(others, name, value, mean, sd)
  local best, least = nil, AGREES * sd
  for _, shift in ipairs(SHIFTS) do
    local miss = math.abs(others.warp.forward(value * shift) - mean)
    if miss < least then
      best, least = value * shift, miss
    end
  end
  return best and others:accuracy(name).r_squared > LEAST_R_SQUARED and best or nil
end

---@param runs apolune.Run[] with a result for the response
---@param name string
---@param fit fun(runs: apolune.Run[]): apolune.Surrogate
---@param may { set_aside: boolean, cap: boolean } what may be done about a suspect
---@return apolune.Surrogate
return function(runs, name, fit, may)
  local model, values = fit(runs), tables.pluck(tables.pluck(runs, "results"), name)
  if #values < FEWEST_RUNS then return model end
  local index, cap = candidate(model, values)
  local run = runs[index]
  if not run or run.censored and run.censored[name] then return model end

  local others = fit(tables.filter(runs, function(other) return other ~= run end))
  local warp, value = others.warp, values[index]
  local row = others.placed and others.placed(run.settings, run.settings) or run.settings
  local means, sds = others.gp:predict({ row }, { noise = true })
  local sd = math.sqrt(sds[1] ^ 2 + ((run.sd and run.sd[name] or 0) * warp.slope(value)) ^ 2)
  if math.abs(warp.forward(value) - means[1]) <= SUSPECT * sd then return model end

  local mended, expected = mended_value(others, name, value, means[1], sd), warp.inverse(means[1])
  local message = ("%s of %s is %s, where the other runs predict %s"):format(
    name,
    run.id,
    core.format_number(value, 7),
    core.format_number(expected, 3)
  )
  local set_aside = mended ~= nil and may.set_aside
  if mended then message = ("%s; was it %s?"):format(message, core.format_number(mended, 7)) end
  if set_aside then
    model, message = others, message .. " The model leaves it out until it is corrected, or a repeat agrees"
  elseif cap and may.cap then
    model = fit(tables.copy(runs, { [index] = tables.copy(run, { results = { [name] = cap } }) }))
  end
  model.suspect =
    { id = run.id, response = name, value = value, expected = expected, set_aside = set_aside, message = message }
  return model
end
