---Tells a campaign everything on a filled sheet, or nothing.
local addition = require "apolune.campaign.addition"
local check = require "apolune.check"
local entries = require "apolune.campaign.entries"
local outcome = require "apolune.campaign.outcome"
local read = require "apolune.sheet.read"
local source = require "apolune.table.source"
local tables = require "apolune.tables"

---An edit by more than this share of a range is more than a setpoint that was missed.
local FAR = 0.2

---@class apolune.SheetOptions: apolune.ReadOptions
---@field dry_run? boolean
---@field correct? string the reason, if results are to change
---@field edited? boolean that most rows were really made at other settings
---@field related? string the task of the rows, which then have no ids
---@field settings? apolune.Settings of the rows without an id, where they give none

---@class apolune.SheetReport
---@field told string[] ids, as are the next four
---@field failed string[]
---@field corrected string[]
---@field added string[]
---@field edited string[] those with other settings than before
---@field missing string[] the factors and responses that have no column
---@field unchanged integer rows
---@field blank integer rows without a result
---@field entries apolune.Entry[]

---Whether a number is another as a spreadsheet shows it, with six digits or more.
---@param each apolune.Factor|apolune.Companion
---@param cell number
---@param value number
---@return boolean
local function is_shown_as(each, cell, value)
  local range = each.upper and not each.given and each.upper - each.lower or math.abs(value)
  return math.abs(cell - value) <= math.max(math.min(1e-5 * math.abs(value), 1e-4 * range), 1e-14 * math.abs(value))
end

---@param campaign apolune.Campaign
---@param run apolune.Run
---@param row apolune.SheetRow
---@return apolune.Settings? actual the settings that were edited
---@return integer far how many of them by much
local function edits(campaign, run, row)
  local actual, far = nil, 0
  for _, each in ipairs(campaign.space.coordinates.declared) do
    local cell, value, suggested =
      row.settings[each.name], run.settings[each.name], (run.suggested or run.settings)[each.name]
    local is_number = math.type(cell) and math.type(value) and each.kind ~= "categorical"
    local is_stale = each.formula and math.type(cell) and suggested and is_shown_as(each, cell, suggested)
    if cell ~= nil and cell ~= value and not is_stale and not (is_number and is_shown_as(each, cell, value)) then
      local digits = is_number and check.show(value):match "^%-?(%d+%.%d%d%d)$"
      if digits and math.abs(cell) == tonumber((digits:gsub("%.", ""))) then
        local message =
          '%s: "%s" was %s and is now %s: its decimal point was taken for thousands; mend it, and ask with --decimal ,'
        check.fail(message, row.where, each.name, check.show(value), check.show(cell))
      end
      actual = tables.copy(actual or {}, { [each.name] = cell })
      local is_far = each.upper
        and not each.given
        and not (is_number and math.abs(cell - value) <= FAR * (each.upper - each.lower))
      far = far + (is_far and 1 or 0)
    end
  end
  return actual, far
end

---@param campaign apolune.Campaign
---@param row apolune.SheetRow
---@return apolune.Entry
local function outcome_of(campaign, row) return outcome.of_row(campaign, row.where, row.results, row.mishap, row.sd) end

---A result that has been through a spreadsheet keeps 15 digits or fewer.
---@param run apolune.Run
---@param entry apolune.Entry
local function restore_digits(run, entry)
  for name, value in pairs(entry.results or {}) do
    local stored = run.results[name]
    if stored and math.abs(value - stored) <= 1e-9 * math.abs(stored) then entry.results[name] = stored end
  end
end

---@param row apolune.SheetRow
---@return boolean
local function says_anything(row) return (next(row.results) or row.mishap) ~= nil end

