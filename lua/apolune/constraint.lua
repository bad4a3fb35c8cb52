---apo.at_most and apo.at_least: comparisons that can be traced, which Lua's `<=` cannot.
local check = require "apolune.check"

---@class apolune.Comparison
---@field excess apolune.Value at most 0 where the comparison holds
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

---Turns a user's constraint into a function that is at most 0 where it holds.
---@param what string
---@param f function
---@return fun(x: any): apolune.Value
function constraint.excess(what, f)
  check.type(what, f, "function")
  return function(x)
    local result = f(x)
    if type(result) == "boolean" then return result and -1 or 1 end
    if getmetatable(result) ~= Comparison then
      check.fail("%s must return apo.at_most, apo.at_least, true or false, got %s", what, check.show(result))
    end
    return result.excess
  end
end

return constraint
