---apo.strategy.bayes: a space-filling start, then the setting with the best acquisition, one run after another.
local acquisitions = require "apolune.acquisition"
local belief = require "apolune.strategy.belief"
local check = require "apolune.check"
local core = require "apolune.core"
local outlook = require "apolune.strategy.outlook"
local proof = require "apolune.proof"
local surrogate = require "apolune.surrogate"
local tables = require "apolune.tables"

local HINTS, DEFAULT_TOLERANCE = 5, 0.005

---@class apolune.Bayes: apolune.Strategy
---@field acquisition? apolune.Acquisition
---@field initial? integer
---@field design "sobol"|"latin_hypercube"
---@field samples? integer
---@field starts? integer
---@field certify boolean|"auto"
---@field tolerance number
---@field time_limit? number
local Bayes = { name = "bayes" }
Bayes.__index = Bayes

---@param campaign apolune.Campaign
---@return integer
local function default_initial(campaign)
  local varying = tables.filter(campaign.factors, function(factor) return not factor:is_constant() end)
  return math.max(5, math.min(#varying + 1, 20))
end

---Where to look first: the best few runs, the front, or the nearest miss.
---@param campaign apolune.Campaign
---@param done apolune.Run[]
---@return apolune.Settings[]
local function best_settings(campaign, done)
  local objective, feasible, top = campaign.objective, campaign.goal:meeting(done), {}
  if #feasible == 0 then return { campaign.goal:nearest_miss(done).settings } end
  if not objective then return tables.pluck(campaign.goal:front(feasible), "settings") end
  for _, run in ipairs(feasible) do
    local place, value = #top + 1, objective.sign * run.results[objective.name]
    while place > 1 and value > objective.sign * top[place - 1].results[objective.name] do
      place = place - 1
    end
    table.insert(top, place, run)
    top[HINTS + 1] = nil
  end
  return tables.pluck(top, "settings")
end

---@param p apolune.Outlook
---@return apolune.Value
local function chance_of_feasibility(p) return p.log_feasible end

---@param acquisition apolune.Acquisition
---@param situation apolune.Situation
---@param near apolune.Settings[]
---@param apart apolune.Settings[] the runs whose results are not in
---@return apolune.Settings? settings
---@return apolune.Details details
function Bayes:search(acquisition, situation, near, apart)
  local campaign, success = situation.campaign, situation.success
  local score, limits = outlook.score(acquisition, situation), {}
  if #campaign.goal.limits > 0 then
    score(near[1])
    if not situation.reads_feasible then
      limits = surrogate.chance_constraints(situation.belief.models, campaign.goal.limits)
    end
  end
  local search = {
    score = score,
    name = "the acquisition",
    near = near,
    apart = apart,
    constraints = limits,
    samples = self.samples,
    starts = self.starts,
    certify = self.certify,
    time_limit = self.time_limit,
    tolerance = acquisition == chance_of_feasibility and self.tolerance
      or outlook.tolerance(acquisition, situation, self.tolerance),
  }
  local settings, value, certificate
  if success then
    local constraints = tables.joined(limits, { surrogate.likely_to_work(success) })
    settings, value, certificate = campaign:search(tables.copy(search, { constraints = constraints }))
  end
  if not settings then
    settings, value, certificate = campaign:search(search)
  end
  return settings,
    { score = check.is_finite(value) and value or nil, note = situation.belief.note, certificate = certificate }
end

---@param situation apolune.Situation
---@param near apolune.Settings[]
---@param apart apolune.Settings[]
---@return apolune.Settings? settings
---@return apolune.Details? details
function Bayes:choose(situation, near, apart)
  local why = "no run meets the limits yet"
  if situation.belief.has_feasible then
    local acquisition = self.acquisition or situation.model and acquisitions.log_ei() or acquisitions.log_hvi()
    local settings, details = self:search(acquisition, situation, near, apart)
    if settings or #situation.campaign.goal.limits == 0 then return settings, details end
    why = "no setting was found that meets the limits with confidence"
  end
  local settings, details = self:search(chance_of_feasibility, situation, near, apart)
  details.note = why .. ", so this is the likeliest to"
  return settings, details
end

---Adds model-based runs to `batch` until it has `n`.
---@param campaign apolune.Campaign
---@param n integer
---@param turn apolune.Turn
---@param runs table<string, apolune.Run[]> by state
---@param batch apolune.Settings[]
---@param details apolune.Details[]
function Bayes:fill(campaign, n, turn, runs, batch, details)
  local near, pending = best_settings(campaign, runs.done), tables.pluck(runs.pending, "settings")
  local believed, waiting =
    belief.new(campaign, runs.done, runs.impossible, not self.acquisition), tables.joined(pending, batch)
  while #batch < n do
    believed:expect(waiting)
    local settings, detail = self:choose({
      campaign = campaign,
      belief = believed,
      model = campaign.objective and believed.models[campaign.objective.name],
      success = campaign:success_model(),
      step = turn.step + #batch,
      last = batch[#batch] or turn.last,
      key = core.key(turn.seed, #batch),
      samples = {},
    }, near, tables.joined(pending, batch))
    if not settings then return end
    details[#batch + 1] = detail
    batch[#batch + 1], waiting = settings, { settings }
  end
end

---Whether the results give a model anything to go on: in an objective or, while no run meets them, in a limit.
---@param campaign apolune.Campaign
---@param done apolune.Run[]
---@return boolean
local function is_varied(campaign, done)
  local goal, now = campaign.goal, campaign:snapshot()
  local watched = #goal:meeting(done) > 0 and goal.objectives or goal.limits
  return #tables.filter(tables.pluck(watched, "name"), function(name) return now:shows_variation(name) end) > 0
end

---@param campaign apolune.Campaign
---@param n integer
---@param turn apolune.Turn
---@return apolune.Settings[]
---@return apolune.Details[]
function Bayes:propose(campaign, n, turn)
  local runs = { done = {}, pending = {}, impossible = {} }
  for _, run in ipairs(campaign:runs()) do
    table.insert(runs[run.failure or run.state] or {}, run)
  end
  local initial = self.initial or default_initial(campaign)
  local varied = is_varied(campaign, runs.done)
  local missing = varied and math.max(0, initial - #runs.done - #runs.pending - #runs.impossible) or n
  local batch = campaign:spread(math.min(missing, n), { hypercube = self.design == "latin_hypercube" and initial or 0 })
  local note = #runs.done > 0 and not varied and "space-filling, since the data show no variation yet" or nil
  local details = tables.map(batch, function() return { note = note } end)
  if missing < n then self:fill(campaign, n, turn, runs, batch, details) end
  return batch, details
end

---@class apolune.BayesOptions
---@field acquisition? apolune.Acquisition
---@field initial? integer runs in the space-filling start
---@field design? "sobol"|"latin_hypercube"
---@field samples? integer settings scored before the local searches
---@field starts? integer local searches
---@field certify? boolean|"auto"
---@field tolerance? number of a proof, as a share of the model's deviation
---@field time_limit? number seconds for each proof

---@param options? apolune.BayesOptions
---@return apolune.Bayes
return function(options)
  local what = "apo.strategy.bayes"
  options = check.options(
    what,
    options,
    { "acquisition", "initial", "design", "samples", "starts", "certify", "tolerance", "time_limit" }
  )
  proof.check(what, options)
  local acquisition = check.optional(what .. ": acquisition", options.acquisition, "function")
  for _, constructor in pairs(acquisitions) do
    if acquisition == constructor then acquisition = constructor() end
  end
  return setmetatable({
    acquisition = acquisition,
    initial = options.initial and check.integer(what .. ": initial", options.initial, 0, 100000),
    design = check.choice(what .. ": design", options.design or "latin_hypercube", { "sobol", "latin_hypercube" }),
    samples = options.samples and check.integer(what .. ": samples", options.samples, 1, 1000000),
    starts = options.starts and check.integer(what .. ": starts", options.starts, 1, 1000),
    certify = options.certify == nil and "auto" or options.certify,
    tolerance = check.positive(what .. ": tolerance", options.tolerance or DEFAULT_TOLERANCE),
    time_limit = options.time_limit,
  }, Bayes)
end
