---apo.at_most, at_least and equal: comparisons that can be traced, which Lua's `<=` cannot.
local apo_math = require "apolune.math"
local check = require "apolune.check"

---@class apolune.Comparison
---@field excess apolune.Value at most 0 where the comparison holds
---@field equality? boolean whether it holds only where the excess is 0
local Comparison = { __name = "apolune.Comparison" }

local constraint = {}

---@param what string
---@param small any
---@param large any
---@return apolune.Comparison
local function compare(what, small, large)
  for _, side in ipairs { small or false, large or false } do
    if not math.type(side) and getmetatable(side) ~= "apolune.symbol" then
      check.refuse(what .. ": each side", "a number", side or nil)
    end
  end
  return setmetatable({ excess = small - large }, Comparison)
end

---@param value apolune.Value
---@param limit apolune.Value
---@return apolune.Comparison
function constraint.at_most(value, limit) return compare("apo.at_most", value, limit) end

---@param value apolune.Value
---@param limit apolune.Value
---@return apolune.Comparison
function constraint.at_least(value, limit) return compare("apo.at_least", limit, value) end

---@param value apolune.Value
---@param target apolune.Value
---@return apolune.Comparison
function constraint.equal(value, target)
  local comparison = compare("apo.equal", value, target)
  comparison.equality = true
  return comparison
end

---@param what string
---@param result any
---@return apolune.Comparison
local function comparison_of(what, result)
  if getmetatable(result) ~= Comparison then
    check.fail("%s must return apo.at_most, apo.at_least, apo.equal, true or false, got %s", what, check.show(result))
  end
  return result
end

---Turns a user's constraint into a function that is at most 0 where it holds.
---@param what string
---@param f function
---@param kinds? { boolean?: true, equality?: true } notes what it returns; without this, apo.equal is refused
---@return fun(x: any): apolune.Value
function constraint.excess(what, f, kinds)
  check.type(what, f, "function")
  return function(x)
    local result = f(x)
    if type(result) == "boolean" then
      if kinds then kinds.boolean = true end
      return result and -1 or 1
    end
    if comparison_of(what, result).equality then
      if not kinds then check.fail("%s is an equality, so it must be traceable", what) end
      kinds.equality = true
    end
    return result.excess
  end
end

---The same for one that is an equality at some levels at least: the function is 0 where it holds.
---@param what string
---@param f function
---@return fun(x: any): apolune.Value
function constraint.residual(what, f)
  return function(x)
    local result = f(x)
    if type(result) == "boolean" then return result and 0 or 1 end
    return comparison_of(what, result).equality and result.excess or apo_math.max(result.excess, 0)
  end
end

return constraint
