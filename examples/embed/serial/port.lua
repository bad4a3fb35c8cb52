-- A serial port that speaks in lines such as "7 READ*2B": a number that the reply repeats, the text, and a checksum.
-- It needs no native module, since `stty` can give reads a timeout.

---@class example.Port
---@field package input file*
---@field package output file*
---@field package sent integer
local Port = {}
Port.__index = Port

---@param text string
---@return string
local function checksum(text)
  local sum = 0
  for i = 1, #text do
    sum = sum ~ text:byte(i)
  end
  return ("%02X"):format(sum)
end

---@return string? line nil after a silence; a line can come in pieces
function Port:read_line()
  local line = ""
  while #line < 200 do
    local byte = self.input:read(1)
    if not byte then return nil end
    if byte == "\n" then break end
    line = line .. byte
  end
  return line
end

---Sends a command once. Replies that are garbled, or that answer an earlier command, are passed over.
---@param command string
---@return string? reply nil after a timeout
function Port:send(command)
  self.sent = self.sent + 1
  local text = ("%d %s"):format(self.sent, command)
  assert(self.output:write(text, "*", checksum(text), "\n"))
  assert(self.output:flush())
  for _ = 1, 10 do
    local line = self:read_line()
    if not line then break end
    local body, sum = line:match "^(.*)%*(%x%x)$"
    local number, reply = (body and sum == checksum(body) and body or ""):match "^(%d+) (.*)"
    if tonumber(number) == self.sent then return reply end
  end
  return nil
end

---For commands that do no harm if they arrive twice.
---@param command string
---@return string reply
function Port:query(command)
  for _ = 1, 5 do
    local reply = self:send(command)
    if reply then return reply end
    io.stderr:write("no answer to ", command, "\n")
  end
  error("the instrument does not answer " .. command, 0)
end

---@param device string
---@return example.Port
return function(device)
  local quoted = "'" .. device:gsub("'", "'\\''") .. "'"
  assert(os.execute("stty 9600 raw -echo min 0 time 2 <" .. quoted), "cannot set up " .. device) -- 0.2 s of silence
  return setmetatable({ input = assert(io.open(device, "rb")), output = assert(io.open(device, "wb")), sent = 0 }, Port)
end
