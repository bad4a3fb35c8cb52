local apo = require "apolune"
local numeric = require "support.numeric"
local kernel = apo.kernel

local STEM = "../shared/data/doe/mauna_loa"

local function contents(path)
  local file <close> = io.open(path)
  return file and file:read "a"
end

local csv, json = contents(STEM .. ".csv"), contents(STEM .. ".expected.json")
if not (csv and json) then
  pending("the Mauna Loa record, which needs " .. STEM .. ".csv")
  return
end

local function expected(key) return tonumber(json:match('"' .. key .. '": ([-%d.]+)')) end

local function expected_list(key)
  local list = {}
  for number in json:match('"' .. key .. '": (%b[])'):gmatch "[-%d.]+" do
    list[#list + 1] = tonumber(number)
  end
  return list
end

local times, levels, weeks = {}, {}, 0
for year, month, level in csv:gmatch "(%d%d%d%d)(%d%d)%d%d,([%d.]+)" do
  local time = tonumber(year) + (tonumber(month) - 1) / 12
  if time ~= times[#times] then
    times[#times + 1], levels[#times + 1], weeks = time, 0, 0
  end
  weeks = weeks + 1
  levels[#times] = levels[#times] + (tonumber(level) - levels[#times]) / weeks
end

describe("the Mauna Loa record", function()
  it("gives scikit-learn's answers with the hyperparameters of Rasmussen and Williams", function()
    local gp = apo.gp.new {
      x = times,
      y = levels,
      kernel = kernel.se { variance = 66 ^ 2, lengthscales = 67 }
        + kernel.se { variance = 2.4 ^ 2, lengthscales = 90 } * kernel.periodic { lengthscales = 1.3, period = 1 }
        + kernel.rational_quadratic { variance = 0.66 ^ 2, lengthscales = 1.2, alpha = 0.78 }
        + kernel.se { variance = 0.18 ^ 2, lengthscales = 0.134 },
      noise_variance = expected "noise_variance",
      mean = expected "mean",
    }
    assert.equal(expected "months", gp.count)
    numeric.close(expected "log_marginal_likelihood", gp:log_likelihood(), 1e-7)
    local means, sds = gp:predict(expected_list "t", { noise = true })
    numeric.close({ expected_list "mean", expected_list "sd_with_noise" }, { means, sds }, 1e-7)
  end)
end)
