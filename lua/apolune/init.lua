---apolune plans expensive experiments. This table is the whole public interface.
local check = require "apolune.check"
local companion = require "apolune.companion"
local constraint = require "apolune.constraint"
local core = require "apolune.core"
local design = require "apolune.strategy.design"
local factor = require "apolune.factor"
local reading = require "apolune.reading"
local filling = require "apolune.strategy.filling"
local response = require "apolune.response"
local rules = require "apolune.space.rules"
local solve = require "apolune.solve"
local stages = require "apolune.strategy.stages"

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

---Most scripts draw nothing, so this is loaded when it is first used.
---@module "apolune.plot"
local plot = setmetatable({}, {
  __index = function(_, name) return require("apolune.plot")[name] end,
  __pairs = function() return pairs((require "apolune.plot")) end,
})

return published {
  version = core.version,
  machine = core.machine,
  campaign = require("apolune.campaign").new,
  continuous = factor.continuous,
  integer = factor.integer,
  discrete = factor.discrete,
  categorical = factor.legible_categorical,
  derived = companion.derived,
  context = companion.context,
  block = companion.block,
  drift = companion.drift,
  maximize = response.maximize,
  minimize = response.minimize,
  target = response.target,
  limit = response.limit,
  prefer = published(require("apolune.preference").constructors),
  below = reading.below,
  above = reading.above,
  mixture = rules.mixture,
  at_most_of = rules.at_most_of,
  at_most = constraint.at_most,
  at_least = constraint.at_least,
  equal = constraint.equal,
  simulate = require "apolune.simulate",
  solve = solve.solve,
  enclose = solve.enclose,
  strategy = published {
    bayes = require "apolune.strategy.bayes",
    sobol = filling.sobol,
    latin_hypercube = filling.latin_hypercube,
    design = design.strategy,
    confirm = design.confirm,
    one_at_a_time = require "apolune.strategy.one_at_a_time",
    chain = require "apolune.strategy.chain",
    drop_inert = stages.drop_inert,
    augment = stages.augment,
  },
  executor = published(require "apolune.executor"),
  acquisition = require "apolune.acquisition",
  math = require "apolune.math",
  trace = require "apolune.expression",
  opaque = require("apolune.trace").opaque,
  gp = published(require "apolune.gp"),
  kernel = published(require("apolune.kernel").constructors),
  pareto = published(require "apolune.pareto"),
  doe = published(require "apolune.doe"),
  plot = plot,
  blr = require "apolune.blr",
  read_table = require "apolune.table.read",
  write_table = require "apolune.table.write",

  ---@param list apolune.Numbers|apolune.Rows
  ---@return apolune.Array
  array = function(list) return core.array(list, "list") end,

  ---@param seed? integer
  ---@return apolune.Random
  random = function(seed) return core.random(check.integer("apo.random: the seed", seed or 1)) end,
}
