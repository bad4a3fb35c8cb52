---What a campaign has learnt: its models, predictions and best run.
local check = require "apolune.check"
local judge = require "apolune.campaign.judge"
local optimum = require "apolune.campaign.optimum"
local state = require "apolune.campaign.state"
local surrogate = require "apolune.surrogate"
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

---@param name? string the objective by default
---@param options? { warp?: boolean } the model that the default strategy searches. A warp has a ceiling, so it is
---kept out of predictions and of reasons to stop.
---@return apolune.Surrogate
function Campaign:model(name, options)
  local may_warp = check.optional("model: warp", check.options("model", options, { "warp" }).warp, "boolean")
  name = check.choice("model: the response", name or self.objective and self.objective.name, self.response_names)
  local response = self.responses[check.find(self.response_names, name)]
  local warp = may_warp
      and response == self.objective
      and cached(
        self,
        "warp",
        function(now) return surrogate.default_warp(self.factors, response, now:runs_in "done") or false end
      )
    or nil
  return cached(
    self,
    (warp and "warped " or "model of ") .. name,
    function(now) return surrogate.fit(self.factors, response, now:runs_in "done", nil, warp) end
  )
end

---@param warp? boolean
---@return table<string, apolune.Surrogate>
function Campaign:models(warp)
  local models = {}
  for _, name in ipairs(self.response_names) do
    models[name] = self:model(name, { warp = warp })
  end
  return models
end

---A model that is positive where runs are likely to work; nil while none has failed.
---@return apolune.GP?
function Campaign:success_model()
  return cached(self, "success", function(now)
    local failed = tables.filter(now.runs, function(run) return run.failure == "impossible" end)
    return #failed > 0
      and surrogate.fit_success(
        self.factors,
        tables.pluck(now:runs_in "done", "settings"),
        tables.pluck(failed, "settings")
      )
  end) or nil
end

---@param settings apolune.Settings
---@param options? { noise?: boolean } whether the interval is for one future run instead of the mean
---@return table<string, apolune.Prediction>
function Campaign:predict(settings, options)
  local coordinates = self.space.coordinates
  settings = coordinates:decode(coordinates:encode(settings, "predict"))
  if #self:snapshot():runs_in "done" == 0 then check.fail "predict: no run has a result yet" end
  local predictions = {}
  for name, model in pairs(self:models()) do
    predictions[name] = model:prediction(settings, options)
  end
  return predictions
end

---@param campaign apolune.Campaign
---@return apolune.Verdict
local function verdict_of(campaign)
  return cached(campaign, "verdict", function() return judge(campaign) end)
end

---The finished runs that are feasible and that no other beats in every objective.
---@return apolune.Run[]
---@return string? reason why there is none
function Campaign:pareto()
  local verdict = verdict_of(self)
  return tables.map(verdict.front, state.export), verdict.reason
end

---@class apolune.BestOptions: apolune.ProofOptions
---@field predicted? boolean
---@field constraints? function[]

---The finished run to recommend or, with `predicted`, the best setting by the model.
---@param options? apolune.BestOptions
---@return any best nil if there is none
---@return string? reason
---@return apolune.Run? miss the nearest, if no run meets the limits
function Campaign:best(options)
  options = check.options("best", options, { "predicted", "constraints", "certify", "tolerance", "time_limit" })
  local predicted = check.optional("best: predicted", options.predicted, "boolean")
  for _, name in ipairs(predicted and {} or check.sorted_keys(options)) do
    if name ~= "predicted" then check.fail("best: %s goes with predicted = true", name) end
  end
  if not self.objective then return nil, "several objectives have no single best run; see pareto" end
  local verdict = verdict_of(self)
  local run = verdict.front[1]
  if verdict.miss then return nil, verdict.reason, state.export(verdict.miss) end
  if not run then return nil, verdict.reason end
  if predicted then return optimum.best_setting(self, run.settings, options) end
  return state.export(run)
end

---Whether it is proven that no allowed setting is expected to improve on the best by more than `amount`.
---@param amount number in the objective's units
---@param options? { constraints?: function[], time_limit?: number }
---@return boolean proven
---@return apolune.Gain? gain
function Campaign:gains_at_most(amount, options)
  check.positive("gains_at_most: the amount", amount)
  options = check.options("gains_at_most", options, { "constraints", "time_limit" })
  if not self.objective then check.fail "gains_at_most needs a campaign with one objective" end
  if not self:snapshot():shows_variation(self.objective.name) then
    check.fail "gains_at_most: the results show no variation yet, so the model knows nothing of their scale"
  end
  return optimum.gains_at_most(self, amount, options)
end

return Campaign
