---Any bytes as the model of a fit, a term on each line. A term's name must read back as that term.
local apo = require "apolune"
local formula = require "apolune.doe.formula"
local fuzz = require "fuzz.fuzz"

local FACTORS = {
  apo.continuous("a", 0, 1),
  apo.continuous("b", 0, 1),
  apo.continuous("a b", 0, 1),
  apo.integer("t (°C)", 1, 3),
  apo.categorical("c", { "x", "y", "z" }),
}

local rows, random = {}, apo.random(1)
for i = 1, 24 do
  local a, b = random:uniform() / 2, random:uniform() / 2
  rows[i] = { a = a, b = b, ["a b"] = 1 - a - b, ["t (°C)"] = i % 3 + 1, c = FACTORS[5].levels[i // 2 % 3 + 1] }
  rows[i].y = a + random:normal()
end

local function seeds() return { "quadratic", "a\nb^2\na:c", "linear\n a * b:(a-b)\nt (°C)^2:a b", "scheffe_cubic" } end

local function try(bytes)
  local terms = {}
  for line in bytes:gmatch "[^\n]+" do
    terms[#terms + 1] = line
    local term = formula.parse(FACTORS, line)
    local again = term and formula.parse(FACTORS, term.name)
    if term and not (again and again.name == term.name) then fuzz.finding("a term does not read back: " .. line) end
  end
  for _, mixture in ipairs { false, { "a", "b", "a b" } } do
    local options = { data = rows, response = "y", factors = FACTORS, model = terms[2] and terms or terms[1] }
    options.mixture = mixture
    local ok, fit = fuzz.call(apo.doe.fit, options)
    if ok then
      fuzz.call(tostring, fit)
      fuzz.call(fit.predict, fit, rows[1])
    end
  end
end

return {
  seeds = seeds,
  try = try,
  words = fuzz.words "linear interactions special_cubic factorial scheffe_ intercept (b-a) ^32 ^0 ^9223372036854775807",
}
