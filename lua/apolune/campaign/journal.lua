---The entries of a campaign, in memory or in a file that other processes may write too.
local chain = require "apolune.campaign.chain"
local check = require "apolune.check"
local core = require "apolune.core"
local damage = require "apolune.campaign.damage"
local rescue = require "apolune.campaign.rescue"
local state = require "apolune.campaign.state"
local view = require "apolune.campaign.view"

---@class apolune.Journal
---@field state apolune.State
---@field path? string
---@field adapt? fun(state: apolune.State) brings the state to the script's definition, before that is on file
---@field is_closed? boolean
---@field faults? apolune.Fault[] of a file that was opened to rescue it
---@field private store? apolune.Store
---@field private kept apolune.Entry[] where there is no file, or a damaged one
---@field head apolune.Link of the last entry that this process has read or written
---@field private has_made_view? boolean
local Journal = {}
Journal.__index = Journal

local journal = {}

---@param path? string
---@param store? apolune.Store
---@return apolune.Journal
local function new(path, store)
  return setmetatable({ state = state.new(), path = path, store = store, head = chain.START, kept = {} }, Journal)
end

---Refuses a file that is damaged or was altered.
---@param path? string nil for a journal in memory
---@param create? boolean
---@return apolune.Journal
function journal.open(path, create)
  local self = new(path, path and core.open_store(path, create))
  self:read()
  return self
end

---The same, but of a damaged file it takes what it can. That journal has `faults`, and cannot be written.
---@param path? string
---@param create? boolean
---@return apolune.Journal
function journal.rescue(path, create)
  local is_whole, opened = pcall(journal.open, path, create)
  if is_whole then return opened end
  local store = core.open_store(path --[[@as string]], false, true)
  local self = new(path, store)
  self.kept, self.faults = rescue(store, self.state)
  if not (self.faults[1] or self.state.definition) then error(opened, 0) end
  self.faults[1] = self.faults[1] or { message = "is damaged, though every entry that was found is whole" }
  return self
end

function Journal:close()
  local _ <close> = self.store
  self.is_closed = true
end

