---A campaign's definition as data, and how it differs from the one on file.
local check = require "apolune.check"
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

---@param kind string
---@param old table[]
---@param new table[]
---@param differences string[]
local function compare_named(kind, old, new, differences)
  local old_names, new_names = tables.pluck(old, "name"), tables.pluck(new, "name")
  for _, item in ipairs(new) do
    local before = old[check.find(old_names, item.name)]
    if not before then differences[#differences + 1] = ('%s "%s" is new'):format(kind, item.name) end
    for _, key in ipairs(before and check.sorted_keys(tables.copy(before, item)) or {}) do
      local names_a_unit = key == "unit" and before.unit == nil -- which changes no value's meaning
      if not (names_a_unit or tables.equal(before[key], item[key])) then
        differences[#differences + 1] = ('%s "%s": %s was %s and is now %s'):format(
          kind,
          item.name,
          key,
          check.show(before[key]),
          check.show(item[key])
        )
      end
    end
  end
  for _, name in ipairs(old_names) do
    if not check.find(new_names, name) then differences[#differences + 1] = ('%s "%s" is gone'):format(kind, name) end
  end
end

---@param old table
---@param new table
---@return string[] refused differences in what stored values mean
---@return string[] accepted differences in how the campaign goes on
function definition.compare(old, new)
  local refused, accepted = {}, {}
  compare_named("factor", old.factors, new.factors, refused)
  compare_named("response", old.responses, new.responses, refused)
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
    if not tables.equal(old[key], new[key]) then accepted[#accepted + 1] = ("the %s changed"):format(key) end
  end
  return refused, accepted
end

return definition
