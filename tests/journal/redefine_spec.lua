-- Changing the script midway, and the journal's hashes and view.
local apo = require "apolune"
local campaigns = require "support.campaigns"
local process = require "support.process"
local tables = require "apolune.base.tables"
local pluck, refuses = campaigns.pluck, campaigns.refuses

describe("a campaign on file", function()
  local folder
  local function open(factors, responses, more)
    local options = {
      file = folder:path "c.db",
      factors = factors,
      responses = responses or { apo.maximize("y", { unit = "%" }) },
      who = "AB",
    }
    return apo.campaign(tables.copy(options, more))
  end
  local t, base = apo.continuous("t", 20, 80, { unit = "°C" }), apo.categorical("base", { "DBU", "KOH", "it's" })
  local function react(x) return (x.base == "KOH" and 30 or 10) + x.t / 10 end

  ---The view is for readers without apolune, and must say what the campaign does.
  local function check_view(c)
    folder:output "sqlite3 -header -csv c.db 'SELECT * FROM runs' > view.csv"
    local rows, runs = apo.read_table(folder:path "view.csv"), c:runs()
    assert.equal(#runs, #rows)
    for i, run in ipairs(runs) do
      assert.same({ run.id, run.state, run.batch }, { rows[i].id, rows[i].state, rows[i].batch })
      for _, values in ipairs { run.settings, run.results } do
        for name, value in pairs(values) do
          local cell = rows[i][name]
          assert(cell == value or cell == "<" .. value or math.abs(cell - value) < 1e-9, name)
        end
      end
    end
  end

  before_each(function()
    folder = process.folder()
    campaigns.rounds(open { t, base }, 8, react)
  end)
  after_each(function() folder:__close() end)

  it("has a view that follows every kind of entry", function()
    local c = open({ t, base }, { apo.maximize("y", { unit = "%" }), apo.limit('odd "name"', { max = 5 }) })
    local runs, both = c:ask(9), { y = 1, ['odd "name"'] = apo.below(0.5) }
    c:tell(runs[1], both, { actual = { t = 33 } })
    c:tell(runs[1], { y = 2 }, { correct = "typo" })
    c:fail(runs[2])
    c:fail(runs[3], "dropped", { kind = "lost" })
    c:tell(runs[4], both)
    c:tell(runs[4], { y = 0 / 0 }, { correct = "was solid" })
    c:exclude(runs[5], "wrong vial")
    c:tell(runs[5], both)
    c:strike(runs[6])
    c:start(runs[7])
    c:tell(runs[8], { y = 3 })
    c:fail(runs[8], "no purity", { kind = "lost" })
    c:add({ t = 1, base = "DBU" }, both, { related = "other" })
    check_view(c)
  end)

  it("takes a wider range and a new level, shows the difference and records it with the next write", function()
    local function wider()
      return open {
        apo.continuous("t", 20, 120, { unit = "°C" }),
        apo.categorical("base", { "TEA", "DBU", "KOH", "it's" }),
      }
    end
    local bytes, c = folder:read "c.db", wider()
    assert.same({ 'factor "t": upper was 80 and is now 120', 'factor "base": the level "TEA" is new' }, c.changes)
    assert.is_true(bytes == folder:read "c.db")
    campaigns.rounds(c, 4, react)
    assert(c:best().settings.t > 100 and c:best().settings.base == "KOH")
    assert.same({}, wider().changes)
    local defined = c:history()[18]
    assert.same(
      { "defined", "AB", table.concat(c.changes, "\n") },
      { defined.kind, defined.details.who, defined.details.changes }
    )
  end)

  it("retires a level, learns from its runs, and takes it back", function()
    local pending = open({ t, base }):ask()
    assert.equal("KOH", pending.settings.base)
    local limits = { DBU = 70, ["it's"] = 70 }
    local c = open(
      { t, apo.categorical("base", { "DBU", "it's" }) },
      nil,
      { constraints = { function(x) return apo.at_most(x.t, limits[x.base]) end } }
    )
    assert.equal('factor "base": the level "KOH" is retired; pending with it: ' .. pending.id, c.changes[1])
    c:tell(pending, react(pending.settings))
    assert.equal(9, c:model().gp.count)
    for _, x in ipairs(campaigns.rounds(c, 3, react)) do
      assert.are_not.equal("KOH", x.base)
    end
    assert.are_not.equal("KOH", c:best().settings.base)
    assert.equal("KOH", open({ t, base }):best().settings.base)
  end)

  it("takes a new factor with its earlier value, and a new response that can be told late", function()
    refuses('"hours" is new; give its value so far', open, { t, base, apo.integer("hours", 1, 9) })
    local factors = { t, base, apo.integer("hours", 1, 9, { earlier = 2 }) }
    local c = open(factors, { apo.maximize("y", { unit = "%" }), apo.limit("z", { max = 1 }) })
    assert.same({ 2, "partial" }, { c:runs()[1].settings.hours, c:runs()[1].state })
    c:tell("run-0001", { z = 0.5 })
    c:add({ t = 50, base = "DBU", hours = 7 }, { y = 1, z = 0 })
    assert.equal("run-0001", c:best().id)
    check_view(c)
    assert.matches("hours%s+2", folder:output "apolune status c.db")
    refuses('"hours" is gone, but the runs differ in it', open, { t, base })
  end)

  it("renames factors, levels and responses", function()
    local before = open({ t, base }):runs()
    local function renamed()
      local levels = apo.categorical("base", { "DBU", "potash", "it's" }, { renamed = { KOH = "potash" } })
      return open(
        { apo.continuous("heat", 20, 80, { unit = "°C", was = "t" }), levels },
        { apo.maximize("yield", { unit = "%", was = "y" }) }
      )
    end
    local c = renamed()
    assert.equal(3, #c.changes)
    c:tell(c:ask(), 1)
    for i, run in ipairs(before) do
      local now = renamed():runs()[i]
      assert.same({ heat = run.settings.t, base = run.settings.base:gsub("KOH", "potash") .. "" }, now.settings)
      assert.same({ { yield = run.results.y }, now.settings }, { now.results, now.suggested })
    end
    check_view(c)
  end)

  it("refuses what would change the meaning of stored values", function()
    local bytes = folder:read "c.db"
    refuses('unit was "°C" and is now "K"', open, { apo.continuous("t", 293, 353, { unit = "K" }), base })
    refuses('unit was "%" and is now nil', open, { t, base }, { apo.maximize "y" })
    refuses("cannot be an integer, since run-0001", open, { apo.integer("t", 20, 80, { unit = "°C" }), base })
    refuses('kind was "categorical"', open, { t, apo.integer("base", 1, 3) })
    refuses("if it is renamed, give its former name", open, { t, base }, { apo.maximize "yield" })
    assert.is_true(bytes == folder:read "c.db")
  end)

  it("remembers what was left out, so that it cannot come back as something else", function()
    local y, hours = apo.maximize("y", { unit = "%" }), apo.integer("hours", 1, 9, { earlier = 2 })
    open({ t, base, hours }, { y, apo.limit("mass", { max = 900, unit = "mg" }) }):tell("run-0001", { mass = 700 })
    open({ t, base }):ask()
    refuses('once there in the unit "mg"', open, { t, base }, { y, apo.limit("mass", { max = 1, unit = "g" }) })
    refuses("was 2 when it was left out", open, { t, base, apo.integer("hours", 1, 9, { earlier = 3 }) })
    refuses("cannot be renamed", open, { t, base }, { apo.maximize("mass", { unit = "%", was = "y" }) })
    assert.equal(
      700,
      open({ t, base, hours }, { y, apo.limit("mass", { max = 900, unit = "mg" }) }):best().results.mass
    )
  end)

  it("keeps a new formula's values on file, and a level's name for its own time", function()
    local levels = { "DBU", "potash", "it's" }
    open({ t, apo.categorical("base", levels, { renamed = { KOH = "potash" } }) }):ask()
    levels[4] = "KOH"
    local price = apo.minimize("price", { formula = function(x) return x.t end })
    local c = open({ t, apo.categorical("base", levels) }, { apo.maximize("y", { unit = "%" }), price })
    c:add({ t = 30, base = "KOH" }, 1)
    check_view(c)
    assert.matches("no other beats", folder:output "apolune status c.db")
  end)

  it("takes in what a process with the old script wrote before the change was on file", function()
    local old, new = open { t, base }, open { t, base, apo.integer("hours", 1, 9, { earlier = 2 }) }
    old:add({ t = 21, base = "DBU" }, 5)
    assert.same({ t = 21, base = "DBU", hours = 2 }, new:runs()[9].settings)
    new:add({ t = 21, base = "DBU", hours = 5 }, 6)
    refuses('"hours" is gone', old.ask, old)
  end)

  it("keeps what was suggested, set and corrected apart, with who and why", function()
    local c = open { t, base }
    local run = c:ask()
    c:tell(run, 85.0, { actual = { t = 25 } })
    c:tell(run, 58.0, { correct = "swapped digits" })
    local history = c:history(run)
    assert.same({ "proposed", "measured", "corrected" }, pluck(history, "kind"))
    assert.same({ run.settings.t, 25, 85 }, { history[1].settings.t, history[2].settings.t, history[2].results.y })
    assert.matches(
      "Z  run%-0009 corrected y = 58 by AB: swapped digits\n$",
      folder:output "apolune history c.db run-0009"
    )
  end)

  it("has hashes that another program can compute, and that show any alteration", function()
    local entry, bytes = open({ t, base }):history()[3], folder:read "c.db"
    local y = ("r%016x"):format(string.unpack("i8", string.pack("d", entry.results.y)))
    local items =
      { open({ t, base }):history()[2].seal.hash, "3", entry.time, "measured", "run-0001", "results", "y", y }
    for i, item in ipairs(items) do
      items[i] = #item .. ":" .. item
    end
    assert.equal(entry.seal.hash, folder:output("sha256sum", table.concat(items)):sub(1, 64))
    local hash = folder:output("apolune verify c.db"):match "^17 entries, with the hash (%x+)\nEvery hash agrees"
    for change, message in pairs {
      ["UPDATE field SET value = value + 1e-9 WHERE entry = 5 AND section = 'results'"] = "altered at entry 5",
      ["UPDATE entry SET time = '2020' WHERE number = 2"] = "altered at entry 2",
      ["DELETE FROM field WHERE entry = 9 AND section = 'seal'"] = "altered at entry 9",
      ["DELETE FROM field WHERE entry = 17; DELETE FROM entry WHERE number = 17"] = "cut short",
    } do
      folder:write("c.db", bytes)
      folder:output("sqlite3 c.db", change)
      local result = folder:run("apolune verify c.db --expect " .. hash)
      assert.equal(1, result.code)
      assert.matches(message, result.err)
    end
  end)
end)
