---A design as text for people, and as a run sheet.
local check = require "apolune.check"
local core = require "apolune.core"
local fraction = require "apolune.doe.design.fraction"
local grid = require "apolune.doe.design.grid"
local model = require "apolune.doe.design.model"
local tables = require "apolune.tables"

local MOST_CHAINS, MOST_LINKS, MOST_TERMS, SHEET_DIGITS = 32, 8, 80, 7

---Beyond this many factors, or runs times factors, the summary keeps to what is quick to compute.
local MOST_FACTORS, MOST_SETTINGS = 32, 2e5

local summary = {}

---@param list string[]
---@param separator string
---@param most integer
---@return string
local function listed(list, separator, most)
  local text = table.concat(list, separator, 1, math.min(#list, most))
  return #list > most and ("%s and %d more"):format(text, #list - most) or text
end

---@param design apolune.Design
---@return string[]
local function outline(design)
  local parts = {
    ("%s: %d runs of %d factor%s"):format(design.title, #design.rows, #design.factors, design.factors[2] and "s" or ""),
  }
  local function count(key)
    return #grid.grouped(design.rows, function(row) return row[key] end)
  end
  parts[#parts + 1] = design.blocked and count "block" .. " blocks" or nil
  parts[#parts + 1] = design.split_plot and count "plot" .. " whole plots" or nil
  parts[#parts + 1] = design.existing > 0 and design.existing .. " made before" or nil
  local lines, resolution = { table.concat(parts, ", ") }, design.resolution
  if resolution and resolution < math.huge and resolution >= 3 then
    local marks = { proven = ", minimum aberration (proven)", ["best found"] = ", least aberration (best found)" }
    lines[#lines + 1] = "Resolution " .. fraction.roman(resolution) .. (marks[design.aberration] or "")
  end
  if design.generators and design.generators[1] then
    lines[#lines + 1] = "Generators: " .. listed(design.generators, ", ", MOST_LINKS)
  end
  if design.alpha then lines[#lines + 1] = ("Alpha: %.6g"):format(design.alpha) end
  for _, note in ipairs(design.notes) do
    lines[#lines + 1] = ("Note: %s."):format(note)
  end
  return lines
end

---@param found apolune.Aliases
---@param asked apolune.DesignModel
---@return string[]
local function alias_lines(found, asked)
  local lines, largest = {}, { 0, 0 }
  for i, chain in ipairs(found.chains) do
    if i <= MOST_CHAINS then lines[#lines + 1] = "  " .. listed(chain, " = ", MOST_LINKS) end
  end
  if #found.chains > MOST_CHAINS then
    lines[#lines + 1] = ("  and %d more chains"):format(#found.chains - MOST_CHAINS)
  end
  if found.blocks[1] then lines[#lines + 1] = "  blocks = " .. listed(found.blocks, ", ", MOST_CHAINS) end
  for _, column in ipairs(grid.pick(asked.terms.columns, asked.own)) do
    local kind = math.min(column.term.degree, 2)
    for _, share in pairs(kind > 0 and found.matrix[model.label(column)] or {}) do
      if math.abs(math.abs(share) - 1) > 1e-6 then largest[kind] = math.max(largest[kind], math.abs(share)) end
    end
  end
  for kind, name in ipairs { "a main effect", "a square or an interaction" } do
    local line = ("  in part: %s takes up to %.2g of an effect outside the model"):format(name, largest[kind])
    if largest[kind] > 0 then lines[#lines + 1] = line end
  end
  return tables.joined({ "", "Aliases up to two-factor interactions:" .. (lines[1] and "" or " none") }, lines)
end

---@param design apolune.Design
---@param asked apolune.DesignModel
---@param options table
---@return string[]
local function term_lines(design, asked, options)
  local sd = options.sd or 1
  local test = tables.copy({ effect = check.positive("design:summary: sd", sd) * 2, alpha = 0.05 }, options)
  local powers, reason = design:power(test)
  local inflation, rows, width = design:variance_inflation { model = options.model }, {}, 4
  for _, term in ipairs(asked.terms.terms) do
    local largest = 0
    for _, c in ipairs(term.columns) do
      largest = math.max(largest, inflation[model.label(asked.terms.columns[c])] or 0)
    end
    if largest > 0 then
      rows[#rows + 1] =
        { term.name, ("%.2f"):format(largest), powers[term.name] and ("%.3f"):format(powers[term.name]) or "-" }
      width = math.max(width, utf8.len(term.name) or 0)
    end
  end
  local lines =
    { "", ("Power for an effect of %g with a run's sd of %g, at a level of %g:"):format(test.effect, sd, test.alpha) }
  for i, row in ipairs(tables.joined({ { "term", "VIF", "power" } }, rows)) do
    lines[#lines + 1] = i <= MOST_TERMS + 1
        and ("  %s%s %7s %7s"):format(row[1], (" "):rep(width - utf8.len(row[1])), row[2], row[3])
      or nil
  end
  lines[#lines + 1] = #rows > MOST_TERMS and ("  and %d more terms"):format(#rows - MOST_TERMS) or nil
  lines[#lines + 1] = reason and ("Note: %s."):format(reason)
  return lines
end

---@param design apolune.Design
---@param given? { model?: string|string[], effect?: number, sd?: number, alpha?: number, variance_ratio?: number }
---@return string
function summary.summary(design, given)
  local lines, count = outline(design), #design.factors
  if given or count <= MOST_FACTORS and count * #design.rows <= MOST_SETTINGS then
    local asked, ratio, options = model.asked(design, "summary", given, { "effect", "sd", "alpha" })
    local lost = asked:estimate(design.rows, ratio)
    if lost[1] then
      lines[#lines + 1] = ("Note: these runs cannot estimate %s beside the other terms."):format(model.names(lost))
    else
      local efficiency = design:efficiency { model = options.model, variance_ratio = ratio }
      lines = grid.flatten {
        lines,
        design.mixture and {} or alias_lines(design:aliases { model = options.model }, asked),
        term_lines(design, asked, options),
        {
          "",
          ("Efficiency: D %.3g%%, A %.3g%%, G %.3g%%"):format(
            100 * efficiency.D,
            100 * efficiency.A,
            100 * efficiency.G
          ),
          ("Prediction variance over a run's: average %.3g, largest found %.3g"):format(
            efficiency.average_variance,
            efficiency.largest_variance
          ),
        },
      }
    end
  end
  return table.concat(tables.map(lines, function(line) return (line:gsub("%c", " ")) end), "\n") .. "\n"
end

---Rows and columns for apo.write_table, without digits that no instrument could set.
---@param design apolune.Design
---@param responses? string|string[] columns to leave empty
---@return table[] rows
---@return string[] columns
function summary.sheet(design, responses)
  local coordinates = design.scope.space.coordinates
  local columns = grid.flatten {
    { "run" },
    { design.blocked and "block" or nil },
    { design.split_plot and "whole_plot" or nil },
    coordinates.names,
    tables.pluck(coordinates.derived, "name"),
    type(responses) == "string" and { responses } or check.list("design:sheet: the responses", responses or {}),
  }
  for i, name in ipairs(columns) do
    if check.find(columns, check.text("design:sheet: each response", name)) < i then
      check.fail('design:sheet: the column "%s" would appear twice; give the factor or response another name', name)
    end
  end
  local smooth = tables.filter(design.factors, function(factor) return factor:size() == math.huge end)
  local rows = tables.map(design.runs, function(run, i)
    local row = tables.copy(run, { run = i })
    for _, factor in ipairs(smooth) do
      local size = factor.log and run[factor.name] or math.max(-factor.lower, factor.upper)
      local digits = SHEET_DIGITS + math.max(0, math.ceil(math.log(size / (factor.upper - factor.lower), 10)))
      row[factor.name] = core.parse_number(core.format_number(run[factor.name], math.min(17, digits)))
    end
    return row
  end)
  return rows, columns
end

return summary
