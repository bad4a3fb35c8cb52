---The entries of a campaign, in memory or in a file that other processes may write too.
local check = require "apolune.check"
local core = require "apolune.core"
local damage = require "apolune.campaign.damage"
local state = require "apolune.campaign.state"
local view = require "apolune.campaign.view"

---@class apolune.Journal
---@field state apolune.State
---@field path? string
---@field head string the hash of the last entry, and so of all
---@field adapt? fun(state: apolune.State) brings the state to the script's definition, before that is on file
---@field is_closed? boolean
---@field private store? apolune.Store
---@field private kept apolune.Entry[] where there is no file
---@field private is_sealed? boolean whether the last entry has a hash
local Journal = {}
Journal.__index = Journal

local journal = {}

---@param path? string nil for a journal in memory
---@param create? boolean
---@return apolune.Journal
function journal.open(path, create)
  local store = path and core.open_store(path, create)
  local self = setmetatable({ state = state.new(), path = path, store = store, head = "", kept = {} }, Journal)
  self:read()
  return self
end

function Journal:close()
  local _ <close> = self.store
  self.is_closed = true
end

---@param entry apolune.Entry
function Journal:take_in(entry)
  if self.store then
    self.is_sealed = entry.seal ~= nil
    self.head = entry.seal and tostring(entry.seal.hash) or core.seal(self.head, self.state.entries + 1, entry)
  else
    self.kept[#self.kept + 1] = entry
  end
  self.state:apply(entry)
end

---Catches up with other writers. Theirs follow the definition on file, so a state that was adapted is made anew.
---@return apolune.State
function Journal:read()
  local now = self.state
  local entries = self.store and self.store:read(now.entries)
  if not (entries and entries[1]) then return now end
  if now.is_adapted then
    now:clear()
    self.head, entries = "", self.store:read(0)
  end
  for _, entry in ipairs(entries) do
    if not now:accepts(entry) then
      check.fail("cannot use %s: it is damaged: entry %d cannot be understood", self.path, now.entries + 1)
    end
    self:take_in(entry)
  end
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
  local now = self:read()
  local entries, head = decide(now), self.head
  if #entries == 0 then return entries end
  stamp(entries)
  for i, entry in ipairs(entries) do
    if not damage.is_well_formed(entry) then -- on file, it would keep the whole campaign from opening
      check.fail('nothing was recorded: %s cannot hold this "%s" entry', self.path, entry.kind)
    end
    head = core.seal(head, now.entries + i, entry)
    entry.seal = { hash = head }
    store:append(now.entries + i, entry)
  end
  if entries[1].kind == "defined" or not self.is_sealed then store:execute(view(now, entries[1])) end
  store:commit()
  return entries
end

---Appends all of the entries that `decide` returns, or none. It sees the latest state, and other writers wait
---for it, so it must be quick.
---@param decide fun(state: apolune.State): apolune.Entry[]
---@return apolune.Entry[]
function Journal:write(decide)
  local entries = self.store and self:store_entries(decide) or decide(self.state)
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
  for number, entry in ipairs(self.store and self.store:read(0) or self.kept) do
    if not id or entry.run == id then
      found[#found + 1] = self.store and entry or state.export(entry --[[@as any]])
      found[#found].number = number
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
  local head, unsealed, entries = "", 0, store:read(0)
  local is_met = not expected
  if expected and not expected:find("^" .. ("%x"):rep(12) .. "%x*$") then
    check.refuse("the hash to expect", "12 to 64 hexadecimal digits", expected)
  end
  for number, entry in ipairs(entries) do
    head = core.seal(head, number, entry)
    if not entry.seal and unsealed == number - 1 then
      unsealed = number
    elseif not (entry.seal and entry.seal.hash == head) then
      local earlier = unsealed == number - 1 and unsealed > 0 and ", or one before it" or ""
      check.fail(
        "%s was altered at entry %d (%s%s)%s",
        path,
        number,
        entry.kind,
        entry.run and ", " .. entry.run or "",
        earlier
      )
    end
    is_met = is_met or expected ~= nil and head:sub(1, #expected) == expected:lower()
  end
  if not is_met then check.fail("%s has no entry with the hash %s: it was altered or cut short", path, expected) end
  return { entries = #entries, unsealed = unsealed, hash = head }
end

---@param expected? string
---@return apolune.Verified
function Journal:verify(expected) return verified(self.store, self.path, expected) end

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
