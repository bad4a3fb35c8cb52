---Reads a definition of format 1 as one of today. That format kept less: whatever it left out is a gap here.
local recipe = require "apolune.base.recipe"
local tables = require "apolune.base.tables"

---@param old table
---@return table
local function factor_of(old)
  local new = tables.copy(old, { kind = old.given, formula = old.kind == "derived" and recipe.gap() or nil })
  new.given, new.when, new.renamed = nil, old.when and { [old.when.factor] = old.when.levels }, old.renamed and {}
  for _, pair in ipairs(old.renamed or {}) do
    new.renamed[pair[1]] = pair[2]
  end
  new.renamed = recipe.to_data(new.renamed)
  return new
end

---Format 1 wrote "code" for a function, and counted the leaves of a kernel.
---@param old any
---@return any
local function model_of(old)
  if type(old) ~= "table" then return old == "code" and recipe.gap() or old end
  if old.leaves and old.kind == "custom" then return recipe.gap() end
  local new = {}
  for key, item in pairs(old) do
    if key ~= "leaves" then new[key] = model_of(item) end
  end
  return new
end

---@param old table
---@return table[]
local function responses_of(old)
  return tables.map(old.responses, function(each, i)
    local limit = tables.first(old.limits or {}, function(limit) return limit.name == each.name end)
    local model = old.models and old.models[i]
    return tables.copy(limit or {}, {
      kind = each.goal,
      name = each.name,
      unit = each.unit,
      was = each.was,
      value = old.targets and old.targets[each.name],
      formula = each.computed and recipe.gap() or nil,
      model = model and next(model) and model_of(model) or nil,
    })
  end)
end

---@param old any
---@return table?
local function preference_of(old)
  if type(old) ~= "table" then return old and recipe.gap() end
  for _, term in pairs(old.kind == "chebyshev" and old.terms or {}) do
    term.shape = nil
  end
  return { kind = old.kind, terms = old.terms }
end

---@param old table
---@return apolune.StoredDefinition
return function(old)
  local options = {
    factors = tables.map(old.factors, factor_of),
    responses = responses_of(old),
    preference = preference_of(old.preference),
    strategy = recipe.gap(),
  }
  for _, key in ipairs { "seed", "budget", "spacing", "reference", "totals", "batch", "safe_start", "rerun" } do
    options[key] = old[key]
  end
  return {
    format = 1,
    options = options,
    strategy = old.strategy or "custom",
    constraints = old.constraints or {},
    candidates = old.candidates,
    descriptors = old.descriptors,
  }
end
