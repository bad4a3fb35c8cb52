---Checks a campaign's options on its responses and its procedure, and sets its fields from them.
local check = require "apolune.check"
local plate = require "apolune.campaign.plate"
local response = require "apolune.response"
local tables = require "apolune.tables"

local MOST_RESPONSES = 32

local define = {}

---@param responses any
---@param names string[] of the factors
---@return apolune.Response[]
local function checked_responses(responses, names)
  responses = tables.copy(check.list("responses", responses, 1, MOST_RESPONSES))
  local seen = {}
  for i, given in ipairs(responses) do
    if getmetatable(given) ~= response.Response then
      check.refuse(("responses[%d]"):format(i), "made by apo.maximize, apo.minimize, apo.target or apo.limit", given)
    end
    if check.find(names, given.name) then check.fail('"%s" is both a factor and a response', given.name) end
    if seen[given.name] then
      check.fail('response "%s" is listed twice; to limit an objective, give it min or max', given.name)
    end
    seen[given.name] = true
  end
  return responses
end

---@param reference any
---@param objectives apolune.Response[]
---@return table<string, number>
local function checked_reference(reference, objectives)
  if reference ~= nil and #objectives < 2 then check.fail "reference goes with two or more objectives" end
  reference = tables.copy(check.options("reference", reference, tables.pluck(objectives, "name")))
  for name, value in pairs(reference) do
    check.number("reference." .. name, value)
  end
  return reference
end

---@param self apolune.Campaign
---@param options apolune.CampaignOptions
function define.responses(self, options)
  local declared = self.space.coordinates.declared
  self.responses = checked_responses(options.responses, tables.pluck(declared, "name"))
  self.response_names, self.measured_names = tables.pluck(self.responses, "name"), {}
  self.formulas, self.uncertain_limits = {}, {}
  for _, given in ipairs(self.responses) do
    if given.formula then
      self.formulas[given.name] = self.space:tolerant(('the formula of "%s"'):format(given.name), given.formula)
      if given.limit then self.space:keep_within(self.formulas[given.name], given.limit) end
    else
      self.measured_names[#self.measured_names + 1] = given.name
      self.uncertain_limits[#self.uncertain_limits + 1] = given.limit
      -- A mistake in the model's options must show now, not after the first experiments.
      if next(given.model) then self:fit(given.name, {}) end
    end
  end
  local objectives = tables.filter(self.responses, function(given) return given.goal ~= "limit" end)
  if #objectives == 0 and options.preference ~= nil then check.fail "preference needs objectives, not only limits" end
  if #self.measured_names == 0 then
    check.fail "responses: at least one must be measured; for formulas alone, use apo.solve"
  end
  local sole = #objectives == 1 and objectives[1] or nil
  self.main_name = #self.measured_names == 1 and self.measured_names[1] or sole and sole.name
  self.objective = sole and not (sole.target or sole.formula or options.preference) and sole or nil
  self.reference = checked_reference(options.reference, objectives)
end

---@param self apolune.Campaign
---@param settings any
---@param where string
---@return any[] point
local function check_stated_run(self, settings, where)
  local point = self:stated_point(settings, where)
  if not check.find(point, false) and #self.given_inputs == 0 then self:vet(point, where) end
  return point
end

---What the rig and the plate ask of the runs.
---@param self apolune.Campaign
---@param options apolune.CampaignOptions
function define.procedure(self, options)
  local coordinates = self.space.coordinates
  self.given_inputs = tables.filter(coordinates.declared, function(each) return each.given or each.kind == "block" end)
  self.is_stepwise = #tables.filter(self.factors, function(factor) return factor.max_step end) > 0
  self.is_rationed = #tables.filter(self.factors, function(factor) return factor.most_uses end) > 0
  if #tables.filter(self.factors, function(factor) return factor.given end) == 0 then self.space:check_room() end
  self.plate = options.batch ~= nil and plate.new(options.batch, coordinates) or nil
  local controls = self.plate and self.plate.controls
  if type(controls) == "table" then
    local function point_of(control, i) return check_stated_run(self, control, ("batch.controls[%d]"):format(i)) end
    self.plate:check_controls(tables.map(controls, point_of), coordinates)
  end
  if options.safe_start ~= nil then
    check_stated_run(self, options.safe_start, "safe_start")
    self.safe_start = tables.copy(options.safe_start)
  end
  if options.rerun ~= nil then
    local rerun = check.options("rerun", options.rerun, { "settings", "every" })
    check_stated_run(self, rerun.settings, "rerun.settings")
    self.rerun = { settings = tables.copy(rerun.settings), every = check.integer("rerun.every", rerun.every, 2) }
  end
  self.cost = check.optional("cost", options.cost, "function")
    and self.space:tolerant("cost", options.cost, coordinates:corner())
  self.totals = tables.copy(check.options("totals", options.totals, tables.pluck(coordinates.declared, "name")))
  for name, by in pairs(self.totals) do
    local amount = coordinates.declared[check.find(tables.pluck(coordinates.declared, "name"), name)]
    if amount.kind == "categorical" or amount.kind == "block" then check.fail('totals: "%s" is not an amount', name) end
    if by ~= true then
      check.choice(
        "totals." .. name,
        by,
        tables.pluck(tables.filter(self.factors, function(each) return each.kind == "categorical" end), "name")
      )
    end
  end
  self.measure = check.optional("measure", options.measure, "function")
end

return define
