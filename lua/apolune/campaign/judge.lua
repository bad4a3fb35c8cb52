---Which finished runs to recommend. A reading counts as it is, unless its response is noisy; then the model's does.
local check = require "apolune.check"
local core = require "apolune.core"
local goal = require "apolune.goal"
local hold = require "apolune.campaign.hold"
local tables = require "apolune.tables"

---By how much a model with noise must be more likely than one without, in logarithms, to overrule a reading.
local EVIDENCE_OF_NOISE = 2
local FEWEST_ON_A_FLOOR = 3

---Noise mostly shows in the latest so many runs, which saves a second fit to thousands.
local FIRST_LOOK = 200

local judge = {}

---Whether a model is clearly more likely than one of the same runs without noise.
---@param campaign apolune.Campaign
---@param name string
---@param model apolune.Surrogate
---@return boolean
local function needs_noise(campaign, name, model)
  local _, _, _, spread = core.column_summary(model.gp:predict(tables.pluck(model.runs, "settings")), 1)
  local exact = campaign:fit(name, model.runs, { changes = { noise = 1e-4 * spread } })
  return #exact.notes > 0 or model.gp:log_likelihood() > exact.gp:log_likelihood() + EVIDENCE_OF_NOISE
end

---@param campaign apolune.Campaign
---@param name string
---@return boolean
local function is_noisy(campaign, name)
  local response = campaign.responses[check.find(campaign.response_names, name)]
  if response.formula then return false end
  local model = campaign:model(name)
  local done = model.runs
  local stated = response.model.noise
  if math.type(stated) and stated > 0 then return true end
  if #tables.filter(done, function(run) return run.sd and run.sd[name] end) > 0 then return true end
  if not campaign:snapshot():shows_variation(name) then return false end
  if stated == 0 then return #model.notes > 0 end
  local some = #done > 2 * FIRST_LOOK and table.move(done, #done - FIRST_LOOK + 1, #done, 1, {})
  return some and needs_noise(campaign, name, campaign:fit(name, some)) or needs_noise(campaign, name, model)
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
---@field feasible apolune.Run[] the allowed runs that meet the limits
---@field judged table<string, number>[] their objectives
---@field suspects table<string, string> by id
---@field reason? string why there is none
---@field outside? apolune.Run one to start a search from, if none is within the ranges
---@field miss? apolune.Run the run nearest to the limits, if none meets them

---@param campaign apolune.Campaign
---@param allowed apolune.Run[]
---@return apolune.Verdict
local function missing(campaign, allowed)
  local miss = campaign.goal:nearest_miss(allowed)
  local limit = campaign.goal:missed(miss.results, miss.censored)
  ---@cast limit -?
  local reason = ("no finished run is feasible; the nearest miss is %s, whose %s is %s and should be %s"):format(
    miss.id,
    limit.name,
    (miss.censored and miss.censored[limit.name] and miss.censored[limit.name] .. " " or "")
      .. check.show(miss.results[limit.name]),
    goal.range(limit)
  )
  return { feasible = {}, judged = {}, suspects = {}, reason = reason, miss = miss }
end

---@param reason string
---@return apolune.Verdict
local function none(reason) return { feasible = {}, judged = {}, suspects = {}, reason = reason } end

---A reading also gives way to the model where it owes something to its block or context, is only a bound, or has
---been set aside.
---@param campaign apolune.Campaign
---@param feasible apolune.Run[]
---@return apolune.Verdict
local function judged(campaign, feasible)
  local verdict = {
    feasible = feasible,
    judged = tables.map(feasible, function(run) return tables.copy(run.results) end),
    suspects = {},
  }
  local rows = campaign:at_present(tables.pluck(feasible, "settings"))
  for _, objective in ipairs(campaign.goal.objectives) do
    local name, model = objective.name, campaign:model(objective.name)
    local suspects, means = {}, nil
    for _, suspect in ipairs(model.suspects or {}) do
      suspects[suspect.id] = suspect
    end
    local is_overruled = not objective.computed
      and #model.runs > 1
      and (#campaign.given_inputs > 0 or is_noisy(campaign, name))
    for i, run in ipairs(feasible) do
      local suspect = suspects[run.id]
      if suspect then verdict.suspects[run.id] = suspect.message end
      if is_overruled or run.censored and run.censored[name] or suspect and suspect.set_aside then
        means = means or model:predict(rows)
        local side = run.censored and run.censored[name]
        verdict.judged[i][name] = side and math[side == "below" and "min" or "max"](means[i], run.results[name])
          or means[i]
      end
    end
  end
  return verdict
end

---A run meets the constraints if its settings do, or if they are a read-back of proposed ones that do.
---@param campaign apolune.Campaign
---@return (fun(run: apolune.Run): boolean)? obeys nil if there are no constraints
function judge.obedience(campaign)
  local space, known = campaign.space, setmetatable({}, { __mode = "k" })
  local function holds(settings, id)
    if known[settings] == nil then
      known[settings] = not space:broken_rule(space.rules, campaign:point_of(settings, id), hold.WEIGHING_ERROR)
    end
    return known[settings]
  end
  return space.rules[1]
    and function(run)
      if holds(run.settings, run.id) then return true end
      if not run.suggested or space.coordinates:is_retired(run.suggested) then return false end
      for _, factor in ipairs(campaign.description.factors) do
        if not goal.reads_as(factor, run.settings[factor.name], run.suggested[factor.name]) then return false end
      end
      return holds(run.suggested, run.id)
    end
end

---@param campaign apolune.Campaign
---@return apolune.Verdict
function judge.verdict(campaign)
  local now = campaign:snapshot()
  local done = campaign:current_runs "done"
  if #done == 0 then
    return none(
      now:runs_in("done")[1] and "every finished run has a retired level"
        or now:runs_in("partial")[1] and "no run has all of its results yet"
        or "no run has a result yet"
    )
  end
  local inside = campaign.goal:in_range(done)
  if #inside == 0 then
    return tables.copy(none "no finished run is within the factors' ranges", { outside = done[#done] })
  end
  local allowed = campaign.goal:current(inside)
  if #allowed == 0 then return none "no finished run meets the constraints" end
  local feasible = campaign.goal:meeting(allowed)
  if #feasible == 0 then return missing(campaign, allowed) end
  for _, limit in ipairs(campaign.uncertain_limits) do
    if not is_floor(feasible, limit.name) and is_noisy(campaign, limit.name) then
      local model, least = campaign:model(limit.name), math.log(limit.confidence)
      feasible = tables.filter(feasible, function(run) return model:log_within(run.settings, limit, true) >= least end)
    end
    if #feasible == 0 then
      local reason = "no finished run is feasible with confidence %s, as the readings of %s are noisy"
      return none(reason:format(check.show(limit.confidence), limit.name))
    end
  end
  return judged(campaign, feasible)
end

return judge
