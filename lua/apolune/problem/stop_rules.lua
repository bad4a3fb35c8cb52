---Checks the option `stop`.
local check = require "apolune.base.check"
local tables = require "apolune.base.tables"

---@class apolune.StopRules
---@field seconds? number
---@field cost? number
---@field target? number|table<string, number>|true
---@field gain? number

---@param given any
---@param definition apolune.Definition
---@return apolune.StopRules
return function(given, definition)
  local rules = tables.copy(check.options("stop", given, { "seconds", "cost", "target", "gain" }))
  for _, key in ipairs { "seconds", "cost", "gain" } do
    if rules[key] ~= nil then check.positive("stop." .. key, rules[key]) end
  end
  if rules.cost and not definition.cost then check.fail "stop.cost needs the campaign's option cost" end
  if definition.goal.has_only_limits and (rules.gain or rules.target ~= nil and rules.target ~= true) then
    check.fail "stop: with only limits there is no gain or value to reach; target = true stops once a run meets them"
  end
  if rules.target == nil or definition.goal.has_only_limits then return rules end
  local names = tables.pluck(definition.goal.objectives, "name")
  if type(rules.target) ~= "table" and #names == 1 then rules.target = { [names[1]] = rules.target } end
  if type(rules.target) ~= "table" or not next(rules.target) then
    check.refuse("stop.target", "a table keyed by " .. table.concat(names, ", "), rules.target)
  end
  for name, value in pairs(check.options("stop.target", rules.target, names)) do
    check.number("stop.target." .. name, value)
  end
  return rules
end