---@param entry apolune.Entry
function Journal:take_in(entry)
  if not self.store then self.kept[#self.kept + 1] = entry end
  self.state:apply(entry)
end

---Refuses a file that has lost what this process knows of it, as when another copy was written over it.
---@private
function Journal:check_last()
  local last = self.head
  if last.number == 0 then return end
  local entry = self.store:read(last.number - 1, 1)[1]
  if entry and chain.link(last.before, last.number, entry).hash == last.hash then return end
  check.fail(
    "cannot use %s: it was replaced while in use by %s, and is left as it is",
    self.path,
    entry and "a copy with other entries" or ("an older copy, without entry %d"):format(last.number)
  )
end

---@param entries apolune.Entry[] from the file
---@param last apolune.Link of the entry before them
---@private
function Journal:replay(entries, last)
  local now = self.state
  for _, entry in ipairs(entries) do
    local link, alteration = chain.follow(last, entry)
    local fault = not now:accepts(entry) and ("is damaged: entry %d cannot be understood"):format(link.number)
      or alteration
    if fault then check.fail("cannot use %s: it %s\n`apolune export` rescues its runs", self.path, fault) end
    now:apply(entry)
    last = link
    if link.number > self.head.number then self.head = link end
  end
end

---Makes the state anew from the entries.
function Journal:rebuild()
  if self.store then self:check_last() end
  local entries = self.store and self.store:read(0)
  self.state:clear()
  if entries then self:replay(entries, chain.START) end
  for _, entry in ipairs(self.kept) do
    self.state:apply(entry)
  end
  if self.adapt then self.adapt(self.state) end
end

---Catches up with other writers. Theirs follow the definition on file, so a state that was adapted is made anew.
---@return apolune.State
function Journal:read()
  local now = self.state
  local entries = self.store and not self.faults and self.store:read(now.entries)
  if not (entries and entries[1]) then return now end
  if now.is_adapted or now.entries ~= self.head.number then
    self:rebuild()
    return now
  end
  self:check_last()
  self:replay(entries, self.head)
  if self.adapt then self.adapt(now) end
  return now
end

---@param entries apolune.Entry[]
local function stamp(entries)
  local time = core.timestamp()
  for _, entry in ipairs(entries) do
    entry.time = time
  end
end

---@param decide fun(state: apolune.State): apolune.Entry[]
---@return apolune.Entry[]
function Journal:store_entries(decide)
  local store = self.store --[[@as apolune.Store]]
  local _ <close> = setmetatable({}, { __close = function() store:rollback() end })
  store:begin()
  self:check_last()
  local now = self:read()
  local entries, last = decide(now), self.head
  if #entries == 0 then return entries end
  stamp(entries)
  for _, entry in ipairs(entries) do
    if not damage.is_well_formed(entry) then -- on file, it would keep the whole campaign from opening
      check.fail('nothing was recorded: %s cannot hold this "%s" entry', self.path, entry.kind)
    end
    entry.seal = { hash = core.seal(last.hash, last.number + 1, entry) }
    last = chain.link(last.hash, last.number + 1, entry)
    store:append(last.number, entry)
  end
  if entries[1].kind == "defined" or not self.has_made_view then store:execute(view(now, entries[1])) end
  store:commit()
  self.head, self.has_made_view = last, true
  return entries
end

---Appends all of the entries that `decide` returns, or none. It sees the latest state, and other writers wait
---for it, so it must be quick.
---@param decide fun(state: apolune.State): apolune.Entry[]
---@return apolune.Entry[]
function Journal:write(decide)
  local entries = self.store and not self.faults and self:store_entries(decide) or decide(self.state)
  if self.faults and entries[1] then check.fail("cannot use %s: it %s", self.path, self.faults[1].message) end
  if not self.store then stamp(entries) end
  for _, entry in ipairs(entries) do
    self:take_in(entry)
  end
  return entries
end

---@param id? string only those of this run
---@return apolune.Entry[] entries copies, each with its `number`
function Journal:history(id)
  if id and not self:read().by_id[id] then check.fail("history: there is no run %s", check.show(id)) end
  local found = {}
  local is_on_file = self.store and not self.faults
  if is_on_file then self:check_last() end
  for number, entry in ipairs(is_on_file and self.store:read(0) or self.kept) do
    if not id or entry.run == id then
      found[#found + 1] = is_on_file and entry or state.export(entry --[[@as any]])
      found[#found].number = self.faults and entry.number or number
    end
  end
  return found
end

---@class apolune.Verified
---@field entries integer
---@field unsealed integer so many of the first have no hash of their own
---@field hash string

---Checks every hash. A journal that was cut short, or hashed anew, shows only against a hash noted elsewhere.
---@param store apolune.Store
---@param path string
---@param expected? string the hash of the last entry at some earlier time, or its first 12 digits or more
---@return apolune.Verified
local function verified(store, path, expected)
  local last, unsealed, entries = chain.START, 0, store:read(0)
  local is_met = not expected
  if expected and not expected:find("^" .. ("%x"):rep(12) .. "%x*$") then
    check.refuse("the hash to expect", "12 to 64 hexadecimal digits", expected)
  end
  for _, entry in ipairs(entries) do
    local link, alteration = chain.follow(last, entry)
    if alteration then check.fail("%s %s", path, alteration) end
    last, unsealed = link, unsealed + (entry.seal and 0 or 1)
    is_met = is_met or expected ~= nil and link.hash:sub(1, #expected) == expected:lower()
  end
  if not is_met then check.fail("%s has no entry with the hash %s: it was altered or cut short", path, expected) end
  return { entries = #entries, unsealed = unsealed, hash = last.hash }
end

---@param expected? string
---@return apolune.Verified
function Journal:verify(expected)
  local found, fault = verified(self.store, self.path, expected), self.faults and self.faults[1]
  if fault then check.fail("%s %s", self.path, fault.message) end
  return found
end

---Copies a file and checks the copy's hashes, which needs no state.
---@param path string
---@param copy string a file that does not exist yet
---@return apolune.Verified
function journal.backup(path, copy)
  local original <close> = core.open_store(path)
  original:backup(copy)
  local made <close> = core.open_store(copy)
  return verified(made, copy)
end

return journal
