---What a campaign has found: the content of `apolune best`, and of a report's first section.
local stop = require "apolune.campaign.stop"
local tables = require "apolune.tables"

local findings = {}

---@param factors apolune.Factor[]
---@param settings apolune.Settings
---@return string[] factors that stand at an end of their range
function findings.on_bounds(factors, settings)
  return tables.pluck(
    tables.filter(factors, function(factor)
      local value, near = settings[factor.name], 1e-3 * (factor.upper - factor.lower)
      local has_range = value and factor.kind ~= "categorical" and not factor.given and factor:size() > 2
      return has_range and (value <= factor.lower + near or value >= factor.upper - near)
    end),
    "name"
  )
end

---@param campaign apolune.Campaign
---@param options? { certify?: "auto", searches?: boolean } `searches = false` keeps to the runs that were made
---@return table
function findings.of(campaign, options)
  local found, searches = { diagnoses = {}, notes = {} }, not options or options.searches ~= false
  found.front, found.reason = campaign:pareto()
  found.best = campaign:best()
  if searches and found.best and #campaign:snapshot():runs_in "done" > #campaign.factors then
    found.predicted, found.unpredicted = campaign:best { predicted = true, certify = options and options.certify }
    found.on_bounds = found.predicted and findings.on_bounds(campaign.factors, found.predicted.settings)
  end
  found.gain = searches and found.front[1] and stop.gain_left(campaign) or nil
  for _, name in ipairs(campaign.measured_names) do
    found.diagnoses[#found.diagnoses + 1] = campaign:diagnose(name)
    for _, note in ipairs(campaign:model(name).notes) do
      found.notes[#found.notes + 1] = (#campaign.responses > 1 and name .. ": " or "") .. note
    end
  end
  return found
end

return findings
