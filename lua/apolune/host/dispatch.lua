---Calls on a campaign as JSON, for the C interface and so for `serve`. A failure is a message and a status.
local campaigns = require "apolune.campaign"
local check = require "apolune.base.check"
local control = require "apolune.host.control" --[[@as apolune.Guard]]
local hold = require "apolune.journal.hold"
local json = require "apolune.base.json"
local methods = require "apolune.host.methods"

local status = control.status

---@class apolune.Session
---@field campaign apolune.Campaign
---@field blames_script? boolean whether the call has got past its parameters
---@field has_taken_over? boolean
---@field lock? any on the campaign file, from then on
---@field is_torn? boolean whether a call was cut off where it may have left the state half changed

local dispatch = {}

---The library passes errors on as text. One from a script starts with its file and line.
---@param failure any
---@param blames_script? boolean
---@return string message
---@return integer status
local function classified(failure, blames_script)
  local message = tostring(failure)
  local withheld = message:match "%(global '(io)'%)$" or message:match "%(global '(os)'%)$"
  if withheld then return ("%s; the host has not granted %s"):format(message, withheld), status.script end
  if message:find "cannot use [^\n]*: " then return message, status.store end
  if message:find " is being run already; " then return message, status.busy end
  if message:find("the deadline passed", 1, true) == 1 then return message, status.timeout end
  if message:find "too large or too small to compute with" then return message, status.numeric end
  return message, (blames_script or message:find '^[^\n"]-:%d+: ') and status.script or status.invalid
end

---@param script function
---@param name string
---@return apolune.Session|string
---@return integer? status
function dispatch.open(script, name)
  local ok, campaign = pcall(campaigns.load, {}, script, table.unpack(rawget(_G, "arg") or {}))
  if not ok then return classified(campaign, true) end
  if not campaigns.is_campaign(campaign) then
    return ("%s must end with `return apo.campaign { ... }`"):format(name), status.script
  end
  for _, change in ipairs(campaign.changes) do
    print("Changed since the last run: " .. change)
  end
  for _, line in ipairs(hold.notices(campaigns.journal(campaign).state)) do
    print(line)
  end
  return { campaign = campaign }
end

---@param session apolune.Session
---@param name string
---@param text string
---@return string
---@return integer? status
local function answer(session, name, text)
  local method = methods[name]
  if not method then
    return ("there is no method %s%s"):format(check.show(name), check.suggestion(name, check.sorted_keys(methods))),
      status.method
  end
  local given, mistake = json.parse(text)
  if mistake then return ("%s: the parameters have %s"):format(name, mistake), status.invalid end
  if not json.is_object(given) then return ("%s: the parameters must be a JSON object"):format(name), status.invalid end
  local result, failure = method(session.campaign, given, session)
  if failure then return result, failure end
  return json.encode(result, "the answer", true)
end

---@param session apolune.Session
---@param name string
---@param text string
---@return string answer
---@return integer? status
function dispatch.call(session, name, text)
  if session.is_torn then campaigns.recover(session.campaign, true) end
  session.is_torn, session.blames_script = true, false
  local ok, result, failure = pcall(answer, session, name, text)
  campaigns.recover(session.campaign, false)
  session.is_torn = control.was_cut()
  if not ok then return classified(result, session.blames_script) end
  return result, failure
end

return dispatch
