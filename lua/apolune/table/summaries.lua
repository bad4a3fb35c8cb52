---Tells a table's runs from the rows that sum them up: totals, means, deviations.
local check = require "apolune.base.check"
local numbers = require "apolune.table.numbers"
local tables = require "apolune.base.tables"
local words = require "apolune.table.words"

---How many lines at the foot of a table are compared with the rows above them.
local LONGEST_FOOT = 8

---@class apolune.Statistics
---@field first integer row
---@field last integer
---@field seen table<number, true>
---@field count integer
---@field nonzero integer
---@field distinct integer
---@field places integer the most decimals of a cell
---@field sum number
---@field mean number
---@field least number
---@field greatest number
---@field squares number about the mean

---@class apolune.Summing
---@field body apolune.Record[]
---@field kinds table<integer, "numbers"|"ids"|"levels"> of the columns that were looked at
---@field running table<integer, apolune.Statistics> the latest of each column
---@field value fun(i: integer, j: integer): number?, integer
---@field is_summary table<integer, boolean>

---@param cell string
---@param mark? apolune.DecimalMark
---@return number? value whatever its unit
---@return integer places of decimals
local function number_in(cell, mark)
  local digits = cell:match "^([-+]?[%d.,]+)[%s%%]" or cell
  local own = mark or numbers.evidence(digits) == "," and "," or "."
  return numbers.parse(digits, own), #(digits:match(own == "," and ",(%d*)" or "%.(%d*)") or "")
end

---@param record apolune.Record
---@return integer column
local function first_filled(record)
  local j = 1
  while record[j] == "" do
    j = j + 1
  end
  return j
end

---@param self apolune.Summing
---@param first integer
---@param last integer
---@param j integer
---@return apolune.Statistics
local function statistics(self, first, last, j)
  local found = self.running[j] -- the rows of the foot ask for one more row each time
  if not (found and found.first == first and found.last <= last) then
    found = { first = first, last = first - 1, count = 0, nonzero = 0, distinct = 0, seen = {}, places = 0 }
    found.sum, found.mean, found.squares, found.least, found.greatest = 0.0, 0, 0, math.huge, -math.huge
  end
  for i = found.last + 1, last do
    local value, places = self.value(i, j)
    if value and not self.is_summary[i] then
      local step = value - found.mean
      found.count, found.nonzero = found.count + 1, found.nonzero + (value ~= 0 and 1 or 0)
      found.distinct, found.seen[value] = found.distinct + (found.seen[value] and 0 or 1), true
      found.sum, found.mean = found.sum + value, found.mean + step / found.count
      found.squares, found.places = found.squares + step * (value - found.mean), math.max(found.places, places)
      found.least, found.greatest = math.min(found.least, value), math.max(found.greatest, value)
    end
  end
  found.last, self.running[j] = last, found
  return found
end

---@param self apolune.Summing
---@param i integer
---@return integer column the last that has a number in the rows just above, and so likely a result
local function result_column(self, i)
  local last = 1
  for above = math.max(1, i - LONGEST_FOOT), i - 1 do
    for j = last + 1, #self.body[above] do
      if self.value(above, j) then last = j end
    end
  end
  return last
end

---What the numbers of a row have in common with those of the rows from `first` to `last`.
---@class apolune.Likeness
---@field compared integer cells
---@field matched integer those that are a statistic of their column
---@field computed integer those that are its sum, mean or deviation
---@field is_last_computed? boolean
---@field sums integer those that only a sum explains
---@field varied integer means of columns with many values, as a factorial's settings have not
---@field finer integer how many more decimals the result's mean has than its cells

