---Runs a user's script as the standalone `lua` would.
local campaign = require "apolune.campaign"
local format = require "apolune.format"
local hold = require "apolune.campaign.hold"

local script = {}

---@param argv table<integer, string> the whole command line, from 0
---@param at integer where the script's path stands in it
---@return any ... what the script returns
function script.run(argv, at)
  local arguments = {}
  for i = 0, #argv do
    arguments[i - at] = argv[i]
  end
  _G.arg = arguments
  local chunk, why = loadfile(argv[at], "t")
  if not chunk then error(why, 0) end
  return chunk(table.unpack(arguments))
end

---@param argv table<integer, string>
---@param at integer
---@param use? apolune.Use
---@return apolune.Campaign
function script.campaign(argv, at, use)
  local result = campaign.load(use, script.run, argv, at)
  if getmetatable(result) ~= campaign.Campaign then
    error(("%s must end with `return apo.campaign { ... }`"):format(argv[at]), 0)
  end
  for _, change in ipairs(result.changes) do
    io.stderr:write(("Changed since the last run: %s\n"):format(change))
  end
  for _, line in ipairs(hold.notices(result.journal.state)) do
    io.stderr:write(format.value(line), "\n")
  end
  return result
end

return script
