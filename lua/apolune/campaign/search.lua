---What strategies call to find settings: spread, sample and search. During an ask these keep to its agenda.
local check = require "apolune.check"
local core = require "apolune.core"
local effort = require "apolune.effort"
local inputs = require "apolune.gp.inputs"
local proof = require "apolune.proof"
local tables = require "apolune.tables"
local trace = require "apolune.trace"

local MOST_TRIES_FOR_ROOM = 6

---@class apolune.Campaign
local Campaign = {}

---The point of settings that will not change, such as a run's.
---@param settings apolune.Settings
---@param where string
---@return number[]
function Campaign:point_of(settings, where)
  local known = self.points
  known[settings] = known[settings] or self.space.coordinates:encode(settings, where)
  return known[settings]
end

---@param campaign apolune.Campaign
---@param what string
---@param list any
---@return number[][]
local function points_of(campaign, what, list)
  local known, coordinates = campaign.points, campaign.space.coordinates
  return tables.map(
    check.list(what, list or {}),
    function(settings) return known[settings] or coordinates:encode(campaign:in_context(settings, what), what) end
  )
end

---Encodes the settings of new runs all at once. Any that this leaves out are encoded when they are needed.
---@param campaign apolune.Campaign
---@param runs apolune.Run[]
local function encode_together(campaign, runs)
  local known, coordinates = campaign.points, campaign.space.coordinates
  local fresh = tables.filter(tables.pluck(runs, "settings"), function(settings) return not known[settings] end)
  if #fresh < 2 or coordinates.conditions[1] then return end
  local matrix = core.matrix_of(fresh, coordinates.names, tables.map(coordinates.factors, inputs.codes))
  for i, point in ipairs(matrix and matrix:totable() or {}) do
    known[fresh[i]] = point
  end
end

---The runs cannot change during an ask, and every search of a batch needs their points.
---@type table<apolune.Agenda, number[][]>
local taken_during = setmetatable({}, { __mode = "k" })

---The points that are not to be proposed again. A lost run may be.
---@return number[][] points not to be changed
function Campaign:taken()
  local points = taken_during[self.agenda] or self:tried(true)
  if self.agenda then taken_during[self.agenda] = points end
  return points
end

---The points that the campaign's own runs had or were meant to have, and the id of each.
---@param without_lost? boolean
---@return number[][]
---@return string[]
function Campaign:tried(without_lost)
  local runs, known, points, ids, count = self:snapshot().runs, self.points, {}, {}, 0
  encode_together(self, runs)
  for i = 1, #runs do
    local run = runs[i]
    if not (run.related or without_lost and run.failure == "lost") then
      count = count + 1
      points[count], ids[count] = known[run.settings] or self:point_of(run.settings, run.id), run.id
      if run.suggested and run.suggested ~= run.settings then
        count = count + 1
        points[count], ids[count] = self:point_of(run.suggested, run.id), run.id
      end
    end
  end
  return points, ids
end

---@alias apolune.Find fun(window: apolune.Window, fixed: number[][], constraints: function[]): number[][], any, any

---Whether the plate can be filled with the shared settings of its first run.
---@param campaign apolune.Campaign
---@param first number[]
---@return boolean
local function has_room(campaign, first)
  local plan, window = campaign.agenda, campaign:window()
  for _, j in ipairs(campaign.plate.shared) do
    window:among(j, { first[j] }, "is shared")
  end
  local function find(region) return core.spread(region, { count = plan.wanted }) end
  return #campaign.space:find(campaign:taken(), nil, find, window) == plan.wanted
end

---A constraint that keeps the shared settings away from those of a point, by more at each try.
---@param campaign apolune.Campaign
---@param point number[]
---@param tries integer
---@return function
local function away_from(campaign, point, tries)
  return trace.opaque(function(x)
    for _, j in ipairs(campaign.plate.shared) do
      local factor = campaign.factors[j]
      local gap = factor:size() == math.huge and 2e-3 * 2 ^ tries * (factor.upper - factor.lower) or 0
      if math.abs(factor:encode(x[factor.name], "the batch") - point[j]) > gap then return true end
    end
    return false
  end)
end

---The first run of a plate, at shared settings that leave room for the rest if a few tries find any.
---@param campaign apolune.Campaign
---@param find fun(constraints: function[]): number[][], any, any
---@return number[][], any, any
local function roomy_first(campaign, find)
  local best, away = { find {} }, {}
  local found = best
  for tries = 1, MOST_TRIES_FOR_ROOM do
    local first = found[1][1]
    if not first then break end
    if has_room(campaign, first) then return found[1], found[2], tries == 1 and found[3] or nil end
    away[tries] = away_from(campaign, first, tries)
    found = { find(away) }
  end
  return best[1], best[2], best[3]
end

