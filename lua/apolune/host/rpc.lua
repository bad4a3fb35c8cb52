---JSON-RPC 2.0, one message a line: turns messages into jobs, and their ends into responses. Ids and parameters stay
---JSON text here, so an id comes back as it was written, and only the engine with a memory limit builds parameters.
local json = require "apolune.base.json"
local status = require("apolune.host.control").status

local LONGEST_LINE, MOST_IN_BATCH, MOST_OPEN = 16 << 20, 1000, 1000
local PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, SERVER_ERROR = -32700, -32600, -32602, -32000
local CODES = { [status.method] = -32601, [status.invalid] = INVALID_PARAMS }

---The responses that go out on one line.
---@class apolune.Reply
---@field responses string[]
---@field awaited integer
---@field is_batch boolean

---@class apolune.Server
---@field relay apolune.Relay
---@field open { id: string?, ticket: integer, reply: apolune.Reply }[] oldest first
local Server = {}
Server.__index = Server

---@param id? string nil for a notification
---@param result string JSON
---@return string?
local function success(id, result) return id and ('{"jsonrpc":"2.0","id":%s,"result":%s}'):format(id, result) or nil end

---@param id? string
---@param code integer
---@param message string
---@return string?
local function failure(id, code, message)
  if id == nil then return nil end
  local fields = json.encode({ code = code, message = message }, "the error")
  return ('{"jsonrpc":"2.0","id":%s,"error":%s}'):format(id, fields)
end

---@param reply apolune.Reply
---@param response? string
function Server:settle(reply, response)
  reply.responses[#reply.responses + 1], reply.awaited = response, reply.awaited - 1
  if reply.awaited > 0 or not reply.responses[1] then return end
  self.relay:write((reply.is_batch and "[%s]\n" or "%s\n"):format(table.concat(reply.responses, ",")))
end

---@param id? string
---@return boolean
local function is_id(id) return id ~= nil and id:find '^["%dn-]' ~= nil end

---@param text? string JSON
---@return string? content if it is a string
local function text_in(text) return text and text:find '^"' and json.parse(text) or nil end

---@param request any
---@return string? complaint
local function fault_in(request)
  if not json.is_object(request) then return "a request must be an object, without repeated keys" end
  if text_in(request.jsonrpc) ~= "2.0" then return '"jsonrpc" must be "2.0"' end
  if not text_in(request.method) then return '"method" must be text' end
  if request.id and not is_id(request.id) then return '"id" must be text, a number or null' end
  if request.params and not request.params:find "^[[{]" then return '"params" must be an object or an array' end
  return nil
end

---@param request table<string, string>
---@return string? response
function Server:cancel(request)
  local id, was_open = (json.members(request.params or "{}") or {}).id, false
  if not is_id(id) then return failure(request.id, INVALID_PARAMS, 'cancel: "id" must be that of a request') end
  local text = text_in(id)
  for _, call in ipairs(self.open) do
    if call.id == id or text and text_in(call.id) == text then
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
    local id = json.is_object(request) and is_id(request.id) and request.id or "null"
    return self:settle(reply, failure(id, INVALID_REQUEST, fault))
  end
  local method = json.parse(request.method):gsub("%z", "\\0") -- C would end the name there
  if method == "cancel" then return self:settle(reply, self:cancel(request)) end
  local parameters = request.params and not request.params:find "^%[%s*%]" and request.params or "{}"
  self.open[#self.open + 1] = { id = request.id, ticket = self.relay:start(method, parameters), reply = reply }
end

---@param code integer
---@param message string
function Server:refuse(code, message) self.relay:write(failure("null", code, message) .. "\n") end

---@param line string|false one message, or false for one that is too long
function Server:receive(line)
  if not line then return self:refuse(INVALID_REQUEST, ("a message is limited to %d bytes"):format(LONGEST_LINE)) end
  if not line:find "%S" then return end
  local message, mistake = json.members((line:gsub("^\u{FEFF}", ""))) -- .NET writes a byte-order mark
  if mistake then return self:refuse(PARSE_ERROR, mistake) end
  if type(message) ~= "table" or json.is_object(message) then
    return self:begin(message, { responses = {}, awaited = 1, is_batch = false })
  end
  if #message == 0 or #message > MOST_IN_BATCH then
    return self:refuse(INVALID_REQUEST, ("a batch has 1 to %d requests"):format(MOST_IN_BATCH))
  end
  local reply = { responses = {}, awaited = #message, is_batch = true }
  for _, request in ipairs(message) do
    self:begin(json.members(request), reply)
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

---@return fun(bytes: string): any[] split gives the lines that these bytes complete, and false for one too long
local function line_splitter()
  local pieces, length = {}, 0
  return function(bytes)
    local lines = {}
    for piece, newline in (bytes == "" and "\n" or bytes):gmatch "([^\n]*)(\n?)" do
      length = length + #piece
      if length <= LONGEST_LINE then pieces[#pieces + 1] = piece end
      if newline ~= "" then
        lines[#lines + 1] = length <= LONGEST_LINE and table.concat(pieces)
        pieces, length = {}, 0
      end
    end
    return lines
  end
end

---Serves until the input has ended and every call is answered.
---@param relay apolune.Relay
return function(relay)
  local server = setmetatable({ relay = relay, open = {} }, Server)
  local split, lines, used, is_open = line_splitter(), {}, 0, true
  while is_open or used < #lines or server.open[1] do
    if used < #lines and #server.open < MOST_OPEN then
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
