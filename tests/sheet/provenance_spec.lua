-- Whose sheet it is, and which of its cells were edited.
local apo = require "apolune"
local lab = require "support.lab"
local process = require "support.process"

describe("a sheet", function()
  local folder
  before_each(function() folder = process.folder() end)
  after_each(function() folder:__close() end)

  local function script(factors)
    local text = 'local apo = require "apolune" local C = apo.continuous '
      .. 'return apo.campaign { file = "c.db", factors = { %s }, responses = { apo.maximize "y" } }'
    folder:write("c.lua", text:format(factors))
  end
  local function refused(message)
    local bytes, result = folder:read "c.db", folder:run "apolune tell c.lua f.csv"
    assert.matches(message, result.err, 1, true)
    assert.is_true(result.code == 1 and bytes == folder:read "c.db")
  end
  local function fill(from, edit)
    return lab.fill(folder, from, "f.csv", function(row, i)
      row.y = i
      if edit then edit(row, i) end
    end)
  end
  local function preview() return folder:output "apolune tell c.lua f.csv --dry-run" end
  local STEPPED = 'C("t", 30, 110, { step = 1 }), C("u", 0, 8, { step = 0.5 })'

  it("of a copy is taken until the copy gives an id to other settings, however close", function()
    script(STEPPED)
    folder:output [[apolune ask c.lua -n 3 && mkdir copy && cp c.lua c.db copy &&
      apolune ask c.lua --pin t=50 u=1 && apolune ask copy/c.lua -o same.csv &&
      apolune ask copy/c.lua --pin t=51 u=1 -o other.csv]]
    fill "other.csv"
    refused "line 5: by its check cell, this row was not issued for this campaign's run-0004"
    fill("other.csv", function(row)
      row.t, row.u = nil, nil
    end)
    refused "by its check cell"
    fill "same.csv"
    assert.equal("Recorded: 3 told.\n", folder:output "apolune tell c.lua f.csv")
  end)

  it("keeps its check cells true through edits and a new definition", function()
    script 'C("t", 30, 110), C("u", 0, 8)'
    folder:output "apolune ask c.lua -n 4 -o p.csv"
    script 'C("heat", 30, 120, { was = "t" }), C("u", 0, 8), C("v", 0, 1, { earlier = 0 })'
    fill("p.csv", function(row, i) row.u = i == 1 and math.sqrt(row.u + 1) or row.u end)
    assert.matches("4 told, 1 with edited settings", folder:output "apolune tell c.lua f.csv")
    assert.matches("nothing new", folder:output "apolune tell c.lua f.csv")
  end)

  it("without check cells is refused if a setting looks planned, and taken if it looks typed or read back", function()
    script 'C("t", 30, 110), C("u", 0, 8)'
    folder:output "apolune ask c.lua -n 4 -o p.csv"
    local function with(edit)
      fill("p.csv", function(row, i)
        row.check, row.t = nil, i == 2 and edit(row.t) or row.t
      end)
    end
    with(function(t) return t > 70 and 10 * math.pi or 30 * math.pi end)
    refused "looks like no edit by hand"
    for _, edit in ipairs {
      function() return 71.25 end,
      function(t) return t + 5 end,
      function(t) return t * 0.9 end,
      function(t) return t + math.pi / 10 end,
    } do
      with(edit)
      assert.matches("4 told, 1 with edited settings", preview())
    end
    fill("p.csv", function(row, i)
      row.check, row.t = nil, i == 1 and row.t + math.pi / 10 or i == 2 and (row.t > 70 and 30 or 110) or row.t
    end)
    refused "looks like no edit by hand"
  end)

  it("without check cells is refused if most rows are at other steps of two factors", function()
    script(STEPPED)
    folder:output "apolune ask c.lua -n 4 -o p.csv"
    local function shift(row)
      row.t, row.u = row.t + (row.t > 70 and -4 or 4), row.u + (row.u > 4 and -0.5 or 0.5)
    end
    fill("p.csv", shift)
    assert.matches("4 with edited settings", preview())
    fill("p.csv", function(row) row.check = shift(row) end)
    refused "most rows have quite other settings"
  end)

  it("is not edited by a spreadsheet's rounding, at any size", function()
    script 'C("a", 1e16, 1e18), C("b", 1e-25, 1e-9, { log = true }), C("c", -5, 5)'
    folder:output "apolune ask c.lua -n 40 -o p.csv"
    local rows = apo.read_table(folder:path "p.csv")
    for _, form in ipairs { "%.2E", "%.5E", "%.15g", "%.9g" } do
      local lines = { "id,a,b,c,y" }
      for i, row in ipairs(rows) do
        lines[i + 1] = ("%s,F,F,F,F"):gsub("F", function() return form end):format(row.id, row.a, row.b, row.c, row.a)
      end
      folder:write("f.csv", table.concat(lines, "\n"))
      assert.matches("Would record: 40 told%.\n", preview())
    end
    lab.fill(folder, "p.csv", "exact.csv", function(row) row.y = row.a end)
    assert.matches("nothing new", folder:output "apolune tell c.lua exact.csv && apolune tell c.lua f.csv")
  end)

  it("is edited by a change in the last digit", function()
    script 'C("a", 1e16, 1e18), apo.integer("n", 0, 10000000), C("t", 30, 110)'
    folder:output "apolune ask c.lua && apolune ask c.lua --pin a=1.234e16 n=2500001 t=73.2847"
    for _, cells in ipairs { "1.24E+16,,", "1.2E+16,,", ",2500000,", ",2500002,", ",,73.3", ",,73.2848" } do
      folder:write("f.csv", "id,y,a,n,t\nrun-0002,1," .. cells)
      assert.matches("1 with edited settings", preview())
    end
  end)

  it("has all its bad cells named at once", function()
    script(STEPPED)
    folder:output "apolune ask c.lua -n 3"
    folder:write("f.csv", "id,t,u,y\nrun-0001,hot,,high\nrun-0002,,,5\nrun-0099,,,1\n,40,some,low\n,40,,3\n")
    for _, cell in ipairs { '"hot"', '"high"', '"run-0099"', '"some"', '"low"', "line 6" } do
      refused(cell)
    end
    folder:write("f.csv", "t,u,y\n" .. ("40,1,high\n"):rep(500))
    assert(#folder:run("apolune tell c.lua f.csv").err < 5000)
  end)

  it("draws a remark if it has fractions after percentages, or the reverse", function()
    script(STEPPED)
    folder:write("percent.csv", "t,u,y\n40,1,0\n50,2,35\n60,3,61\n70,4,80\n")
    folder:write("fraction.csv", "t,u,y\n45,1,0.2\n55,2,0.5\n65,3,0.7\n")
    folder:write("poor.csv", "t,u,y\n30,1,0\n31,2,0.5\n32,3,4\n")
    local function remarks(sheet) return folder:run("apolune tell c.lua " .. sheet).err end
    remarks "percent.csv"
    assert.not_matches("look like", remarks "poor.csv --dry-run")
    assert.matches("the 3 new readings of y look like fractions", remarks "fraction.csv --dry-run")
    assert.matches("the 3 new readings of y look like fractions", remarks "fraction.csv")
    folder:output "rm c.db && apolune tell c.lua fraction.csv"
    assert.matches("the 4 new readings of y look like percentages", remarks "percent.csv")
  end)
end)
