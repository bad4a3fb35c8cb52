---The commands on the record itself: export, history, verify, backup, strike and exclude.
local check = require "apolune.check"
local command = require "apolune.cli.command"
local csv = require "apolune.table.csv"
local entries = require "apolune.campaign.entries"
local format = require "apolune.cli.format"
local sheets = require "apolune.sheet.write"

---@type table<string, apolune.CommandDefinition>
local record = {}

record.export = {
  arguments = function(parser)
    parser:option("-o --output", "The file to write, which must be new.")
    parser:option("--decimal", "With a comma, semicolons separate the columns."):choices { ".", "," }
  end,
  action = function(call)
    local now = call:journal().state
    if call.json then return call:answer(now.runs, error) end
    local sheet = sheets.record(now.description, now.runs)
    if call.output then return csv.save(csv.fresh(call.output), sheets.text(sheet, call.decimal)) end
    io.write(command.shown(sheet, call.decimal))
  end,
}

record.history = {
  arguments = function(parser) parser:argument("id", "Only this run."):args "?" end,
  action = function(call)
    local history = call:journal():history(call.id)
    call:answer(history, function() return format.entries(history) end)
  end,
}

---@param call apolune.Invocation
---@return apolune.Journal
local function on_file(call)
  local journal = call:journal()
  if not journal.path then error(call.file .. " has no campaign file", 0) end
  return journal
end

record.verify = {
  needs_file = true,
  arguments = function(parser) parser:option("--expect", "A hash that this command gave earlier."):argname "<hash>" end,
  action = function(call)
    local verified = on_file(call):verify(call.expect)
    call:answer(verified, function()
      local unsealed = verified.unsealed == verified.entries and "No entry has a hash yet, so nothing was checked.\n"
        or verified.unsealed > 0
          and ("The first %d were written without hashes, and are covered by the next.\n"):format(verified.unsealed)
      return ("%d entries, with the hash %s\n%s"):format(
        verified.entries,
        verified.hash,
        unsealed or "Every hash agrees.\n"
      )
    end)
  end,
}

record.backup = {
  needs_file = true,
  arguments = function(parser) parser:argument("copy", "The file to write, which must be new.") end,
  action = function(call)
    on_file(call):backup(csv.fresh(call.copy))
    local verified = require("apolune.campaign.journal").open(call.copy):verify()
    call:answer(verified, function() return ("Copied %d entries to %s.\n"):format(verified.entries, call.copy) end)
  end,
}

---@param verb string
---@param entry_of fun(run: apolune.Run, reason: string): apolune.Entry?
---@param default? string the reason, if none need be given
---@return apolune.CommandDefinition
local function marking(verb, entry_of, default)
  return {
    needs_script = true,
    writes = true,
    arguments = function(parser)
      parser:argument("id", "A run's id, or a well of the last batch."):args "+"
      parser:option("--reason", "Why."):count(default and "0-1" or 1)
    end,
    action = function(call)
      local reason, ids = check.text("--reason", call.reason or default), {}
      call:campaign():write(function(now)
        local made, by_well = {}, {}
        for _, run in ipairs(now.runs) do
          if run.batch == now.batches and run.well then by_well[run.well] = run.id end
        end
        for _, word in ipairs(call.id) do
          local run = entries.run_in(now, verb, by_well[word:upper()] or word:lower())
          if not check.find(ids, run.id) then
            ids[#ids + 1], made[#made + 1] = run.id, entry_of(run, reason)
          end
        end
        return made
      end)
      local text = ("%s: %s.\n"):format(verb == "strike" and "Struck out" or "Excluded", table.concat(ids, ", "))
      call:answer({ runs = ids }, function() return text end)
    end,
  }
end

record.strike = marking("strike", entries.struck, "struck out")
record.exclude = marking("exclude", entries.excluded)

return record
