---A campaign from its file alone. The file holds data and no code, so this also says what is missing.
local campaigns = require "apolune.campaign"
local auxiliary = require "apolune.problem.auxiliary"
local factor = require "apolune.problem.factor"
local goal = require "apolune.problem.goal"
local response = require "apolune.problem.response"
local tables = require "apolune.base.tables"

---@class apolune.Restored
---@field campaign? apolune.Campaign nil if the models cannot be made
---@field searches? boolean whether the allowed settings are known
---@field caveats string[]

---@param value any
---@return boolean
local function has_code(value)
  for _, item in pairs(type(value) == "table" and value or {}) do
    if has_code(item) then return true end
  end
  return value == "code"
end

---@param description table
---@return string[] what the models or the ranking need of the script
local function missing_from_models(description)
  local missing = { description.preference == "code" and "the preference" or nil }
  for i, each in ipairs(description.responses) do
    local model = (description.models or {})[i] or {}
    missing[#missing + 1] = each.computed and "the formula of " .. each.name
      or (has_code(model) or type(model.kernel) == "table") and "the model of " .. each.name
      or nil
  end
  return missing
end

---@param description table
---@param implied integer so many of its rules follow from the factors
---@return string[] what a search of the settings needs of the script
local function missing_from_space(description, implied)
  local missing = {}
  for _, each in ipairs(description.factors) do
    missing[#missing + 1] = each.kind == "derived" and "the formula of " .. each.name or nil
  end
  missing[#missing + 1] = #(description.constraints or {}) > implied and "the constraints" or nil
  missing[#missing + 1] = description.candidates and "the candidates" or nil
  return missing
end

---@param stored table
---@return apolune.Factor|apolune.AuxiliaryInput
local function factor_of(stored)
  if stored.kind == "block" then return auxiliary.block(stored.name) end
  -- Only its name is needed, since runs have their derived settings on file.
  if stored.kind == "derived" then
    return auxiliary.derived(stored.name, function() return 0 end)
  end
  if stored.given == "drift" then return auxiliary.drift(stored.name) end
  if stored.given then return auxiliary.context(stored.name, { unit = stored.unit, levels = stored.levels }) end
  local options = { unit = stored.unit, step = stored.step, log = stored.log }
  options.when = stored.when and { [stored.when.factor] = stored.when.levels }
  if stored.levels then return factor[stored.kind](stored.name, stored.levels, options) end
  return factor[stored.kind](stored.name, stored.lower, stored.upper, options)
end

---@param description table
---@return apolune.Response[]
local function responses_of(description)
  return tables.map(description.responses, function(stored, i)
    local limit = tables.filter(description.limits or {}, function(each) return each.name == stored.name end)[1]
    local options = tables.copy(limit or {}, { unit = stored.unit, model = (description.models or {})[i] })
    options.name = nil
    if stored.goal == "target" then return response.target(stored.name, description.targets[stored.name], options) end
    return response[stored.goal](stored.name, options)
  end)
end

---@param journal apolune.Journal
---@return apolune.Restored
return function(journal)
  local description = journal.state.description --[[@as table]]
  local for_models = missing_from_models(description)
  local function caveat(missing, consequence)
    local text =
      "Made from the campaign file alone, which lacks the script's code for %s. %s Report on the script to get them."
    return text:format(table.concat(missing, ", "), consequence)
  end
  if for_models[1] then
    return {
      caveats = { caveat(for_models, "Runs are ranked by their readings, and models and predictions are left out.") },
    }
  end
  local campaign = campaigns.make({
    factors = tables.map(description.factors, function(stored)
      local made = factor_of(stored) --[[@as table]]
      made.descriptors = (description.descriptors or {})[stored.name]
      return made
    end),
    responses = responses_of(description),
    preference = goal.new(description).preference,
    reference = description.reference,
    seed = description.seed,
    spacing = description.spacing,
  }, { journal = journal })
  local caveats, for_space = {}, missing_from_space(description, #campaigns.definition(campaign).space.rules)
  if for_space[1] then
    caveats[1] = caveat(
      for_space,
      "The best run is not checked against that code. The best setting and the expected gain are left out."
    )
  end
  return { campaign = campaign, searches = not for_space[1], caveats = caveats }
end
