local dkjson = require "dkjson"
local process = require "support.process"

local SCRIPT = [[
local apo = require "apolune"
print "printed" io.write "written\n" io.stdout:flush() os.execute "echo echoed; cat"
return apo.campaign {
  file = "c.db",
  factors = { apo.integer("n", 1, 20) },
  responses = { apo.maximize "y" },
  evaluate = function(x) return -(x.n - 7) ^ 2 end,
  strategy = ... == "stuck" and { propose = function() while true do end end } or apo.strategy.bayes { initial = 5 },
}]]

local function request(id, method, parameters)
  return ('{"jsonrpc":"2.0",%s"method":"%s"%s}'):format(
    id and ('"id":%s,'):format(id) or "",
    method,
    parameters and ',"params":' .. parameters or ""
  )
end

---Sends every line at once. Gives the responses, as another parser reads them, and all that came out.
local function serve(lines, arguments)
  local folder <close> = process.folder()
  folder:write("c.lua", SCRIPT)
  local result, responses = folder:run("apolune serve c.lua " .. (arguments or ""), table.concat(lines, "\n")), {}
  assert(result.code == 0, result.err)
  for line in result.out:gmatch "([^\n]*)\n" do
    local response, after = dkjson.decode(line, 1, dkjson.null)
    assert(after == #line + 1, line)
    responses[#responses + 1] = response
  end
  return responses, result
end

describe("apolune serve", function()
  it("hands over no run that lacks only the value of a formula", function()
    local folder <close> = process.folder()
    local cost = 'apo.minimize("cost", { formula = function(x) return 1 / (x.n - 1) end })'
    local script = SCRIPT:gsub('apo.maximize "y"', "%0, " .. cost):gsub("return apo.campaign", "local c = apo.campaign")
    folder:write("c.lua", script .. "\nc:add({ n = 1 }, 5) assert(c:runs()[1].state == 'partial') return c")
    assert.same({}, dkjson.decode(folder:run("apolune serve c.lua", request(1, "take_over")).out).result)
  end)

  it("answers every method, whatever the script prints or reads", function()
    local calls = {
      { "ask", '{"n": 4, "key": null}' },
      { "start", '{"id": "run-0001"}' },
      { "tell", '{"id": "run-0001", "results": {"y": {"below": -30}}}' },
      { "fail", '{"id": "run-0002", "reason": "\\u00b0C \\"high\\"", "kind": "lost"}' },
      { "strike", '{"id": "run-0003"}' },
      { "exclude", '{"id": "run-0004", "reason": "spoilt"}' },
      { "add", '{"settings": {"n": 20}, "results": -169}' },
      { "import", '{"rows": [{"n": 1, "y": -36}]}' },
      { "run", '{"budget": 12}' },
      { "best", "[]" },
      { "predict", '{"settings": {"n": 7}}' },
      { "gains_at_most", '{"amount": 50}' },
      { "should_stop", '{"budget": 12}' },
      { "history", '{"id": "run-0001"}' },
    }
    for _, name in ipairs { "runs", "rows", "pareto", "model", "diagnose", "describe" } do
      calls[#calls + 1] = { name }
    end
    local lines, got = {}, {}
    for i, call in ipairs(calls) do
      lines[i] = request('"' .. call[1] .. '"', call[1], call[2])
    end
    local responses, result = serve(lines)
    for _, response in ipairs(responses) do
      got[response.id] = assert(response.result, dkjson.encode(response))
    end
    assert.equal(#calls, #responses)
    assert.equal("printed\nwritten\nechoed\n", result.err)
    assert.same({ 4, true, "below" }, { #got.ask, got.start.started, got.tell.censored.y })
    assert.same({ '°C "high"', "struck", "excluded" }, { got.fail.reason, got.strike.state, got.exclude.state })
    assert.same({ "run-0005", 1, 15, 3 }, { got.add.id, got.import, #got.runs, #got.history })
    assert.same({ { n = 7 }, "budget", "budget" }, { got.best.settings, got.run.reason, got.should_stop.reason })
    assert.same({ got.best.id, #got.rows, #got.rows }, { got.pareto[1].id, got.model.runs, got.diagnose.count })
    assert.same({ true, 20 }, { got.gains_at_most.proven, got.describe.factors[1].upper })
    assert.near(0, got.predict.y.mean, 5)
  end)

  it("keeps every bit of a number", function()
    local lines, values = {}, { 0.1 + 0.2, 5e-324, -1e100, 2 ^ 53 + 2, 1 / 3, -0.0 }
    for i = #values + 1, 40 do
      values[i] = math.sin(i) * 10.0 ^ (4 * i - 90)
    end
    for i, value in ipairs(values) do
      lines[i] = request(math.maxinteger - i, "add", ('{"settings": {"n": 1}, "results": %.17g}'):format(value))
    end
    local responses = serve(lines)
    for i, value in ipairs(values) do
      assert.equal(math.maxinteger - i, responses[i].id)
      assert.equal(("%a"):format(value), ("%a"):format(responses[i].result.results.y))
    end
  end)

  it("gives an id back as it was written", function()
    for _, id in ipairs { "18446744073709551617", "1.50", '"\\u0041"' } do
      assert.matches('"id":' .. id .. ",", select(2, serve { request(id, "runs") }).out, 1, true)
    end
  end)

  it("refuses what the specification refuses, and carries on", function()
    local cases = {
      { '{"jsonrpc": "2.0", "method": "foobar, "params": "bar", "baz]', -32700 },
      { '{"jsonrpc": "2.0", "method": 1, "params": "bar"}', -32600 },
      { '{"method": "runs", "id": 1}', -32600, 1 },
      { '{"jsonrpc": "2.0", "method": "runs", "id": {}}', -32600 },
      { "[]", -32600 },
      { "null", -32600 },
      { "[1 2]", -32700 },
      { "[01]", -32700 },
      { "[1e999]", -32700 },
      { "[NaN]", -32700 },
      { "{} {}", -32700 },
      { '{"a": 1, "a": 2}', -32700 },
      { '["\\ud800"]', -32700 },
      { '["\255"]', -32700 },
      { "[1]\0", -32700 },
      { ("["):rep(100000), -32700 },
      { "[" .. ("1,"):rep(1000) .. "1]", -32600 },
      { '"' .. ("x"):rep(16 << 20) .. '"', -32600 },
      { request(2, "foobar"), -32601, 2 },
      { request(3, "runs\\u0000"), -32601, 3 },
      { request(4, "ask", "[1]"), -32602, 4 },
      { "\239\187\191" .. request(5, "ask", '{"n": 0}') .. "\r", -32602, 5 },
    }
    local lines = {}
    for i, case in ipairs(cases) do
      lines[i] = case[1]
    end
    local responses = serve(lines)
    assert.equal(#cases, #responses)
    for i, case in ipairs(cases) do
      assert.same({ i, case[2], case[3] or dkjson.null }, { i, responses[i].error.code, responses[i].id })
    end
    assert.matches("limited to 16777216 bytes", responses[18].error.message)
  end)

  it("answers a batch with a batch, and a notification with nothing", function()
    local responses = serve {
      request(nil, "ask"),
      ("[%s,%s]"):format(request(nil, "foobar"), request(nil, "ask")),
      ("[1,%s,%s]"):format(request(nil, "ask"), request("null", "runs")),
    }
    assert.same({ 1, 2 }, { #responses, #responses[1] })
    assert.same({ -32600, 3 }, { responses[1][1].error.code, #responses[1][2].result })
  end)

  it("takes more requests at once than it keeps open", function()
    local lines = {}
    for i = 1, 2500 do
      lines[i] = request(i, "runs")
    end
    local responses = serve(lines)
    assert.same({ 2500, 2500 }, { #responses, responses[2500].id })
  end)

  it("cancels a request, and ends one at its deadline or the time limit", function()
    local lines = { request(1, "ask"), request(2, "cancel", '{"id": 1}'), request(3, "ask", '{"deadline": 0.01}') }
    local responses = serve(lines, "stuck")
    assert.same({ true, -32003, -32009 }, { responses[1].result, responses[2].error.code, responses[3].error.code })
    assert.matches("c.lua:8: out of time", serve({ lines[1] }, "stuck --time-limit 1")[1].error.message)
  end)

  it("fails at once on a script that does not load", function()
    local folder <close> = process.folder()
    folder:write("c.lua", "error 'no rig'")
    assert.same({ code = 1, out = "", err = "apolune: c.lua:1: no rig\n" }, folder:run "apolune serve c.lua")
    assert.equal(2, folder:run("apolune serve c.lua --time-limit soon").code)
  end)
end)
