---Any bytes as a CSV file: read as a table, written and read again, told as a sheet, and imported.
local apo = require "apolune"
local equal = require("apolune.base.tables").equal
local fuzz = require "fuzz.fuzz"

local OPTIONS = { {}, {}, { decimal = "," }, { encoding = "windows-1252" }, { separator = ";" } }

local function seeds()
  return {
    "id,t,base,n,y (%),p,sd of y\nrun-0003,,,,85%,<0.5,2\nrun-0004,61.5,DBU,3,failed: solid,,\n,40,none,,lost,1,\n",
    '\u{FEFF}sep=;\r\nP1\r\n\r\nt;base;n;lot;y;p\r\n"1.234,5";\'7;;a;1,5e3;> 2\r\n50;DBU;2;"x""\ny";\u{2212}3;0\r\n',
    "id\ty\tp\nrun-0001\t50\t1\nrun-0002\t1\u{A0}000\tpending\n",
  }
end

local function try(bytes)
  local path, options = fuzz.write("table.csv", bytes), OPTIONS[#bytes % #OPTIONS + 1]
  local is_table, rows, columns = fuzz.call(apo.read_table, path, options)
  if not is_table then return end
  local copy = fuzz.path "copy.csv"
  apo.write_table(copy, rows, columns)
  local is_read, rows_again, columns_again = fuzz.call(apo.read_table, copy)
  if not (is_read and equal(rows, rows_again) and equal(columns, columns_again)) then
    fuzz.finding(("a table does not read back: %q"):format(fuzz.read(copy)))
  end
  local campaign = fuzz.campaign()
  fuzz.all_or_nothing(campaign, function() return fuzz.call(campaign.tell_sheet, campaign, path, options) end)
  fuzz.all_or_nothing(campaign, function() return fuzz.call(campaign.import, campaign, rows) end)
end

return {
  seeds = seeds,
  try = try,
  words = fuzz.words [[sep= id run-0001 run-0003 base flow lot well plate DBU none (°C) failed impossible lost pending
    1e308 1e-320 9223372036854775808 1,234 1.234 TRUE '= <= >= % ""]],
}
