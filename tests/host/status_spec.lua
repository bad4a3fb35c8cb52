local dkjson = require "dkjson"
local process = require "support.process"

local INVALID, MEMORY, STORE, SCRIPT = -32602, -32002, -32005, -32006

local WORDS = {
  "x.lua:3: wet",
  "not enough memory",
  "cannot use THF: wet",
  "c.db is being run already; only one may at a time",
  "the deadline passed before a run was found",
  "the numbers are too large or too small to compute with",
  "interrupted",
  "\nNot recorded: nothing",
}

---The error of each call to a campaign with further options.
local function errors_of(options, calls)
  local folder <close> = process.folder()
  local script = [[local apo = require "apolune"
    local words = require("apolune.base.json").decode %q
    return apo.campaign { factors = { apo.categorical("s", { "a", "b" }) }, responses = { apo.maximize "y" }, %s }]]
  folder:write("c.lua", script:format(dkjson.encode(WORDS), options))
  local lines, errors = {}, {}
  for i, call in ipairs(calls) do
    lines[i] = dkjson.encode { jsonrpc = "2.0", id = i, method = call[1], params = call[2] }
  end
  for line in folder:run("apolune serve c.lua", table.concat(lines, "\n")).out:gmatch "[^\n]+" do
    local response = dkjson.decode(line)
    errors[response.id] = response.error or {}
  end
  assert.equal(#calls, #errors)
  return errors
end

local function ask_error(body)
  return errors_of(("strategy = { propose = function(_, c) %s end }"):format(body), { { "ask" } })[1]
end

describe("the status of an error", function()
  it("is that of a wrong parameter, whatever the parameter says", function()
    local calls = {}
    for _, text in ipairs(WORDS) do
      calls[#calls + 1] = { "add", { settings = { s = text }, results = 1 } }
      calls[#calls + 1] = { "import", { rows = { { s = text, y = 1 } } } }
      calls[#calls + 1] = { "import", { rows = { { s = text, y = 1 }, { s = "a", y = text } } } }
      calls[#calls + 1] = { "strike", { id = text } }
      calls[#calls + 1] = { "tell_sheet", { path = text } }
      calls[#calls + 1] = { "ask", { pin = { s = text } } }
      calls[#calls + 1] = { "run", { budget = text } }
    end
    for _, each in ipairs(errors_of("evaluate = print", calls)) do
      assert.equal(INVALID, each.code, each.message)
    end
  end)

  it("is that of a script, whatever the script raises", function()
    local raise = "function() error(table.remove(words, 1), 0) end"
    for method, option in pairs {
      ask = "strategy = { propose = " .. raise .. " }",
      run = "budget = 1, repeatable = true, evaluate = " .. raise,
    } do
      local calls = {}
      for i in ipairs(WORDS) do
        calls[i] = { method }
      end
      for i, each in ipairs(errors_of(option, calls)) do
        assert.same({ code = SCRIPT, message = WORDS[i] }, each)
      end
    end
  end)

  it("blames a script for what its functions return, and for its own bad calls", function()
    assert.equal(SCRIPT, ask_error("return { { s = 'c' } }").code)
    assert.equal(SCRIPT, ask_error("apo.continuous('t', 1, 0)").code)
    assert.equal(SCRIPT, ask_error("error {}").code)
    assert.equal(SCRIPT, errors_of("budget = 1, evaluate = function() end", { { "run" } })[1].code)
  end)

  it("survives a script that catches it as a string, meets other errors, and raises it again", function()
    local again = [[local _, caught = pcall(%s)
      assert(type(caught) == "string")
      pcall(apo.continuous)
      error(caught, 0)]]
    local open =
      "apo.campaign, { file = 'c.lua', factors = { apo.integer('n', 1, 2) }, responses = { apo.maximize 'y' } }"
    assert.equal(STORE, ask_error(again:format(open)).code)
    assert.equal(MEMORY, ask_error(again:format "string.rep, 'x', (1 << 31) - 2").code)
  end)
end)
