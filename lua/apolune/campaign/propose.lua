---Asking for runs: take a snapshot, let the strategy compute, then commit unless a rival proposed meanwhile.
local agenda = require "apolune.campaign.agenda"
local check = require "apolune.check"
local core = require "apolune.core"
local json = require "apolune.json"
local ordered = require "apolune.campaign.order"
local proof = require "apolune.proof"
local state = require "apolune.campaign.state"
local tables = require "apolune.tables"
local vacancy = require "apolune.campaign.vacancy"

local MOST_IN_BATCH = 10000

---@alias apolune.Shortage "exhausted"|"restricted"|"waiting"|"held"

---@class apolune.Details
---@field note? string
---@field score? number
---@field certificate? apolune.Certificate

---@class apolune.Turn
---@field step integer the number of the first run to be proposed, counting proposed runs from 1
---@field last? apolune.Settings the rig's present settings, else the last proposed
---@field fixed apolune.Settings[] the runs that open the batch, such as controls
---@field held apolune.Settings what an earlier stage of a chain has fixed
---@field since? integer so many runs were made before this stage of a chain
---@field keeps_order? boolean set by a strategy whose order a cost must not change
---@field seed integer depends on the campaign's seed and on `step` alone
---@field random apolune.Random made from that seed
---@field state table what the strategy leaves here is stored, and comes back at its next turn

---@alias apolune.Propose
---| fun(self: any, campaign: apolune.Campaign, n: integer, turn: apolune.Turn): any, any, any

---@class apolune.Strategy
---@field name? string
---@field package run_name? string stands for its runs in errors
---@field propose apolune.Propose

---@class apolune.Campaign
local Campaign = {}

---No strategy is trusted: its settings are rounded, and must then meet every rule.
---@param point number[]
---@param where string
function Campaign:vet(point, where)
  local space = self.space
  local function shown() return check.show(space.coordinates:decode(point)) end
  if space.candidates and not space:is_candidate(point) then check.fail("%s: %s is not a candidate", where, shown()) end
  local broken = space:broken_rule(space.rules, point)
  if broken then check.fail("%s: %s breaks %s", where, shown(), broken.name) end
end

---@param campaign apolune.Campaign
---@param settings any
---@param chosen number[][] the runs before it
---@param where string
---@return number[]
local function vetted(campaign, settings, chosen, where)
  local space = campaign.space
  local given = space.coordinates:encode(campaign:in_context(settings, where), where)
  space:check_bounds(given, where)
  local why = "the plate has no column left" ---@type string?
  for _, window in ipairs(campaign.agenda:windows(chosen)) do
    local point = space.candidates and given or space:round(given, window)
    why = window:excludes(point)
    if not why then
      campaign:vet(point, where)
      return point
    end
  end
  return check.fail("%s: %s does not fit: %s", where, check.show(settings), why) --[[@as any]]
end

---@param campaign apolune.Campaign
---@param settings apolune.Settings
---@param last? apolune.Settings
---@return number
local function cost_of(campaign, settings, last)
  local cost = campaign.cost(settings, last or settings)
  if not (check.is_finite(cost) and cost > 0) then
    check.fail(
      "cost must be above 0, since gain is divided by it; it is %s at %s",
      check.show(cost),
      check.show(settings)
    )
  end
  return cost
end

---@class apolune.Chosen
---@field point number[]
---@field settings apolune.Settings
---@field details table
---@field certificate? apolune.Certificate

