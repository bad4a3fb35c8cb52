---Tells which columns of a run sheet are factors and which are responses, where the user has not said.
local check = require "apolune.check"
local data = require "apolune.doe.fit.data"
local fold = require "apolune.fold"
local tables = require "apolune.tables"

---Headers with a fixed meaning, without case, spaces or punctuation.
local ROLES = {}
for role, names in pairs {
  order = "run runorder runno runnumber order",
  block = "block blocks",
  whole_plot = "wholeplot wholeplots",
  other = "id state row no std stdorder standardorder pattern pttype centerpt note notes comment comments remarks date",
} do
  for name in names:gmatch "%S+" do
    ROLES[name] = role
  end
end

---What `apolune export` adds to a campaign's factors and responses.
local EXPORTED = { "batch", "well", "role", "related", "failure", "reason" }

---@param headers string[]
---@param name string
---@return any
local function is_bookkeeping(headers, name)
  local subject = name:match "^suggested (.*)$" or name:match "^sd of (.*)$"
  local is_export = headers[1] == "id" and headers[2] == "state"
  return is_export and (check.find(EXPORTED, name) or check.find(headers, subject))
end

---@class apolune.Roles
---@field responses string[]
---@field factors string[]
---@field ignored string[]
---@field block? string
---@field whole_plot? string
---@field order? string

---@param rows table[]
---@param name string
---@return "empty"|"remarks"|"set"|"measured" kind a column that was set has few values
local function kind_of(rows, name)
  local seen, distinct, filled = {}, 0, 0
  for _, row in ipairs(rows) do
    local cell = not data.is_missing(row[name]) and fold(row[name])
    if cell then
      filled, distinct, seen[cell] = filled + 1, distinct + (seen[cell] and 0 or 1), true
    end
  end
  local has_many = distinct > math.min(5, 0.7 * filled) and distinct > filled / 3
  if filled == 0 then return "empty" end
  if data.is_text(rows, name) then return (2 * filled <= #rows or distinct == filled) and "remarks" or "set" end
  return has_many and "measured" or "set"
end

---@param roles apolune.Roles
---@param open string[] columns that have no role yet
---@param kinds table<string, string>
---@param headers string[]
local function choose_factors(roles, open, kinds, headers)
  local last_set = 0
  for i, name in ipairs(open) do
    if kinds[name] == "set" then last_set = i end
  end
  local first_response = #headers
  for _, name in ipairs(roles.responses) do
    first_response = math.min(first_response, check.find(headers, name) --[[@as integer]])
  end
  for i, name in ipairs(open) do
    local is_after = first_response > 1 and check.find(headers, name) > first_response
    if kinds[name] == "measured" and i > last_set and last_set > 0 and not is_after then
      local advice = "name each response with --response, or each factor with --factor"
      check.fail('the column "%s" could be a factor or a response; %s', name, advice)
    end
    table.insert(kinds[name] == "measured" and is_after and roles.ignored or roles.factors, name)
  end
end

---@param rows table[]
---@param headers string[]
---@param given apolune.Roles what the user has said, with empty lists for the rest
---@return apolune.Roles
return function(rows, headers, given)
  local roles = tables.copy(given, { factors = tables.copy(given.factors), ignored = {} })
  local named = tables.joined(tables.joined(given.responses, given.factors), given.ignored)
  named[#named + 1] = given.block
  named[#named + 1] = given.whole_plot
  local open, kinds, last_empty = {}, {}, nil
  for _, name in ipairs(named) do
    check.choice("a column", name, headers)
  end
  for _, name in ipairs(tables.filter(headers, function(name) return not check.find(named, name) end)) do
    ---@type any
    local role = ROLES[name:lower():gsub("[%s%p]", "")]
      or (name:find "^column %d+$" or is_bookkeeping(headers, name)) and "other"
    kinds[name] = kind_of(rows, name)
    if role == "order" and kinds[name] == "set" then role = nil end -- the order of addition, say
    if kinds[name] == "empty" or kinds[name] == "remarks" and not role then
      roles.ignored[#roles.ignored + 1], last_empty = name, not role and kinds[name] == "empty" and name or last_empty
    elseif role then
      if role == "other" or roles[role] then
        roles.ignored[#roles.ignored + 1] = name
      else
        roles[role] = name
      end
    else
      open[#open + 1], last_empty = name, nil
    end
  end
  if #roles.responses == 0 then
    local last = table.remove(open)
    if last_empty and kinds[last] ~= "measured" then check.fail('the column "%s" has no results yet', last_empty) end
    local others = tables.filter(open, function(name) return kinds[name] == "measured" end)
    if not last or data.is_text(rows, last) or kinds[last] == "set" and #others > 0 then
      check.fail "the last column does not look like results; name their column with --response"
    end
    roles.responses = { last }
  end
  if #given.factors == 0 then choose_factors(roles, open, kinds, headers) end
  if #roles.factors == 0 then check.fail "the sheet has no column for a factor" end
  return roles
end
