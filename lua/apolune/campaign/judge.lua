---Which finished runs to recommend. A reading counts as it is, unless its response is noisy; then the model's does.
local check = require "apolune.check"
local core = require "apolune.core"
local goal = require "apolune.goal"
local surrogate = require "apolune.surrogate"
local tables = require "apolune.tables"

---By how much a model with noise must be more likely than one without, in logarithms, to overrule a reading.
local EVIDENCE_OF_NOISE = 2
local FEWEST_ON_A_FLOOR = 3

---@param campaign apolune.Campaign
---@param name string
---@param done apolune.Run[]
---@return boolean
local function is_noisy(campaign, name, done)
  local response = campaign.responses[check.find(campaign.response_names, name)]
  local stated = response.model.noise
  if math.type(stated) and stated > 0 then return true end
  if #tables.filter(done, function(run) return run.sd and run.sd[name] end) > 0 then return true end
  if not campaign:snapshot():shows_variation(name) then return false end
  local model = campaign:model(name)
  if stated == 0 then return #model.notes > 0 end
  local _, _, _, spread = core.column_summary(model.gp:predict(tables.pluck(done, "settings")), 1)
  local exact = surrogate.fit(campaign.factors, response, done, { noise = 1e-4 * spread })
  return #exact.notes > 0 or model.gp:log_likelihood() > exact.gp:log_likelihood() + EVIDENCE_OF_NOISE
end

---Readings that all agree sit on a floor, such as "none detected". A Gaussian model would see only noise around it.
---@param runs apolune.Run[]
---@param name string
---@return boolean
local function is_floor(runs, name)
  local alike = tables.filter(runs, function(run) return run.results[name] == runs[1].results[name] end)
  return #alike == #runs and #runs >= FEWEST_ON_A_FLOOR
end

---@class apolune.Verdict
---@field front apolune.Run[] the allowed runs that meet the limits and that no other beats
---@field reason? string why there is none
---@field miss? apolune.Run the run nearest to the limits, if none meets them

---@param campaign apolune.Campaign
---@param allowed apolune.Run[]
---@return apolune.Verdict
local function missing(campaign, allowed)
  local miss = campaign.goal:nearest_miss(allowed)
  local limit = campaign.goal:missed(miss.results)
  ---@cast limit -?
  local reason = ("no finished run is feasible; the nearest miss is %s, whose %s is %s and should be %s"):format(
    miss.id,
    limit.name,
    check.show(miss.results[limit.name]),
    goal.range(limit)
  )
  return { front = {}, reason = reason, miss = miss }
end

---@param campaign apolune.Campaign
---@return apolune.Verdict
return function(campaign)
  local space, done = campaign.space, campaign:snapshot():runs_in "done"
  if #done == 0 then return { front = {}, reason = "no run has a result yet" } end
  local allowed = tables.filter(
    done,
    function(run) return not space:broken_rule(space.rules, space.coordinates:encode(run.settings, run.id)) end
  )
  if #allowed == 0 then return { front = {}, reason = "no finished run meets the constraints" } end
  local feasible = campaign.goal:meeting(allowed)
  if #feasible == 0 then return missing(campaign, allowed) end
  for _, limit in ipairs(campaign.goal.limits) do
    if not is_floor(feasible, limit.name) and is_noisy(campaign, limit.name, done) then
      local model, least = campaign:model(limit.name), math.log(limit.confidence)
      feasible = tables.filter(feasible, function(run) return model:log_within(run.settings, limit) >= least end)
    end
    if #feasible == 0 then
      local reason = "no finished run is feasible with confidence %s, as the readings of %s are noisy"
      return { front = {}, reason = reason:format(check.show(limit.confidence), limit.name) }
    end
  end
  local judged = tables.map(feasible, function(run) return tables.copy(run.results) end)
  for _, objective in ipairs(campaign.goal.objectives) do
    if #feasible > 1 and is_noisy(campaign, objective.name, done) then
      local means = campaign:model(objective.name):predict(tables.pluck(feasible, "settings"))
      for i, results in ipairs(judged) do
        results[objective.name] = means[i]
      end
    end
  end
  return { front = campaign.goal:front(feasible, judged) }
end
