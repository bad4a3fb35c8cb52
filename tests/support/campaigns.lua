---Small campaigns for tests.
local apo = require "apolune"
local tables = require "apolune.base.tables"

local campaigns = {}

---Unless the options say otherwise, it maximizes y over x from 0 to 1.
function campaigns.new(options)
  return apo.campaign(
    tables.copy({ factors = { apo.continuous("x", 0, 1) }, responses = { apo.maximize "y" } }, options)
  )
end

---@return apolune.Factor[] factors a and b, from 0 to 1
function campaigns.square() return { apo.continuous("a", 0, 1), apo.continuous("b", 0, 1) } end

---Asks and tells `count` times, and returns the settings.
function campaigns.rounds(campaign, count, f)
  local asked = {}
  for i = 1, count do
    local run = assert(campaign:ask())
    campaign:tell(run, f(run.settings))
    asked[i] = run.settings
  end
  return asked
end

---Asserts that the call raises an error with this text in it.
function campaigns.refuses(message, f, ...)
  local ok, raised = pcall(f, ...)
  assert(not ok, "no error was raised; expected: " .. message)
  assert(raised:find(message, 1, true), raised)
end

campaigns.pluck = tables.pluck

---The least distance between two of the settings, in the factor where they differ most.
function campaigns.least_gap(points)
  local least = math.huge
  for i = 2, #points do
    for k = 1, i - 1 do
      local gap = 0
      for name, value in pairs(points[i]) do
        gap = math.max(gap, math.abs(value - points[k][name]))
      end
      least = math.min(least, gap)
    end
  end
  return least
end

return campaigns