---@param campaign apolune.Campaign
---@param run apolune.Run
---@param row apolune.SheetRow
---@param telling apolune.Telling
---@return apolune.Entry[]
local function entries_for(campaign, run, row, telling)
  if not says_anything(row) then return { entries.adjusted(campaign, run, telling) } end
  local entry, is_lost = outcome_of(campaign, row), row.mishap and row.mishap.kind == "lost"
  if is_lost and entry.kind == "failed" and run.state == "partial" then
    return { entries.failed(campaign, run, entry.details, row.where) }
  end
  restore_digits(run, entry)
  local made, has = { entries.told(campaign, run, entry, telling) }, tables.copy(run.results, entry.results)
  local lacks = tables.filter(campaign.measured_names, function(name) return not has[name] end)[1]
  if is_lost and entry.results and lacks and not run.closed then
    made[#made + 1] = { kind = "failed", run = run.id, details = tables.copy(row.mishap) }
  end
  return made
end

---@param campaign apolune.Campaign
---@param now apolune.State
---@param rows apolune.SheetRow[] that name a run of the campaign
---@param options apolune.SheetOptions
---@param report apolune.SheetReport
local function tell_known(campaign, now, rows, options, report)
  local seen, strange, made = {}, 0, {}
  local chosen = #tables.filter(campaign.factors, function(each) return not (each.given or each:is_constant()) end)
  for i, row in ipairs(rows) do
    local run, before = entries.run_in(now, row.where, row.id), seen[row.id]
    if before and not tables.equal(tables.copy(before, { where = "" }), tables.copy(row, { where = "" })) then
      check.fail(
        "%s: %s is also on %s; clear the id of a repeat, to add it as a run of its own",
        row.where,
        row.id,
        before.where
      )
    end
    local actual, far = edits(campaign, run, row)
    seen[row.id], strange = row, strange + (far >= math.min(2, chosen) and 1 or 0)
    made[i] = not before and { run = run, actual = actual, row = row }
  end
  if strange >= 2 and 2 * strange > #rows and not options.edited then
    check.fail(
      "%s: most rows have quite other settings than their runs. Is this another campaign's sheet, or were only some "
        .. "columns sorted? If they were really made so, give --edited",
      rows[1].where:match "^(.*), line"
    )
  end
  local changes = {}
  for _, each in ipairs(tables.filter(made, function(item) return item end)) do
    local run, row = each.run, each.row
    local new = entries_for(
      campaign,
      run,
      row,
      { where = row.where, actual = each.actual, reason = options.correct, changes = changes }
    )
    local kind = new[1] and new[1].kind
    table.move(new, 1, #new, #report.entries + 1, report.entries)
    table.insert(kind == "measured" and report.told or report[kind] or {}, run.id)
    report.edited[#report.edited + 1] = kind and each.actual and run.id
    report.unchanged = report.unchanged + (not kind and says_anything(row) and 1 or 0)
  end
  if changes[1] then entries.refuse(changes, '--correct "why"') end
end

---@param campaign apolune.Campaign
---@param path string
---@param options? apolune.SheetOptions
---@return apolune.SheetReport
return function(campaign, path, options)
  options = check.options(
    "tell_sheet",
    options,
    tables.joined(source.OPTIONS, { "dry_run", "correct", "edited", "related", "settings" })
  )
  if options.correct ~= nil then check.text("the reason to correct", options.correct) end
  check.optional("tell_sheet: dry_run", options.dry_run, "boolean")
  check.optional("tell_sheet: edited", options.edited, "boolean")
  local common = addition.common_settings(campaign, "tell: settings", options.settings)
  local all, missing = read(campaign, path, options, common)
  local rows, named = tables.filter(all, says_anything), tables.filter(all, function(row) return row.id end)
  local told = options.related ~= nil
    and check.text("the related task", options.related)
    and tables.filter(named, says_anything)[1]
  if told then -- another campaign's ids would put its results on this one's runs
    check.fail("%s has an id, but the rows of a related task have none; take out that column", told.where)
  end
  local outside = tables.map(
    tables.filter(rows, function(row) return not row.id end),
    function(row) return addition.new(campaign, row.where, row.settings, outcome_of(campaign, row), options.related) end
  )
  if next(common) and rows[1] and not outside[1] then -- they would be dropped without a word
    local message = 'tell: "%s" is given for rows without an id, and there are none; to change a run, edit its cell'
    check.fail(message, check.sorted_keys(common)[1])
  end
  local report
  local function decide(now)
    report = { told = {}, failed = {}, corrected = {}, edited = {}, entries = {}, unchanged = 0, blank = #all - #rows }
    report.missing = missing
    tell_known(
      campaign,
      now,
      tables.filter(named, function(row) return says_anything(row) or now.by_id[row.id] end),
      options,
      report
    )
    local more, added, completed = addition.entries(
      campaign,
      now,
      outside,
      { correct = options.correct, is_strict = true, is_retold = options.correct and not named[1] }
    )
    report.added, report.entries = added, tables.joined(report.entries, more)
    for _, entry in ipairs(completed) do
      table.insert(entry.kind == "corrected" and report.corrected or report.told, entry.run)
    end
    report.unchanged = report.unchanged + #outside - #added - #completed
    return report.entries
  end
  if options.dry_run then
    decide(campaign:snapshot())
  else
    campaign:write_result(function() return "the results in " .. path end, decide)
  end
  return report
end
