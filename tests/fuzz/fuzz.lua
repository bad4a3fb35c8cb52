---What the targets share. A finding is an error that leaves a target's `try`.
local apo = require "apolune"

local FOLDER = assert(os.getenv "APOLUNE_FUZZ_FOLDER", "use scripts/fuzz")

---Lua's own errors start with their place in the library. The library's refusals never do.
local RAW = { "%[apolune%] [%w_.]+:%-?%d+:", "^attempt to ", "^bad argument #", "^not enough memory$" }

local fuzz = {}

function fuzz.path(name) return FOLDER .. "/" .. name end

function fuzz.write(name, bytes)
  local file <close> = assert(io.open(fuzz.path(name), "wb"))
  assert(file:write(bytes))
  return fuzz.path(name)
end

function fuzz.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

local seen = {}

---With APOLUNE_FUZZ_SURVEY=1 each kind is printed once, and the search goes on.
function fuzz.finding(message)
  if not os.getenv "APOLUNE_FUZZ_SURVEY" then error(message, 0) end
  local kind = message:match(RAW[1]) or message:sub(1, 26)
  if not seen[kind] then io.stderr:write("FINDING: ", (message:sub(1, 300):gsub("\n", " ")), "\n") end
  seen[kind] = true
end

function fuzz.judge(message)
  for _, pattern in ipairs(RAW) do
    if tostring(message):find(pattern) then return fuzz.finding(tostring(message)) end
  end
end

local function judged(ok, ...)
  if not ok then fuzz.judge(...) end
  return ok, ...
end

---As pcall, but only a refusal is let pass.
function fuzz.call(f, ...) return judged(pcall(f, ...)) end

local discarded = assert(io.open("/dev/null", "w"))

---Runs the command `apolune` in this process, without its output.
function fuzz.command(...)
  local output, errors = io.output(), io.stderr
  io.output(discarded)
  rawset(io, "stderr", discarded)
  local ok, message = pcall(require "apolune.cli", { [0] = "apolune", ... })
  io.output(output)
  rawset(io, "stderr", errors)
  return judged(ok, message)
end

---A campaign with most kinds of factor and response, and with four runs, of which two are open.
function fuzz.campaign(file)
  local campaign = apo.campaign {
    file = file,
    factors = {
      apo.continuous("t", 30, 110, { step = 0.5, unit = "°C" }),
      apo.categorical("base", { "DBU", "none", 7 }),
      apo.integer("n", 1, 9, { when = { base = "DBU" } }),
      apo.derived("flow", function(x) return 100 / x.t end),
      apo.block "lot",
    },
    responses = { apo.maximize("y", { unit = "%" }), apo.limit("p", { max = 5 }) },
    strategy = apo.strategy.bayes { initial = 6 },
  }
  if not campaign:runs()[1] then
    local runs = campaign:ask(4)
    campaign:tell(runs[1], { y = 50, p = 1 })
    campaign:tell(runs[2], { y = 20.5, p = apo.below(2) }, { sd = { y = 1 } })
  end
  return campaign
end

---Calls `f`, which tells whether it succeeded. If not, the campaign must be as it was.
function fuzz.all_or_nothing(campaign, f)
  local equal, entries, runs = require("apolune.base.tables").equal, #campaign:history(), campaign:runs()
  if f() or #campaign:history() == entries and equal(runs, campaign:runs()) then return end
  fuzz.finding "refused input changed the campaign"
end

function fuzz.words(text)
  local words = {}
  for word in text:gmatch "%S+" do
    words[#words + 1] = word
  end
  return words
end

return fuzz
