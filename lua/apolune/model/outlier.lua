---Finds the readings that look like slips. Each may also be a discovery, so it is set aside only where a misplaced
---decimal point explains it.
local accuracy = require "apolune.model.accuracy"
local check = require "apolune.base.check"
local core = require "apolune.core"
local tables = require "apolune.base.tables"

local FEWEST_RUNS = 8

---Slips hide each other, so several are tested together: at most so many, and one for so many runs.
local MOST_TOGETHER, RUNS_FOR_EACH = 4, 6

---Settings within this share of every range count as a repeat.
local NEARBY = 0.1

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

---The readings that the others predict worst, in that order, as far as each would fit with its decimal point moved.
---@param model apolune.Posterior
---@param values number[]
---@param range number
---@return integer[] indices
local function shifted_readings(model, values, range)
  local means, sds = model.latent:leave_one_out()
  local forward, odd, misses = model.warp.forward, {}, {}
  for i, value in ipairs(values) do
    misses[i] = math.abs(forward(value) - means[i]) / sds[i]
    odd[#odd + 1] = misses[i] > ODD and i or nil
  end
  table.sort(odd, function(a, b) return misses[a] > misses[b] or misses[a] == misses[b] and a < b end)
  for k, i in ipairs(odd) do
    local expected = model.warp.inverse(means[i])
    local miss = math.abs(values[i] - expected)
    local function explains(shift) return math.abs(values[i] * shift - expected) < miss / 2 end
    if not (miss > range / 4 and tables.first(SHIFTS, explains)) then return table.move(odd, 1, k - 1, 1, {}) end
  end
  return odd
end

---The highest or the lowest `count` readings, if they lie further from the others than twice their range.
---@param values number[]
---@param sorted number[]
---@param count integer
---@return integer[]? indices
---@return number? cap the value at one range from the others
local function far_readings(values, sorted, count)
  local least, low, high, greatest = sorted[1], sorted[count + 1], sorted[#sorted - count], sorted[#sorted]
  local are_high = sorted[#sorted - count + 1] - high > 2 * (high - least)
  if low == high or not (are_high or low - sorted[count] > 2 * (greatest - low)) then return nil end
  local indices = {}
  for i, value in ipairs(values) do
    indices[#indices + 1] = (are_high and value > high or not are_high and value < low) and i or nil
  end
  return indices, are_high and 2 * high - least or 2 * low - greatest
end

---@param model apolune.Posterior
---@param values number[]
---@return integer? oddest
---@return number? cap if that lies far from the others
---@return integer[] group several that may be hiding each other
local function candidates(model, values)
  local sorted, most = tables.copy(values), math.min(MOST_TOGETHER, #values // RUNS_FOR_EACH)
  table.sort(sorted)
  if sorted[2] == sorted[#sorted - 1] then return nil, nil, {} end
  local far, cap = far_readings(values, sorted, 1)
  local shifted, group = shifted_readings(model, values, sorted[#sorted] - sorted[1]), nil
  for count = 2, most do
    group = far_readings(values, sorted, count) or group
  end
  return (far or shifted)[1], cap, group or table.move(shifted, 1, most, 1, {})
end

---@param others apolune.Posterior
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
  return best and accuracy(others, name).r_squared > LEAST_R_SQUARED and best or nil
end

---@param others apolune.Posterior
---@param run apolune.Run
---@return apolune.Settings
local function row_of(others, run)
  local settings = run.settings
  return others.in_blocks and others.in_blocks(settings, settings) or settings
end

---@param others apolune.Posterior fitted without the run
---@param run apolune.Run
---@param name string
---@return apolune.Suspect? suspect nil if they can explain it
---@return number? mended
---@return boolean? is_telling whether they predict clearly other than 0, which any reading fits if it is divided enough
local function tested(others, run, name)
  local warp, value = others.warp, run.results[name]
  local means, sds = others.latent:predict({ row_of(others, run) }, { noise = true })
  local sd = math.sqrt(sds[1] ^ 2 + ((run.sd and run.sd[name] or 0) * warp.slope(value)) ^ 2)
  if math.abs(warp.forward(value) - means[1]) <= SUSPECT * sd then return nil end
  local mended, expected = mended_value(others, name, value, means[1], sd), warp.inverse(means[1])
  local message = ("%s of %s is %s, where the other runs predict %s"):format(
    name,
    run.id,
    core.format_number(value, 7),
    core.format_number(expected, 3)
  )
  if mended then message = ("%s; was it %s?"):format(message, core.format_number(mended, 7)) end
  return { id = run.id, response = name, value = value, expected = expected, set_aside = false, message = message },
    mended,
    warp.inverse(means[1] - AGREES * sd) * warp.inverse(means[1] + AGREES * sd) > 0
end

---Whether two odd readings are alike and at nearly the same settings, as a repeat is.
---@param others apolune.Posterior
---@param group apolune.Run[]
---@param name string
---@return boolean
local function has_repeat(others, group, name)
  if not others.latent.inputs then return true end -- nothing tells how near they are
  local rows = tables.map(group, function(run) return row_of(others, run) end)
  local points = others.latent.inputs:matrix(rows, "rows")
  local all = others.latent.inputs:matrix(tables.map(others.runs, function(run) return row_of(others, run) end), "rows")
  local function are_near(a, b)
    for j, value in ipairs(a) do
      local least, greatest = others.latent.inputs:range(j, all)
      local reach = others.latent.inputs.columns[j].categorical and 0 or NEARBY * (greatest - least)
      if math.abs(value - b[j]) > reach then return false end
    end
    return true
  end
  for a = 2, #group do
    for b = 1, a - 1 do
      local ratio = group[a].results[name] / group[b].results[name]
      if ratio > 1 / 3 and ratio < 3 and are_near(points[a], points[b]) then return true end
    end
  end
  return false
end

---@param runs apolune.Run[]
---@param group apolune.Run[]
---@return apolune.Run[]
local function without(runs, group)
  return tables.filter(runs, function(run) return not check.find(group, run) end)
end

---Several odd readings are more often the truth than one is, so each must be a clear slip.
---@param others apolune.Posterior fitted without the group
---@param group apolune.Run[]
---@param name string
---@return apolune.Suspect[]?
local function all_slips(others, group, name)
  local suspects = {}
  for i, run in ipairs(group) do
    local suspect, mended, is_telling = tested(others, run, name)
    if not (mended and is_telling) then return nil end
    suspects[i] = suspect
  end
  return not has_repeat(others, group, name) and suspects or nil
end

---@param model apolune.Posterior
---@param suspects apolune.Suspect[]
---@param are_set_aside boolean
---@return apolune.Posterior model
local function marked(model, suspects, are_set_aside)
  for _, suspect in ipairs(are_set_aside and suspects or {}) do
    suspect.set_aside = true
    suspect.message = suspect.message .. " The model leaves it out until it is corrected, or a repeat agrees"
  end
  model.suspects, model.suspect = suspects, tables.copy(suspects[1])
  if suspects[2] then
    local ids = table.concat(tables.pluck(suspects, "id"), ", ", 2)
    model.suspect.message = ("%s (likewise %s)"):format(model.suspect.message, ids)
  end
  return model
end

---@param runs apolune.Run[] with a result for the response
---@param name string
---@param fit fun(runs: apolune.Run[]): apolune.Posterior
---@param may { set_aside: boolean, cap: boolean } what may be done about a suspect
---@return apolune.Posterior
return function(runs, name, fit, may)
  local model, values = fit(runs), tables.pluck(tables.pluck(runs, "results"), name)
  if #values < FEWEST_RUNS or not model.gp.leave_one_out then return model end
  local function is_exact(run) return run and not (run.censored and run.censored[name]) end
  local index, cap, indices = candidates(model, values)
  local group = tables.filter(tables.map(indices, function(i) return runs[i] end), is_exact)
  if #group > 1 then
    local others = fit(without(runs, group))
    local suspects = all_slips(others, group, name)
    if suspects then return marked(may.set_aside and others or model, suspects, may.set_aside) end
  end

  local run = runs[index]
  if not is_exact(run) then return model end
  local others = fit(without(runs, { run }))
  local suspect, mended = tested(others, run, name)
  if not suspect then return model end
  if mended and may.set_aside then return marked(others, { suspect }, true) end
  if cap and may.cap then
    model = fit(tables.copy(runs, { [index] = tables.copy(run, { results = { [name] = cap } }) }))
  end
  return marked(model, { suspect }, false)
end
