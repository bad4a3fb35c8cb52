---apo.campaign: a definition and its journal. The other files in this folder add the methods.
local bayes = require "apolune.strategy.bayes"
local check = require "apolune.check"
local core = require "apolune.core"
local define = require "apolune.campaign.options"
local definition = require "apolune.campaign.definition"
local design = require "apolune.strategy.design"
local files = require "apolune.files"
local goal = require "apolune.goal"
local hold = require "apolune.campaign.hold"
local journal = require "apolune.campaign.journal"
local json = require "apolune.json"
local judge = require "apolune.campaign.judge"
local migration = require "apolune.campaign.migration"
local preference = require "apolune.preference"
local space = require "apolune.space"
local state = require "apolune.campaign.state"
local stop = require "apolune.campaign.stop"
local tables = require "apolune.tables"

---@class apolune.CampaignOptions
---@field file? string relative to the script that makes the campaign
---@field seed? integer
---@field factors (apolune.Factor|apolune.Companion)[]
---@field responses apolune.Response[]
---@field preference? apolune.Preference|function
---@field reference? table<string, number> with several objectives, the worst value of interest of each
---@field constraints? (function|apolune.Blend)[]
---@field candidates? apolune.Settings[]
---@field spacing? number settings closer than this share of every range count as the same
---@field strategy? apolune.Strategy
---@field evaluate? apolune.Executor|fun(settings: apolune.Settings, run: apolune.Run): any, any
---@field budget? integer
---@field repeatable? boolean
---@field stop? apolune.StopRules
---@field batch? apolune.BatchOptions
---@field cost? fun(x: apolune.Settings, last: apolune.Settings): apolune.Value
---@field safe_start? apolune.Settings
---@field rerun? { settings: apolune.Settings, every: integer }
---@field who? string to whom corrections are put down
---@field totals? table<string, string|true> amounts to add up for a sheet, each by the levels of a factor or in all
---@field measure? fun(): apolune.Settings the context, for `run`

local NO_SUCH_FILE, MOST_RUNS = 2, 200000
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
  "preference",
  "stop",
  "batch",
  "cost",
  "safe_start",
  "rerun",
  "measure",
  "who",
  "totals",
}

---@class apolune.Campaign
---@field file? string
---@field seed integer
---@field factors apolune.Factor[]
---@field responses apolune.Response[]
---@field response_names string[]
---@field measured_names string[] of the responses without a formula
---@field main_name? string the response that a call means if it names none
---@field constraints? (function|apolune.Blend)[]
---@field formulas table<string, function>
---@field objective? apolune.Response if the whole goal is to maximize or minimize one measured response
---@field uncertain_limits apolune.Limit[] those on measured responses
---@field given_inputs table[] the contexts, drift and blocks
---@field stop apolune.StopRules
---@field plate? apolune.Plate
---@field cost? function
---@field safe_start? apolune.Settings
---@field rerun? { settings: apolune.Settings, every: integer }
---@field measure? function
---@field is_stepwise boolean whether a factor has a max_step
---@field is_rationed boolean whether one has most_uses
---@field agenda apolune.Agenda during an ask only
---@field goal apolune.Goal
---@field reference table<string, number>
---@field strategy apolune.Strategy
---@field evaluate? function|apolune.Executor
---@field budget? integer
---@field most_runs integer
---@field spacing? number
---@field repeatable boolean
---@field changes string[] how the definition differs from the one that the file had
---@field conflict? string why the file cannot be used with this definition
---@field who string
---@field totals table<string, string|true>
---@field space apolune.Space
---@field journal apolune.Journal
---@field description table
---@field definition string the description as JSON
---@field keeps_no_proofs? boolean whether it is simulated, so that a proof which was not demanded is skipped
---@field frozen? boolean whether a strategy is at work on a snapshot
---@field loading? { find?: function } set while a command loads the script that makes this campaign
---@field cache table
---@field related_fits table<string, apolune.RelatedTask>
---@field points table<apolune.Settings, number[]>
local Campaign = { __name = "apolune.Campaign" }
Campaign.__index = Campaign

---The state, with whatever other processes have written, except while a strategy is at work.
---@return apolune.State
function Campaign:snapshot()
  if self.journal.is_closed then check.fail "the campaign is closed" end
  local now = self.frozen and self.journal.state or self.journal:read()
  if self.conflict then check.fail("%s", self.conflict) end
  return now
