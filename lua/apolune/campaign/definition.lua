---A campaign's definition as data, and the journal's state brought to it.
local check = require "apolune.check"
local differences = require "apolune.campaign.differences"
local hold = require "apolune.campaign.hold"
local tables = require "apolune.tables"

local DEEPEST = 48

local definition = {}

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

---@param campaign apolune.Campaign
---@param options apolune.CampaignOptions
---@return table
function definition.describe(campaign, options)
  local space, targets = campaign.space, {}
  for _, response in ipairs(campaign.responses) do
    targets[response.name] = response.target
  end
  local descriptors = {}
  for _, factor in ipairs(campaign.factors) do
    descriptors[factor.name] = factor.descriptors and { coordinates = as_data(factor.descriptors.coordinates) }
  end
  return {
    descriptors = next(descriptors) and descriptors or nil,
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

---Levels that runs have and the script no longer lists stay known, for the models.
---@param self apolune.Campaign
---@param now apolune.State
local function keep_retired(self, now)
  local coordinates = self.space.coordinates
  for j, factor in ipairs(self.factors) do
    if factor.kind == "categorical" then
      local levels = {}
      for _, run in ipairs(now.runs) do
        levels[#levels + 1] = run.settings[factor.name]
        levels[#levels + 1] = run.suggested and run.suggested[factor.name]
      end
      coordinates:know_levels(j, levels)
    end
  end
end

---Brings the journal's state to this definition. It is an error if that would change what stored runs mean. It is
---done again whenever others have written, since one of them may have redefined the file.
---@param self apolune.Campaign
---@param now apolune.State
function definition.adapt(self, now)
  if now.definition ~= self.definition then
    local refused, accepted = differences(now, self.description)
    self.conflict = #refused > 0
        and #now.runs > 0
        and (
          "%s holds %s of a campaign that was defined differently:\n  %s\n"
          .. "Nothing was changed. Mend the definition, or use another file."
        ):format(self.file, #now.runs == 1 and "a run" or #now.runs .. " runs", table.concat(refused, "\n  "))
      or nil
    if self.conflict then return end
    self.changes, now.is_adapted = tables.joined(refused, accepted), true
  end
  self.conflict = nil
  if now.is_adapted or now.formulas ~= self.formulas then
    now.formulas = self.formulas
    now:adapt(self.description)
    keep_retired(self, now)
  end
  hold.review(self, now)
end

return definition
