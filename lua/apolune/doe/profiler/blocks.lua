---The blocks of a profiler's fits. Limits must hold in each of them, unless the settings name one.
local check = require "apolune.base.check"
local factor = require "apolune.problem.factor"
local tables = require "apolune.base.tables"

local blocks = {}

---@param fit? apolune.Fit
---@return apolune.Factor?
local function block_of(fit) return fit and fit.study.runs.factors[#fit.factors + 1] end

---@param responses apolune.ProfiledResponse[]
---@param names string[] of the factors, which some other model may have a block's column among
---@return apolune.Factor[] one for each column of blocks, with the levels of all fits
function blocks.of(responses, names)
  local found = {}
  for _, response in ipairs(responses) do
    local own = block_of(response.fit)
    if own and not check.find(names, own.name) then
      local place = check.find(tables.pluck(found, "name"), own.name) or #found + 1
      local known = found[place]
      local new = tables.filter(own.levels, function(level) return not (known and known:find(level)) end)
      found[place] = factor.categorical(own.name, tables.joined(known and known.levels or {}, new))
    end
  end
  return found
end

---@param all apolune.Factor[]
---@param x apolune.Settings
---@return apolune.Settings[] the same in each block that they leave open
function blocks.cases(all, x)
  local cases = { x }
  for _, each in ipairs(all) do
    local grown = {}
    for _, level in ipairs(x[each.name] == nil and each.levels or { x[each.name] }) do
      for _, case in ipairs(cases) do
        grown[#grown + 1] = tables.copy(case, { [each.name] = level })
      end
    end
    cases = grown
  end
  return cases
end

---@param all apolune.Factor[]
---@param response apolune.ProfiledResponse
---@param x apolune.Settings
---@return apolune.Settings without the blocks in which this model has no run
function blocks.known(all, response, x)
  if not all[1] then return x end
  local own, settings = block_of(response.fit), tables.copy(x)
  for _, each in ipairs(all) do
    if x[each.name] ~= nil and not (own and own.name == each.name and own:find(x[each.name])) then
      settings[each.name] = nil
    end
  end
  return settings
end

return blocks
