---What a campaign has learnt: its models, predictions and best run.
local allowance = require "apolune.model.interval"
local check = require "apolune.check"
local fit = require "apolune.model.fit"
local formula_model = require "apolune.model.formula"
local judge = require "apolune.campaign.judge"
local optimum = require "apolune.campaign.optimum"
local related_tasks = require "apolune.model.related"
local screened = require "apolune.model.outlier"
local state = require "apolune.campaign.state"
local subset = require "apolune.model.subset"
local tables = require "apolune.tables"

---@class apolune.Campaign
local Campaign = {}

---Models depend on the data alone, so each is fitted once for each version of them.
---@generic T
---@param campaign apolune.Campaign
---@param name string
---@param make fun(now: apolune.State): T
---@return T
local function cached(campaign, name, make)
  local now = campaign:snapshot()
  if campaign.cache.version ~= now.data_version then campaign.cache = { version = now.data_version } end
  local cache = campaign.cache
  if cache[name] == nil then cache[name] = make(now) end
  return cache[name]
end

---Predictions take the readings as they are. A search gets one far-off reading drawn in, and the default score a warp
---too. These have a ceiling, so they are kept out of predictions and of reasons to stop. Before any result, the
---largest related task stands in.
---@alias apolune.ModelUse "prediction"|"search"|"warped"|"related"

---@param name string
---@return apolune.RelatedTask[]
function Campaign:related_tasks(name)
  return cached(self, "related to " .. name, function(now)
    local response = self.responses[check.find(self.response_names, name)]
    return related_tasks(self.space.coordinates, response, now:runs_with(name, true), self.related_fits)
  end)
end

---@param name string
---@param runs apolune.Run[]
---@param extras? apolune.FitExtras
---@return apolune.Surrogate
function Campaign:fit(name, runs, extras)
  local response = self.responses[check.find(self.response_names, name)]
  return fit.response(
    self.space.coordinates,
    response,
    runs,
    tables.copy({ related = self:related_tasks(name) }, extras)
  )
end

---@param campaign apolune.Campaign
---@param name string
---@param use apolune.ModelUse
---@return apolune.Surrogate
local function model_for(campaign, name, use)
  local response = campaign.responses[check.find(campaign.response_names, name)]
  if response.formula then
    return formula_model(campaign.formulas[name]) --[[@as apolune.Surrogate]]
  end
  local related = campaign:related_tasks(name)[1]
  if use == "related" and related then return related.model end
  if response.limit or response.target then use = "prediction" end
  if use == "warped" and (response ~= campaign.objective or related) then use = "search" end
  return cached(campaign, use .. " of " .. name, function(now)
    local told = now:runs_with(name)
    local all = subset.of(told, response)
    local function fit_to(runs)
      local warp = use == "warped" and fit.default_warp(campaign.space.coordinates, response, runs) or nil
      if warp or runs ~= all then return campaign:fit(name, runs, { warp = warp }) end
      return cached(campaign, "fit of " .. name, function() return campaign:fit(name, all) end):copy()
    end
    local model = screened(
      all,
      name,
      fit_to,
      { set_aside = not (response.limit and campaign.safe_start), cap = use ~= "prediction" }
    )
    model.sampled = #all < #told and ("the model of %s rests on %d of the %d runs"):format(name, #all, #told) or nil
    local function with_noise(noise) return campaign:fit(name, model.runs, { changes = { noise = noise } }) end
    model.find_allowance = use == "prediction" and allowance(model, response, with_noise) or nil
    return model
  end)
end

---@param name? string the objective by default
---@param options? { warp?: boolean } the model that the default strategy searches
---@return apolune.Surrogate
function Campaign:model(name, options)
  local may_warp = check.optional("model: warp", check.options("model", options, { "warp" }).warp, "boolean")
  name = check.choice("model: the response", name or self.main_name, self.response_names)
  return model_for(self, name, may_warp and "warped" or "prediction")
end

---@param use? apolune.ModelUse
---@return table<string, apolune.Surrogate>
function Campaign:models(use)
  local models = {}
  for _, name in ipairs(self.response_names) do
    models[name] = model_for(self, name, use or "prediction")
  end
  return models
end

