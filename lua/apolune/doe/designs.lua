---The designs of apo.doe. Each file is loaded when it is first needed.

---@param file string
---@param name string
---@return fun(options: table): apolune.Design
local function lazily(file, name)
  return function(options)
    require "apolune.doe.design.methods"
    return (require("apolune.doe.design." .. file)[name](options))
  end
end

return {
  factorial = lazily("factorial", "full"),
  fractional = lazily("factorial", "fractional"),
  plackett_burman = lazily("screening", "plackett_burman"),
  definitive_screening = lazily("screening", "definitive"),
  central_composite = lazily("surface", "central_composite"),
  box_behnken = lazily("surface", "box_behnken"),
  mixture = lazily("mixture", "new"),
  latin_hypercube = lazily("space_filling", "latin_hypercube"),
  sobol = lazily("space_filling", "sobol"),
  optimal = lazily("optimal", "new"),
  from_runs = lazily("augment", "from_runs"),
}
