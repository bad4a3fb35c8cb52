---apo.strategy.bayes: a space-filling start, then the setting with the best acquisition, one run after another.
local acquisitions = require "apolune.acquisition"
local belief = require "apolune.strategy.belief"
local check = require "apolune.check"
local core = require "apolune.core"
local effort = require "apolune.effort"
local outlook = require "apolune.strategy.outlook"
local proof = require "apolune.proof"
local surrogate = require "apolune.surrogate"
local tables = require "apolune.tables"

local DEFAULT_TOLERANCE = 0.005

---A few first runs tell more of the whole space if they keep this share of each range away from its ends.
local MARGIN = 0.15

---Each run of a batch joins the model for the next, so the time grows as the cube of their number.
local MOST_BY_MODEL = 2000

---With related data, the first design need only show how the tasks compare.
local INITIAL_WITH_RELATED = 3

---@class apolune.Bayes: apolune.Strategy
---@field acquisition? apolune.Acquisition
---@field initial? integer
---@field design "sobol"|"latin_hypercube"
---@field samples integer
---@field starts integer
---@field certify boolean|"auto"
---@field tolerance number
---@field time_limit? number
local Bayes = { name = "bayes" }
Bayes.__index = Bayes

---@param campaign apolune.Campaign
---@return integer
local function default_initial(campaign)
  local varying = tables.filter(
    campaign.factors,
    function(factor) return not (factor:is_constant() or factor.given) end
  )
  return math.max(5, math.min(#varying + 1, 20))
end

---@param p apolune.Outlook
---@return apolune.Value
local function chance_of_feasibility(p) return p.log_feasible end

---@param acquisition apolune.Acquisition
---@param situation apolune.Situation
---@param apart apolune.Settings[] the runs whose results are not in
---@return apolune.Settings? settings
---@return apolune.Details details
function Bayes:search(acquisition, situation, apart)
  local campaign, success, near = situation.campaign, situation.success, situation.belief.near
  local score, limits = outlook.score(acquisition, situation), {}
  if #situation.belief.limits > 0 then
    score(near[1])
    if not situation.reads_feasible or campaign.safe_start and acquisition ~= chance_of_feasibility then
      limits = surrogate.chance_constraints(situation.belief.models, situation.belief.limits)
    end
  end
  local search = {
    score = score,
    name = "the acquisition",
    near = near,
    apart = apart,
    after = situation.after,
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
---@param apart apolune.Settings[]
---@return apolune.Settings? settings
---@return apolune.Details? details
function Bayes:choose(situation, apart)
  local why = "no run meets the limits yet"
  if situation.belief.has_feasible then
    local acquisition = self.acquisition
      or situation.campaign.goal:is_single() and acquisitions.log_ei()
      or acquisitions.log_hvi()
    local settings, details = self:search(acquisition, situation, apart)
    if settings or #situation.belief.limits == 0 then return settings, details end
    why = "no setting was found that meets the limits with confidence"
  end
  local settings, details = self:search(chance_of_feasibility, situation, apart)
  details.note = why .. ", so this is the likeliest to"
  return settings, details
end

---Adds model-based runs to `batch` until it has `n`.
---@param campaign apolune.Campaign
---@param n integer
---@param turn apolune.Turn
---@param believed apolune.Belief
---@param batch apolune.Settings[]
---@param details apolune.Details[]
function Bayes:fill(campaign, n, turn, believed, batch, details)
  local pending = tables.joined(tables.pluck(campaign:current_runs "pending", "settings"), turn.fixed)
  local apart = tables.joined(pending, batch)
  local waiting = apart
  while #batch < n do
    believed:expect(waiting)
    for _, settings in ipairs(waiting) do -- encoded once, since every later search is given them
      campaign:point_of(settings, "the batch")
    end
    local situation = outlook.situation(believed, {
      step = turn.step + #batch,
      last = batch[#batch] or turn.last,
      key = core.key(turn.seed, #batch),
      after = batch,
    })
    local settings, detail = self:choose(situation, apart)
    if not settings then break end
    details[#batch + 1] = detail
    batch[#batch + 1], apart[#apart + 1], waiting = settings, settings, { settings }
  end
  for _, settings in ipairs(tables.joined(batch, turn.fixed)) do -- the caller may change these
    campaign.points[settings] = nil
  end
end

---Whether the results give a model anything to go on: in an objective or, while no run meets them, in a limit. An
---objective that is computed leaves only the limits to learn, and after a safe start they always count.
---@param campaign apolune.Campaign
---@param told apolune.Run[]
---@return boolean
local function is_varied(campaign, told)
  local now = campaign:snapshot()
  local watched = tables.filter(campaign.goal.objectives, function(objective) return not objective.computed end)
  if #campaign.uncertain_limits > 0 and (#watched == 0 or #campaign.goal:meeting(told) == 0) then
    watched = campaign.uncertain_limits
  end
  if campaign.safe_start then watched = tables.joined(watched, campaign.uncertain_limits) end
  return #tables.filter(tables.pluck(watched, "name"), function(name) return now:shows_variation(name) end) > 0
end

---@param campaign apolune.Campaign
---@param n integer
---@param turn apolune.Turn
---@return apolune.Settings[]
---@return apolune.Details[]
function Bayes:propose(campaign, n, turn)
  local runs = campaign:snapshot().runs
  local told = tables.joined(campaign:current_runs "done", campaign:current_runs "partial")
  local tried = tables.filter(runs, function(run) return run.state == "pending" or run.failure == "impossible" end)
  local has_related = #tables.filter(
      campaign.measured_names,
      function(name) return campaign:related_tasks(name)[1] end
    ) > 0
  local initial = self.initial or has_related and INITIAL_WITH_RELATED or default_initial(campaign)
  local varied = #told > 0 and is_varied(campaign, told)
  local missing = varied and math.max(0, initial - #told - #tried - #turn.fixed) or n
  local use = self.acquisition and "search" or "warped" -- a warp would lure a score such as mean + 2 sd
  if has_related and #told == 0 and campaign:current_runs("related")[1] then
    use, missing = "related", (n + #tried % 2) // 2
  end
  if n - missing > MOST_BY_MODEL then
    check.fail("apo.strategy.bayes chooses at most %d runs of a batch by its model, not %d", MOST_BY_MODEL, n - missing)
  end
  local hypercube = self.design ~= "latin_hypercube" and 0 or #runs == 0 and math.max(initial, n) or initial
  local margin = not self.initial and hypercube == initial and MARGIN or 0
  local batch = campaign:spread(math.min(missing, n), { hypercube = hypercube, margin = margin })
  local note = #told > 0 and not varied and "space-filling, since the data show no variation yet" or nil
  local details = tables.map(batch, function() return { note = note } end)
  if missing < n then self:fill(campaign, n, turn, belief.new(campaign, use), batch, details) end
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
  local samples, starts = effort.of_search(what, options)
  local acquisition = check.optional(what .. ": acquisition", options.acquisition, "function")
  for _, constructor in pairs(acquisitions) do
    if acquisition == constructor then acquisition = constructor() end
  end
  return setmetatable({
    acquisition = acquisition,
    initial = options.initial and check.integer(what .. ": initial", options.initial, 0, effort.MOST_SPREAD),
    design = check.choice(what .. ": design", options.design or "latin_hypercube", { "sobol", "latin_hypercube" }),
    samples = samples,
    starts = starts,
    certify = options.certify == nil and "auto" or options.certify,
    tolerance = check.positive(what .. ": tolerance", options.tolerance or DEFAULT_TOLERANCE),
    time_limit = options.time_limit,
  }, Bayes)
end
