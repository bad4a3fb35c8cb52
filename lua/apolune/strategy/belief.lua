---What is believed while a batch is filled: the models, and the results to beat. Runs that are under way are taken
---to give what the models predict.
local core = require "apolune.core"
local pareto = require "apolune.pareto"
local surrogate = require "apolune.surrogate"
local tables = require "apolune.tables"

---A reference that is not given lies this share of the results' range beyond the worst of the front.
local BEYOND_THE_FRONT = 0.1

---@class apolune.Belief
---@field campaign apolune.Campaign
---@field models table<string, apolune.Surrogate>
---@field has_feasible boolean whether a finished run meets the limits
---@field bests? number[] of one objective: for each member of its model, turned and on its Gaussian scale
---@field points number[][] of several objectives, turned: what is expected of the runs that meet the limits
---@field reference? number[] turned
---@field improvement? function
---@field note? string
local Belief = {}
Belief.__index = Belief

local belief = {}

---@param self apolune.Belief
---@param rows apolune.Settings[] that meet the limits
local function take_as_reached(self, rows)
  local objective, goal = self.campaign.objective, self.campaign.goal
  if objective then
    self.bests = self.models[objective.name]:bests(rows, objective.sign, self.bests)
    return
  end
  for _, means in ipairs(surrogate.means(self.models, rows)) do
    table.insert(self.points, goal:turned(means))
  end
  self.improvement = nil
end

---@param self apolune.Belief
---@param done apolune.Run[]
---@return number[]
local function reference_of(self, done)
  local goal, given = self.campaign.goal, self.campaign.reference
  local front =
    core.array(tables.map(pareto.front(self.points, { maximize = true }), function(i) return self.points[i] end))
  local readings = core.array(tables.map(done, function(run) return goal:turned(run.results) end))
  return tables.map(goal.objectives, function(objective, j)
    if given[objective.name] then return objective.sign * given[objective.name] end
    local least, greatest = core.column_summary(readings, j)
    local range = greatest > least and greatest - least or math.max(math.abs(least), 1)
    return core.column_summary(front, j) - BEYOND_THE_FRONT * range
  end)
end

---@param self apolune.Belief
---@param rows apolune.Settings[]
local function stop_learning_at(self, rows)
  for name, model in pairs(self.models) do
    self.models[name] = model:believing(rows)
  end
end

---@param campaign apolune.Campaign
---@param done apolune.Run[]
---@param impossible apolune.Run[]
---@param warp boolean whether a sole objective may be warped; that would lure a score such as mean + 2 sd
---@return apolune.Belief
function belief.new(campaign, done, impossible, warp)
  local feasible = campaign.goal:meeting(done)
  local self = setmetatable({ campaign = campaign, models = campaign:models(warp), points = {} }, Belief)
  self.has_feasible = #feasible > 0
  for _, response in ipairs(campaign.responses) do
    self.note = self.note or self.models[response.name].notes[1]
  end
  take_as_reached(self, tables.pluck(feasible, "settings"))
  if self.has_feasible and not campaign.objective then self.reference = reference_of(self, done) end
  stop_learning_at(self, tables.pluck(impossible, "settings"))
  return self
end

---@param rows apolune.Settings[] whose results are not in
function Belief:expect(rows)
  local goal = self.campaign.goal
  local means = #goal.limits > 0 and surrogate.means(self.models, rows)
  local feasible = {}
  for i, row in ipairs(rows) do
    if not (means and goal:missed(means[i])) then feasible[#feasible + 1] = row end
  end
  take_as_reached(self, feasible)
  stop_learning_at(self, rows)
end

---The logarithm of the volume that an outcome is expected to add to the front.
---@param responses table<string, { mean: apolune.Value, sd: apolune.Value }>
---@return apolune.Value
function Belief:log_front_gain(responses)
  if not self.improvement then
    local improvement, method = pareto.log_improvement(self.points, self.reference)
    self.improvement = improvement
    if method ~= "exact" then self.note = "the front is large, so its gain was estimated from " .. method end
  end
  local means, sds = {}, {}
  for j, objective in ipairs(self.campaign.goal.objectives) do
    means[j], sds[j] = objective.sign * responses[objective.name].mean, responses[objective.name].sd
  end
  return self.improvement(means, sds)
end

return belief
