---The region that some runs cover: their ranges, within the ellipsoid of their spread that reaches the farthest.
---The ellipsoid holds a factorial's whole cube, but not the corners beside a Box-Behnken or composite design.
local core = require "apolune.core"
local estimate = require "apolune.doe.fit.estimate"
local tables = require "apolune.tables"
local terms = require "apolune.doe.terms"

---Keeps runs that lie on the ellipsoid, or miss it by the rounding of their settings, inside it.
local SLACK = 1.01

---@class apolune.Studied
---@field ranges table<string, number[]> the least and greatest setting of each numeric factor
---@field model apolune.Terms the fit's, if they are a fit's
---@field package spread? apolune.Estimate
---@field package reach number the greatest leverage of a run in that first-order model
local Studied = {}
Studied.__index = Studied

local studied = {}

---@param factors apolune.Factor[]
---@param rows apolune.Settings[] at least one
---@param components? table<integer, boolean> the places of a mixture's
---@return apolune.Studied
function studied.new(factors, rows, components)
  local self, varied, is_first_component = setmetatable({ ranges = {} }, Studied), {}, true
  for j, factor in ipairs(factors) do
    if factor.kind ~= "categorical" then
      local least, greatest = core.column_summary(core.array(tables.pluck(rows, factor.name)), 1)
      self.ranges[factor.name] = { least, greatest }
      if components and components[j] and is_first_component then -- it follows from the others
        is_first_component = false
      elseif least < greatest then
        varied[#varied + 1] = factor
      end
    end
  end
  if #varied < 2 then return self end
  local what = "the region studied"
  local model = terms.new(what, { factors = varied, model = "linear" })
  local points = model:points(rows, "data")
  self.spread = estimate.new { what = what, model = model, points = points, y = core.filled(#rows, 0), coded = true }
  local _, deviations = core.linear_predict({ basis = self.spread.model.basis, points = points }, self.spread)
  self.reach = SLACK * select(2, core.column_summary(deviations, 1)) ^ 2
  return self
end

---@param fit apolune.Fit
---@return apolune.Studied
function studied.of(fit)
  local model = fit.estimate.model
  fit.region = fit.region or studied.new(fit.factors, fit.study.runs.rows, model.components)
  fit.region.model = model
  return fit.region
end

---At most 0 within the ellipsoid.
---@param x apolune.Settings numbers or symbols, by name
---@return apolune.Value
function Studied:excess(x) return self.spread and self.spread:at("variance", x) / self.reach - 1 or -1 end

---@param x any numbers, by name or in the factors' order
---@return boolean
function Studied:holds(x)
  local point, settings = self.model:encode(x, "x"), {}
  for j, factor in ipairs(self.model.factors) do
    local range, coding = self.ranges[factor.name], self.model.coding[j]
    if range then
      local value = coding.centre + coding.half * point[j]
      settings[factor.name] = coding.log and math.exp(value) or value
      local slack = 1e-9 * math.max(math.abs(range[1]), math.abs(range[2]))
      if settings[factor.name] < range[1] - slack or settings[factor.name] > range[2] + slack then return false end
    end
  end
  return self:excess(settings) <= 1e-6
end

---@param other apolune.Studied
---@return boolean
function Studied:is_same(other)
  if not tables.equal(self.ranges, other.ranges) or self.reach ~= other.reach then return false end
  return not self.spread or tables.equal(self.spread.root:totable(), other.spread.root:totable())
end

return studied
