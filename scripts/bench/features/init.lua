---Every feature as Lua scripts call it.
local tables = require "apolune.base.tables"

---@class apolune.BenchFeature
---@field name string
---@field size integer the usual one
---@field unit string what the size counts
---@field prepare fun(size: integer, seed: integer, folder: string): fun(): any gives the task that is timed
---@field work fun(size: integer): apolune.BenchWork

---@type apolune.BenchFeature[]
local features = {}
for _, area in ipairs { "models", "suggestions", "studies", "data" } do
  features = tables.joined(features, require("features." .. area))
end
return features
