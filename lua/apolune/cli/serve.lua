---`apolune serve`: JSON-RPC 2.0, one message a line. The script runs in an engine of its own, while this one listens.
local core = require "apolune.core"
local new_server = require "apolune.host.rpc"
local open_relay = require "apolune.host.relay"
local tables = require "apolune.tables"

local LONGEST_LINE = 16 << 20

---The limit stands for a line that is beyond it.
---@return fun(bytes: string): any[] split gives the lines that these bytes complete
local function line_splitter()
  local pieces, length = {}, 0
  return function(bytes)
    local lines = {}
    for piece, newline in (bytes == "" and "\n" or bytes):gmatch "([^\n]*)(\n?)" do
      length = length + #piece
      if length <= LONGEST_LINE then pieces[#pieces + 1] = piece end
      if newline ~= "" then
        lines[#lines + 1] = length <= LONGEST_LINE and table.concat(pieces) or LONGEST_LINE
        pieces, length = {}, 0
      end
    end
    return lines
  end
end

---@param relay apolune.Relay
local function listen(relay)
  local server, split, lines, used, is_open = new_server(relay), line_splitter(), {}, 0, true
  while is_open or used < #lines or not server:is_idle() do
    if used < #lines and server:has_room() then
      used = used + 1
      server:receive(lines[used])
    else
      local bytes = relay:wait(is_open and used == #lines)
      if bytes then
        lines, used, is_open = split(bytes), 0, bytes ~= ""
      end
      server:flush()
    end
  end
end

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
  parser:add_help(false):argument("file", "The script.")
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
  listen(relay)
  return nil
end
