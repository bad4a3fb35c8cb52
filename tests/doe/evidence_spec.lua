local apo = require "apolune"
local numeric = require "support.numeric"
local process = require "support.process"
local studies = require "support.studies"

local close = numeric.close

local function plane(row) return 10 + 3 * row.a + 0.4 * row.b end

describe("the comparison with a margin", function()
  local rows = studies.measured(studies.grid(3, { -1, 0, 1 }), plane, 0.3)

  it("tells a small effect from one that is merely not significant", function()
    local fit = studies.fit(rows, { "a", "b", "c" }, { "linear", "a^2" })
    local judged = fit:equivalence({ margin = 0.8 }).terms
    assert.same({ "matters", "undecided", "negligible" }, { judged.a.verdict, judged.b.verdict, judged.c.verdict })
    close({ 2 * fit.terms.b.lower, 2 * fit.terms.b.upper }, { judged.b.lower, judged.b.upper }, 1e-12)
    close(fit.terms["a^2"].upper, judged["a^2"].upper, 1e-12)
    assert.is_true(fit.terms.c.p > 0.05)
    assert.equal("undecided", fit:equivalence({ margin = 0.05 }).terms.c.verdict)
  end)

  it("compares every two levels of a category, the first too", function()
    local shifts = { p = -2, q = 1, r = 1 }
    local levels = numeric.list(30, function(i) return { base = ({ "p", "q", "r" })[i % 3 + 1] } end)
    studies.measured(levels, function(row) return shifts[row.base] end, 0.01)
    local judged = studies.fit(levels, { "base" }, "linear"):equivalence { margin = 2.5 }
    assert.near(3, judged[1].effect, 0.02)
    assert.matches("margin of 2.5\n.*base .* matters", tostring(judged))
  end)

  it("says why it does not apply", function()
    local saturated = studies.fit(studies.measured(studies.grid(2, { -1, 1 }), plane, 1), { "a", "b" }, "interactions")
    assert.same({ nil, "the model leaves no error to judge by" }, { saturated:equivalence { margin = 1 } })
  end)
end)

