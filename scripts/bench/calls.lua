---A campaign on file, and each call on it through every interface that has it.
local apo = require "apolune"
local common = require "common"
local json = require "apolune.base.json"
local work = require "work"

local D, MODELLED, RECORDED = 6, 50, 1000

local SCRIPT = [[
local apo, factors = require "apolune", {}
for j = 1, %d do factors[j] = apo.continuous("x" .. j, 0, 1) end
return apo.campaign { file = "c.db", factors = factors, responses = { apo.minimize "y" } }
]]

local CENTRE = { x1 = 0.5, x2 = 0.5, x3 = 0.5, x4 = 0.5, x5 = 0.5, x6 = 0.5 }
local CENTRE_IN_LUA = "{ x1 = 0.5, x2 = 0.5, x3 = 0.5, x4 = 0.5, x5 = 0.5, x6 = 0.5 }"

---@class apolune.BenchCall
---@field name string
---@field size integer runs on file, of which the first is pending
---@field lua? string
---@field method? string
---@field parameters? table
---@field command? string
---@field work fun(runs: integer): apolune.BenchWork beyond opening the file

---@param n integer
---@return apolune.BenchWork
local function reading(n) return { texts = n * (D + 1), values = n * (D + 4) } end

---@param batch integer
---@return fun(n: integer): apolune.BenchWork
local function searching(batch)
  return function(n) return { flops = work.suggest(n, D, batch), values = n * D } end
end

---@return apolune.BenchWork
local function recording() return { syncs = 1 } end

local calls = { reading = reading }

---@type apolune.BenchCall[]
-- stylua: ignore
calls.list = {
  { name = "open", size = RECORDED, lua = "", method = "", work = reading },
  { name = "ask", size = MODELLED, lua = "c:ask()", method = "ask", command = "ask c.lua --new", work = searching(1) },
  { name = "ask 8", size = MODELLED, lua = "c:ask(8)", method = "ask", parameters = { n = 8 },
    command = "ask c.lua --new -n 8", work = searching(8) },
  { name = "tell", size = RECORDED, lua = "c:tell('run-0001', 1)", method = "tell",
    parameters = { id = "run-0001", results = 1 }, work = recording },
  { name = "add", size = RECORDED, lua = ("c:add(%s, 1)"):format(CENTRE_IN_LUA), method = "add",
    parameters = { settings = CENTRE, results = 1 }, work = recording },
  { name = "exclude", size = RECORDED, lua = "c:exclude('run-0002', 'spilt')", method = "exclude",
    parameters = { id = "run-0002", reason = "spilt" }, command = "exclude c.lua run-0002 --reason spilt",
    work = recording },
  { name = "start", size = RECORDED, lua = "c:start 'run-0001'", method = "start", parameters = { id = "run-0001" },
    work = recording },
  { name = "fail", size = RECORDED, lua = "c:fail('run-0001', 'clogged')", method = "fail",
    parameters = { id = "run-0001", reason = "clogged" }, work = recording },
  { name = "strike", size = RECORDED, lua = "c:strike 'run-0001'", method = "strike", parameters = { id = "run-0001" },
    command = "strike c.lua run-0001", work = recording },
  { name = "runs", size = RECORDED, lua = "c:runs()", method = "runs", work = reading },
  { name = "tell a sheet", size = RECORDED, lua = "c:tell_sheet 'sheet.csv'", method = "tell_sheet",
    parameters = { path = "sheet.csv" }, command = "tell c.lua sheet.csv",
    work = function(n) return { texts = 2 * n * (D + 1), values = n * (D + 4), syncs = 1 } end },
  { name = "export", size = RECORDED, lua = "c:rows()", method = "rows", command = "export c.db", work = reading },
  { name = "history", size = RECORDED, lua = "c:history()", method = "history", command = "history c.db",
    work = reading },
  { name = "pareto", size = MODELLED, lua = "c:pareto()", method = "pareto", work = searching(0) },
  { name = "status", size = RECORDED, command = "status c.db", work = function() return {} end },
  { name = "verify", size = RECORDED, command = "verify c.db", work = function() return {} end },
  { name = "backup", size = RECORDED, command = "backup c.db copy.db", work = recording },
  { name = "analyze", size = RECORDED, command = "analyze sheet.csv --response y", work = function() return {} end },
  { name = "best", size = MODELLED, lua = "c:best { predicted = true }", method = "best",
    parameters = { predicted = true }, command = "best c.lua", work = searching(1) },
  { name = "predict", size = MODELLED, lua = ("c:predict %s"):format(CENTRE_IN_LUA), method = "predict",
    parameters = { settings = CENTRE }, command = "predict c.lua x1=0.5 x2=0.5 x3=0.5 x4=0.5 x5=0.5 x6=0.5",
    work = searching(0) },
  { name = "model", size = MODELLED, lua = "c:model()", method = "model", work = searching(0) },
  { name = "batch_gain", size = MODELLED, lua = "c:batch_gain(8)", command = "best c.lua --ahead 8",
    work = searching(8) },
  { name = "gains_at_most", size = MODELLED, lua = "c:gains_at_most(1)", method = "gains_at_most",
    parameters = { amount = 1 }, work = searching(1) },
  { name = "diagnose", size = MODELLED, lua = "c:diagnose()", method = "diagnose", work = searching(1) },
  { name = "report", size = MODELLED, command = "report c.lua -o report.html",
    work = function(n) return { flops = work.suggest(n, D, 10), texts = 10000 } end },
}

---Makes a folder with the script, its file, and a sheet of as many new results.
---@param folder string
---@param runs integer
---@param seed integer
function calls.prepare(folder, runs, seed)
  common.execute { "mkdir", folder }
  assert(assert(io.open(folder .. "/c.lua", "w")):write(SCRIPT:format(D))):close()
  apo.write_table(folder .. "/sheet.csv", common.rows(runs, D, -seed))
  local campaign <close> = dofile(folder .. "/c.lua")
  campaign:ask()
  campaign:import(common.rows(runs, D, seed))
end

---@param call apolune.BenchCall
---@return table<string, string[]> arguments for the host, by interface
function calls.interfaces(call)
  local parameters, program =
    call.parameters and json.encode(call.parameters, call.name) or "{}", common.build .. "/apolune"
  local words = { "command", program }
  for word in (call.command or ""):gmatch "%S+" do
    words[#words + 1] = word
  end
  return {
    Lua = call.lua and { "lua", "c.lua", call.lua },
    C = call.method and { "c", "c.lua", call.method, parameters },
    ["JSON-RPC"] = call.method and { "serve", "c.lua", call.method, parameters, program },
    command = call.command and words,
  }
end

---Runs the host on a copy of a prepared folder.
---@param folder string
---@param arguments string[]
---@return number seconds
---@return number mebibytes
function calls.time(folder, arguments)
  local copy = folder .. "-copy"
  common.execute { "cp", "-r", folder, copy }
  common.execute { "sync", copy .. "/c.db" } -- or the first commit would pay for writing the whole copy
  local seconds, peak = common.numbers { "env", "-C", copy, common.build .. "/bench/host", table.unpack(arguments) }
  common.execute { "rm", "-r", copy }
  return seconds, peak
end

return calls
