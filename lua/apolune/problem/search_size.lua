---How much a strategy or a user may ask of one search or one space-filling sequence.
local check = require "apolune.base.check"

local search_size = { MOST_SPREAD = 100000 }

local DEFAULT_SAMPLES, MOST_SAMPLES, DEFAULT_STARTS, MOST_STARTS = 1024, 1000000, 6, 1000

---@param what string
---@param options { samples?: integer, starts?: integer }
---@return integer samples
---@return integer starts
function search_size.checked(what, options)
  return check.integer(what .. ": samples", options.samples or DEFAULT_SAMPLES, 1, MOST_SAMPLES),
    check.integer(what .. ": starts", options.starts or DEFAULT_STARTS, 1, MOST_STARTS)
end

return search_size
