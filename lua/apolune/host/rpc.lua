---JSON-RPC 2.0: turns messages into jobs, and their ends into responses.
local check = require "apolune.check"
local json = require "apolune.json"
local status = require("apolune.host.control").status

local MOST_IN_BATCH, MOST_OPEN = 1000, 1000
local PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, SERVER_ERROR = -32700, -32600, -32602, -32000
local CODES = { [status.method] = -32601, [status.invalid] = INVALID_PARAMS }

---The responses that go out on one line.
---@class apolune.Reply
---@field responses string[]
---@field awaited integer
---@field is_batch boolean

---@class apolune.Server
---@field package relay apolune.Relay
---@field package open { id: any, ticket: integer, reply: apolune.Reply }[] oldest first
local Server = {}
Server.__index = Server

---@param id any nil for a notification
---@param result string JSON
---@return string?
local function success(id, result)
  return id ~= nil and ('{"jsonrpc":"2.0","id":%s,"result":%s}'):format(json.encode(id, "id"), result) or nil
end

---@param id any
---@param code integer
---@param message string
---@return string?
local function failure(id, code, message)
  if id == nil then return nil end
  if not utf8.len(message) then message = message:gsub("[\128-\255]", "?") end
  local fields = json.encode({ code = code, message = message }, "the error")
  return ('{"jsonrpc":"2.0","id":%s,"error":%s}'):format(json.encode(id, "id"), fields)
end

---@param reply apolune.Reply
---@param response? string
function Server:settle(reply, response)
  reply.responses[#reply.responses + 1], reply.awaited = response, reply.awaited - 1
  if reply.awaited > 0 or not reply.responses[1] then return end
  self.relay:write((reply.is_batch and "[%s]\n" or "%s\n"):format(table.concat(reply.responses, ",")))
end

---@param id any
---@return boolean
local function is_id(id) return id == json.null or type(id) == "string" or type(id) == "number" end

---@param request any
---@return string? complaint
local function fault_in(request)
  if not json.is_object(request) then return "a request must be an object" end
  if request.jsonrpc ~= "2.0" then return '"jsonrpc" must be "2.0"' end
  if type(request.method) ~= "string" then return '"method" must be text' end
  if request.id ~= nil and not is_id(request.id) then return '"id" must be text, a number or null' end
  if request.params ~= nil and (type(request.params) ~= "table" or request.params == json.null) then
    return '"params" must be an object or an array'
  end
  return nil
end

---@param request table
---@return string? response
function Server:cancel(request)
  local id, was_open = (request.params or {}).id, false
  if not is_id(id) then return failure(request.id, INVALID_PARAMS, 'cancel: "id" must be that of a request') end
  for _, call in ipairs(self.open) do
    if call.id == id then
      self.relay:cancel(call.ticket)
      was_open = true
    end
  end
  return success(request.id, tostring(was_open))
end

---@param request any
---@param reply apolune.Reply
function Server:begin(request, reply)
  local fault = fault_in(request)
  if fault then
    local id = json.is_object(request) and is_id(request.id) and request.id or json.null
    return self:settle(reply, failure(id, INVALID_REQUEST, fault))
  end
  if request.method == "cancel" then return self:settle(reply, self:cancel(request)) end
  local parameters = next(request.params or {}) and json.encode(request.params, "params") or "{}"
  local method = request.method:gsub("%z", "\\0") -- C would end the name there
  self.open[#self.open + 1] = { id = request.id, ticket = self.relay:start(method, parameters), reply = reply }
end

---@param code integer
---@param message string
function Server:refuse(code, message) self.relay:write(failure(json.null, code, message) .. "\n") end

---@param line string|integer one message, or the limit that its length passed
function Server:receive(line)
  if math.type(line) then return self:refuse(INVALID_REQUEST, ("a message is limited to %d bytes"):format(line)) end
  ---@cast line string
  if not line:find "%S" then return end
  local message, mistake = json.parse((line:gsub("^\239\187\191", "")), json.null) -- .NET writes a byte-order mark
  if mistake then return self:refuse(PARSE_ERROR, mistake) end
  local is_batch = type(message) == "table" and getmetatable(message) == nil
  local requests = is_batch and message or { message }
  if #requests == 0 or #requests > MOST_IN_BATCH then
    return self:refuse(INVALID_REQUEST, ("a batch has 1 to %s requests"):format(check.show(MOST_IN_BATCH)))
  end
  local reply = { responses = {}, awaited = #requests, is_batch = is_batch }
  for _, request in ipairs(requests) do
    self:begin(request, reply)
  end
end

---Answers the calls that have ended.
function Server:flush()
  local ended = {}
  for i = #self.open, 1, -1 do -- backward, so that none is seen to end before one that ended earlier
    local outcome, text = self.relay:collect(self.open[i].ticket)
    if outcome then
      local call = table.remove(self.open, i)
      local response = outcome == 0 and success(call.id, text)
        or failure(call.id, CODES[outcome] or SERVER_ERROR - outcome, text)
      ended[#ended + 1] = { call.reply, response }
    end
  end
  for i = #ended, 1, -1 do
    self:settle(ended[i][1], ended[i][2])
  end
end

---@return boolean
function Server:is_idle() return #self.open == 0 end

---@return boolean
function Server:has_room() return #self.open < MOST_OPEN end

---@param relay apolune.Relay
---@return apolune.Server
return function(relay) return setmetatable({ relay = relay, open = {} }, Server) end
