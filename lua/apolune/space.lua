---What a campaign may propose: its factors, less what the constraints and the list of candidates rule out.
local check = require "apolune.check"
local constraint = require "apolune.constraint"
local coordinates = require "apolune.coordinates"
local core = require "apolune.core"
local proof = require "apolune.proof"
local tables = require "apolune.tables"
local trace = require "apolune.trace"
local verify = require "apolune.trace.verify"

local MOST_CONSTRAINTS, MOST_CANDIDATES, CONSTRAINT_PROBES = 1000, 1000000, 4096

---Shares of a range: the wider spacing, and how much of one axis it may block in all.
local WIDE_SPACING, MOST_BLOCKED = 0.02, 0.5

---@class apolune.Rule
---@field name string
---@field excess fun(x: any): apolune.Value
---@field term any
---@field filter boolean whether it is called on plain numbers

---@class apolune.Space
---@field coordinates apolune.Coordinates
---@field rules apolune.Rule[]
---@field candidates? apolune.Array
---@field package tracing apolune.Trace
---@field private listed? table<string, boolean>
local Space = {}
Space.__index = Space

local space = {}

---@param point number[]
---@return string
local function key_of(point)
  return table.concat(tables.map(point, function(value) return string.pack("d", value + 0.0) end))
end

---Refuses a point beyond a factor's bounds.
---@param point number[]
---@param where string
function Space:check_bounds(point, where)
  for j, factor in ipairs(self.coordinates.factors) do
    local slack = 1e-12 * (factor.upper - factor.lower)
    if point[j] < factor.lower - slack or point[j] > factor.upper + slack then
      local range = ("from %s to %s"):format(check.show(factor.lower), check.show(factor.upper))
      check.refuse(('%s: "%s"'):format(where, factor.name), range, point[j])
    end
  end
end

