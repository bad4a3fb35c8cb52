---A definition as the data that a campaign file keeps.
local check = require "apolune.base.check"
local tables = require "apolune.base.tables"

local DEEPEST = 48

---Options as plain tables.
---@param value any
---@param depth? integer
---@return any
local function as_data(value, depth)
  if check.is_array(value) then return value:totable() end
  if type(value) == "function" or type(value) == "userdata" then return "code" end
  if type(value) ~= "table" then return value end
  if depth == DEEPEST then
    check.fail("an option of the campaign is nested more than %d deep, or holds itself", DEEPEST)
  end
  local data = {}
  for key, item in pairs(value) do
    data[key] = as_data(item, (depth or 0) + 1)
  end
  return data
end

---@param definition apolune.Definition
---@param options apolune.CampaignOptions
---@return table
return function(definition, options)
  local space, targets = definition.space, {}
  for _, response in ipairs(definition.responses) do
    targets[response.name] = response.target
  end
  local descriptors = {}
  for _, factor in ipairs(definition.factors) do
    descriptors[factor.name] = factor.descriptors and { coordinates = as_data(factor.descriptors.coordinates) }
  end
  return {
    descriptors = next(descriptors) and descriptors or nil,
    factors = tables.map(space.coordinates.declared, function(factor) return factor:describe() end),
    responses = tables.map(definition.responses, function(response) return response:describe() end),
    limits = tables.pluck(tables.filter(definition.responses, function(response) return response.limit end), "limit"),
    reference = next(definition.reference) and definition.reference or nil,
    totals = as_data(options.totals),
    targets = next(targets) and targets or nil,
    preference = as_data(options.preference),
    batch = as_data(options.batch),
    safe_start = as_data(options.safe_start),
    rerun = as_data(options.rerun),
    models = tables.map(definition.responses, function(response) return as_data(response.model) end),
    constraints = space:describe_rules(),
    candidates = space.candidates and #space.candidates,
    spacing = definition.spacing,
    strategy = type(definition.strategy.name) == "string" and definition.strategy.name or "custom",
    seed = definition.seed,
    budget = definition.budget,
  }
end