end

---@return table guard closing it ends the freeze
function Campaign:freeze()
  self.frozen = true
  return setmetatable({}, {
    __close = function()
      self.frozen, self.agenda = false, nil
    end,
  })
end

---Lets go of the file, which has every entry already, and of the models. Closing twice is harmless.
function Campaign:close()
  if self.frozen then check.fail "a strategy cannot close its campaign" end
  self.journal:close()
  self.cache, self.related_fits = {}, {}
end

Campaign.__close = Campaign.close

---@param self apolune.Campaign
---@return apolune.Entry
local function defining_entry(self)
  local changes = self.changes[1] and table.concat(self.changes, "\n")
  return { kind = "defined", details = { definition = self.definition, changes = changes, who = self.who } }
end

---@param count integer more than it can hold
function Campaign:refuse_runs(count)
  check.fail("this campaign is limited to %d runs, and would have %d", self.most_runs, count)
end

---A changed definition is recorded with the first entries made under it.
---@param decide fun(state: apolune.State): apolune.Entry[]
---@return apolune.Entry[]
function Campaign:write(decide)
  if self.frozen then check.fail "a strategy cannot change its campaign" end
  if self.journal.is_closed then check.fail "the campaign is closed" end
  local entries
  self.journal:write(function(now)
    if self.conflict then check.fail("%s", self.conflict) end
    entries = decide(now)
    local count = #now.runs
    for _, entry in ipairs(entries) do
      if entry.kind == "added" or entry.kind == "proposed" then count = count + 1 end
      if entry.details and entry.details.reason then entry.details.who = self.who end
    end
    if count > self.most_runs and count > #now.runs then self:refuse_runs(count) end
    if #entries == 0 or now.definition == self.definition and not next(now.stale) then return entries end
    local redefined = { now.definition ~= self.definition and defining_entry(self) or nil }
    return tables.joined(tables.joined(redefined, now:recomputed()), entries)
  end)
  if check.find(tables.pluck(entries, "kind"), "adjusted") then hold.review(self, self.journal.state) end
  return entries
end

---A copy in memory, on which to try what an ask or a sheet would do.
---@return apolune.Campaign
function Campaign:rehearsal()
  local copy = setmetatable(tables.copy(self, { journal = journal.open(), cache = tables.copy(self.cache) }), Campaign)
  copy.file = nil
  for _, entry in ipairs(self.journal:history()) do
    copy.journal:take_in(entry)
  end
  definition.adapt(copy, copy.journal.state)
  return copy
end

---@param run? apolune.Run|string
---@return apolune.Entry[] entries of the journal, or of one run
function Campaign:history(run)
  return self.journal:history(type(run) == "table" and run.id or run --[[@as string?]])
end

---@return apolune.Run[]
function Campaign:runs() return tables.map(self:snapshot().runs, state.export) end

---The runs in a state, less those with a retired level: they teach the models, but are nothing to improve on.
---Nor is a run that is held back under way.
---@param wanted string
---@return apolune.Run[]
function Campaign:current_runs(wanted)
  local runs, coordinates = self:snapshot():runs_in(wanted), self.space.coordinates
  if wanted == "pending" then
    return tables.filter(runs, function(run) return not run.held end)
  end
  if not tables.filter(self.factors, function(factor) return factor.retired end)[1] then return runs end
  return tables.filter(runs, function(run) return not coordinates:is_retired(run.settings) end)
end

---A formula need not know a retired level, as when its price has gone from the script too.
---@param name string of a response with a formula
---@param settings apolune.Settings
---@return number? value nil where it is undefined
function Campaign:computed(name, settings)
  local ok, value = pcall(self.formulas[name], settings)
  if not (ok or self.space.coordinates:is_retired(settings)) then error(value, 0) end
  return check.is_finite(value) and value or nil
end

---Settings that were noted under earlier names, in the present ones.
---@param settings apolune.Settings
---@return apolune.Settings
function Campaign:in_present_terms(settings)
  return migration.translated(self:snapshot().lineage, self.description, settings)
end

---@return table[] rows of the runs with results: the id, settings and results
function Campaign:rows() return state.rows(self:snapshot().runs) end