---@param self apolune.Summing
---@param i integer
---@param first integer
---@param last integer
---@param is_labelled boolean whether any statistic will do, and a mismatch does not settle it
---@return apolune.Likeness?
local function likeness(self, i, first, last, is_labelled)
  local found = { compared = 0, matched = 0, computed = 0, sums = 0, varied = 0, finer = 0 }
  local result = result_column(self, i)
  for j = 1, #self.body[i] do
    local value, places = self.value(i, j)
    local above = value and statistics(self, first, last, j)
    if value and above and above.count > 1 then
      -- A spreadsheet rounds what it shows, and works with what it does not.
      local rounding = 0.5001 * 10 ^ -places + 1e-9 * math.abs(value)
      local hidden = above.places > 0 and 0.5 * 10 ^ -above.places or 0
      local widest = 0.05 * (above.greatest - above.least) + 1e-9 * math.abs(value)
      if is_labelled and places > 0 then widest = math.max(widest, rounding) end
      local function is(statistic, slack) return math.abs(value - statistic) <= math.min(rounding + slack, widest) end
      local is_sum, is_mean = is(above.sum, hidden * math.sqrt(above.count)), is(above.mean, hidden / 2)
      local is_computed = is_sum or is_mean or is(math.sqrt(above.squares / (above.count - 1)), hidden)
      if not (is_sum or is_mean or is_labelled) then return nil end
      local is_beyond = above.nonzero >= math.min(3, above.count) and (value > above.greatest or value < above.least)
      found.compared = found.compared + 1
      found.matched = found.matched + ((is_computed or is(above.least, 0) or is(above.greatest, 0)) and 1 or 0)
      found.computed, found.is_last_computed = found.computed + (is_computed and 1 or 0), is_computed
      found.sums = found.sums + (is_sum and is_beyond and 1 or 0)
      found.varied = found.varied + (is_mean and above.distinct > math.max(3, above.count / 2) and 1 or 0)
      if is_mean and j == result then found.finer = places - above.places end
    end
  end
  return found.compared > 0 and found or nil
end