---@param candidates apolune.Settings[]
function Space:set_candidates(candidates)
  local points = {}
  self.listed = {}
  for i, settings in ipairs(check.list("candidates", candidates, 1, MOST_CANDIDATES)) do
    local where = ("candidates[%d]"):format(i)
    local point = self.coordinates:encode(settings, where)
    self:check_bounds(point, where)
    local key = key_of(point)
    if not self.listed[key] then
      self.listed[key], points[#points + 1] = true, point
    end
  end
  self.candidates = core.array(points)
end

---@param point number[]
---@return boolean
function Space:is_candidate(point) return self.listed[key_of(point)] or false end

---A constraint that cannot be traced faithfully still holds, as a filter.
---@param name string
---@param f function
---@param tracing apolune.Trace
---@return apolune.Rule
local function new_rule(name, f, tracing)
  local excess = constraint.excess(name, f)
  local term = verify.term(name, excess, tracing, CONSTRAINT_PROBES)
  if term then return { name = name, excess = excess, term = term, filter = false } end
  local corner = tables.map(tracing.space.factors, function(factor) return factor.lower end)
  excess(tracing.space:strict_settings(corner)) -- so that a mistake shows now, not at the first ask
  return { name = name, excess = excess, term = tracing:opaque_term(excess), filter = true }
end

---@param constraints any
---@param tracing apolune.Trace
---@return apolune.Rule[]
local function new_rules(constraints, tracing)
  return tables.map(
    check.list("constraints", constraints or {}, 0, MOST_CONSTRAINTS),
    function(f, i) return new_rule(("constraints[%d]"):format(i), f, tracing) end
  )
end

---@param options apolune.CampaignOptions
---@return apolune.Space
function space.new(options)
  local spacing = options.spacing and check.number("spacing", options.spacing, 0)
  if spacing and spacing >= 1 then check.refuse("spacing", "a share of each range, below 1", spacing) end
  -- Listed candidates are different experiments however close they lie.
  local self =
    setmetatable({ coordinates = coordinates.new(options.factors, spacing or options.candidates and 0) }, Space)
  self.tracing = trace.new(self.coordinates)
  self.rules = new_rules(options.constraints, self.tracing)
  if options.candidates then self:set_candidates(options.candidates) end
  return self
end

---Each constraint as plain data: its graph, or the word that it has none.
---@return table[]
function Space:describe_rules()
  return tables.map(self.rules, function(rule)
    if rule.filter then return { opaque = true } end
    local listing = self.tracing:compile({ rule.term }):listing()
    return {
      graph = tables.map(
        listing,
        function(node) return math.type(node) and not check.is_finite(node) and check.show(node) or node end
      ),
    }
  end)
end

---@param rules apolune.Rule[]
---@param point number[]
---@return apolune.Rule?
function Space:broken_rule(rules, point)
  for _, rule in ipairs(rules) do
    local holds = rule.excess(self.coordinates:strict_settings(point)) <= 0
    if not holds then return rule end
  end
  return nil
end

---@param taken number[][]
---@param rules? apolune.Rule[]
---@param tracing? apolune.Trace the one that holds their terms
---@return table region as the engine's searches take it
function Space:region(taken, rules, tracing)
  local terms = { [false] = {}, [true] = {} }
  for _, rule in ipairs(rules or {}) do
    table.insert(terms[rule.filter], rule.term)
  end
  ---@cast tracing -?
  return {
    axes = self.coordinates.axes,
    candidates = self.candidates,
    taken = core.array(taken),
    constraints = #terms[false] > 0 and tracing:compile(terms[false]) or nil,
    filters = #terms[true] > 0 and tracing:compile(terms[true]) or nil,
  }
end

---Runs a search, and tests what it found on plain values. A trace that proves wrong gives way to a filter.
---@param taken number[][]
---@param extra? function[] constraints for this search only
---@param find fun(region: table): number[][]
---@return number[][]
function Space:find(taken, extra, find)
  local tracing, rules = self.tracing, tables.map(self.rules, function(rule) return tables.copy(rule) end)
  if extra and #check.list("constraints", extra) > 0 then
    tracing = trace.new(self.coordinates)
    for _, rule in ipairs(rules) do
      rule.term = not rule.filter and tracing:term(rule.excess) or tracing:opaque_term(rule.excess)
    end
    rules = tables.joined(rules, new_rules(extra, tracing))
  end
  while true do
    local points, broken = find(self:region(taken, rules, tracing)), nil
    for _, point in ipairs(points) do
      broken = broken or self:broken_rule(rules, point)
    end
    if not broken then return points end
    if broken.filter then check.fail("%s gives different answers for the same settings", broken.name) end
    broken.term, broken.filter = tracing:opaque_term(broken.excess), true
  end
end

---@class apolune.SearchPlan: apolune.ProofOptions
---@field score function
---@field name string stands for the score in errors
---@field taken number[][]
---@field distant? integer so many of the first taken points keep a wider spacing
---@field hints number[][]
---@field constraints? function[]
---@field samples integer
---@field starts integer
---@field key integer

---@param plan apolune.SearchPlan
---@return number[]? point
---@return number? score
---@return apolune.Certificate? certificate
function Space:search(plan)
  local tracing, score = trace.new(self.coordinates), trace.numeric(plan.name, plan.score)
  local program = tracing:compile { verify.strict_term(plan.name, score, tracing) }
  local task =
    { score = program, hints = core.array(plan.hints), samples = plan.samples, starts = plan.starts, key = plan.key }
  local value, certificate
  local point = self:find(plan.taken, plan.constraints, function(region)
    local found
    if plan.distant and plan.distant > 0 and not self.candidates then
      region.distant, region.distance = plan.distant, math.min(WIDE_SPACING, MOST_BLOCKED / (2 * plan.distant))
      found, value = core.search(region, task)
    end
    if not found then
      region.distant = nil
      found, value = core.search(region, task)
    end
    if not found then return {} end
    found, certificate = proof.run(plan, self.coordinates, region, program, found, value --[[@as number]])
    return { found }
  end)[1]
  if not point then return nil end
  if value ~= value then check.fail("%s is NaN at every setting tried", plan.name) end
  local difference = not program:is_opaque() and verify.at(plan.name, score, program, self.coordinates, point)
  if difference then check.fail("%s", difference) end
  return point, certificate and certificate.value or value, certificate
end

return space