---A model that is positive where runs are likely to work; nil while none has failed. One with a result that is NaN
---can never be recommended, so it counts as failed.
---@return apolune.GP?
function Campaign:success_model()
  return cached(self, "success", function(now)
    local function has_failed(run) return run.failure == "impossible" or run.state == "partial" and run.unread end
    local failed = tables.filter(now.runs, has_failed)
    local worked = #failed > 0
      and tables.joined(
        now:runs_in "done",
        tables.filter(now:runs_in "partial", function(run) return not run.unread end)
      )
    return worked
      and fit.success(self.space.coordinates, tables.pluck(worked, "settings"), tables.pluck(failed, "settings"))
  end) or nil
end

---@param settings apolune.Settings a context that is left out is the latest
---@param options? { noise?: boolean } whether the interval is for one future run instead of the mean
---@return table<string, apolune.Prediction> predictions of the responses that have a result or a formula
function Campaign:predict(settings, options)
  settings = self.space.coordinates:normalize(self:in_context(settings, "predict"), "predict")
  local predictions, has_results = {}, false
  for name, model in pairs(self:models()) do
    local has_own = model.runs and #model.runs > 0
    predictions[name], has_results =
      (has_own or self.formulas[name]) and model:prediction(settings, options) or nil, has_results or has_own
  end
  if not has_results then check.fail "predict: no run has a result yet" end
  return predictions
end

---@return apolune.Verdict
function Campaign:verdict()
  if #self.given_inputs > 0 then return judge.verdict(self) end -- the present context changes without any new result
  return cached(self, "verdict", function() return judge.verdict(self) end)
end

---@param verdict apolune.Verdict
---@param run apolune.Run
---@return apolune.Run
local function flagged(verdict, run) return tables.copy(state.export(run), { suspect = verdict.suspects[run.id] }) end

---The finished runs that are feasible and that no other beats in every objective.
---@return apolune.Run[]
---@return string? reason why there is none
function Campaign:pareto()
  local verdict = self:verdict()
  local front = self.goal:front(verdict.feasible, verdict.judged)
  return tables.map(front, function(run) return flagged(verdict, run) end), verdict.reason
end

---@class apolune.BestOptions: apolune.ProofOptions
---@field predicted? boolean
---@field context? apolune.Settings
---@field constraints? function[]

---The finished run to recommend or, with `predicted`, the best setting by the model.
---@param options? apolune.BestOptions
---@return any best nil if there is none
---@return string? reason
---@return apolune.Run? miss the nearest, if no run meets the limits
function Campaign:best(options)
  options =
    check.options("best", options, { "predicted", "context", "constraints", "certify", "tolerance", "time_limit" })
  local predicted = check.optional("best: predicted", options.predicted, "boolean")
  for _, name in ipairs(predicted and {} or check.sorted_keys(options)) do
    if name ~= "predicted" then check.fail("best: %s goes with predicted = true", name) end
  end
  if not self.goal:is_single() then return nil, "several objectives have no single best run; see pareto" end
  local verdict = self:verdict()
  local run = self.goal.has_only_limits and optimum.likeliest_run(self, verdict.feasible)
    or self.goal:best(verdict.feasible, verdict.judged)
  if predicted and self.goal.has_only_limits then
    return optimum.likeliest_setting(self, run or verdict.miss, options)
  end
  if verdict.miss then return nil, verdict.reason, state.export(verdict.miss) end
  local near = predicted and (run or verdict.outside)
  if near then return optimum.best_setting(self, near.settings, options) end
  if not run then return nil, verdict.reason end
  return flagged(verdict, run)
end

---Whether it is proven that no allowed setting is expected to improve on the best by more than `amount`.
---@param amount number in the objective's units
---@param options? { constraints?: function[], time_limit?: number }
---@return boolean proven
---@return apolune.Gain? gain
function Campaign:gains_at_most(amount, options)
  check.positive("gains_at_most: the amount", amount)
  options = check.options("gains_at_most", options, { "constraints", "time_limit" })
  if not self.objective then
    check.fail "gains_at_most needs a campaign with one objective, measured, to maximize or minimize"
  end
  if not self:snapshot():shows_variation(self.objective.name) then
    check.fail "gains_at_most: the results show no variation yet, so the model knows nothing of their scale"
  end
  return optimum.gains_at_most(self, amount, options)
end

return Campaign
