---apolune plans expensive experiments. This table is the whole public interface.
local campaigns = require "apolune.campaign"
local check = require "apolune.base.check"
local auxiliary = require "apolune.problem.auxiliary"
local constraint = require "apolune.trace.constraint"
local core = require "apolune.core"
local factor = require "apolune.problem.factor"
local censoring = require "apolune.base.censoring"
local response = require "apolune.problem.response"
local rules = require "apolune.problem.space.rules"
local solve = require "apolune.problem.solve"
local tables = require "apolune.base.tables"

---Lets errors show the caller's line even from a tail call.
---@generic T: table
---@param fields T
---@return T
local function published(fields)
  local public = {}
  for name, value in pairs(fields) do
    public[name] = type(value) == "function" and core.entry(value) or value
  end
  return public
end

local report = core.entry(function(...) return require "apolune.report"(...) end)

---Most scripts draw nothing, so this is loaded when it is first used.
---@module "apolune.plot"
local plot = setmetatable({ report = report }, {
  __index = function(_, name) return require("apolune.plot")[name] end,
  __pairs = function() return pairs(tables.copy(require "apolune.plot", { report = report })) end,
})

return published {
  version = core.version,
  machine = core.machine,

  ---@param options apolune.CampaignOptions
  ---@return apolune.Campaign
  campaign = function(options) return campaigns.make(options) end,

  continuous = factor.continuous,
  integer = factor.integer,
  discrete = factor.discrete,
  categorical = factor.legible_categorical,
  derived = auxiliary.derived,
  context = auxiliary.context,
  block = auxiliary.block,
  drift = auxiliary.drift,
  maximize = response.maximize,
  minimize = response.minimize,
  target = response.target,
  limit = response.limit,
  prefer = published(require("apolune.problem.preference").constructors),
  below = censoring.below,
  above = censoring.above,
  mixture = rules.mixture,
  at_most_of = rules.at_most_of,
  at_most = constraint.at_most,
  at_least = constraint.at_least,
  equal = constraint.equal,
  simulate = require "apolune.campaign.simulate",
  solve = solve.solve,
  enclose = solve.enclose,
  strategy = published(require("apolune.strategy").constructors),
  executor = published(require "apolune.executor"),
  acquisition = require "apolune.acquisition",
  math = require "apolune.trace.math",
  trace = require "apolune.problem.expression",
  opaque = require("apolune.trace").opaque,
  gp = published(require "apolune.model.gp"),
  kernel = published(require("apolune.model.kernel").constructors),
  pareto = published(require "apolune.problem.pareto"),
  doe = published(require "apolune.doe"),
  plot = plot,
  blr = require "apolune.doe.blr",
  read_table = require "apolune.table.read",
  write_table = require "apolune.table.write",

  ---@param list apolune.Numbers|apolune.Rows
  ---@return apolune.Array
  array = function(list) return core.array(list, "list") end,

  ---@param seed? integer
  ---@return apolune.Random
  random = function(seed) return core.random(check.integer("apo.random: the seed", seed or 1)) end,
}
