---A finished design. Its methods are in design.methods.
local check = require "apolune.base.check"
local tables = require "apolune.base.tables"

---@class apolune.DesignRow
---@field point number[]
---@field block? integer
---@field plot? integer
---@field copy? integer which replicate it is of
---@field made? table the run as it was given, with its results
---@field standard? integer its place before the runs were shuffled

---@class apolune.Design
---@field title string
---@field factors apolune.Factor[] those that vary
---@field constants apolune.Settings the others
---@field constraints? any[]
---@field runs apolune.Settings[] in run order, with `block` and `whole_plot` where the design has them
---@field coded number[][] in the same order
---@field standard_order integer[] each run's place before they were shuffled
---@field blocked boolean
---@field split_plot boolean
---@field hard_to_change string[]
---@field existing integer so many of the first runs were made before
---@field model string|string[] what it is meant to estimate
---@field notes string[]
---@field seed integer
---@field resolution? number
---@field mixture? string[]
---@field total? number
---@field generators? string[]
---@field aberration? "proven"|"best found"
---@field alpha? number
---@field scope apolune.Scope
---@field rows apolune.DesignRow[]
---@field aliases fun(self: apolune.Design, options?: table): apolune.Aliases
---@field word_lengths fun(self: apolune.Design): number[]
---@field power fun(self: apolune.Design, options: table): table<string, number>, string?
---@field variance_inflation fun(self: apolune.Design, options?: table): table<string, number>
---@field efficiency fun(self: apolune.Design, options?: table): apolune.Efficiency
---@field prediction_variance fun(self: apolune.Design, settings: apolune.Settings, options?: table): number
---@field foldover fun(self: apolune.Design, options?: table): apolune.Design
---@field add_axial fun(self: apolune.Design, options?: table): apolune.Design
---@field augment fun(self: apolune.Design, options?: table): apolune.Design
---@field summary fun(self: apolune.Design, options?: table): string
---@field sheet fun(self: apolune.Design, responses?: string|string[]): table[], string[]
local Design = { __name = "apolune.Design" }

local object = { Design = Design }

---@param scope apolune.Scope
---@param rows apolune.DesignRow[] in run order
---@param facts table further fields
---@return apolune.Design
function object.new(scope, rows, facts)
  local self = tables.copy({ hard_to_change = {}, existing = 0, notes = {} }, facts)
  self.scope, self.rows, self.factors = scope, rows, tables.copy(scope.factors)
  self.mixture, self.total = scope.mixture, scope.total
  self.constraints, self.constants = scope.constraints, scope.constants
  self.blocked, self.split_plot = rows[1].block ~= nil, rows[1].plot ~= nil
  for name, is_used in pairs { block = self.blocked, whole_plot = self.split_plot } do
    if is_used and scope:declares(name) then
      check.fail('%s: this design has a column "%s" of its own; give the factor another name', scope.what, name)
    end
  end
  self.runs, self.coded, self.standard_order = {}, {}, {}
  for i, row in ipairs(rows) do
    local run, coded = scope:settings(row.point), {}
    if row.made then run = tables.copy(row.made, run) end
    run.block, run.whole_plot = row.block or run.block, row.plot or run.whole_plot
    for j, value in ipairs(row.point) do
      local factor = scope.factors[j]
      coded[j] = factor.kind ~= "categorical" and scope:code(j, value)
        or math.floor(#factor.levels == 2 and 2 * value - 1 or value + 1)
    end
    self.runs[i], self.coded[i], self.standard_order[i] = run, coded, row.standard or i
  end
  return setmetatable(self, Design)
end

return object
