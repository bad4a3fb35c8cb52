---Turns what a user tells of an experiment into a journal entry.
local check = require "apolune.check"
local tables = require "apolune.tables"

local LARGEST_RESULT = 1e100

---Numbers by response, from a table of them or, with one response, from a number.
---@param names string[]
---@param where string
---@param given any
---@return table<string, number>
local function by_response(names, where, given)
  if type(given) ~= "table" then
    if #names > 1 then check.refuse(where, "a table keyed by " .. table.concat(names, ", "), given) end
    given = { [names[1]] = given }
  end
  for name, value in pairs(given) do
    if not check.find(names, name) then
      check.fail("%s: there is no response %s%s", where, check.show(name), check.suggestion(name, names))
    end
    if not math.type(value) then check.refuse(('%s: "%s"'):format(where, name), "a number", value) end
    if value - value == 0 and math.abs(value) > LARGEST_RESULT then
      check.refuse(('%s: "%s"'):format(where, name), ("at most %g in size"):format(LARGEST_RESULT), value)
    end
  end
  return tables.copy(given)
end

---The entry for a result. One that is NaN or infinite is a failure, and never reaches a model; its reason keeps every
---value that was told.
---@param campaign apolune.Campaign
---@param where string
---@param results any
---@param sd any
---@return apolune.Entry
return function(campaign, where, results, sd)
  local names, is_finite = campaign.response_names, true
  results = by_response(names, where, results)
  sd = sd ~= nil and by_response(names, where .. ": sd", sd) or nil
  for _, name in ipairs(names) do
    if results[name] == nil then check.fail('%s: "%s" is missing', where, name) end
    if sd and sd[name] then check.number(('%s: sd of "%s"'):format(where, name), sd[name], 0) end
    is_finite = is_finite and results[name] - results[name] == 0
  end
  if is_finite then return { kind = "measured", results = results, sd = sd and next(sd) and sd or nil } end
  local told = tables.map(names, function(name) return ("%s was %s"):format(name, check.show(results[name])) end)
  return { kind = "failed", details = { kind = "impossible", reason = table.concat(told, ", ") } }
end
