---apo.strategy: the built-in strategies. They see a campaign as a user's own strategy does.
local bayes = require "apolune.strategy.bayes"
local chain = require "apolune.strategy.chain"
local check = require "apolune.base.check"
local core = require "apolune.core"
local design = require "apolune.strategy.design"
local search_size = require "apolune.problem.search_size"
local filling = require "apolune.strategy.filling"
local proof = require "apolune.problem.proof"
local recipe = require "apolune.base.recipe"
local stages = require "apolune.strategy.stages"
local tables = require "apolune.base.tables"

---apo.acquisition. A strategy is stored with its acquisition, so these note their calls.
local acquisitions = {}
for kind, constructor in pairs(require "apolune.acquisition") do
  acquisitions[kind] = core.entry(recipe.noting(kind, constructor, "options"))
end

local constructors = {
  sobol = filling.sobol,
  latin_hypercube = filling.latin_hypercube,
  confirm = design.confirm,
  one_at_a_time = require "apolune.strategy.one_at_a_time",
  drop_inert = stages.drop_inert,
  augment = stages.augment,
}

for kind, constructor in pairs(constructors) do
  constructors[kind] = recipe.noting(kind, constructor, "options")
end
constructors.design, constructors.chain = design.strategy, chain

---Checks the options now, and not once the first experiments are spent.
---@param options? apolune.BayesOptions
---@return apolune.Strategy
function constructors.bayes(options)
  local what = "apo.strategy.bayes"
  local known = { "acquisition", "initial", "design", "samples", "starts", "certify", "tolerance", "time_limit" }
  options = tables.copy(check.options(what, options, known))
  proof.check(what, options)
  search_size.checked(what, options)
  check.optional(what .. ": acquisition", options.acquisition, "function")
  for _, constructor in pairs(acquisitions) do
    if options.acquisition == constructor then options.acquisition = constructor() end
  end
  if options.initial then
    options.initial = check.integer(what .. ": initial", options.initial, 0, search_size.MOST_SPREAD)
  end
  if options.design then check.choice(what .. ": design", options.design, { "sobol", "latin_hypercube" }) end
  if options.tolerance then check.positive(what .. ": tolerance", options.tolerance) end
  return recipe.note(bayes(options), "bayes", options)
end

---@param what string
---@param given any a strategy or a design; nil for the default
---@return apolune.Strategy
local function checked(what, given)
  if given == nil then return constructors.bayes() end
  if design.is_design(given) then return design.strategy(given) end
  if type(given) ~= "table" or type(given.propose) ~= "function" then
    check.refuse(what, "made by calling one of apo.strategy, or a table with a propose function", given)
  end
  return given
end

return { constructors = constructors, acquisitions = acquisitions, checked = checked }
