---Scratch folders, and programs run inside them.
local process = { build = os.getenv "APOLUNE_BUILD" }

function process.quote(word) return "'" .. word:gsub("'", "'\\''") .. "'" end

function process.read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end

local function output_of(command)
  local pipe <close> = assert(io.popen(command))
  return (pipe:read("a"):gsub("\n$", ""))
end

process.root = output_of "pwd"

local Folder = {}
Folder.__index = Folder

---A new, empty folder. Declare it `<close>` to have it removed.
function process.folder() return setmetatable({ root = output_of "mktemp -d" }, Folder) end

function Folder:__close() os.execute("rm -rf " .. process.quote(self.root)) end

function Folder:path(name) return self.root .. "/" .. name end

function Folder:write(name, text)
  local file <close> = assert(io.open(self:path(name), "wb"))
  assert(file:write(text))
  return self:path(name)
end

---Nil if there is no such file.
function Folder:read(name)
  local file <close> = io.open(self:path(name), "rb")
  return file and file:read "a"
end

---Runs shell text here, with the built `apolune` on the path. Returns { code =, out =, err = }.
function Folder:run(text, input)
  self:write(".in", input or "")
  local command = "cd %s && PATH=%s:$PATH && (\n%s\n) <.in >.out 2>.err"
  local _, _, code = os.execute(command:format(process.quote(self.root), process.quote(process.build), text))
  return { code = code, out = self:read ".out", err = self:read ".err" }
end

---The standard output of shell text that must succeed.
function Folder:output(text, input)
  local result = self:run(text, input)
  if result.code ~= 0 then error(("%s\nexited with %d: %s"):format(text, result.code, result.err), 2) end
  return result.out
end

---Builds tests/host/NAME.c as ./NAME.
function Folder:compile(name, libraries)
  local root, sanitizers = process.quote(process.root), os.getenv "SANITIZE"
  local flags = "-std=c11 -Wall -Wextra -Werror" .. (sanitizers and " -fsanitize=" .. sanitizers or "")
  self:output(
    ("${CC:-cc} %s -I%s/engine/include %s/tests/host/%s.c -o %s %s"):format(flags, root, root, name, name, libraries)
  )
end

return process
