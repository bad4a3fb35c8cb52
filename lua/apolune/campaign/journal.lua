---The entries of a campaign, in memory or in a file that other processes may write too.
local check = require "apolune.check"
local core = require "apolune.core"
local state = require "apolune.campaign.state"

---@class apolune.Journal
---@field state apolune.State
---@field private path? string
---@field private store? apolune.Store
local Journal = {}
Journal.__index = Journal

local journal = {}

---@param path? string nil for a journal in memory
---@param create? boolean
---@return apolune.Journal
function journal.open(path, create)
  local self =
    setmetatable({ state = state.new(), path = path, store = path and core.open_store(path, create) }, Journal)
  self:read()
  return self
end

---Catches up with other writers.
---@return apolune.State
function Journal:read()
  if self.store then
    for _, entry in ipairs(self.store:read(self.state.entries)) do
      if not self.state:accepts(entry) then
        check.fail("cannot use %s: it is damaged: entry %d cannot be understood", self.path, self.state.entries + 1)
      end
      self.state:apply(entry)
    end
  end
  return self.state
end

---@param decide fun(state: apolune.State): apolune.Entry[]
---@return apolune.Entry[]
function Journal:store_entries(decide)
  local store = self.store --[[@as apolune.Store]]
  local _ <close> = setmetatable({}, { __close = function() store:rollback() end })
  store:begin()
  local entries, time = decide(self:read()), core.timestamp()
  for i, entry in ipairs(entries) do
    entry.time = time
    store:append(self.state.entries + i, entry)
  end
  if #entries > 0 then store:commit() end
  return entries
end

---Appends all of the entries that `decide` returns, or none. It sees the latest state, and other writers wait
---for it, so it must be quick.
---@param decide fun(state: apolune.State): apolune.Entry[]
---@return apolune.Entry[]
function Journal:write(decide)
  local entries = self.store and self:store_entries(decide) or decide(self.state)
  for _, entry in ipairs(entries) do
    self.state:apply(entry)
  end
  return entries
end

return journal
