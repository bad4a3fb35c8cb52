---apo.at_most, at_least and equal: comparisons that can be traced, which Lua's `<=` cannot.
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
    if getmetatable(result) ~= Comparison then
      local others = kinds and " or apo.equal" or ", true or false"
      check.fail("%s must return apo.at_most, apo.at_least%s, got %s", what, others, check.show(result))
    end
    if result.equality then
      if not kinds then check.fail("%s: a campaign takes inequalities only; apo.equal is for apo.solve", what) end
      kinds.equality = true
    end
    return result.excess
  end
end

return constraint
