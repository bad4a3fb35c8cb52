---Gives a design its methods. Some make designs themselves, so the class cannot require them.
local check = require "apolune.base.check"
local core = require "apolune.core"
local Design = require("apolune.doe.design.object").Design --[[@as table]]

---Where each method is written.
local METHODS = {
  aliases = "aliases",
  word_lengths = "aliases",
  power = "power",
  variance_inflation = "precision",
  efficiency = "precision",
  prediction_variance = "precision",
  foldover = "augment",
  add_axial = "augment",
  augment = "augment",
  summary = "summary",
  sheet = "summary",
}

local methods = {}
for name, file in pairs(METHODS) do
  methods[name] = core.entry(function(self, ...)
    check.self("design:" .. name, self, Design)
    return require("apolune.doe.design." .. file)[name](self, ...)
  end)
end

---@param key string
---@return any
function Design:__index(key)
  if key ~= "resolution" then return methods[key] end
  local resolution = require("apolune.doe.design.aliases").resolution(self)
  rawset(self, key, resolution)
  return resolution
end

---@return string
function Design:__tostring() return (methods.summary(self):gsub("\n$", "")) end
