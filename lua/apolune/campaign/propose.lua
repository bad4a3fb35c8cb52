---Asking for runs: take a snapshot, let the strategy compute, then commit unless a rival proposed meanwhile.
local check = require "apolune.check"
local core = require "apolune.core"
local json = require "apolune.json"
local proof = require "apolune.proof"
local state = require "apolune.campaign.state"
local tables = require "apolune.tables"

local MOST_IN_BATCH, MOST_SPREAD, DEFAULT_SAMPLES, DEFAULT_STARTS = 10000, 100000, 1024, 6

---@class apolune.Details
---@field note? string
---@field score? number
---@field certificate? apolune.Certificate

---@class apolune.Turn
---@field step integer the number of the first run to be proposed, counting proposed runs from 1
---@field last? apolune.Settings the rig's present settings, else the last proposed
---@field seed integer depends on the campaign's seed and on `step` alone
---@field random apolune.Random made from that seed
---@field state table what the strategy leaves here is stored, and comes back at its next turn

---@alias apolune.Propose
---| fun(self: any, campaign: apolune.Campaign, n: integer, turn: apolune.Turn): apolune.Settings[], apolune.Details[]?

---@class apolune.Strategy
---@field name? string
---@field propose apolune.Propose

---@class apolune.Campaign
local Campaign = {}

---@param campaign apolune.Campaign
---@param what string
---@param list any
---@return number[][]
local function points_of(campaign, what, list)
  return tables.map(
    check.list(what, list or {}),
    function(settings) return campaign.space.coordinates:encode(settings, what) end
  )
end

