---The settings that are given and not chosen: contexts, drift and blocks.
local check = require "apolune.check"
local tables = require "apolune.tables"
local window = require "apolune.space.window"

---@class apolune.Campaign
local Campaign = {}

---The context of the runs that are being proposed or, between asks, that of the latest run.
---@param given? apolune.Settings laid over it
---@param where? string starts an error message
---@return apolune.Settings
function Campaign:present(given, where)
  if self.agenda and not given then return self.agenda.context end
  local now, context = self:snapshot(), {}
  local latest = #now.runs
  while latest > 1 and now.runs[latest].related do
    latest = latest - 1
  end
  given = check.options(where or "context", given, tables.pluck(self.given_inputs, "name"))
  for _, input in ipairs(self.given_inputs) do
    local value = given[input.name]
    if input.kind == "block" then
      context[input.name] = value ~= nil and input:label(value, where) or nil
    elseif value ~= nil then
      context[input.name] = input:decode(input:encode(value, where))
    else
      context[input.name] = input.given == "drift" and #now.runs + 1.0
        or latest > 0 and now.runs[latest].settings[input.name]
        or input:decode(input.lower)
    end
  end
  return context
end

---The context for a new batch. Every measured input must be given, and a block that is not is a new one.
---@param given? apolune.Settings
---@return apolune.Settings
function Campaign:context_for_ask(given)
  local context = self:present(given or {}, "ask: context")
  for _, input in ipairs(self.given_inputs) do
    local is_told = given and given[input.name] ~= nil
    if input.given == "context" and not is_told then
      check.fail('ask: "%s" is measured, so give it: ask { context = { %s = ... } }', input.name, input.name)
    end
    if input.given == "drift" and is_told then
      check.fail('ask: "%s" counts the runs itself; for a time that you measure, use apo.context', input.name)
    end
    if input.kind == "block" and not is_told then context[input.name] = "batch-" .. self:snapshot().batches + 1 end
  end
  return context
end

---@param run apolune.Run
---@return apolune.Settings context as it would be given to `ask`
function Campaign:context_of(run)
  local context = {}
  for _, input in ipairs(self.given_inputs) do
    context[input.name] = input.given ~= "drift" and run.settings[input.name] or nil
  end
  return context
end

---The same settings in the present context, where their results can be compared with those to come.
---@param rows apolune.Settings[]
---@return apolune.Settings[]
function Campaign:at_present(rows)
  if #self.given_inputs == 0 then return rows end
  local context, coordinates = self:present(), self.space.coordinates
  return tables.map(rows, function(row) return coordinates:normalize(tables.copy(row, context), "the context") end)
end

---Settings with the present context where they state none.
---@param settings any
---@param where string
---@return apolune.Settings
function Campaign:in_context(settings, where)
  if #self.given_inputs == 0 then return settings end
  return tables.copy(self:present(), check.type(where .. ": the settings", settings, "table"))
end

---A window that only pins the context.
---@param context? apolune.Settings the present one by default
---@return apolune.Window
function Campaign:window(context)
  context = context or self:present()
  local open = window.new(self.space.coordinates)
  for j, factor in ipairs(self.factors) do
    if factor.given then open:among(j, { factor:encode(context[factor.name], "context") }, "is given, not chosen") end
  end
  return open
end

---The point of a run that the definition states. Only a safe start may fix what its batch shares.
---@param settings any
---@param where string
---@return any[] point with false for what it leaves out
function Campaign:stated_point(settings, where)
  local space, open, whole = self.space, {}, tables.copy(check.type(where, settings, "table"), self:present())
  for _, j in ipairs(self.plate and self.plate.shared or {}) do
    local factor = self.factors[j]
    if whole[factor.name] ~= nil and where ~= "safe_start" then
      check.fail('%s must leave out "%s", which the batch shares', where, factor.name)
    elseif whole[factor.name] == nil then
      whole[factor.name], open[j] = factor:decode(factor.lower), false
    end
  end
  local point = space.coordinates:encode(whole, where)
  space:check_bounds(point, where)
  return tables.copy(space.candidates and point or space:round(point, self:window()), open)
end

return Campaign
