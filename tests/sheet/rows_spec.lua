-- Rows without an id: replicates, repeats and corrections.
local apo = require "apolune"
local process = require "support.process"

describe("rows without an id", function()
  local folder, campaign
  local function new()
    return apo.campaign {
      factors = { apo.continuous("t", 30, 110) },
      responses = { apo.maximize "y", apo.minimize("cost", { formula = function(x) return x.t end }) },
    }
  end
  before_each(function()
    folder, campaign = process.folder(), new()
  end)
  after_each(function() folder:__close() end)

  local WAYS = {
    tell_sheet = function(path, options) return #campaign:tell_sheet(path, options).added end,
    import = function(path, options) return campaign:import(apo.read_table(path), options) end,
  }
  for way, add in pairs(WAYS) do
    local function added(text, options)
      folder:write("t.csv", (text:gsub(" ", "\n")))
      return add(folder:path "t.csv", options)
    end

    it(way .. " tells replicates apart by their other cells", function()
      assert.equal(3, added "entry,t,y 1,110,42 2,110,47.6 3,60,32.6")
      assert.equal(3, added "entry,t,y 4,110,42 5,110,45.4 6,60,14")
      assert.equal(0, added "entry,t,y 4,110,42 5,110,45.4 6,60,14")
      assert.equal(1, added "entry,t,y 7,110,42 1,110,42")
    end)

    it(way .. " knows a table that was saved again, rearranged, widened or cut", function()
      assert.equal(2, added "entry,date,t,y,note,cost 1,2027-01-02,40,5,, 2,2027-01-02,40,5,Dark,")
      for _, text in ipairs {
        "Y,note,t,ENTRY 5.0,dark,40.0,2.0 5,,4E+01,1.0",
        "entry;date;t;y 1,0;02.01.27;40,0;5 2,0;02.01.27;40;5",
        "entry,date,t,y,note,by,cost 1,1/2/2027,40,5,late,AB,40 2,1/2/2027,40,5,Dark,CD,40",
        "t,y 40,5 40,5",
      } do
        assert.equal(0, added(text), text)
      end
      assert.equal(1, added "entry,date,t,y 1,2027-02-01,40,5")
    end)

    it(way .. " corrects the very row whose result changed, given a reason", function()
      added "entry,t,y 1,40,5 2,40,6 3,40,7"
      for _, text in ipairs { "entry,t,y 1,40,7 2,40,6 4,40,5", "entry,t,y,by 1,40,7,AB" } do
        assert.error_matches(function() added(text) end, "run%-0001 already has y = 5, not 7")
      end
      assert.equal(1, added("entry,t,y 1,40,7 2,40,6 4,40,5", { correct = "integrated again" }))
      assert.equal(0, added "entry,t,y 1,40,5" + added "entry,t,y 1,40,7")
      assert.same({ 7, 6, 7, 5 }, require("support.campaigns").pluck(campaign:rows(), "y"))
    end)

    it(way .. " takes a cell that many rows share for no name", function()
      added "by,t,y AB,40,5 AB,50,6"
      assert.equal(1, added "by,t,y AB,40,7")
      added "entry,by,t,y 1,CD,60,5 2,CD,70,6"
      assert.equal(1, added "by,t,y CD,60,7")
    end)

    it(way .. " knows runs that were stored without other cells", function()
      added "t,y 40,5 50,6"
      assert.equal(1, added "entry,t,y 1,40,5 2,50,6 3,40,5")
      assert.equal(0, added "entry,t,y 3,40,5 1,40,5 2,50,6")
    end)

    it(way .. " reads units and words for a missing cell, and leaves out totals", function()
      campaign = apo.campaign {
        factors = { apo.continuous("t", 30, 110, { unit = "°C" }), apo.categorical("by", { "NA", "AB" }) },
        responses = { apo.maximize "y", apo.minimize "z" },
      }
      assert.error_matches(function() added "t,by,y,z K,,, 350,AB,1,2 360,AB,3,4" end, "is not in °C")
      assert.equal(3, added "entry,t,by,y,z 1,40°C,NA,5,NaN 2,50,AB,6,2 3,60,AB,8,1 Total,150,,19,3")
      local first = campaign:runs()[1]
      assert.same({ { t = 40, by = "NA" }, { y = 5 } }, { first.settings, first.results })
    end)

    it(way .. " records each entry of a log once, from any overlapping parts of it", function()
      local random, log, seen, count = apo.random(3), {}, {}, 0
      for i = 1, 60 do
        log[i] = ("%d,%d,%d"):format(i, 40 + 10 * (random() * 2 // 1), random() * 3 // 1)
      end
      for _ = 1, 25 do
        local lines, fresh = { "entry,t,y" }, 0
        for i, line in ipairs(log) do
          if random() < 0.15 then
            table.insert(lines, 2 + random() * #lines // 1, line)
            fresh, seen[i] = fresh + (seen[i] and 0 or 1), true
          end
        end
        assert.equal(fresh, added(table.concat(lines, " ")))
        count = count + fresh
      end
      assert.equal(count, #campaign:runs())
    end)
  end

  it("draw a note if only another cell tells them from a run", function()
    folder:write("a.csv", "t,y,note\n40,5,very dark\n")
    folder:write("b.csv", "t,y,note\n40,5,very\u{A0}dark\n40,5,pale\n")
    folder:write("c.csv", "t,y,note\n40,5,black\n")
    assert.same({}, campaign:tell_sheet(folder:path "a.csv").notes)
    assert.same({}, campaign:tell_sheet(folder:path "b.csv").notes)
    assert.matches("line 2 has the settings and results of run", campaign:tell_sheet(folder:path "c.csv").notes[1])
    assert.equal(3, #campaign:runs())
  end)

  it("cannot give a share of 1 in percent", function()
    campaign = apo.campaign { factors = { apo.continuous("share", 0, 1) }, responses = { apo.maximize "y" } }
    assert.error_matches(function() campaign:import { { share = "50%", y = 1 } } end, "could be 50 or 0.5")
  end)

  it("are known after a spreadsheet has cut them to 15 digits", function()
    local t = 40.00000000004999999
    for _, value in ipairs { t, t - 1e-14, t + 1e-14 } do
      campaign = new()
      campaign:import { { t = value, y = 1 } }
      assert.equal(0, campaign:import { { t = tonumber(("%.15g"):format(value)), y = 1 } })
    end
  end)

  it("have all their bad cells named by import, which adds none", function()
    local rows = { { t = 40, y = 1 }, { t = "hot", y = "high" }, { t = 50, y = "low" }, { y = 2 } }
    local _, message = pcall(campaign.import, campaign, rows)
    for _, part in ipairs { '"hot"', '"high"', '"low"', "row 4" } do
      assert.matches(part, message, 1, true)
    end
    assert.equal(0, #campaign:runs())
  end)
end)
