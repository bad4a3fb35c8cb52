---A folder with a campaign script, and sheets to fill in.
local apo = require "apolune"
local process = require "support.process"

local lab = {}

lab.LEVELS =
  { "K2CO3", "2-MeTHF & H₂O", "=1+1", "007", "1E5", "3-4", "1,4-dioxane", "TRUE", "MAR1", "50%", 'a "b"; c' }

---@param extra? string more options
function lab.new(extra)
  local folder, levels = process.folder(), {}
  for i, level in ipairs(lab.LEVELS) do
    levels[i] = ("%q"):format(level)
  end
  folder:write(
    "c.lua",
    ([[
local apo = require "apolune"
return apo.campaign {
  file = "c.db",
  factors = {
    apo.continuous("temperature", 30, 110, { unit = "°C" }),
    apo.continuous("loading", 0.125, 5, { step = 0.125 }),
    apo.categorical("base", { %s }),
  },
  responses = { apo.maximize("yield", { unit = "%%" }) },
  %s
}]]):format(table.concat(levels, ", "), extra or "")
  )
  return folder
end

function lab.runs(folder) return dofile(folder:path "c.lua"):runs() end

---Writes `to` as the sheet `from` with each row changed by `edit`.
function lab.fill(folder, from, to, edit)
  local rows, columns = apo.read_table(folder:path(from))
  for i, row in ipairs(rows) do
    edit(row, i)
  end
  apo.write_table(folder:path(to), rows, columns)
  return rows
end

return lab
