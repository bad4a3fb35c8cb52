---`apolune serve`: JSON-RPC 2.0, one message a line. The script runs in an engine of its own, while this one listens.
local core = require "apolune.core"
local open_relay = require "apolune.host.relay"
local serve = require "apolune.host.rpc"
local tables = require "apolune.base.tables"

---@param word string
---@return number?, string?
local function limit(word)
  local value = core.parse_number(word)
  if value and value > 0 and value <= 1e9 then return value end
  return nil, ('a limit must be a number above 0 and at most 1e+09, got "%s"'):format(word)
end

---@param parser any
local function arguments(parser)
  parser:argument("file", "The script, a definition (.json) or a campaign file (.db).")
  parser:argument("arg", "Passed to the script; put -- before options."):args "*"
  parser:option("--time-limit", "Seconds for a call, or for each experiment of run; none by default."):convert(limit)
  parser:option("--memory-limit", "MiB for the script and the models.", "1024"):convert(limit)
end

---@param call apolune.Invocation
local function action(call)
  local words = tables.map(call.arg, function(word) return ("%q"):format(word) end)
  local prelude = ("arg = { [0] = %q, %s }"):format(call.file, table.concat(words, ", "))
  local relay <close> =
    open_relay(call.file, prelude, call.time_limit or math.huge, math.ceil(call.memory_limit * 2 ^ 20))
  serve(relay)
end

---@type apolune.CommandDefinition
return { stands_alone = true, arguments = arguments, action = action }
