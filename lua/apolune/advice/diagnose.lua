---c:diagnose: whether a model can be trusted, and what it has found to matter.
local accuracy = require "apolune.model.accuracy"
local check = require "apolune.base.check"
local core = require "apolune.core"
local tables = require "apolune.base.tables"

local SAMPLES, FEWEST_RUNS = 512, 4

---Fitted hyperparameters flatter leave-one-out, so pure noise scores above 0, by more the fewer the runs.
local CHANCE_AT_ONE_RUN = 1.4

---@class apolune.Diagnosis: apolune.Accuracy
---@field response string
---@field informative boolean whether the model predicts better than the mean
---@field statement string the same in words
---@field importance? { name: string, share: number }[] largest first
---@field suspect? apolune.Suspect
---@field offsets? table<string, table<string, number>> by block and label
---@field confounded? table<string, string> by block: a factor that has one value in each label, and another in the next
---@field related? { helps: boolean, rmse: number } with the error of a model that does without that data
local Diagnosis = { __name = "apolune.Diagnosis" }

---@param self apolune.Diagnosis
---@return string
function Diagnosis.__tostring(self)
  local lines = { self.statement }
  if self.importance then
    local parts = tables.map(
      self.importance,
      function(each) return ("%s %.0f%%"):format(each.name, 100 * each.share) end
    )
    lines[#lines + 1] = "Importance: " .. table.concat(parts, ", ") .. "."
  end
  for _, block in ipairs(check.sorted_keys(self.offsets or {})) do
    local by_label, shared = self.offsets[block], self.confounded and self.confounded[block]
    local labels = check.sorted_keys(by_label)
    table.sort(labels, function(a, b) return #a < #b or #a == #b and a < b end)
    local parts = tables.map(
      labels,
      function(label)
        return ("%s %s%s"):format(label, by_label[label] > 0 and "+" or "", core.format_number(by_label[label], 2))
      end
    )
    if labels[2] then lines[#lines + 1] = ("Offsets by %s: %s."):format(block, table.concat(parts, ", ")) end
    if shared then
      lines[#lines + 1] = ("Each %s had its own %s, so the effect of either may pass for that of the other."):format(
        block,
        shared
      )
    end
  end
  if self.related then
    local verdict = self.related.helps and "helps" or "does not help"
    lines[#lines + 1] = ("The related data %s: without it the error is %s."):format(
      verdict,
      core.format_number(self.related.rmse, 3)
    )
  end
  lines[#lines + 1] = self.suspect and ("Check: %s."):format(self.suspect.message)
  return table.concat(lines, "\n")
end

---Total Sobol indices of the model's mean (Jansen, 1999), scaled to add up to 1. A measured input varies as in the
---runs.
---@param snapshot apolune.Snapshot
---@param model apolune.Posterior
---@return { name: string, share: number }[]
local function importance(snapshot, model)
  local coordinates, random = snapshot.definition.coordinates, core.random(snapshot.definition.seed)
  local points = snapshot.definition.space:find(
    {},
    nil,
    function(region) return core.spread(region, { count = SAMPLES }) end,
    snapshot:bounds()
  )
  for _, point in ipairs(points) do
    local seen = model.runs[random(#model.runs)].settings
    for j, factor in ipairs(snapshot.definition.factors) do
      if factor.given then point[j] = factor:encode(seen[factor.name], "diagnose") end
    end
  end
  local function means(of)
    return model:predict(tables.map(of, function(point) return coordinates:decode(point) end))
  end
  local plain, shares, sum = means(points), {}, 0
  for j, factor in ipairs(snapshot.definition.factors) do
    local moved =
      means(tables.map(points, function(point) return tables.copy(point, { [j] = points[random(#points)][j] }) end))
    local squares = 0
    for i = 1, #points do
      squares = squares + (moved[i] - plain[i]) ^ 2
    end
    shares[j], sum = { name = factor.name, share = squares }, sum + squares
  end
  for _, each in ipairs(shares) do
    each.share = sum > 0 and each.share / sum or 0
  end
  table.sort(shares, function(a, b) return a.share > b.share or a.share == b.share and a.name < b.name end)
  return shares
end

---@param snapshot apolune.Snapshot
---@param model apolune.Posterior
---@param own apolune.Run[]
---@return table<string, table<string, number>>?
local function offsets(snapshot, model, own)
  local found, blocks = {}, snapshot.definition.coordinates.blocks
  for _, block in ipairs(model.in_blocks and blocks or {}) do
    found[block.name] = {}
    for _, run in ipairs(own) do
      local label = run.settings[block.name]
      if label and not found[block.name][label] then
        local means = model:predict { model.in_blocks(run.settings, { [block.name] = label }), run.settings }
        found[block.name][label] = means[1] - means[2]
      end
    end
  end
  return next(found) and found or nil
end

---Whether each label of a block has one value of a factor, which no other has. Nothing then tells their effects apart.
---@param runs apolune.Run[]
---@param block string
---@param name string
---@return boolean
local function go_together(runs, block, name)
  local value_of, label_of, count = {}, {}, 0
  for _, run in ipairs(runs) do
    local label, value = run.settings[block], run.settings[name]
    if label and value then
      if (value_of[label] or value) ~= value or (label_of[value] or label) ~= label then return false end
      value_of[label], label_of[value], count = value, label, count + (value_of[label] and 0 or 1)
    end
  end
  return count > 1 and count < #runs
end

---@param snapshot apolune.Snapshot
---@param own apolune.Run[]
---@return table<string, string>?
local function confounded(snapshot, own)
  local found = {}
  for _, block in ipairs(snapshot.definition.coordinates.blocks) do
    local tied = tables.filter(
      snapshot.definition.factors,
      function(factor) return not factor.given and go_together(own, block.name, factor.name) end
    )
    found[block.name] = tied[1] and tied[1].name
  end
  return next(found) and found or nil
end

---@param snapshot apolune.Snapshot
---@param name? string the one measured objective or response by default
---@return apolune.Diagnosis?
---@return string? reason
return function(snapshot, name)
  name = check.choice(
    "diagnose: the measured response",
    name or snapshot.definition.main_name,
    snapshot.definition.measured_names
  )
  local model = snapshot.posteriors:of(name)
  local own = model.runs
  if #own < FEWEST_RUNS or not snapshot.state:shows_variation(name) then
    return nil, ('"%s" needs %d results that are not all alike'):format(name, FEWEST_RUNS)
  end
  local found = setmetatable(accuracy(model, name), Diagnosis) --[[@as apolune.Diagnosis]]
  found.response, found.suspect = name, model.suspect and tables.copy(model.suspect)
  found.informative = found.r_squared > CHANCE_AT_ONE_RUN / math.sqrt(#own)
  local error_size = core.format_number(found.rmse, 3)
  found.statement = found.informative
      and ("The model of %s predicts a run that it has not seen to within about %s (R² = %.2f)."):format(
        name,
        error_size,
        found.r_squared
      )
    or ("The model of %s predicts no better than the mean of the results, beyond chance (R² = %.2f)."):format(
      name,
      found.r_squared
    )
  found.importance = found.informative and importance(snapshot, model) or nil
  found.offsets, found.confounded = offsets(snapshot, model, own), confounded(snapshot, own)
  if snapshot.posteriors:related_tasks(name)[1] then
    local rmse = accuracy(snapshot.posteriors:fit(name, own, { related = {} }), name).rmse
    found.related = { helps = found.rmse < 0.95 * rmse, rmse = rmse }
  end
  return found
end
