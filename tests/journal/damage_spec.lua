local apo = require "apolune"
local campaigns = require "support.campaigns"
local process = require "support.process"

describe("a damaged campaign file", function()
  local function field(name, value) return ("UPDATE field SET value = %s WHERE name = '%s'"):format(value, name) end
  local function defined(from, to) return field("definition", ("replace(value, '%s', '%s')"):format(from, to)) end

  it("is refused at the entry that has the wrong shape", function()
    local folder <close> = process.folder()
    local campaign = campaigns.new { file = folder:path "c.db", responses = { apo.maximize("y", { max = 9 }) } }
    campaign:tell(campaign:ask(), 1, { sd = 0.5 })
    for sql, entry in pairs {
      [defined('"maximize"', "7")] = 1,
      [defined('"name":"x"', '"name":"y"')] = 1,
      [defined('"max":9', '"max":[]')] = 1,
      [defined('"seed"', '"preference":{"kind":"x"},"seed"')] = 1,
      [field("batch", "0.5")] = 2,
      ["INSERT INTO field VALUES (2, 'details', 'well', 'top left')"] = 2,
      [field("x", "'warm'")] = 2,
      ["UPDATE field SET value = 'wide' WHERE section = 'sd'"] = 3,
      ["UPDATE entry SET kind = 'failed' WHERE number = 3"] = 3,
    } do
      local result = folder:run(("cp c.db d.db && sqlite3 d.db %s && apolune status d.db"):format(process.quote(sql)))
      assert.matches(("it is damaged: entry %d cannot be understood"):format(entry), result.err)
    end
  end)
end)