local methods = Campaign --[[@as table<string, any>]]
for _, part in ipairs { "record", "import", "context", "search", "propose", "learn", "diagnose", "prospect", "loop" } do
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
  "rows",
  "history",
  "strike",
  "tell_sheet",
  "best",
  "pareto",
  "gains_at_most",
  "batch_gain",
  "predict",
  "diagnose",
  "should_stop",
  "model",
  "search",
  "spread",
  "close",
} do
  local method = methods[name]
  methods[name] = core.entry(function(self, ...)
    check.self(name, self, Campaign)
    if self.journal.is_closed and name ~= "close" then check.fail("%s: the campaign is closed", name) end
    return method(self, ...)
  end)
end

local account_name = nil ---@type string?

---@return string name looked up once, since that reads the system's files
local function account()
  account_name = account_name or core.user()
  return account_name
end

---Opens the journal, which is resumed or refused and never emptied.
---@param self apolune.Campaign
---@param rescues? boolean
local function open(self, rescues)
  self.definition = json.encode(self.description, "the definition")
  self.journal = (rescues and journal.rescue or journal.open)(self.file, true)
  local now = self.journal.state
  if not now.definition then
    self.journal:write(function() return { not now.definition and defining_entry(self) or nil } end)
  end
  self.journal.adapt = function(latest) definition.adapt(self, latest) end
  definition.adapt(self, now)
  self:snapshot()
end

---A command that only reads makes no file, and one that rescues also takes a damaged one.
---@alias apolune.Use "read"|"rescue"

---@type { [integer]: apolune.Campaign, use?: apolune.Use }? those made by the script that is being loaded
local being_loaded = nil

---@param options apolune.CampaignOptions
---@return apolune.Campaign
local function new(options)
  options = check.options("apo.campaign", options, OPTIONS)
  local strategy = options.strategy == nil and bayes() or options.strategy ---@type any
  if design.is_design(strategy) then strategy = design.strategy(strategy) end
  if type(strategy) ~= "table" or type(strategy.propose) ~= "function" then
    check.refuse("strategy", "made by calling one of apo.strategy, or a table with a propose function", strategy)
  end
  local self = setmetatable({
    file = options.file ~= nil and files.beside_script(check.text("file", options.file)) or nil,
    seed = check.integer("seed", options.seed == nil and 1 or options.seed),
    space = space.new(options),
    spacing = options.spacing or nil,
    constraints = options.constraints,
    strategy = strategy,
    evaluate = getmetatable(options.evaluate) == "apolune.Executor" and options.evaluate
      or check.optional("evaluate", options.evaluate, "function"),
    budget = options.budget ~= nil and check.integer("budget", options.budget, 0) or nil,
    repeatable = check.optional("repeatable", options.repeatable, "boolean") or false,
    cache = {},
    changes = {},
    who = options.who ~= nil and check.text("who", options.who) or account(),
    related_fits = {},
    points = setmetatable({}, { __mode = "k" }),
    journal = journal.open(), -- the file is opened once the definition has proved sound
  }, Campaign)
  self.factors, self.most_runs = self.space.coordinates.factors, self.space.coordinates:most_rows(MOST_RUNS)
  define.responses(self, options)
  define.procedure(self, options)
  local objectives = tables.filter(self.responses, function(given) return given.goal ~= "limit" end)
  local preferred = preference.checked(options.preference, objectives --[[@as any]])
  self.description = definition.describe(self, options)
  self.goal = goal.new(self.description)
  self.goal.preference, self.goal.obeys = preferred, judge.obedience(self)
  self.stop = stop.checked(options.stop, self)
  if self.file and being_loaded and being_loaded.use then
    local existing <close>, _, code = io.open(self.file)
    self.file = (existing or code ~= NO_SUCH_FILE) and self.file or nil
  end
  open(self, being_loaded and being_loaded.use == "rescue")
  self.cache = {}
  if being_loaded then
    self.loading, being_loaded[#being_loaded + 1] = {}, self
  end
  return self
end

---Runs a script that defines a campaign, as each command does anew.
---@param use? apolune.Use
---@param script function
---@param ... any
---@return any
local function load(use, script, ...)
  being_loaded = { use = use }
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
