-- Finds the dose and temperature at which an enzyme is most active, on an instrument with a serial port.
--   python3 instrument.py apolune run assay.lua     a simulated one, whose device is added as the last argument
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local apo = require "apolune"
local open_port = require "port"

local port ---@type example.Port? opened at the first experiment, so that `apolune status` needs no instrument

---@param x apolune.Settings
---@return number activity
local function assay(x)
  port = port or open_port(assert(arg[1], "name the serial device after the script"))
  local reached = tonumber(port:query(("HEAT %.1f"):format(x.temperature)))
  assert(reached and math.abs(reached - x.temperature) < 0.05, "the heater did not take its setpoint")
  -- A dose must not be given twice. If its reply is lost, the instrument's counter tells whether it happened.
  local doses = port:query "COUNT"
  if not port:send(("DOSE %d"):format(x.dose)) then assert(port:query "COUNT" ~= doses, "the dose was not given") end
  return assert(tonumber(port:query "READ"), "the reading is no number")
end

return apo.campaign {
  file = "assay.db",
  factors = {
    apo.continuous("temperature", 20, 60, { step = 0.5, unit = "°C" }),
    apo.integer("dose", 5, 100, { unit = "µL" }),
  },
  responses = { apo.maximize "activity" },
  evaluate = assay,
  budget = 20,
}
