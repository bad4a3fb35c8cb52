---Turns what a user tells of an experiment into a journal entry.
local check = require "apolune.check"

local LARGEST_RESULT = 1e100

---A number for each response, from a table of them or from the one number.
---@param campaign apolune.Campaign
---@param where string
---@param given any
---@return table<string, number>
local function by_response(campaign, where, given)
  local name = campaign.objective.name
  if type(given) ~= "table" then given = { [name] = given } end
  for key in pairs(given) do
    if key ~= name then
      check.fail("%s: there is no response %s%s", where, check.show(key), check.suggestion(key, { name }))
    end
  end
  local value = given[name]
  if value == nil then check.fail('%s: "%s" is missing', where, name) end
  if not math.type(value) then check.refuse(('%s: "%s"'):format(where, name), "a number", value) end
  if value - value == 0 and math.abs(value) > LARGEST_RESULT then
    check.refuse(('%s: "%s"'):format(where, name), ("at most %g in size"):format(LARGEST_RESULT), value)
  end
  return { [name] = value }
end

---The entry for a result. One that is NaN or infinite is a failure, and never reaches a model.
---@param campaign apolune.Campaign
---@param where string
---@param results any
---@param sd any
---@return apolune.Entry
return function(campaign, where, results, sd)
  local name = campaign.objective.name
  results = by_response(campaign, where, results)
  if sd ~= nil then
    sd = by_response(campaign, where .. ": sd", sd)
    check.number(where .. ": sd", sd[name], 0)
  end
  if results[name] - results[name] == 0 then return { kind = "measured", results = results, sd = sd } end
  return {
    kind = "failed",
    details = { kind = "impossible", reason = ("%s was %s"):format(name, check.show(results[name])) },
  }
end
