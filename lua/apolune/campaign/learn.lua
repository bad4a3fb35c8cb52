---What a campaign has learnt: its models, predictions and best run.
local check = require "apolune.check"
local core = require "apolune.core"
local optimum = require "apolune.campaign.optimum"
local state = require "apolune.campaign.state"
local surrogate = require "apolune.surrogate"
local tables = require "apolune.tables"

---By how much a model with noise must be more likely than one without, in logarithms, to overrule a reading.
local EVIDENCE_OF_NOISE = 2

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

---A warp gives poor settings a large deviation in the response's units, which would lure a score such as
---mean + 2 sd. So only the default score, which works on the Gaussian scale, gets one unasked.
---@param campaign apolune.Campaign
---@param done apolune.Run[]
---@param noise? number
---@return apolune.Surrogate
local function fit(campaign, done, noise)
  local unwarped = not (
    campaign
      .strategy --[[@as table]]
      .takes_warp or campaign.objective.model.transform
  )
  return surrogate.fit(
    campaign.factors,
    campaign.objective,
    done,
    { noise = noise, transform = unwarped and "none" or nil }
  )
end

---@param name? string the objective by default
---@return apolune.Surrogate
function Campaign:model(name)
  if name ~= nil then check.choice("model: the response", name, tables.pluck(self.responses, "name")) end
  return cached(self, "objective", function(now) return fit(self, now:runs_in "done") end)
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
  return { [self.objective.name] = self:model():prediction(settings, options) }
end

---@param campaign apolune.Campaign
---@param done apolune.Run[]
---@return boolean
local function is_noisy(campaign, done)
  local stated = campaign.objective.model.noise
  if math.type(stated) and stated > 0 or #tables.filter(done, function(run) return run.sd end) > 0 then return true end
  if stated == 0 then return #campaign:model().notes > 0 end
  local _, _, _, spread = core.column_summary(campaign:model().gp:predict(tables.pluck(done, "settings")), 1)
  local exact = fit(campaign, done, 1e-4 * spread)
  return #exact.notes > 0 or campaign:model().gp:log_likelihood() > exact.gp:log_likelihood() + EVIDENCE_OF_NOISE
end

---@param campaign apolune.Campaign
---@return apolune.Run?
local function best_run(campaign)
  return cached(campaign, "best", function(now)
    local coordinates, space = campaign.space.coordinates, campaign.space
    local done = now:runs_in "done"
    local allowed = tables.filter(
      done,
      function(run) return not space:broken_rule(space.rules, coordinates:encode(run.settings, run.id)) end
    )
    if #allowed == 0 then return false end
    local values = tables.map(allowed, function(run) return run.results[campaign.objective.name] end)
    local judged = #allowed > 1
        and is_noisy(campaign, done)
        and campaign:model():predict(tables.pluck(allowed, "settings"))
      or values
    local best, sign = 1, campaign.objective.sign
    for i = 2, #allowed do
      if sign * judged[i] > sign * judged[best] then best = i end
    end
    return allowed[best]
  end) or nil
end

---The finished run to recommend or, with `predicted`, the best setting by the model.
---@param options? { predicted?: boolean, constraints?: function[], certify?: any, tolerance?: number, time_limit?: number }
---@return any best nil if there is none
---@return string? reason
function Campaign:best(options)
  options = check.options("best", options, { "predicted", "constraints", "certify", "tolerance", "time_limit" })
  local predicted = check.optional("best: predicted", options.predicted, "boolean")
  for _, name in ipairs(predicted and {} or check.sorted_keys(options)) do
    if name ~= "predicted" then check.fail("best: %s goes with predicted = true", name) end
  end
  local run = best_run(self)
  if not run then
    return nil,
      #self:snapshot():runs_in "done" == 0 and "no run has a result yet" or "no finished run meets the constraints"
  end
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
  if not self:snapshot():shows_variation(self.objective.name) then
    check.fail "gains_at_most: the results show no variation yet, so the model knows nothing of their scale"
  end
  return optimum.gains_at_most(self, amount, options)
end

return Campaign