---@param campaign apolune.Campaign
---@param turn apolune.Turn
---@param strategy apolune.Strategy
---@return apolune.Chosen[]
---@return boolean? is_waiting for results
local function choose(campaign, turn, strategy)
  local plan, coordinates = campaign.agenda, campaign.space.coordinates
  if plan.wanted == 0 then return {} end
  local last = turn.last
  local batch, details, reason = strategy:propose(campaign, plan.wanted, turn)
  batch = check.list("the strategy's list of settings", batch)
  if #batch > plan.wanted then
    check.fail("the strategy returned %d settings when asked for %d", #batch, plan.wanted)
  end
  details = check.optional("the strategy's details", details, "table") or {}
  local points = {}
  local choices = tables.map(batch, function(settings, i)
    local where = strategy.run_name or ("the strategy's run %d"):format(i)
    points[i] = vetted(campaign, settings, points, where)
    local detail = check.options(where, details[i], { "note", "score", "certificate" })
    return {
      point = points[i],
      settings = coordinates:labelled(coordinates:decode(points[i]), settings, where),
      certificate = detail.certificate and proof.checked_certificate(where .. ": certificate", detail.certificate)
        or nil,
      details = {
        note = detail.note and check.text(where .. ": note", detail.note) or nil,
        score = detail.score and check.number(where .. ": score", detail.score) or nil,
      },
    }
  end)
  local is_waiting, has_columns = reason == "waiting", campaign.plate and campaign.plate.per_column[1]
  if not campaign.cost or #choices < 2 or has_columns or turn.keeps_order or plan.vacancies then
    return choices, is_waiting
  end
  local start = last
    and { settings = last, point = not plan.fixed[1] and plan.origin or coordinates:encode(last, "the last run") }
  return ordered(choices, start, function(choice, before)
    if plan.is_sequential and plan:oversteps(before and before.point, choice.point) then return nil end
    return cost_of(campaign, choice.settings, before and before.settings)
  end),
    is_waiting
end

---@param campaign apolune.Campaign
---@param request apolune.Request
---@return apolune.Turn
local function new_turn(campaign, request)
  local now, plan, coordinates = campaign:snapshot(), campaign.agenda, campaign.space.coordinates
  local seed, fixed = core.key(campaign.seed, now.proposed, "turn"), {}
  for _, well in ipairs(plan.fixed) do
    if not check.find(well.point, false) then fixed[#fixed + 1] = coordinates:decode(well.point) end
  end
  local last = fixed[#fixed] or request.from or now:last_settings()
  return {
    step = now.proposed + #plan.fixed + 1,
    last = last and tables.copy(last),
    fixed = fixed,
    held = {},
    seed = seed,
    random = core.random(seed),
    state = json.decode(now.strategy_state or "[]"),
  }
end

---The wells of the batch. Fixed runs take their shared settings from the first choice or, without one, from a
---space-filling point.
---@param campaign apolune.Campaign
---@param choices apolune.Chosen[]
---@return apolune.Well[]
local function wells_of(campaign, choices)
  local plan = campaign.agenda
  local wells = plan:lay(tables.pluck(choices, "point"))
  if #choices == 0 and #tables.filter(wells, function(well) return check.find(well.point, false) end) > 0 then
    local any = campaign:sample(1, campaign.seed)[1]
    wells = any and table.move(plan:lay { campaign:point_of(any, "a sample") }, 1, #plan.fixed, 1, {}) or {}
  end
  if #choices == 0 and plan.wanted > 0 then -- controls alone are no batch
    wells = tables.filter(wells, function(well) return well.role ~= "control" end)
  end
  for _, well in ipairs(wells) do
    if well.role then campaign:vet(well.point, ("the %s run"):format(well.role)) end
  end
  return wells
end

---@param campaign apolune.Campaign
---@param wells apolune.Well[]
---@return table<integer, string> ids by well: the first earlier run that counts as the same
local function repeated_runs(campaign, wells)
  local points, ids = campaign:tried()
  local before, now, repeated = #points, campaign:snapshot(), {}
  local region = campaign.space:region(tables.joined(points, tables.pluck(wells, "point")))
  for i, well in ipairs(wells) do
    local first = core.find_taken(region, core.array(well.point)) --[[@as integer]]
    repeated[i] = ids[first] or first < before + i and now:new_id(first - before) or nil
  end
  return repeated
end

---A run of the user's own, which may leave out what its batch shares.
---@param settings apolune.Settings
---@param plan apolune.Agenda
---@return apolune.Strategy
local function pinning(settings, plan)
  local campaign, shared = plan.campaign, {}
  for _, j in ipairs(campaign.plate and plan.kept[1] and campaign.plate.shared or {}) do
    shared[campaign.factors[j].name] = campaign.factors[j]:decode(plan.kept[1].point[j])
  end
  return { run_name = "ask: pin", propose = function() return { tables.copy(shared, settings) } end }
end

---A change of a factor costs nothing where it is not known from what.
---@param request apolune.Request
---@param settings apolune.Settings of the first run
---@return apolune.Settings?
local function known_last(request, settings)
  local last = request.from and tables.copy(request.from)
  for name in pairs(last and request.unknown or {}) do
    last[name] = last[name] and (settings[name] or last[name])
  end
  return last
end

---@param campaign apolune.Campaign
---@param request apolune.Request
---@return apolune.Entry[]
---@return boolean? is_waiting
local function compute(campaign, request)
  local now, coordinates = campaign:snapshot(), campaign.space.coordinates
  local plan = agenda.open(campaign, request)
  local context, vacancies = plan.context, plan.vacancies or {}
  local turn = new_turn(campaign, request)
  local choices, is_waiting = choose(campaign, turn, request.pin and pinning(request.pin, plan) or campaign.strategy)
  local entries, last = {}, request.from or now:last_settings()
  local wells = wells_of(campaign, choices)
  local is_in_order = campaign.cost
    or campaign.is_stepwise
    or turn.keeps_order
    or vacancies[1]
    or plan.fixed[1] and plan.fixed[1].role ~= "control"
  if campaign.plate and not is_in_order then
    wells = campaign.plate:shuffled(wells, core.random(core.key(turn.seed, "wells")))
  end
  local repeated = repeated_runs(campaign, wells)
  for i, well in ipairs(wells) do
    local choice = choices[well.index] or { details = {}, settings = coordinates:decode(well.point) }
    local settings = tables.copy(context, choice.settings)
    entries[i] = {
      kind = "proposed",
      run = now:new_id(i),
      settings = settings,
      certificate = choice.certificate,
      details = tables.copy(choice.details, {
        batch = vacancies[i] and vacancies[i].batch or now.batches + 1,
        replaces = vacancies[i] and vacancies[i].id,
        asked = i == 1 and #wells < request.n and request.n or nil,
        key = request.key,
        role = request.pin and "pinned" or well.role,
        well = vacancies[i] and vacancies[i].well
          or not vacancies[i] and campaign.plate and campaign.plate:name(well)
          or nil,
        cost = campaign.cost and cost_of(campaign, settings, i == 1 and known_last(request, settings) or last),
        replicate_of = repeated[i],
      }),
    }
    last = settings
  end
  if #entries == 0 then
    if #campaign.given_inputs > 0 then campaign.space:check_room(campaign:window()) end
    return entries, is_waiting
  end
  if #entries < request.n and not is_waiting then
    local details = entries[#entries].details
    local shortage = ("only %d of the %d runs asked for were left"):format(#entries, request.n)
    details.note = details.note and details.note .. "; " .. shortage or shortage
  end
  local to_remember = json.encode(turn.state, "the strategy's state")
  if to_remember ~= (now.strategy_state or "[]") then
    entries[#entries + 1] = { kind = "remembered", details = { state = to_remember } }
  end
  return entries, is_waiting
end

---@param campaign apolune.Campaign
---@return "exhausted"|"restricted" reason why a batch is short
local function shortage_of(campaign)
  local is_restricted = campaign.plate or campaign.safe_start or campaign.is_stepwise or campaign.is_rationed
  return is_restricted and #campaign:spread(1) > 0 and "restricted" or "exhausted"
end

---@param request apolune.Request
---@return apolune.Run[]
---@return apolune.Shortage? reason
function Campaign:propose(request)
  if self.frozen then check.fail "a strategy cannot ask its own campaign" end
  while true do
    local now = self:snapshot()
    local runs, seen = now.batches_by_key[request.key], #now.runs
    local entries, is_waiting
    if not runs then
      do
        local _ <close> = self:freeze()
        entries, is_waiting = compute(self, request)
      end
      if request.start and entries[1] then entries[#entries + 1] = { kind = "started", run = entries[1].run } end
      local overtaken = false
      self:write(function()
        overtaken = #now.runs ~= seen
        return overtaken and {} or entries
      end)
      runs = not overtaken and table.move(now.runs, seen + 1, #now.runs, 1, {}) or nil
    end
    if runs then
      local free = tables.filter(runs, function(run) return not state.is_held_back(run) end)
      if runs[1] and not free[1] then
        check.fail("ask: %s is held back, since %s; ask with another key", runs[1].id, runs[1].held)
      end
      if #free < #runs then return tables.map(free, state.export), "held" end
      return tables.map(runs, state.export),
        #runs < request.n and (is_waiting and "waiting" or shortage_of(self)) or nil
    end
  end
end

---Where the rig stands. What is not given is as in the last run or, failing that, unknown. Strategies take whole
---settings, so the middle of its range stands in for that.
---@param campaign apolune.Campaign
---@param given any
---@return apolune.Settings?
---@return table<string, boolean>? unknown
local function position(campaign, given)
  if not given then return nil end
  local where, coordinates, unknown = "ask: from", campaign.space.coordinates, {}
  local from = tables.copy(campaign:snapshot():last_settings() or {}, check.type(where, given, "table"))
  from = campaign:in_context(from, where)
  local middle =
    coordinates:round(tables.map(campaign.factors, function(each) return (each.lower + each.upper) / 2 end))
  for j, factor in ipairs(campaign.factors) do
    if from[factor.name] == nil then
      from[factor.name], unknown[factor.name] = factor:decode(middle[j]), true
    end
  end
  return coordinates:normalize(from, where), unknown
end

---Without an argument, one run; else a list of runs chosen together.
---@param request? integer|table `n`, or the fields n, context, from, key, refill and pin
---@return any runs nil, or a shorter list, once the space is used up
---@return apolune.Shortage? reason
function Campaign:ask(request)
  if request == nil then
    local runs, reason = self:propose { n = 1 }
    if reason then return nil, reason end
    return runs[1]
  end
  if type(request) ~= "table" then request = { n = request } end
  check.options("ask", request, { "n", "context", "from", "key", "refill", "pin" })
  local key = request.key
  if check.optional("ask: refill", request.refill, "boolean") then
    if request.n then check.fail "ask: a refill takes no n" end
    request = tables.copy(request, { n = #vacancy.find(self:snapshot()) })
  end
  if request.pin ~= nil and (request.n or request.refill) then
    check.fail "ask: pin is one run, and takes no n or refill"
  end
  if check.optional("ask: pin", request.pin, "table") then request = tables.copy(request, { n = 1 }) end
  local from, unknown = position(self, request.from)
  return self:propose {
    refill = request.refill,
    pin = request.pin,
    n = check.integer(
      "ask: n",
      request.n == nil and (self.plate and self.plate.size or 1) or request.n,
      1,
      MOST_IN_BATCH
    ),
    context = check.optional("ask: context", request.context, "table"),
    from = from,
    unknown = unknown,
    key = key ~= nil and check.text("ask: key", type(key) == "number" and core.format_number(key) or key) or nil,
  }
end

return Campaign
