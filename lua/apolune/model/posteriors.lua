---The posteriors of a campaign's responses. They depend on the data alone, so each is fitted once for each version of
---the data, when it is first needed.
local fit = require "apolune.model.fit"
local formula_model = require "apolune.model.formula"
local related_tasks = require "apolune.model.related"
local screened = require "apolune.model.outlier"
local subset = require "apolune.model.subset"
local tables = require "apolune.base.tables"
local widening = require "apolune.model.widening"

---@class apolune.Posteriors
---@field private definition apolune.Definition
---@field private state apolune.State
---@field private cache table for the data of `cache.version`
---@field private related_fits table<string, apolune.RelatedTask> which outlast a version
local Posteriors = {}
Posteriors.__index = Posteriors

local posteriors = {}

---@param definition apolune.Definition
---@param state apolune.State
---@return apolune.Posteriors
function posteriors.new(definition, state)
  return setmetatable({ definition = definition, state = state, cache = {}, related_fits = {} }, Posteriors)
end

---Fits each model that has options to no data, so that a mistake shows now and not after the first experiments.
---@param definition apolune.Definition
function posteriors.check_options(definition)
  for _, response in ipairs(definition.responses) do
    if next(response.model) then fit.response(definition.coordinates, response, {}) end
  end
end

function Posteriors:forget()
  self.cache, self.related_fits = {}, {}
end

---@param state apolune.State a copy of this one's
---@return apolune.Posteriors posteriors that start with the fits made so far
function Posteriors:following(state)
  return setmetatable(tables.copy(self, { state = state, cache = tables.copy(self.cache) }), Posteriors)
end

---Anything that is worked out from the data alone.
---@generic T
---@param key string
---@param make fun(): T
---@return T
function Posteriors:cached(key, make)
  if self.cache.version ~= self.state.data_version then self.cache = { version = self.state.data_version } end
  local cache = self.cache
  if cache[key] == nil then cache[key] = make() end
  return cache[key]
end

---@param name string
---@return apolune.RelatedTask[]
function Posteriors:related_tasks(name)
  local definition = self.definition
  return self:cached("related to " .. name, function()
    local runs = self.state:runs_with(name, true)
    return related_tasks(definition.coordinates, definition:response(name), runs, self.related_fits)
  end)
end

---@param name string
---@param runs apolune.Run[]
---@param extras? apolune.FitExtras
---@return apolune.Posterior
function Posteriors:fit(name, runs, extras)
  extras = tables.copy({ related = self:related_tasks(name) }, extras)
  return fit.response(self.definition.coordinates, self.definition:response(name), runs, extras)
end

---Predictions take the readings as they are. A search has one far-off reading drawn in, and the default acquisition a
---warp too. Both of these cap what can be predicted, so they are kept out of predictions and of reasons to stop. Before
---any result, the largest related task stands in.
---@alias apolune.ModelUse "prediction"|"search"|"warped"|"related"

---@param name string
---@param use? apolune.ModelUse "prediction" by default
---@return apolune.Posterior
function Posteriors:of(name, use)
  local definition = self.definition
  local response = definition:response(name)
  if response.formula then return formula_model(definition.formulas[name]) end
  local related = self:related_tasks(name)[1]
  if use == "related" and related then return related.model end
  if not use or response.limit or response.target then use = "prediction" end
  if use == "warped" and (response ~= definition.objective or related) then use = "search" end
  return self:cached(use .. " of " .. name, function()
    local told = self.state:runs_with(name)
    local all = subset.of(told, response)
    local function fit_to(runs)
      local warp = use == "warped" and fit.default_warp(definition.coordinates, response, runs) or nil
      if warp or runs ~= all then return self:fit(name, runs, { warp = warp }) end
      return self:cached("fit of " .. name, function() return self:fit(name, all) end):copy()
    end
    local may = { set_aside = not (response.limit and definition.safe_start), cap = use ~= "prediction" }
    local model = screened(all, name, fit_to, may)
    if #all < #told then
      model.subset_note = ("the model of %s rests on %d of the %d runs"):format(name, #all, #told)
    end
    local function with_noise(noise) return self:fit(name, model.runs, { changes = { noise = noise } }) end
    model.find_widening = use == "prediction" and widening(model, response, with_noise) or nil
    return model
  end)
end

---@param use? apolune.ModelUse
---@return apolune.Models
function Posteriors:all(use)
  local models = {}
  for _, name in ipairs(self.definition.response_names) do
    models[name] = self:of(name, use)
  end
  return models
end

---A run with a result that is NaN can never be recommended, so it counts as failed.
---@return apolune.Posterior? model that is positive where runs are likely to work; nil while none has failed
function Posteriors:success()
  return self:cached("success", function()
    local partial = self.state:runs_in "partial"
    local function has_failed(run) return run.failure == "impossible" or run.state == "partial" and run.unread end
    local failed = tables.filter(self.state.runs, has_failed)
    if #failed == 0 then return false end
    local worked =
      tables.joined(self.state:runs_in "done", tables.filter(partial, function(run) return not run.unread end))
    return fit.success(self.definition.coordinates, tables.pluck(worked, "settings"), tables.pluck(failed, "settings"))
  end) or nil
end

return posteriors
