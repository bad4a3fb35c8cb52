-- Replays an optimization on a table of measured results, to see how soon a campaign would have found the
-- good rows. Each distinct row of settings is a candidate, and an "experiment" looks its result up.
local apo = require "apolune"

local USAGE = [=[
Usage: apolune examples/table.lua FILE.csv [RESPONSE [FACTOR...]] [--minimize] [--budget N] [--seed N]
RESPONSE is the last column unless named. The factors are all the other columns unless named.]=]

---@param message string
---@param ... any
local function fail(message, ...) error(message:format(...), 0) end

---@return string[] words
---@return { minimize?: boolean, budget: integer, seed: integer } options
local function parse_arguments()
  local words, options, rest = {}, { budget = 30, seed = 1 }, { table.unpack(arg) }
  while #rest > 0 do
    local word = table.remove(rest, 1)
    if word == "--minimize" then
      options.minimize = true
    elseif word == "--budget" or word == "--seed" then
      local value = math.tointeger(tonumber(table.remove(rest, 1) or ""))
      if not value or value < 1 then fail("%s needs a whole number above 0", word) end
      options[word:sub(3)] = value
    elseif word:find "^%-%-" then
      fail("there is no option %s\n%s", word, USAGE)
    else
      words[#words + 1] = word
    end
  end
  if #words == 0 then fail("no table was given\n%s", USAGE) end
  return words, options
end

local words, options = parse_arguments()
local path = words[1]
local rows, columns = apo.read_table(path)
local response, names = words[2] or columns[#columns], { table.unpack(words, 3) }

local is_column = {}
for _, column in ipairs(columns) do
  is_column[column] = true
  if #words < 3 and column ~= response then names[#names + 1] = column end
end
for _, name in ipairs { response, table.unpack(names) } do
  if not is_column[name] then fail('%s has no column "%s"; it has: %s', path, name, table.concat(columns, ", ")) end
end
if #names == 0 then fail('%s has no column beside "%s" to use as a factor', path, response) end

-- Rows with equal settings are replicates, and are averaged. Rows without a result are left out.
local candidates, replicates, unmeasured = {}, {}, 0

---@param settings apolune.Settings
---@return string
local function key_of(settings)
  local parts = {}
  for j, name in ipairs(names) do
    parts[j] = math.type(settings[name]) and ("%.17g"):format(settings[name] + 0.0) or settings[name]
  end
  return table.concat(parts, "\0")
end

for i, row in ipairs(rows) do
  local result, settings = row[response], {}
  if result == nil then
    unmeasured = unmeasured + 1
  else
    if not math.type(result) then
      fail('%s, data row %d: "%s" must be a number, got "%s"', path, i, response, result)
    end
    for _, name in ipairs(names) do
      settings[name] = row[name] or fail('%s, data row %d: "%s" is blank', path, i, name)
    end
    local key = key_of(settings)
    if not replicates[key] then
      replicates[key], candidates[#candidates + 1] = { sum = 0.0, count = 0 }, settings
    end
    replicates[key].sum, replicates[key].count = replicates[key].sum + result, replicates[key].count + 1
  end
end
if #candidates == 0 then fail('%s has no row with a value of "%s"', path, response) end

---@param settings apolune.Settings
---@return number
local function look_up(settings)
  local found = replicates[key_of(settings)]
  return found.sum / found.count
end

---A column of numbers is a discrete factor, and any other a categorical one.
---@param name string
---@return apolune.Factor
local function factor_of(name)
  local levels, seen, numeric = {}, {}, true
  for _, settings in ipairs(candidates) do
    local level = settings[name]
    if not seen[level] then
      seen[level], levels[#levels + 1] = true, level
    end
    numeric = numeric and math.type(level) ~= nil
  end
  return (numeric and apo.discrete or apo.categorical)(name, levels)
end

local factors = {}
for j, name in ipairs(names) do
  factors[j] = factor_of(name)
end
local campaign = apo.campaign {
  seed = options.seed,
  factors = factors,
  responses = { (options.minimize and apo.minimize or apo.maximize)(response) },
  candidates = candidates,
  evaluate = look_up,
  budget = options.budget,
}
print(
  ("Goal: %s %s over %s"):format(options.minimize and "minimize" or "maximize", response, table.concat(names, ", "))
)
print(("Table: %d rows, %d without a result, %d distinct settings"):format(#rows, unmeasured, #candidates))
campaign:run()

local sign, best = options.minimize and -1 or 1, nil
for _, run in ipairs(campaign:runs()) do
  if not best or sign * run.results[response] > sign * best.results[response] then
    best = run
    print(("  %s  %.6g"):format(run.id, run.results[response]))
  end
end
local rank = 1
for _, settings in ipairs(candidates) do
  if sign * look_up(settings) > sign * best.results[response] then rank = rank + 1 end
end
print(("Best of %d runs: %.6g, rank %d of %d"):format(#campaign:runs(), best.results[response], rank, #candidates))
for _, name in ipairs(names) do
  print(("  %s = %s"):format(name, best.settings[name]))
end