describe("a fit", function()
  it("leaves out runs with a retired level, and predicts nothing there", function()
    local factors = { require("apolune").categorical("s", { "a", "b" }, { retired = { "old" } }) }
    local rows = { { s = "a", y = 1 }, { s = "b", y = 4 }, { s = "OLD", y = 90 }, { s = "a", y = 3 } }
    local fit = studies.fit(rows, factors, "linear")
    assert.same({ "Left out, with a retired level of s: row 3." }, fit.notes)
    assert.near(2, fit:mean { s = "a" }, 1e-12)
    assert.error_matches(function() fit:mean { s = "old" } end, 'level "old" of "s" is retired')
    assert.error_matches(
      function() require("apolune").doe.optimal { factors = factors, existing = rows, runs = 6 } end,
      'existing%[3%]: the level "OLD" of "s" is retired'
    )
  end)

  it("keeps the reason for an exclusion", function()
    local fit = studies.fit(studies.unbalanced(), { "a", "b" }, "linear", { exclude = { 2, [7] = "vial cracked" } })
    assert.same({ 2, 7 }, fit.omitted)
    assert.same({ "Left out, as asked: row 2.", "Left out, as asked (vial cracked): row 7." }, fit.notes)
    assert.error_matches(
      function() studies.fit(studies.unbalanced(), { "a" }, "linear", { exclude = { "7" } }) end,
      "a reason in words"
    )
  end)

  it("warns where centre runs stand in for a lost corner, even if one missed its setting", function()
    for _, missed in ipairs { 0, 0.1 } do
      local rows = studies.grid(3, { -1, 1 })
      rows[8], rows[9], rows[10] = { a = missed, b = 0, c = 0 }, { a = 0, b = 0, c = 0 }, { a = 0, b = 0, c = 0 }
      studies.measured(rows, function(row) return plane(row) - 5 * row.a ^ 2 end, 0.1)
      assert.matches("Curvature cannot be tested", tostring(studies.fit(rows, { "a", "b", "c" }, "factorial")))
      assert.matches(
        "^Curvature: the centre runs lie [45]",
        tostring(studies.fit(rows, { "a", "b", "c" }, "linear"):curvature())
      )
    end
  end)

  it("drops terms by the p-values of its own analysis of variance", function()
    local names = { "a", "b", "base" }
    local steps, kept =
      studies.fit(studies.unbalanced(), names, "quadratic"):reduce({ alpha = 1e-9 }).steps,
      { "a", "b", "base", "a:b", "a:base", "b:base", "a^2", "b^2" }
    assert.is_true(#steps > 4)
    for _, step in ipairs(steps) do
      close(1, step.p / studies.fit(studies.unbalanced(), names, kept).anova.terms[step.terms[1]].p, 1e-8)
      table.remove(kept, require("apolune.base.check").find(kept, step.terms[1]))
    end
  end)

  it("prints its intervals, as does a profiler", function()
    local fit = studies.fit(studies.measured(studies.grid(2, { -1, 0, 1 }), plane, 0.1), { "a", "b" }, "linear")
    assert.matches("95%% for one run\n  y .* outside the region studied$", tostring(fit:interval { a = 2, b = 0 }))
    local profiler = apo.doe.profiler { models = { fit }, control = { a = 0.1 } }
    assert.equal(tostring(fit:interval { a = 0, b = 0 }), tostring(profiler:predict { a = 0, b = 0 }))
    assert.matches("transmitted +by a\n  y .* 0%.[23]%d*$", tostring(profiler:propagate { a = 0, b = 0 }))
  end)
end)

describe("a follow-up", function()
  local function made()
    local design = apo.doe.fractional { factors = { "a", "b", "c" }, runs = 4 }
    studies.measured(design.runs, plane)
    design.runs[2].a = 0.9 * design.runs[2].a
    return design
  end

  it("keeps the results and the real settings of the runs made", function()
    local design = made()
    for _, longer in ipairs { design:foldover(), design:add_axial(), design:augment { add = 4 } } do
      for i, run in ipairs(design.runs) do
        assert.same({ run.a, run.y, 1 }, { longer.runs[i].a, longer.runs[i].y, longer.runs[i].block })
      end
      assert.is_nil(longer.runs[5].y)
    end
    assert.equal(
      4,
      apo.doe.fit({ design = apo.doe.from_runs { factors = design.factors, runs = design.runs }, response = "y" }).count
    )
  end)

  it("mirrors the settings that were planned", function()
    for i = 5, 8 do
      assert.equal(1, math.abs(made():foldover().runs[i].a))
    end
  end)
end)

describe("apolune analyze", function()
  it("writes a report with the sheet's hash, the command, reasons, margins and the steps of a reduction", function()
    local folder <close> = process.folder()
    apo.write_table(folder:path "s.csv", studies.unbalanced(), { "a", "b", "base", "y" })
    local command = "apolune analyze s.csv --reduce --exclude '3=vial cracked' --margin y=1 --report r.html"
    assert.matches("against a margin of 1\n", folder:output(command))
    local text = studies.words(folder:read "r.html")
    assert.matches("SHA-256 of s.csv " .. folder:output("sha256sum s.csv"):match "%x+", text, 1, true)
    assert.matches("Command " .. command, text, 1, true)
    assert.matches(" y as asked %(vial cracked%) 4 ", text)
    assert.matches(
      "own units .* type III .* margin of 1 .* matters .* to this one step action terms p AICc BIC 1 drop ",
      text
    )
  end)

  it("leaves out the runs that a campaign has excluded", function()
    local folder <close> = process.folder()
    local campaign = apo.campaign {
      file = folder:path "c.db",
      factors = { apo.continuous("a", -1, 1), apo.continuous("b", -1, 1) },
      responses = { apo.maximize "y" },
      strategy = apo.doe.factorial { factors = { "a", "b" }, levels = 3 },
    }
    for i, run in ipairs(campaign:ask(9)) do
      campaign:tell(run, plane(run.settings) + (i == 4 and 100 or 0))
    end
    campaign:exclude("run-0004", "wrong vial")
    folder:output "apolune export c.db -o all.csv"
    local out = folder:output "apolune analyze all.csv --response y --model linear"
    assert.matches("Factors: a, b\n.*\n  a +3 .*its state is excluded%): row 4", out)
  end)

  it("checks itself, and counts a case that is off or not a number", function()
    local folder <close> = process.folder()
    assert.matches("\n9 of 9 cases passed.\n$", folder:output "apolune analyze --self-check")
    local function case(found)
      return { name = "c", digits = 6, run = function() return { 1 }, { found } end }
    end
    local record, failures = require("apolune.doe.selfcheck").run { case(1), case(1.001), case(0 / 0) }
    assert.equal(2, failures)
    assert.matches("FAILED.*1 of 3", record)
  end)
end)
