---Damaged campaign files. Random bytes would seldom get past SQLite, so the input describes a file, in lines:
---  @KIND RUN             starts an entry
---  SECTION NAME VALUE    gives it a field
---  !OFFSET BYTES         overwrites the finished file there
local apo = require "apolune"
local core = require "apolune.core"
local fuzz = require "fuzz.fuzz"

local PATH = fuzz.path "campaign.db"

local function described(campaign)
  local lines = {}
  for _, entry in ipairs(campaign:history()) do
    lines[#lines + 1] = ("@%s %s"):format(entry.kind, entry.run or "")
    for section, fields in pairs(entry) do
      for name, value in pairs(type(fields) == "table" and section ~= "seal" and fields or {}) do
        lines[#lines + 1] = ("%s %s %s"):format(section, name, value)
      end
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

local function eventful()
  local campaign = fuzz.campaign()
  campaign:start "run-0003"
  campaign:fail("run-0003", "solid")
  campaign:strike "run-0004"
  campaign:tell("run-0001", { y = 5 }, { correct = "slip", actual = { t = 31 } })
  campaign:add({ t = 40, base = 7 }, { y = 9, p = 9 }, { related = "other" })
  campaign:exclude("run-0002", "spoilt")
  return campaign
end

local function plated()
  local campaign = apo.campaign {
    factors = { apo.discrete("d", { 1, 2, 4 }, { log = true }), apo.continuous("x", 0, 1), apo.drift "age" },
    responses = { apo.target("u", 2), apo.minimize "v" },
    preference = apo.prefer.chebyshev { u = { low = 0, target = 2, high = 4 }, v = { worst = 9, best = 0 } },
    batch = { size = 4, rows = 2 },
    budget = 8,
  }
  for i, run in ipairs(campaign:ask(4)) do
    campaign:tell(run, { u = i, v = run.settings.x })
  end
  return campaign
end

local function proven()
  local campaign = apo.campaign {
    factors = { apo.continuous("x", 0, 1) },
    responses = { apo.maximize "y" },
    strategy = apo.strategy.bayes { initial = 3, certify = true },
    evaluate = function(at) return math.sin(4 * at.x) end,
  }
  campaign:run { budget = 4 }
  return campaign
end

local function seeds()
  local text, more = described(eventful()), "@remembered \ndetails state {}\n@written \ndetails digest a\n"
  return { text, text .. "!8000 x\n", text .. more, described(plated()), described(proven()) }
end

local function literal(text) return "'" .. text:gsub("[%z']", "''") .. "'" end

local function build(bytes)
  os.remove(PATH)
  local sql, number = { "BEGIN" }, 0
  for line in bytes:gmatch "[^\n]+" do
    local kind, run = line:match "^@(%S*) ?(.*)"
    local section, name, value = line:match "^([^!]%S*) (%S+) (.*)"
    if kind then
      number = number + 1
      local row = "INSERT INTO entry VALUES (%d, '2026-03-01T09:30:00Z', %s, nullif(%s, ''))"
      sql[#sql + 1] = row:format(number, literal(kind), literal(run))
    elseif section and number > 0 then
      local is_number = value:find "^%-?%d[%d.e-]*$" and tonumber(value)
      local row = "REPLACE INTO field VALUES (%d, %s, %s, %s)"
      sql[#sql + 1] = row:format(number, literal(section), literal(name), is_number and value or literal(value))
    end
  end
  do
    local store <close> = core.open_store(PATH, true)
    store:execute(table.concat(sql, ";") .. ";COMMIT")
  end
  local file <close> = assert(io.open(PATH, "r+b"))
  for offset, patch in bytes:gmatch "\n!(%d%d?%d?%d?%d?) ([^\n]*)" do
    file:seek("set", tonumber(offset))
    file:write(patch)
  end
end

local function use(campaign)
  fuzz.call(campaign.best, campaign)
  fuzz.call(campaign.ask, campaign, 3)
  fuzz.call(campaign.tell, campaign, "run-0004", { y = 1, p = 1 })
end

local function try(bytes)
  build(bytes)
  local before = fuzz.read(PATH)
  if fuzz.command("status", PATH) then
    for _, name in ipairs { "export", "history", "verify" } do
      fuzz.command(name, PATH, #bytes % 2 == 0 and "--json" or nil)
    end
    if #bytes % 3 == 0 then fuzz.command("report", PATH) end
  end
  local is_open, campaign = fuzz.call(fuzz.campaign, PATH)
  if is_open then use(campaign) end
  local has_entries = bytes:find "^@" or bytes:find "\n@"
  if has_entries and not is_open and not bytes:find "\n!" and fuzz.read(PATH) ~= before then
    fuzz.finding("a file was changed, despite: " .. campaign)
  end
  collectgarbage() -- closes the file
end

return {
  seeds = seeds,
  try = try,
  words = fuzz.words [[@defined @proposed @added @started @returned @interrupted @measured @corrected @failed @excluded
    @struck @adjusted @computed settings results sd censored certificate details seal hash batch key score note
    role well cost asked replaces replicate_of job related reason who changes status bound above 1e999 null true
    [] {} "renamed": "was": "earlier": "preference": "targets": "batch": "descriptors": "reference":
    "budget": "given": "computed": target]],
}
