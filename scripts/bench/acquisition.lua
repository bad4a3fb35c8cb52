-- Times ask() with the built-in log EI, with the same formula written by a user, and with that made opaque.
-- The model is fitted beforehand, so the time is that of tracing and search.
--   build/apolune scripts/bench/acquisition.lua [--n 50] [--d 6] [--repeats 21] [--seed N]
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local common = require "common"

local options = common.start { n = 50, d = 6, repeats = 21 }

---@param p apolune.Outlook
---@return apolune.Value
local function own(p) return apo.math.log_expected_improvement(p.mean - p.best, p.sd) end

local cases = {
  { name = "built-in", acquisition = apo.acquisition.log_ei(), seconds = {}, ratios = {}, shortfalls = {} },
  { name = "user's own", acquisition = own, seconds = {}, ratios = {}, shortfalls = {} },
  { name = "opaque", acquisition = apo.opaque(own), seconds = {}, ratios = {}, shortfalls = {} },
}
for i = 1, options.repeats do
  local data, built_in_score = common.data(options.n, options.d, options.seed + i), nil
  for _, case in ipairs(cases) do
    local campaign = common.campaign(data, case.acquisition)
    campaign:model()
    local seconds, run = common.time(function() return campaign:ask() end)
    built_in_score = built_in_score or run.score
    case.seconds[i], case.shortfalls[i] = seconds, built_in_score - run.score
    case.ratios[i] = seconds / cases[1].seconds[i]
  end
end

print "acquisition        ms  time / built-in  log EI below built-in"
for _, case in ipairs(cases) do
  local seconds, ratio, shortfall =
    common.median(case.seconds), common.median(case.ratios), common.median(case.shortfalls)
  common.printf("%-11s %9.2f %16.2f %22.4f", case.name, 1e3 * seconds, ratio, shortfall)
end
