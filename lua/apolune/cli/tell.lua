---`apolune tell`: reads a filled sheet.
local format = require "apolune.cli.format"
local tables = require "apolune.tables"

---Looking for a slip takes a fit, which a large import should not wait for.
local MOST_SCREENED = 500

---@param parser any
local function arguments(parser)
  parser:argument("sheet", "A CSV file. Rows without an id are added as outside experiments.")
  parser:flag("--dry-run", "Show what would be recorded, and record nothing.")
  parser:option("--correct", "Allow results to change, for this reason. The old ones are kept."):argname "<why>"
  parser:flag("--edited", "Accept that most runs were made at quite other settings.")
  parser:option("--related", "The rows without an id are of this other task."):argname "<task>"
  parser:option("--encoding", "UTF-8 by default; such as windows-1252 or utf-16.")
  parser:option("--separator", "Detected by default.")
  parser:option("--decimal", "Detected by default."):choices { ".", "," }
end

---@param report apolune.SheetReport
---@return string
local function counts(report)
  local parts = {}
  for _, kind in ipairs { "told", "failed", "corrected", "added" } do
    parts[#parts + 1] = report[kind][1] and ("%d %s"):format(#report[kind], kind)
  end
  parts[#parts + 1] = report.edited[1] and #report.edited .. " with edited settings"
  parts[1] = parts[1] or "nothing new"
  parts[#parts + 1] = report.unchanged > 0 and report.unchanged .. " known already" or nil
  parts[#parts + 1] = report.blank > 0 and report.blank .. " without a result" or nil
  return table.concat(parts, ", ")
end

---@param call apolune.Invocation
local function action(call)
  local campaign = call:campaign()
  local options = {}
  for _, key in ipairs { "dry_run", "correct", "edited", "related", "encoding", "separator", "decimal" } do
    options[key] = call[key]
  end
  local report = campaign:tell_sheet(call.sheet, options)
  local entries, suspects = report.entries, {}
  for _, name in
    ipairs(
      not call.dry_run and entries[1] and #campaign:snapshot().runs <= MOST_SCREENED and campaign.measured_names or {}
    )
  do
    local ok, model = pcall(campaign.model, campaign, name) -- the results are in, whatever a fit makes of them
    suspects[#suspects + 1] = ok and model.suspect and model.suspect.message or nil
  end
  call:answer(
    tables.copy(
      report,
      { entries = call.dry_run and entries or false, dry_run = call.dry_run or false, suspects = suspects }
    ),
    function()
      local shown = tables.filter(entries, function(entry)
        local is_change = entry.kind ~= "added" and entry.settings or entry.kind == "corrected"
        return call.dry_run or is_change
      end)
      local summary = ("%s: %s.\n"):format(call.dry_run and "Would record" or "Recorded", counts(report))
      return format.entries(shown) .. summary
    end
  )
  if report.missing[1] then
    io.stderr:write(format.value("No column was found for " .. table.concat(report.missing, ", ")), ".\n")
  end
  for _, message in ipairs(call.json and {} or suspects) do
    io.stderr:write("Check: ", format.value(message), ".\n")
  end
end

---@type apolune.CommandDefinition
return { needs_script = true, writes = true, arguments = arguments, action = action }