---What a column holds, apart from labels of summaries and from the lines at the foot.
---@param self apolune.Summing
---@param j integer
---@return "numbers"|"ids"|"levels" kind an empty column counts as ids
local function kind_of(self, j)
  if self.kinds[j] then return self.kinds[j] end
  local has_numbers, has_ids, labels, is_label = false, false, 0, {}
  self.kinds[j] = "levels"
  for i, record in ipairs(self.body) do
    local cell = record[j] or ""
    if self.value(i, j) then
      has_numbers = true
    elseif cell ~= "" and (is_label[cell] or words.summary(cell)) then
      labels, is_label[cell] = labels + 1, true
    elseif cell:find "%d" then
      has_ids = true
    elseif not words.is_missing(cell) and i <= math.max(#self.body - 2, 2) then
      return "levels"
    end
  end
  if labels < #self.body then self.kinds[j] = has_numbers and not has_ids and "numbers" or "ids" end
  return self.kinds[j]
end

---@param found apolune.Likeness?
---@param kind string of the label
---@return boolean?
local function bears_out(found, kind)
  if kind == "extreme" then return found and found.matched == found.compared end
  return found and (found.computed == found.compared or found.is_last_computed and 2 * found.computed >= found.compared)
end

---Marks the rows, wherever they stand, that are labelled as summaries. Among levels, which may be called "average" or
---"max" too, a label counts only if the numbers bear it out on every row that has it.
---@param self apolune.Summing
---@return integer? doubtful a last row whose label they do not
local function mark_labelled(self)
  local body, kinds, rows_with, first, last, doubtful = self.body, {}, {}, 1, 0, nil
  for i, record in ipairs(body) do
    local j = first_filled(record)
    local label = record[j]:gsub("%d+", "0") -- ids are then looked up only once
    if kinds[label] == nil then kinds[label] = words.summary(label) or false end
    local kind = kinds[label]
    if kind then
      local column, is_foot = kind_of(self, j), i > math.max(2, #body - LONGEST_FOOT) and not rows_with[label]
      local is_sure = kind == "summary"
          and (column == "numbers" or column == "ids" and is_foot and not likeness(self, i, 1, last, true))
        or is_foot and self.is_summary[i - 1] and (column ~= "levels" or kind ~= "part")
      local is_open = not is_sure and (kind ~= "extreme" or column ~= "levels" and j == 1 and is_foot)
      self.is_summary[i] = is_sure
        or is_open and bears_out(likeness(self, i, first, last, true), kind)
        or is_open and is_foot and bears_out(likeness(self, i, 1, last, true), kind)
      if self.is_summary[i] then
        rows_with[label] = rows_with[label] or {}
        table.insert(rows_with[label], i)
      else
        if kind == "summary" and is_foot and (column == "ids" or i == #body and i > 3) then doubtful = i end
        for _, other in ipairs(rows_with[label] or {}) do
          self.is_summary[other] = nil
        end
        kinds[label] = false
      end
    end
    if not self.is_summary[i] then
      first, last = self.is_summary[i - 1] and i or first, i
    end
  end
  return doubtful
end

---@param self apolune.Summing
---@param i integer
---@return boolean is_apart whether it follows a blank line, lacks an entry number, or has a label in any cell
---@return boolean is_no_run whether it has such a label or a word for its number, or lacks a setting too
local function standing(self, i)
  local record, above = self.body[i], self.body[i - 1]
  if tables.first(record, function(cell) return words.summary(cell) == "summary" end) then
    if not words.summary(record[first_filled(record)]) then return true, true end -- that one was judged already
  end
  local is_spaced = record.line > above.line + 1 and above.line == self.body[i - 2].line + 1
  local is_unnumbered = not record[1]:find "%d" and above[1]:find "%d" ~= nil and kind_of(self, 1) ~= "levels"
  local lacks_setting = false
  for j = 2, result_column(self, i) - 1 do
    lacks_setting = lacks_setting or record[j] == "" and (above[j] or "") ~= ""
  end
  local is_apart = is_spaced or is_unnumbered or record[1] == "" and above[1] ~= ""
  return is_apart, is_apart and (lacks_setting or is_unnumbered and record[1] ~= "")
end

---A centre run has the mean of every setting, and may have the mean result by chance. So a mean must show more.
---@param self apolune.Summing
---@param i integer
---@return "sure"|"doubtful"|nil
local function judge_unlabelled(self, i)
  local first = self.body[i][1]
  local is_text = first ~= "" and not self.value(i, 1)
  local found = not (is_text and first:find "%d") and likeness(self, i, 1, i - 1, false)
  if not found then return nil end
  local is_apart, is_no_run = standing(self, i)
  local has_result = self.value(i, result_column(self, i)) ~= nil or found.varied > 0
  if is_apart and found.sums > 1 or is_no_run and has_result and i > 3 then return "sure" end
  if is_apart and found.sums > 0 then return i > 3 and "sure" or "doubtful" end
  if i == 3 then return nil end -- any two rows have much in common with a third
  if is_apart and found.finer > 1 then return "sure" end
  local is_new_word = is_text and #tables.filter(self.body, function(record) return record[1] == first end) == 1
  local is_mean = is_apart and has_result
    or found.finer > 1 and found.varied > 0
    or found.finer > 0 and (found.varied > 2 or is_new_word and found.compared > 1)
  return (is_mean or found.sums > 0 and found.compared > 1) and "doubtful" or nil
end

---Whether every later row has no numbers, or sums up the rows above `i` too.
---@param self apolune.Summing
---@param i integer
---@return boolean
local function starts_foot(self, i)
  for later = i + 1, #self.body do
    local found = not self.is_summary[later] and likeness(self, later, 1, i - 1, true)
    if found and found.matched < found.compared then return false end
  end
  return true
end

---@param path string
---@param body apolune.Record[]
---@param mark? apolune.DecimalMark
---@return apolune.Record[] runs
---@return string[] notes one for each row that was left out
return function(path, body, mark)
  local self, values, places = { body = body, is_summary = {}, kinds = {}, running = {} }, {}, {}
  function self.value(i, j)
    local cell = body[i][j] or ""
    if not places[cell] then
      values[cell], places[cell] = number_in(cell, mark)
    end
    return values[cell], places[cell]
  end
  local doubtful = mark_labelled(self)
  self.running = {}
  for i = math.max(3, #body - LONGEST_FOOT + 1), #body do
    local verdict = not self.is_summary[i] and judge_unlabelled(self, i)
    if verdict and starts_foot(self, i) then
      doubtful = verdict == "doubtful" and i or nil
      for later = i, #body do
        self.is_summary[later] = true
      end
      break
    end
  end
  local function named(record)
    local label = record[first_filled(record)]
    return ("%s, line %d%s"):format(
      path,
      record.line,
      numbers.is_one(label) and "" or (" (%s)"):format(check.show(label))
    )
  end
  if doubtful then
    local message = "%s looks like a total or mean of the rows above; delete it or, if it is a run, move it to the top"
    check.fail(message, named(body[doubtful]))
  end
  local runs, notes = {}, {}
  for i, record in ipairs(body) do
    if self.is_summary[i] then
      notes[#notes + 1] = named(record) .. " sums up other rows, and was left out"
    else
      runs[#runs + 1] = record
    end
  end
  return runs, notes
end
