---Runs and summaries as text for people.
local core = require "apolune.core"
local reading = require "apolune.campaign.reading"
local tables = require "apolune.tables"

local format = {}

---@param text string
---@return string
local function printable(text) return (text:gsub("%c", " ")) end

---@param value apolune.Level
---@param unit? string
---@param digits? integer
---@return string
function format.value(value, unit, digits)
  local text = tostring(value)
  if type(value) == "number" and math.type(value) == "float" then
    text = core.format_number(value, digits or 4)
    if text:find "e%+0" then text = core.format_number(math.floor(value + 0.5)) end
  end
  return printable(text .. (unit and " " .. unit or ""))
end

---A level or step in full; a continuous setting to a ten-thousandth of its range.
---@param factor table a factor or its description
---@param value? apolune.Level
---@return string
function format.setting(factor, value)
  if value == nil then return "-" end
  if not (factor.levels or factor.lower) then return format.value(value, factor.unit, 6) end
  if factor.levels or factor.step or factor.lower == factor.upper then return format.value(value, factor.unit, 15) end
  local size = factor.log and 1 or math.max(1, math.abs(value --[[@as number]]) / (factor.upper - factor.lower))
  return format.value(value, factor.unit, math.min(17, 4 + math.ceil(math.log(size, 10))))
end

---@param response table
---@param run apolune.Run
---@param digits? integer
---@return string
local function result(response, run, digits)
  local value, side = run.results[response.name], run.censored and run.censored[response.name]
  return value and (reading.SIGNS[side] or "") .. format.value(value, response.unit, digits) or "-"
end

---@param rows string[][] pairs of a label and its text
---@return string
local function aligned(rows)
  local width = 0
  for _, row in ipairs(rows) do
    width = math.max(width, utf8.len(row[1]))
  end
  return table.concat(
    tables.map(
      rows,
      function(row) return ("  %s%s  %s\n"):format(printable(row[1]), (" "):rep(width - utf8.len(row[1])), row[2]) end
    )
  )
end

---@param factors table[]
---@param settings apolune.Settings
---@param more string[][] further rows
---@return string
function format.settings(factors, settings, more)
  local rows = tables.map(
    factors,
    function(factor) return { factor.name, format.setting(factor, settings[factor.name]) } end
  )
  return aligned(tables.joined(rows, more))
end

---@param description table the campaign's definition
---@param run apolune.Run
---@return string
function format.run(description, run)
  local readings = tables.map(
    description.responses,
    function(response) return { response.name, result(response, run, 6) } end
  )
  return format.settings(description.factors, run.settings, readings)
end

---@param responses table[]
---@param run apolune.Run
---@return string
function format.readings(responses, run)
  local parts = tables.map(
    responses,
    function(response) return ("%s = %s"):format(printable(response.name), result(response, run)) end
  )
  return table.concat(parts, ", ")
end

---@param description table
---@param front apolune.Run[]
---@return string
function format.front(description, front)
  return aligned(tables.map(front, function(run)
    local settings = tables.map(
      description.factors,
      function(factor)
        return ("%s = %s"):format(printable(factor.name), format.setting(factor, run.settings[factor.name]))
      end
    )
    return { run.id, ("%s at %s"):format(format.readings(description.responses, run), table.concat(settings, ", ")) }
  end))
end

---@param description table
---@param now apolune.State
---@return string
function format.counts(description, now)
  local parts = {}
  for _, state in ipairs { "done", "partial", "pending", "failed", "interrupted", "excluded", "related" } do
    local count = #now:runs_in(state)
    if count > 0 or state == "done" then parts[#parts + 1] = count .. " " .. state end
  end
  local budget = description.budget and ("; %d of a budget of %d proposed"):format(now.proposed, description.budget)
  return ("Runs: %s%s\n"):format(table.concat(parts, ", "), budget or "")
end

return format
