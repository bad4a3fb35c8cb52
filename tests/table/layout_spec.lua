local apo = require "apolune"
local process = require "support.process"

local function read(text)
  local folder <close> = process.folder()
  return (apo.read_table(folder:write("t.csv", text)))
end

local RUNS = "entry,t,m,y\n1,40,10,20\n2,60,30,45\n3,80,20,70\n4,100,50,56\n"
local LEVELS = "ligand,t,y\nXPhos,40,20\nSPhos,60,45\nXPhos,80,70\nSPhos,100,56\n"
local CORNERS = "-1,-1,10\n1,-1,20\n-1,1,30\n1,1,40\n"

describe("a table's header", function()
  for form, text in pairs {
    ["a blank first cell"] = ",ligand,base,yield\nA1,PCy3,KOH,n.d.\nA2,SPhos,DBU,41\nA3,SPhos,TEA,55\n",
    ["a blank inner cell"] = "ligand,,base,yield\nPCy3,x,KOH,n.d.\nSPhos,y,DBU,41\nSPhos,z,TEA,55\n",
    ["a blank last cell"] = "ligand,base,yield,\nPCy3,KOH,failed,cloudy\nSPhos,DBU,41,\nSPhos,TEA,55,\n",
    ["a title and units"] = "Screen 4\nligand,t,yield\n,°C,%\nPCy3,20,3\nSPhos,30,41\nSPhos,40,55\n",
    ["numbers in its title"] = "Operator,Kim,\nPlate,4,\nligand,t,yield\nPCy3,20,3\nSPhos,30,41\nSPhos,40,55\n",
    ["a blank cell above units"] = ",t,yield\nunit,°C,%\nA1,20,3\nA2,30,41\nA3,40,55\n",
  } do
    it("is found with " .. form, function()
      local rows = read(text)
      assert.same({ 3, 41 }, { #rows, rows[2].yield })
    end)
  end
end)

describe("tables that were pasted under each other", function()
  it("are one table", function()
    assert.same(read(RUNS), read((RUNS:gsub("\n3", "\n\u{FEFF}Entry,T,m,y\n3"))))
    assert.same({ { t = 40, y = 2 }, { t = 60, y = 3 } }, read "t,y\n°C,%\n40,2\n\nt,y\n°C,%\n60,3\n")
  end)

  it("must have the same units", function()
    assert.error_matches(function() read "t,y\n°C,%\n40,2\nt,y\nK,%\n333,3\n" end, "line 5: these are not the units")
  end)
end)

describe("a row of units", function()
  it("is no run", function()
    for _, units in ipairs { ",°C,min,%", "-,[K],[mol/L],[-]", ",(rods),,", "-,-,,-", "Units,deg C,mL min-1,mol%" } do
      assert.same(read(RUNS), read((RUNS:gsub("\n", "\n" .. units:gsub("%%", "%%%%") .. "\n", 1))))
    end
  end)

  it("is not seen in a run without numbers", function()
    for _, run in ipairs { "XPhos,rt,trace", ",rt,nd", "K,N/A,ND", "PCy3,rt,nm", ",,(lost)" } do
      assert.equal(5, #read((LEVELS:gsub("\n", "\n" .. run .. "\n", 1))), run)
    end
  end)
end)

describe("a row that sums up others", function()
  for _, foot in ipairs {
    "Total,280,110,191",
    "Grand total:,,,999",
    "Mittelwert,70,27.5,47.75\nStabw,25.8,17.1,21.1",
    "Mean ± SD,,,48 ± 21",
    "Min,40,10,20\nMax,100,50,70\nn,4,4,4",
    "Best,,,70",
    "Median,70,25,50.5",
    "Yhteensä,280,110,191",
    "Keskiarvo,70,28,48",
    ",280,110,191",
    ",,,47.75\n,,,21.1",
    "\n10,280,110,191",
  } do
    it("is left out: " .. foot:gsub("\n", " / "), function() assert.same(read(RUNS), read(RUNS .. foot)) end)
  end

  it("is left out among levels, and between groups", function()
    assert.same(read(LEVELS), read(LEVELS .. "Average,70,47.8\nSD,25.8,21.1\nMax,100,70\n"))
    assert.same(read(LEVELS), read((LEVELS:gsub("\n", "\nMean,70,47.75\n", 1))))
    assert.equal(5, #read(RUNS .. ",280,110,191\n5,30,10,11\n"))
    assert.equal(5, #read(RUNS .. ",280,110,191\nx5,rt,,failed\n"))
    assert.equal(3, #read "t,y,note\n40,20,\n60,45,cloudy\n80,70,\n60,45,Mean\n")
    assert.equal(2, #read "n,t,y\n1,40,20\n2,60,45\n,100,65\n")
    assert.equal(4, #read "s,y\nA,1\nA,4\nA Total,5\nB,2\nB,7\nB Total,9\nGrand Total,14\n")
    assert.equal(4, #read "n,y\n1,1\n2,4\nMean,2.5\n3,2\n4,7\nMean,4.5\n")
  end)

  it("is refused where it could be a run", function()
    for _, text in ipairs {
      "t,y\n40,20\n60,45\n80,70\n100,56\n280,191\n",
      "t,y\n40,20\n60,45\n80,70\n100,56\n70,47.75\n",
      LEVELS .. "Total,1,2\n",
      LEVELS .. "Átlag,70,47.8\n",
      "entry,t,c,y\n1,40,1,10\n2,60,1,30\n3,40,3,12\n4,60,3,28\ncentre,50,2,20\n",
      RUNS .. "Std,33,3,12\n5,20,10,8\n",
      "well,y\nA1,3\nA2,5\nA3,9\nA4,2\nStd,4\n",
    } do
      assert.error_matches(function() read(text) end, "line 6.* looks like a total or mean")
    end
  end)

  it("is not seen in centre runs, or in levels that are named like one", function()
    for _, text in ipairs {
      "a,b,y\n" .. CORNERS .. "0,0,25\n",
      "a,b,y\n" .. CORNERS .. "0,0,\n",
      "pooling,width,loss\nmean,8,0.5\nsum,8,0.7\nmax,8,0.6\nmean,16,0.4\nsum,16,0.9\n",
      "medium,t,y\nMedia 1,30,5\nMedia 2,30,7\nMedia 3,30,9\nMedia 4,37,8\nMedia 5,37,3\n",
      "speed,t,y\nmin,30,5\nlow,40,7\nmid,50,9\nhigh,60,11\nmax,60,11\n",
      "grade,t,y\npoor,30,5\ngood,40,7\naverage,35,6\npoor,60,11\naverage,60,2\n",
    } do
      assert.equal(5, #read(text), text)
    end
  end)

  it("is not seen in seeded tables of runs", function()
    local random = apo.random(1)
    for _ = 1, 300 do
      local lines, count = { "entry,a,b,y" }, 3 + random(10)
      for i = 1, count do
        lines[i + 1] = ("%d,%d,%d,%d"):format(i, random(3) - 2, random(3) - 2, random(6))
      end
      assert.equal(count, #read(table.concat(lines, "\n")))
    end
  end)
end)
