local apo = require "apolune"
local designs = require "support.designs"
local process = require "support.process"

describe("apolune design", function()
  it("writes the library's design as a sheet, and its aliases and power beside it", function()
    local folder <close> = process.folder()
    local factors = "temp=60..100:5 'Pd load=0.1..10' time=1,4 base=K2CO3,=DBU --log 'Pd load' --effect 5 --sd 2"
    local result = folder:run(
      ("apolune design fractional %s --runs 8 --blocks 2 --center-points 2 --seed 3 --response yield"):format(factors)
    )
    local design = apo.doe.fractional {
      factors = {
        apo.continuous("temp", 60, 100, { step = 5 }),
        apo.continuous("Pd load", 0.1, 10, { log = true }),
        apo.discrete("time", { 1, 4 }),
        apo.categorical("base", { "K2CO3", "=DBU" }),
      },
      runs = 8,
      blocks = 2,
      centre_points = 2,
      seed = 3,
    }
    local rows, columns = apo.read_table(folder:write("sheet.csv", result.out))
    assert.same({ "run", "block", "temp", "Pd load", "time", "base", "yield" }, columns)
    local names = { table.unpack(columns, 2, 6) }
    assert.same(designs.values(design.runs, names), designs.values(rows, names))
    assert.matches(",'=DBU,", result.out)
    assert.matches("Resolution IV.*temp:Pd load = time:base.*an effect of 5 with a run's sd of 2", result.err)
  end)

  it("makes every kind", function()
    local folder <close> = process.folder()
    for arguments, runs in pairs {
      ["factorial --factors 2 --levels 3 --replicates 2"] = 18,
      ["fractional --factors 5 --generator D=AB --generator E=-AC --hard-to-change x1"] = 8,
      ["plackett-burman --factors 9"] = 12,
      ["definitive-screening --factors 6 --extra-runs 4"] = 17,
      ["central-composite --factors 5 --alpha 1.5 --cube full"] = 45,
      ["box-behnken --factors 3"] = 15,
      ["mixture a=0..50 b=0..100 c=0..100 --total 100 --blends extreme-vertices --degree 1"] = 5,
      ["latin-hypercube --factors 2 --runs 7"] = 7,
      ["sobol --factors 3 --mixture --runs 9"] = 9,
    } do
      assert.equal(runs + 1, select(2, folder:output("apolune design " .. arguments):gsub("\n", "")))
    end
  end)

  it("adds optimal runs to a filled sheet, keeps its results, and overwrites nothing", function()
    local folder <close> = process.folder()
    local filled = "a,b,yield\n0,0,51\n1,0,62.5\n0,1,58\n"
    folder:write("first.csv", filled)
    local command =
      "apolune design optimal a=0..1 b=0..1 --model a,b,a:b --constraint a+b\\<=1.5 --existing first.csv --runs 4 -o "
    folder:output(command .. "second.csv")
    assert.equal("\u{FEFF}run,a,b,yield\n1,0,0,51\n2,1,0,62.5\n3,0,1,58\n4,0.75,0.75,\n", folder:read "second.csv")
    assert.matches("first.csv exists already", folder:run(command .. "first.csv").err)
    assert.equal(filled, folder:read "first.csv")
  end)

  it("writes a sheet that apolune analyze reads once it is filled", function()
    local folder <close> = process.folder()
    folder:output "apolune design central-composite temp=60..100 time=1..4 --blocks 2 -o sheet.csv"
    local rows, columns = apo.read_table(folder:path "sheet.csv")
    for _, row in ipairs(rows) do
      row.y = 70 + row.temp / 4 - (row.time - 2.5) ^ 2 + 3 * row.block + 1e-7 * math.sin(row.run)
    end
    apo.write_table(folder:path "sheet.csv", rows, columns)
    assert.matches(
      "Factors: temp, time\nBlocks: block.*\n  temp +5 .*\n  time^2 +%-2%.25 ",
      folder:output "apolune analyze sheet.csv"
    )
  end)

  it("explains what it cannot do, in the command's words", function()
    local folder <close> = process.folder()
    for arguments, expected in pairs {
      ["fractional --factors 9 --runs 8"] = { 1, "nearest is 16 runs (resolution III), or 12 with plackett-burman" },
      ["box-behnken a=0..1 b=0..1"] = { 1, "the nearest is central-composite" },
      ["factorial --factors 2 --alpha 2"] = { 1, "takes no --alpha" },
      ["optimal a=0..1 --constraint 'z <= 1'"] = { 1, 'there is no factor "z"' },
      ["fractonal a=0..1"] = { 2, 'did you mean "fractional"' },
      ["factorial a=60-100"] = { 2, "write a range with two dots" },
      ["factorial a=0..1 --runs many"] = { 2, "--runs must be a number" },
      ["optimal a=0..1 --constraint a"] = { 2, "write a constraint like" },
      ["factorial"] = { 2, "give factors such as" },
    } do
      local result = folder:run("apolune design " .. arguments)
      assert.same({ expected[1], "" }, { result.code, result.out })
      assert.matches(expected[2], result.err, 1, true)
    end
    assert.matches("Usage: apolune design KIND.*%-%-centre%-points", folder:output "apolune help design")
  end)
end)

describe("scripts/bench/designs.lua", function()
  it("runs at a tiny size", function()
    local folder <close> = process.folder()
    local script = process.quote(process.root .. "/scripts/bench/designs.lua")
    local text = folder:output(("apolune %s --factors 2 --runs 6 --seconds 1 --repeats 1 --seed 1"):format(script))
    assert.matches("128 runs%s+120.*\nlong%s+[%d.]+%s+0%.41997", text) -- 256^(1/6) / 6, the best on three levels
  end)
end)
