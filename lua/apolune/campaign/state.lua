---What the entries of a journal add up to. This is the only code that interprets them.
local check = require "apolune.check"
local tables = require "apolune.tables"

---@class apolune.Entry
---@field kind string
---@field time? string
---@field run? string
---@field settings? apolune.Settings
---@field results? table<string, number>
---@field sd? table<string, number>
---@field details? table<string, any>

---@class apolune.Run
---@field id string
---@field state "pending"|"done"|"failed"|"interrupted"|"excluded"
---@field settings apolune.Settings what was really set
---@field suggested? apolune.Settings what was proposed; nil for a run that was added
---@field results table<string, number>
---@field sd? table<string, number>
---@field batch? integer
---@field started? boolean
---@field failure? "impossible"|"lost"
---@field reason? string for the failure, correction or exclusion
---@field note? string
---@field score? number
---@field replicate_of? string

---@class apolune.State
---@field runs apolune.Run[]
---@field by_id table<string, apolune.Run>
---@field entries integer
---@field proposed integer runs
---@field batches integer
---@field batches_by_key table<string, apolune.Run[]>
---@field data_version integer changes whenever a model would
---@field last? apolune.Run the last one proposed
---@field definition? string as JSON
---@field strategy_state? string as JSON
local State = {}
State.__index = State

local state = {}

---@return apolune.State
function state.new()
  local empty = { runs = {}, by_id = {}, batches_by_key = {}, entries = 0, proposed = 0, batches = 0, data_version = 0 }
  return setmetatable(empty, State)
end

---No spreadsheet takes such an id for a number, a date or a sum of money.
---@param ahead integer 1 for the next run
---@return string
function State:new_id(ahead) return ("run-%04d"):format(#self.runs + ahead) end

---@param entry apolune.Entry
---@return apolune.Run
function State:new_run(entry)
  local run = { id = entry.run, state = "pending", settings = entry.settings, results = {} }
  self.runs[#self.runs + 1], self.by_id[run.id] = run, run
  return run
end

---@param run apolune.Run
---@param entry apolune.Entry
---@param details table
local function measure(_, run, entry, details)
  run.results, run.sd, run.settings = entry.results, entry.sd, entry.settings or run.settings
  run.state = run.state == "excluded" and "excluded" or "done"
  run.failure, run.reason = nil, details.reason
end

---@type table<string, fun(self: apolune.State, run: apolune.Run, entry: apolune.Entry, details: table)>
local EFFECTS = {
  defined = function(self, _, _, details) self.definition = details.definition end,
  remembered = function(self, _, _, details) self.strategy_state = details.state end,
  added = function(self, _, entry) self:new_run(entry) end,
  proposed = function(self, _, entry, details)
    local run = self:new_run(entry)
    run.suggested, run.batch = entry.settings, details.batch
    run.note, run.score, run.replicate_of = details.note, details.score, details.replicate_of
    self.proposed, self.batches, self.last = self.proposed + 1, details.batch, run
    if details.key then
      self.batches_by_key[details.key] = tables.joined(self.batches_by_key[details.key] or {}, { run })
    end
  end,
  started = function(_, run)
    run.started, run.state = true, "pending"
  end,
  interrupted = function(_, run) run.state = "interrupted" end,
  measured = measure,
  corrected = measure,
  failed = function(_, run, entry, details)
    run.results, run.sd, run.settings = {}, nil, entry.settings or run.settings
    run.state, run.failure, run.reason =
      run.state == "excluded" and "excluded" or "failed", details.kind, details.reason
  end,
  excluded = function(_, run, _, details)
    run.state, run.failure, run.reason = "excluded", nil, details.reason
  end,
}
local WITHOUT_RUN = { defined = true, remembered = true, added = true, proposed = true }
local CHANGES_DATA = { measured = true, corrected = true, failed = true, excluded = true }
local NO_DETAILS = {}

---@param entry apolune.Entry
function State:apply(entry)
  local effect, run = EFFECTS[entry.kind], self.by_id[entry.run]
  if not effect or not (run or WITHOUT_RUN[entry.kind]) then
    check.fail("the campaign file is damaged: entry %d cannot be understood", self.entries + 1)
  end
  effect(self, run, entry, entry.details or NO_DETAILS)
  self.entries = self.entries + 1
  if CHANGES_DATA[entry.kind] then self.data_version = self.entries end
end

---@param wanted string
---@return apolune.Run[]
function State:runs_in(wanted)
  return tables.filter(self.runs, function(run) return run.state == wanted end)
end

---The finished run with the best reading; the earliest, among equals.
---@param objective { name: string, goal: string }
---@return apolune.Run?
function State:best_reading(objective)
  local best, sign = nil, objective.goal == "maximize" and 1 or -1
  for _, run in ipairs(self:runs_in "done") do
    if not best or sign * run.results[objective.name] > sign * best.results[objective.name] then best = run end
  end
  return best
end

---A copy that users may keep and change.
---@param run apolune.Run
---@return apolune.Run
function state.export(run)
  local copy = {}
  for key, value in pairs(run) do
    copy[key] = type(value) == "table" and tables.copy(value) or value
  end
  return copy
end

return state
