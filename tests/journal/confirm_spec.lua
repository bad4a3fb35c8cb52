-- Vouching for a flagged reading.
local apo = require "apolune"
local dkjson = require "dkjson"
local process = require "support.process"

local SCRIPT = [[
local apo = require "apolune"
return apo.campaign {
  file = "c.db",
  factors = { apo.continuous("x", 0, 1) },
  responses = { apo.maximize(%s), apo.limit("z", { max = 9 }) },
}]]

---Twelve runs on a line. That of run-0006 is ten times too large.
local function slipped(folder)
  local c = dofile(folder:write("c.lua", SCRIPT:format '"y"'))
  for i = 1, 12 do
    c:add({ x = i / 12 }, { y = (20 + i + 0.1 * math.sin(7 * i)) * (i == 6 and 10 or 1), z = 1 })
  end
  return c
end

describe("confirm", function()
  it("makes a flagged reading count as it was told, until it is corrected", function()
    local folder <close> = process.folder()
    local c = slipped(folder)
    assert.matches("run%-0006.*`confirm`", c:diagnose("y").suspect.message)
    assert.equal("run-0012", c:best().id)
    c:confirm("run-0006", "weighed again", { response = "y" })
    assert.is_nil(c:diagnose("y").suspect)
    assert.equal(c:runs()[6].results.y, c:diagnose("y").runs[6].measured)

    local reading, count = c:runs()[6].results.y, #c:history()
    c:confirm("run-0006", nil, { response = "y" })
    assert.equal(count, #c:history())
    c:tell("run-0006", { y = reading, z = 2 }, { correct = "z was misread" })
    assert.same({ y = true }, c:runs()[6].confirmed)
    c:tell("run-0006", { y = reading + 1 }, { correct = "y too" })
    assert.is_nil(c:runs()[6].confirmed)
    assert.equal("run-0006", c:diagnose("y").suspect.id)
  end)

  it("is a command, and outlasts a new name for the response", function()
    local folder <close> = process.folder()
    slipped(folder):close()
    assert.equal("Confirmed: run-0006.\n", folder:output "apolune confirm c.db run-0006 --response y --who AB")
    assert.matches("run%-0006 confirmed y by AB: checked", folder:output "apolune history c.db")
    assert.matches("y confirmed", folder:output "apolune report c.db -o r.html >&2 && cat r.html")
    local c = dofile(folder:write("c.lua", SCRIPT:format '"yield", { was = "y" }'))
    assert.same({ yield = true }, c:runs()[6].confirmed)
    assert.is_nil(c:diagnose("yield").suspect)
  end)

  it("is a method of serve, for all of a run's readings by default", function()
    local folder <close> = process.folder()
    slipped(folder):close()
    local request = '{"jsonrpc":"2.0","id":1,"method":"confirm","params":{"id":"run-0006"}}'
    local run = dkjson.decode(folder:output("apolune serve c.lua", request)).result
    assert.same({ "done", { y = true, z = true } }, { run.state, run.confirmed })
  end)

  it("refuses what is no reading", function()
    local c = apo.campaign { factors = { apo.continuous("x", 0, 1) }, responses = { apo.maximize "y" } }
    local run = c:ask()
    assert.error_matches(function() c:confirm(run) end, "run%-0001 has no reading")
    c:tell(run, 1)
    assert.error_matches(function() c:confirm(run, nil, { response = "w" }) end, "the measured response")
    c:exclude(run, "spilt")
    assert.error_matches(function() c:confirm(run) end, "is excluded")
  end)
end)
