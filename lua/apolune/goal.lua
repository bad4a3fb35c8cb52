---What a campaign aims at: its objectives, and its limits on responses. It needs only the definition as data.
local check = require "apolune.check"
local pareto = require "apolune.pareto"
local tables = require "apolune.tables"

---@class apolune.Objective
---@field name string
---@field goal "maximize"|"minimize"
---@field sign integer
---@field unit? string

---@class apolune.Goal
---@field objectives apolune.Objective[]
---@field limits apolune.Limit[]
local Goal = {}
Goal.__index = Goal

local goal = { SIGNS = { maximize = 1, minimize = -1, limit = 0 } }

---@param description { responses: table[], limits?: apolune.Limit[] }
---@return apolune.Goal
function goal.new(description)
  local signed = tables.map(description.responses, function(r) return tables.copy(r, { sign = goal.SIGNS[r.goal] }) end)
  local objectives = tables.filter(signed, function(response) return response.sign ~= 0 end)
  return setmetatable({ objectives = objectives, limits = description.limits or {} }, Goal)
end

---By how much a value lies outside a limit; 0 inside it.
---@param limit apolune.Limit
---@param value number
---@return number
local function excess(limit, value) return math.max(0, value - (limit.max or value), (limit.min or value) - value) end

---@param limit apolune.Limit
---@return string
function goal.range(limit)
  if limit.min and limit.max then return ("from %s to %s"):format(check.show(limit.min), check.show(limit.max)) end
  return limit.min and "at least " .. check.show(limit.min) or "at most " .. check.show(limit.max)
end

---@param results table<string, number>
---@return apolune.Limit? limit the first that they miss
function Goal:missed(results)
  for _, limit in ipairs(self.limits) do
    if excess(limit, results[limit.name]) > 0 then return limit end
  end
  return nil
end

---@param runs apolune.Run[] finished
---@return apolune.Run[] runs whose readings meet every limit
function Goal:meeting(runs)
  return tables.filter(runs, function(run) return not self:missed(run.results) end)
end

---The run that misses the limits least, with each miss as a share of the greatest.
---@param runs apolune.Run[] finished; at least one
---@return apolune.Run
function Goal:nearest_miss(runs)
  local totals, nearest = tables.map(runs, function() return 0 end), 1
  for _, limit in ipairs(self.limits) do
    local misses, greatest = {}, 0
    for i, run in ipairs(runs) do
      misses[i] = excess(limit, run.results[limit.name])
      greatest = math.max(greatest, misses[i])
    end
    for i = 1, greatest > 0 and #runs or 0 do
      totals[i] = totals[i] + misses[i] / greatest
    end
  end
  for i, total in ipairs(totals) do
    if total < totals[nearest] then nearest = i end
  end
  return runs[nearest]
end

---@param results table<string, number>
---@return number[] objectives turned so that larger is better
function Goal:turned(results)
  return tables.map(self.objectives, function(objective) return objective.sign * results[objective.name] end)
end

---The runs that no other beats. With one objective these are the best and its equals.
---@param runs apolune.Run[] finished
---@param results? table<string, number>[] to judge them by; their readings by default
---@return apolune.Run[]
function Goal:front(runs, results)
  local points = tables.map(results or tables.pluck(runs, "results"), function(values) return self:turned(values) end)
  return tables.map(pareto.front(points, { maximize = true }), function(i) return runs[i] end)
end

return goal
