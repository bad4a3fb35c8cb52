---apo.campaign: a definition and its journal. The other files in this folder add the methods.
local bayes = require "apolune.strategy.bayes"
local check = require "apolune.check"
local core = require "apolune.core"
local definition = require "apolune.campaign.definition"
local goal = require "apolune.goal"
local journal = require "apolune.campaign.journal"
local json = require "apolune.json"
local response = require "apolune.response"
local space = require "apolune.space"
local state = require "apolune.campaign.state"
local surrogate = require "apolune.surrogate"
local tables = require "apolune.tables"

---@class apolune.CampaignOptions
---@field file? string relative to the script that makes the campaign
---@field seed? integer
---@field factors apolune.Factor[]
---@field responses apolune.Response[]
---@field reference? table<string, number> with several objectives, the worst value of interest of each
---@field constraints? function[]
---@field candidates? apolune.Settings[]
---@field spacing? number settings closer than this share of every range count as the same
---@field strategy? apolune.Strategy
---@field evaluate? fun(settings: apolune.Settings, run: apolune.Run): any, any
---@field budget? integer
---@field repeatable? boolean

local MOST_RESPONSES = 32
local OPTIONS = {
  "file",
  "seed",
  "factors",
  "responses",
  "reference",
  "constraints",
  "candidates",
  "spacing",
  "strategy",
  "evaluate",
  "budget",
  "repeatable",
}

---@class apolune.Campaign
---@field file? string
---@field seed integer
---@field factors apolune.Factor[]
---@field responses apolune.Response[]
---@field response_names string[]
---@field objective? apolune.Response if there is only one
---@field goal apolune.Goal
---@field reference table<string, number>
---@field strategy apolune.Strategy
---@field evaluate? function
---@field budget? integer
---@field spacing? number
---@field repeatable boolean
---@field changes string[] how the definition differs from the one that the file had
---@field space apolune.Space
---@field journal apolune.Journal
---@field description table
---@field definition string the description as JSON
---@field frozen? boolean whether a strategy is at work on a snapshot
---@field loading? { find?: function } set while a command loads the script that makes this campaign
---@field cache table
---@field points table<apolune.Settings, number[]>
local Campaign = { __name = "apolune.Campaign" }
Campaign.__index = Campaign

---The state, with whatever other processes have written, except while a strategy is at work.
---@return apolune.State
function Campaign:snapshot() return self.frozen and self.journal.state or self.journal:read() end

---@return table guard closing it ends the freeze
function Campaign:freeze()
  self.frozen = true
  return setmetatable({}, { __close = function() self.frozen = false end })
end

---How the definition differs from the journal's. It is an error if that would change what stored runs mean.
---@param self apolune.Campaign
---@param now apolune.State
---@return string[]
local function differences(self, now)
  if not now.description or now.definition == self.definition then return {} end
  local refused, accepted = definition.compare(now.description, self.description)
  if #refused > 0 and #now.runs > 0 then
    check.fail(
      "%s holds %s of a campaign that was defined differently:\n  %s\n"
        .. "Nothing was changed. Restore the definition, or use another file.",
      self.file,
      #now.runs == 1 and "a run" or #now.runs .. " runs",
      table.concat(refused, "\n  ")
    )
  end
  return tables.joined(refused, accepted)
end

---@param self apolune.Campaign
---@return apolune.Entry
local function defining_entry(self) return { kind = "defined", details = { definition = self.definition } } end

---A changed definition is recorded with the first entries made under it. It is compared at every write, since
---another process may have redefined the file.
---@param decide fun(state: apolune.State): apolune.Entry[]
---@return apolune.Entry[]
function Campaign:write(decide)
  if self.frozen then check.fail "a strategy cannot change its campaign" end
  local entries
  self.journal:write(function(now)
    differences(self, now)
    entries = decide(now)
    if #entries == 0 or now.definition == self.definition then return entries end
    return tables.joined({ defining_entry(self) }, entries)
  end)
  return entries
end

---@return apolune.Run[]
function Campaign:runs() return tables.map(self:snapshot().runs, state.export) end