---The points that are not to be proposed again, and their ids. A lost run may be.
---@param campaign apolune.Campaign
---@param with_lost? boolean
---@return number[][]
---@return string[]
local function taken(campaign, with_lost)
  local points, ids, known = {}, {}, campaign.points
  local function take(run, settings)
    known[settings] = known[settings] or campaign.space.coordinates:encode(settings, run.id)
    points[#points + 1], ids[#ids + 1] = known[settings], run.id
  end
  for _, run in ipairs(campaign:snapshot().runs) do
    if with_lost or run.failure ~= "lost" then
      take(run, run.settings)
      if run.suggested and run.suggested ~= run.settings then take(run, run.suggested) end
    end
  end
  return points, ids
end

---Space-filling settings that meet the constraints and are not taken. Without a seed they carry on the campaign's
---own sequence.
---@param n integer
---@param options? { hypercube?: integer, seed?: integer, avoid?: apolune.Settings[] }
---@return apolune.Settings[] settings fewer than `n` if the space runs out
function Campaign:spread(n, options)
  options = check.options("spread", options, { "hypercube", "seed", "avoid" })
  local sequence = {
    count = check.integer("spread: n", n, 0, MOST_SPREAD),
    hypercube = check.integer("spread: hypercube", options.hypercube or 0, 0, MOST_SPREAD),
    key = core.key(check.integer("spread: seed", options.seed or self.seed), "spread"),
    skipped = options.seed and 0 or self:snapshot().proposed,
  }
  if n == 0 then return {} end
  local avoided = tables.joined(taken(self), points_of(self, "spread: avoid", options.avoid))
  local points = self.space:find(avoided, nil, function(region) return core.spread(region, sequence) end)
  return tables.map(points, function(point) return self.space.coordinates:decode(point) end)
end

---@class apolune.SearchOptions: apolune.ProofOptions
---@field score fun(x: apolune.Settings): apolune.Value traced, and maximized
---@field constraints? function[] beside the campaign's own
---@field near? apolune.Settings[] good places to look
---@field avoid? apolune.Settings[] beside those that are taken
---@field apart? apolune.Settings[] avoided by a wider spacing, while there is room
---@field repeats? boolean whether taken settings are allowed
---@field samples? integer
---@field starts? integer
---@field name? string stands for the score in errors

---@param options apolune.SearchOptions
---@return apolune.Settings? settings nil if the space has none left
---@return number? score
---@return apolune.Certificate? certificate
function Campaign:search(options)
  options = check.options("search", options, {
    "score",
    "constraints",
    "near",
    "avoid",
    "apart",
    "repeats",
    "samples",
    "starts",
    "name",
    "certify",
    "tolerance",
    "time_limit",
  })
  proof.check("search", options)
  local apart = points_of(self, "search: apart", options.apart)
  local avoided = tables.joined(apart, points_of(self, "search: avoid", options.avoid))
  local repeats = check.optional("search: repeats", options.repeats, "boolean")
  local point, value, certificate = self.space:search {
    score = check.type("search: score", options.score, "function"),
    name = check.text("search: name", options.name or "the score"),
    taken = repeats and avoided or tables.joined(avoided, (taken(self))),
    distant = #apart,
    hints = points_of(self, "search: near", options.near),
    constraints = options.constraints,
    samples = check.integer("search: samples", options.samples or DEFAULT_SAMPLES, 1, 1000000),
    starts = check.integer("search: starts", options.starts or DEFAULT_STARTS, 1, 1000),
    certify = options.certify,
    tolerance = options.tolerance,
    time_limit = options.time_limit,
    key = core.key(self.seed, self:snapshot().proposed + #avoided, "search"),
  }
  return point and self.space.coordinates:decode(point), value, certificate
end

---No strategy is trusted: its settings are rounded, and must then meet every rule.
---@param campaign apolune.Campaign
---@param settings any
---@param where string
---@return number[]
local function vetted(campaign, settings, where)
  local space = campaign.space
  local point = space.coordinates:encode(settings, where)
  space:check_bounds(point, where)
  if not space.candidates then point = space.coordinates:round(point) end
  local shown = space.coordinates:decode(point)
  if space.candidates and not space:is_candidate(point) then
    check.fail("%s: %s is not a candidate", where, check.show(shown))
  end
  local broken = space:broken_rule(space.rules, point)
  if broken then check.fail("%s: %s breaks %s", where, check.show(shown), broken.name) end
  return point
end

---@param campaign apolune.Campaign
---@param request table
---@return apolune.Entry[]
local function compute(campaign, request)
  local now, coordinates = campaign:snapshot(), campaign.space.coordinates
  local seed, remembered = core.key(campaign.seed, now.proposed, "turn"), now.strategy_state or "[]"
  local turn = {
    step = now.proposed + 1,
    last = request.from or now.last and tables.copy(now.last.settings),
    seed = seed,
    random = core.random(seed),
    state = json.decode(remembered),
  }
  local batch, details = campaign.strategy:propose(campaign, request.n, turn)
  batch = check.list("the strategy's list of settings", batch)
  if #batch > request.n then check.fail("the strategy returned %d settings when asked for %d", #batch, request.n) end
  details = check.optional("the strategy's details", details, "table") or {}

  local entries, points, ids = {}, taken(campaign, true)
  for i, settings in ipairs(batch) do
    local where = ("the strategy's run %d"):format(i)
    local point, detail =
      vetted(campaign, settings, where), check.options(where, details[i], { "note", "score", "certificate" })
    entries[i] = {
      kind = "proposed",
      run = now:new_id(i),
      settings = coordinates:decode(point),
      certificate = detail.certificate and proof.checked_certificate(where .. ": certificate", detail.certificate),
      details = {
        batch = now.batches + 1,
        key = request.key,
        note = detail.note and check.text(where .. ": note", detail.note),
        score = detail.score and check.number(where .. ": score", detail.score),
        replicate_of = ids[core.find_taken(campaign.space:region(points), core.array(point))],
      },
    }
    points[#points + 1], ids[#ids + 1] = point, entries[i].run
  end
  if #batch > 0 and #batch < request.n then
    local last = entries[#entries].details
    last.note = ("%sonly %d of the %d runs asked for were left"):format(
      last.note and last.note .. "; " or "",
      #batch,
      request.n
    )
  end
  local to_remember = json.encode(turn.state, "the strategy's state")
  if #batch > 0 and to_remember ~= remembered then
    entries[#entries + 1] = { kind = "remembered", details = { state = to_remember } }
  end
  return entries
end

---@param request { n: integer, key?: string, from?: apolune.Settings, start?: boolean }
---@return apolune.Run[]
---@return "exhausted"? reason
function Campaign:propose(request)
  if self.frozen then check.fail "a strategy cannot ask its own campaign" end
  while true do
    local now = self.journal:read()
    local runs, seen = now.batches_by_key[request.key], #now.runs
    if not runs then
      local entries
      do
        local _ <close> = self:freeze()
        entries = compute(self, request)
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
      if #now.runs == 0 and #self.space.rules > 0 and #self:spread(1) == 0 then
        check.fail "no setting was found that meets all the constraints"
      end
      return tables.map(runs, state.export), #runs < request.n and "exhausted" or nil
    end
  end
end

---Without an argument, one run; else a list of runs chosen together.
---@param request? integer|{ n?: integer, from?: apolune.Settings, key?: string|integer }
---@return any runs nil, or a shorter list, once the space is used up
---@return "exhausted"? reason
function Campaign:ask(request)
  if request == nil then
    local runs, reason = self:propose { n = 1 }
    if reason then return nil, reason end
    return runs[1]
  end
  if type(request) ~= "table" then request = { n = request } end
  check.options("ask", request, { "n", "from", "key" })
  local coordinates, key = self.space.coordinates, request.key
  return self:propose {
    n = check.integer("ask: n", request.n == nil and 1 or request.n, 1, MOST_IN_BATCH),
    from = request.from and coordinates:decode(coordinates:encode(request.from, "ask: from")),
    key = key ~= nil and check.text("ask: key", type(key) == "number" and core.format_number(key) or key) or nil,
  }
end

return Campaign
