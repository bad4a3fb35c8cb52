local process = require "support.process"

describe("apo.plot", function()
  it("is loaded only when it is used", function()
    local folder <close> = process.folder()
    folder:write(
      "main.lua",
      [[local apo = require "apolune"
      print(package.loaded["apolune.plot"])
      local listed = {}
      for name in pairs(apo.plot) do listed[name] = true end
      print(listed.slice, apo.plot.slice == require("apolune.plot").slice)]]
    )
    assert.equal("nil\ntrue\ttrue\n", folder:output "apolune main.lua")
  end)
end)
