---Proposing by a deadline: what the strategy had found by then, and space-filling runs for the rest.
local control = require "apolune.host.control" --[[@as apolune.Guard]]
local tables = require "apolune.tables"

local deadline = { MARK = "the deadline passed" }

local BEST_SO_FAR = deadline.MARK .. ", so this is the best that was found by then"
local FILLING = deadline.MARK .. ", so this is space-filling"

---@class apolune.Findings
---@field batch apolune.Settings[] the strategy's own list, which grows
---@field details table<apolune.Settings, apolune.Details>
---@field latest? { place: integer, point: number[], score?: number }

---@param campaign apolune.Campaign
---@return apolune.Findings findings closing it ends the watch
local function watch_searches(campaign)
  local findings, search = { batch = {}, details = {} }, campaign.search
  setmetatable(findings, { __close = function() deadline.unwatch(campaign) end })
  rawset(campaign, "search", function(self, options)
    findings.batch = options.after or findings.batch
    campaign.space.on_found = options.after
      and function(point, score) findings.latest = { place = #findings.batch + 1, point = point, score = score } end
    local settings, score, certificate = search(self, options)
    local note = not certificate and control.is_late() and BEST_SO_FAR or nil
    if settings then findings.details[settings] = { score = score, certificate = certificate, note = note } end
    return settings, score, certificate
  end)
  return findings
end

---@param campaign apolune.Campaign
function deadline.unwatch(campaign) rawset(campaign, "search", nil).space.on_found = nil end

---@param campaign apolune.Campaign
---@param n integer
---@param findings apolune.Findings
---@return apolune.Settings[]
---@return apolune.Details[]
local function salvage(campaign, n, findings)
  local batch, latest, space = tables.copy(findings.batch), findings.latest, campaign.space
  local details = tables.map(batch, function(settings) return findings.details[settings] or {} end)
  if latest and latest.place > #batch and latest.score == latest.score then
    if not space:broken_rule(space.rules, latest.point) then
      batch[latest.place] = space.coordinates:decode(latest.point)
      details[latest.place] = { score = latest.score, note = BEST_SO_FAR }
    end
  end
  for _, detail in ipairs(details) do
    if detail.score and detail.score - detail.score ~= 0 then detail.score = nil end
  end
  -- A space-filling run knows nothing of the limits that the models have learnt.
  if #campaign.uncertain_limits > 0 then return batch, details end
  local rest = campaign:spread(n - #batch, { after = batch })
  return tables.joined(batch, rest), tables.joined(details, tables.map(rest, function() return { note = FILLING } end))
end

---Only the batch of `bayes` can be finished in another way: a design or a script's strategy has a plan of its own.
---@param strategy apolune.Strategy
---@param seconds number from the start of the call
---@param campaign apolune.Campaign
---@param n integer
---@param turn apolune.Turn
---@return any, any, any
function deadline.propose(strategy, seconds, campaign, n, turn)
  local findings <close> = watch_searches(campaign)
  control.set_deadline(seconds)
  local ok, batch, details, reason = pcall(strategy.propose, strategy, campaign, n, turn)
  local has_passed = control.is_late()
  control.set_deadline()
  if ok then
    for i, settings in ipairs(has_passed and type(batch) == "table" and batch or {}) do
      local note = (findings.details[settings] or {}).note
      details = details or {}
      details[i] = tables.copy(details[i] or {}, { note = note })
    end
    return batch, details, reason
  end
  if not has_passed then error(batch, 0) end
  if strategy.name == "bayes" then
    batch, details = salvage(campaign, n, findings)
    if batch[1] then return batch, details, #campaign.uncertain_limits > 0 and "waiting" or nil end
  end
  error(deadline.MARK .. " before a run was found", 0)
end

return deadline