---Calls `find` with each window that is open to the next run, until it finds something. Where tried settings wall a
---rig in, it goes through them toward what lies beyond.
---@param campaign apolune.Campaign
---@param chosen number[][] the runs of the batch so far
---@param purpose "sample"|"spread"|"search"
---@param find apolune.Find
---@return number[][], any, any
local function within_agenda(campaign, chosen, purpose, find)
  local plan, is_blind = campaign.agenda, purpose == "spread"
  if not plan then return find(campaign:window(), {}, {}) end
  local fixed = tables.filter(
    tables.pluck(plan.fixed[1] and plan:lay { chosen[1] } or {}, "point"),
    function(point) return not check.find(point, false) end
  )
  local constraints, plate = plan:constraints(chosen, is_blind), campaign.plate
  local opens_plate = purpose ~= "sample"
    and plate
    and plate.shared[1]
    and not chosen[1]
    and plan.wanted > 1
    and not plan.vacancies
  for _, window in ipairs(plan:windows(chosen, is_blind)) do
    local function within(more) return find(window, fixed, tables.joined(constraints, more)) end
    local found = opens_plate and { roomy_first(campaign, within) } or { within {} }
    if found[1][1] then return found[1], found[2], found[3] end
  end
  if purpose == "sample" or plate or not campaign.is_stepwise then return {} end
  local far = plan:windows(chosen, is_blind, true)[1]
  local beyond = far and find(far, fixed, constraints)[1]
  return { beyond and plan:toward(chosen, beyond) }
end

---@param campaign apolune.Campaign
---@param sequence table
---@param avoided number[][]
---@param chosen number[][]
---@param purpose "sample"|"spread"
---@return number[][]
local function spread_points(campaign, sequence, avoided, chosen, purpose)
  return (
    within_agenda(campaign, chosen, purpose, function(window, fixed, constraints)
      local function find(region) return core.spread(region, sequence) end
      return campaign.space:find(tables.joined(avoided, fixed), constraints, find, window)
    end)
  )
end

---Space-filling settings that meet the constraints and are not taken. Without a seed they carry on the campaign's
---own sequence.
---@param n integer
---@param options? { hypercube?: integer, margin?: number, seed?: integer, avoid?: table[], after?: table[] }
---@return apolune.Settings[] settings fewer than `n` if the space runs out
function Campaign:spread(n, options)
  options = check.options("spread", options, { "hypercube", "margin", "seed", "avoid", "after" })
  n = check.integer("spread: n", n, 0, effort.MOST_SPREAD)
  local chosen, found = points_of(self, "spread: after", options.after), {}
  local sequence = {
    count = self.agenda and self.agenda.is_sequential and 1 or n,
    hypercube = check.integer("spread: hypercube", options.hypercube or 0, 0, effort.MOST_SPREAD),
    key = core.key(check.integer("spread: seed", options.seed or self.seed), "spread"),
    margin = check.number("spread: margin", options.margin or 0, 0),
  }
  if sequence.margin >= 0.5 then check.refuse("spread: margin", "below 0.5", sequence.margin) end
  if n == 0 then return {} end
  local avoided = tables.joined(self:taken(), points_of(self, "spread: avoid", options.avoid))
  repeat
    sequence.skipped = (options.seed and 0 or self:snapshot().proposed) + #chosen
    local points = spread_points(self, sequence, tables.joined(avoided, chosen), chosen, "spread")
    for _, point in ipairs(points) do
      chosen[#chosen + 1], found[#found + 1] = point, self.space.coordinates:decode(point)
    end
  until #found == n or #points < sequence.count
  return found
end

---Settings of which any one could be the next run.
---@param n integer
---@param seed integer
---@param after? apolune.Settings[]
---@return apolune.Settings[]
function Campaign:sample(n, seed, after)
  local sequence, chosen = { count = n, key = core.key(seed, "spread") }, points_of(self, "after", after)
  local points = spread_points(self, sequence, self:taken(), chosen, "sample")
  return tables.map(points, function(point) return self.space.coordinates:decode(point) end)
end

---@class apolune.SearchOptions: apolune.ProofOptions
---@field score fun(x: apolune.Settings): apolune.Value traced, and maximized
---@field constraints? function[] beside the campaign's own
---@field near? apolune.Settings[] good places to look
---@field avoid? apolune.Settings[] beside those that are taken
---@field apart? apolune.Settings[] avoided by a wider spacing, while there is room
---@field after? apolune.Settings[] the runs of the batch so far
---@field context? apolune.Settings between asks, in place of the latest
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
    "after",
    "context",
    "repeats",
    "samples",
    "starts",
    "name",
    "certify",
    "tolerance",
    "time_limit",
  })
  proof.check("search", options)
  local samples, starts = effort.of_search("search", options)
  local apart = points_of(self, "search: apart", options.apart)
  local avoided = tables.joined(apart, points_of(self, "search: avoid", options.avoid))
  local chosen = points_of(self, "search: after", options.after)
  local repeats = check.optional("search: repeats", options.repeats, "boolean")
  local plan = {
    score = check.type("search: score", options.score, "function"),
    name = check.text("search: name", options.name or "the score"),
    taken = tables.joined(avoided, repeats and {} or tables.joined(self:taken(), chosen)),
    distant = #apart,
    hints = points_of(self, "search: near", options.near),
    samples = samples,
    starts = starts,
    certify = not (self.keeps_no_proofs and options.certify == "auto") and options.certify,
    tolerance = options.tolerance,
    time_limit = options.time_limit,
    key = core.key(self.seed, self:snapshot().proposed + (#avoided > 0 and #avoided or #chosen), "search"),
  }
  local points, value, certificate = within_agenda(self, chosen, "search", function(window, fixed, constraints)
    local point, score, proven = self.space:search(tables.copy(plan, {
      window = options.context and self:window(self:present(options.context)) or window,
      taken = fixed[1] and not repeats and tables.joined(plan.taken, fixed) or nil,
      constraints = tables.joined(check.list("constraints", options.constraints or {}), constraints),
    }))
    return { point }, score, proven
  end)
  return points[1] and self.space.coordinates:decode(points[1]), value, certificate
end

return Campaign
