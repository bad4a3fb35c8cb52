---A campaign's definition as data, and how it differs from the one on file.
local check = require "apolune.check"
local migration = require "apolune.campaign.migration"
local tables = require "apolune.tables"

local definition = {}

---Options as plain tables.
---@param value any
---@return any
local function as_data(value)
  if check.is_array(value) then return value:totable() end
  if type(value) == "function" or type(value) == "userdata" then return "code" end
  if type(value) ~= "table" then return value end
  local data = {}
  for key, item in pairs(value) do
    data[key] = as_data(item)
  end
  return data
end

---@param campaign apolune.Campaign
---@param options apolune.CampaignOptions
---@return table
function definition.describe(campaign, options)
  local space, targets = campaign.space, {}
  for _, response in ipairs(campaign.responses) do
    targets[response.name] = response.target
  end
  return {
    factors = tables.map(space.coordinates.declared, function(factor) return factor:describe() end),
    responses = tables.map(campaign.responses, function(response) return response:describe() end),
    limits = tables.pluck(tables.filter(campaign.responses, function(response) return response.limit end), "limit"),
    reference = next(campaign.reference) and campaign.reference or nil,
    totals = as_data(options.totals),
    targets = next(targets) and targets or nil,
    preference = as_data(options.preference),
    batch = as_data(options.batch),
    safe_start = as_data(options.safe_start),
    rerun = as_data(options.rerun),
    models = tables.map(campaign.responses, function(response) return as_data(response.model) end),
    constraints = space:describe_rules(),
    candidates = space.candidates and #space.candidates,
    spacing = campaign.spacing,
    strategy = type(campaign.strategy.name) == "string" and campaign.strategy.name or "custom",
    seed = campaign.seed,
    budget = campaign.budget,
  }
end

---@param now apolune.State
---@param new table
---@return string[] refused differences in what stored values mean
---@return string[] accepted differences in how the campaign goes on
function definition.compare(now, new)
  local old, found = now.description, migration.compare(now, new)
  ---@cast old -?
  local refused, accepted = found.refused, found.accepted
  for _, key in ipairs { "seed", "budget", "spacing", "strategy", "candidates" } do
    if old[key] ~= new[key] then
      accepted[#accepted + 1] = ("%s was %s and is now %s"):format(key, check.show(old[key]), check.show(new[key]))
    end
  end
  for _, key in ipairs {
    "constraints",
    "models",
    "limits",
    "reference",
    "targets",
    "preference",
    "batch",
    "safe_start",
    "rerun",
  } do
    local is_implied = key == "models" and #(old.models or {}) ~= #new.models
    if not (is_implied or tables.equal(old[key], new[key])) then
      accepted[#accepted + 1] = ("the %s changed"):format(key)
    end
  end
  return refused, accepted
end

return definition
