---The closed loop: ask, evaluate, tell. It is plain Lua, so `evaluate` may yield.
local check = require "apolune.check"
local state = require "apolune.campaign.state"
local tables = require "apolune.tables"

---@class apolune.Campaign
local Campaign = {}

---A run that was started and never finished may have used its materials, so it is not evaluated again unasked.
---@param campaign apolune.Campaign
---@return apolune.Run[]
local function mark_interrupted(campaign)
  local entries = campaign:write(function(now)
    local unfinished = tables.filter(now:runs_in "pending", function(run) return run.started end)
    return tables.map(unfinished, function(run) return { kind = "interrupted", run = run.id } end)
  end)
  return tables.map(entries, function(entry) return campaign:snapshot().by_id[entry.run] end)
end

---@param campaign apolune.Campaign
---@param budget integer
---@return apolune.Run? run already recorded as started
---@return string? reason why there is none
local function next_run(campaign, budget)
  local now = campaign:snapshot()
  for _, run in ipairs(now.runs) do
    if run.state == "pending" and not run.started or run.state == "interrupted" and campaign.repeatable then
      campaign:start(run)
      return state.export(run)
    end
  end
  if now.proposed >= budget then return nil, "budget" end
  local runs, reason = campaign:propose { n = 1, start = true }
  return runs[1], reason
end

---Records what an `evaluate` function returned.
---@param run apolune.Run
---@param results any
---@param why any
function Campaign:settle(run, results, why)
  if not results and why ~= nil then return self:fail(run, tostring(why)) end
  if results == nil then
    check.fail("evaluate returned nothing for %s; return the results, or nil and a reason", run.id)
  end
  local ok, message = pcall(self.tell, self, run, results)
  if not ok then error(("%s\nNot recorded: %s gave %s"):format(message, run.id, check.show(results)), 0) end
end

---Evaluates runs until the budget is used, carrying on where an earlier call stopped.
---@param options? { budget?: integer, progress?: fun(run: apolune.Run) } `progress` hears of each run that ends
---@return apolune.Run? best
---@return "budget"|"exhausted" reason why it stopped
function Campaign:run(options)
  options = check.options("run", options, { "budget", "progress" })
  local progress = check.optional("run: progress", options.progress, "function") or function() end
  if not self.evaluate then
    check.fail "run: the campaign has no evaluate function; give it one, or use ask and tell"
  end
  if not (options.budget or self.budget) then check.fail "run: the campaign has no budget" end
  local budget = check.integer("run: budget", options.budget or self.budget, 0)
  for _, run in ipairs(mark_interrupted(self)) do
    if not self.repeatable then progress(state.export(run)) end
  end
  while true do
    local run, reason = next_run(self, budget)
    if not run then
      return self:best(), reason --[[@as "budget"|"exhausted"]]
    end
    local id = run.id
    self:settle(run, self.evaluate(run.settings, run))
    progress(state.export(self:snapshot().by_id[id]))
  end
end

return Campaign
