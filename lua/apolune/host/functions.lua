---The module "host": the functions that the host has registered.
local check = require "apolune.base.check"
local core = require "apolune.core"
local json = require "apolune.base.json"

local host = {}
package.loaded.host = setmetatable(host, {
  __index = function(_, name)
    check.fail("the host has no function %s%s", check.show(name), check.suggestion(name, check.sorted_keys(host)))
  end,
})

---@param name string
---@param call fun(arguments: string): boolean, string
return function(name, call)
  local what = "host." .. check.text("the function's name", name)
  host[name] = core.entry(function(...)
    local arguments = { ... }
    for i = 1, select("#", ...) do
      if arguments[i] == nil then arguments[i] = json.null end
    end
    local ok, reply = call(json.encode(arguments, what .. ": arguments"))
    if not ok then check.fail("%s: %s", what, reply) end
    if reply == "" then return nil end
    local value, mistake = json.parse(reply)
    if mistake then check.fail("%s: its reply has %s", what, mistake) end
    return value
  end)
end