local methods = Campaign --[[@as table<string, any>]]
for _, part in ipairs { "record", "import", "propose", "learn", "loop" } do
  for name, method in pairs(require("apolune.campaign." .. part)) do
    methods[name] = method
  end
end
for _, name in ipairs {
  "ask",
  "tell",
  "fail",
  "start",
  "exclude",
  "add",
  "import",
  "run",
  "runs",
  "best",
  "pareto",
  "gains_at_most",
  "predict",
  "model",
  "search",
  "spread",
} do
  local method = methods[name]
  methods[name] = core.entry(function(self, ...)
    check.self(name, self, Campaign)
    return method(self, ...)
  end)
end

---@param responses any
---@param names string[] of the factors
---@return apolune.Response[]
local function checked_responses(responses, names)
  responses = tables.copy(check.list("responses", responses, 1, MOST_RESPONSES))
  local seen = {}
  for i, given in ipairs(responses) do
    if getmetatable(given) ~= response.Response then
      check.refuse(("responses[%d]"):format(i), "made by apo.maximize, apo.minimize or apo.limit", given)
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
  if reference ~= nil and #objectives == 1 then check.fail "reference goes with two or more objectives" end
  reference = tables.copy(check.options("reference", reference, tables.pluck(objectives, "name")))
  for name, value in pairs(reference) do
    check.number("reference." .. name, value)
  end
  return reference
end

---@param file string
---@return string
local function beside_script(file)
  if file:find "^/" then return file end
  return ((core.calling_file() or ""):match "^.*/" or "") .. file
end

---Opens the journal, which is resumed or refused and never emptied.
---@param self apolune.Campaign
local function open(self)
  self.description = definition.describe(self)
  self.goal = goal.new(self.description)
  self.definition = json.encode(self.description, "the definition")
  self.journal = journal.open(self.file, true)
  local now = self.journal.state
  if not now.definition then
    self.journal:write(function() return { not now.definition and defining_entry(self) or nil } end)
  end
  self.changes = differences(self, now)
end

---@type apolune.Campaign[]? those made by the script that is being loaded
local being_loaded = nil

---@param options apolune.CampaignOptions
---@return apolune.Campaign
local function new(options)
  options = check.options("apo.campaign", options, OPTIONS)
  local strategy = options.strategy == nil and bayes() or options.strategy
  if type(strategy) ~= "table" or type(strategy.propose) ~= "function" then
    check.refuse("strategy", "made by calling one of apo.strategy, or a table with a propose function", strategy)
  end
  local self = setmetatable({
    file = options.file ~= nil and beside_script(check.text("file", options.file)) or nil,
    seed = check.integer("seed", options.seed == nil and 1 or options.seed),
    space = space.new(options),
    spacing = options.spacing,
    strategy = strategy,
    evaluate = check.optional("evaluate", options.evaluate, "function"),
    budget = options.budget ~= nil and check.integer("budget", options.budget, 0) or nil,
    repeatable = check.optional("repeatable", options.repeatable, "boolean") or false,
    cache = {},
    points = {},
  }, Campaign)
  self.factors = self.space.coordinates.factors
  self.responses = checked_responses(options.responses, self.space.coordinates.names)
  self.response_names = tables.pluck(self.responses, "name")
  local objectives = tables.filter(self.responses, function(given) return given.sign ~= 0 end)
  if #objectives == 0 then check.fail "responses: at least one must be maximized or minimized" end
  self.objective = #objectives == 1 and objectives[1] or nil
  self.reference = checked_reference(options.reference, objectives)
  -- A mistake in the model's options must show now, not after the first experiments.
  for _, given in ipairs(self.responses) do
    if next(given.model) then surrogate.fit(self.factors, given, {}) end
  end
  open(self)
  if being_loaded then
    self.loading, being_loaded[#being_loaded + 1] = {}, self
  end
  return self
end

---Runs a script that defines a campaign, as each command does anew.
---@param script function
---@param ... any
---@return any
local function load(script, ...)
  being_loaded = {}
  local _ <close> = setmetatable({}, {
    __close = function()
      for _, campaign in ipairs(being_loaded) do
        campaign.loading = nil
      end
      being_loaded = nil
    end,
  })
  return (script(...))
end

return { new = new, load = load, Campaign = Campaign }
