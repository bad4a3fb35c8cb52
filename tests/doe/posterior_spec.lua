---The regression and the polynomial fit through the interface that every model shares.
local adapt = require "apolune.model.adapt"
local apo = require "apolune"
local numeric = require "support.numeric"

local close, refuses, list = numeric.close, numeric.refuses, numeric.list

local random = apo.random(3)
local rows = list(12, function(i)
  local x = i / 4
  return { x = x, y = 2 + x + 0.2 * random:normal(), plot = (i + 2) // 3 }
end)
local AT = { { x = 0.5 }, { x = 2 }, { x = 4 } }

local function fit_of(data, more)
  local options = { data = data, response = "y", factors = { "x" }, model = "linear" }
  return apo.doe.fit(require("apolune.base.tables").copy(options, more))
end

describe("the posterior of a fit", function()
  local fit = fit_of(rows)
  local model = adapt("model", fit)

  it("has the textbook covariance of a straight line", function()
    local mean, squares = 13 / 8, 143 / 16
    local covariance = model:latent_covariance(AT)
    for i, a in ipairs(AT) do
      for j, b in ipairs(AT) do
        close(fit.residual_sd ^ 2 * (1 / 12 + (a.x - mean) * (b.x - mean) / squares), covariance[i][j], 1e-10)
      end
    end
  end)

  it("draws straight lines, which leave the interval as often as it says", function()
    local interval, outside = model:intervals(AT)[3], 0
    for _, draw in ipairs(model:sample(AT, { n = 8000 })) do
      close((draw[2] - draw[1]) / 1.5, (draw[3] - draw[2]) / 2, 1e-9)
      if draw[3] < interval.lower or draw[3] > interval.upper then outside = outside + 1 end
    end
    assert.is_true(math.abs(outside - 400) < 70) -- normal draws would leave it about 200 times
  end)

  it("leaves a run out as a new fit does, also under a transform", function()
    for _, transform in ipairs { "none", "log" } do
      for i, found in ipairs(adapt("model", fit_of(rows, { transform = transform })):leave_one_out()) do
        local expected = fit_of(rows, { transform = transform, exclude = { i } }):interval { x = rows[i].x }
        close(expected.mean, found.mean, 1e-9)
        close(expected.run_lower, found.lower, 1e-9)
        close(expected.run_upper, found.upper, 1e-9)
      end
    end
  end)

  it("refuses what it cannot give", function()
    refuses("fit it again", function() model:condition(AT) end)
    refuses("split plot", function() adapt("model", fit_of(rows, { whole_plot = "plot" })):leave_one_out() end)
    local saturated = adapt("model", fit_of { rows[1], rows[2] })
    refuses("degrees of freedom", function() saturated:sample(AT) end)
    refuses("degrees of freedom", function() saturated:latent_covariance(AT) end)
    refuses("degrees of freedom", function() saturated:leave_one_out() end)
    local lone = { rows[1], rows[1], rows[1], rows[5] }
    refuses("row 4", function() adapt("model", fit_of(lone)):leave_one_out() end)
  end)

  it(
    "can be drawn with its samples",
    function() assert.matches("samples", apo.plot.slice(fit, { samples = 3 }):svg()) end
  )
end)

describe("the posterior of a Bayesian regression", function()
  it("has the covariance that conditioning its prior gives", function()
    local model = adapt("model", apo.blr.new { x = { 2 }, y = { 1 }, noise_variance = 0.5 })
    local points = { -1, 0.5, 3 }
    local covariance = model:latent_covariance(points)
    for i, a in ipairs(points) do
      for j, b in ipairs(points) do
        close(1 + a * b - (1 + 2 * a) * (1 + 2 * b) / 5.5, covariance[i][j], 1e-10)
      end
    end
  end)
end)
