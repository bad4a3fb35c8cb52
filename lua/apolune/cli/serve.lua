---`apolune serve`: JSON-RPC 2.0, one message a line. The script runs in an engine of its own, while this one listens.
local core = require "apolune.core"
local open_relay = require "apolune.host.relay"
local serve = require "apolune.host.rpc"
local tables = require "apolune.base.tables"

---@param most number
---@return fun(word: string): number?, string?
local function positive(most)
  return function(word)
    local value = core.parse_number(word)
    if value and value > 0 and value <= most then return value end
    return nil, ('a limit must be a number above 0 and at most %g, got "%s"'):format(most, word)
  end
end

---@param argv table<integer, string>
---@return string? complaint
return function(argv)
  local parser =
    require "apolune.bundled.argparse"("apolune serve", "Answer JSON-RPC 2.0 on standard input and output.")
  parser:add_help(false):argument("file", "The script, a definition (.json) or a campaign file (.db).")
  parser:argument("arg", "Passed to the script; put -- before options."):args "*"
  parser
    :option("--time-limit", "Seconds for a call, or for each experiment of run; none by default.")
    :convert(positive(1e9))
  parser:option("--memory-limit", "MiB for the script and the models.", "1024"):convert(positive(1e9))
  if argv[2] == "--help" or argv[2] == "-h" or argv[2] == "help" then
    io.write(parser:get_help(), "\n")
    return nil
  end
  local understood, call = parser:pparse(table.move(argv, 2, #argv, 1, {}))
  if not understood then return ("%s\n%s"):format(call, parser:get_usage()) end
  local words = tables.map(call.arg, function(word) return ("%q"):format(word) end)
  local prelude = ("arg = { [0] = %q, %s }"):format(call.file, table.concat(words, ", "))
  local relay <close> =
    open_relay(call.file, prelude, call.time_limit or math.huge, math.ceil(call.memory_limit * 2 ^ 20))
  serve(relay)
  return nil
end
