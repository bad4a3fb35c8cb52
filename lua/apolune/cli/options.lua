---Options as tables of data, and readers of their values.
local apo = require "apolune"
local check = require "apolune.base.check"
local core = require "apolune.core"
local tables = require "apolune.base.tables"

---A flag without its dashes; what it takes, if anything, with "..." if it may be repeated; and its help.
---@alias apolune.Option { [1]: string, [2]: string?, [3]: string, [string]: any }

local options = {}

---@param parser any
---@param list apolune.Option[]
function options.declare(parser, list)
  for _, option in ipairs(list) do
    local flag, takes, repeats = "--" .. option[1], (option[2] or ""):gsub("%.%.%.$", "")
    local help = option[3] .. (repeats > 0 and " May be repeated." or "")
    local made = option[2] and parser:option(flag, help):argname(takes) or parser:flag(flag, help)
    if repeats > 0 then made:count "*" end
    if option.alias then made:hidden_name(option.alias) end
  end
end

---@param flag string
---@return string key under which the parser gives its value
function options.key(flag) return (flag:gsub("%-", "_")) end

---@param parsed table
---@param flag string
---@return string|string[]|true|nil value nil if it was not given
function options.given(parsed, flag)
  local value = parsed[options.key(flag)]
  return (type(value) ~= "table" or value[1]) and value or nil
end

---@param whole string
---@param separator string a pattern
---@return string[] items trimmed
function options.split(whole, separator)
  local items = {}
  for item in (whole:gsub(separator, "\0") .. "\0"):gmatch "%s*(.-)%s*%z" do
    items[#items + 1] = item
  end
  return items
end

---@param word string
---@param what string
---@return number
function options.number(word, what)
  local value = not word:find "," and core.read_number(word:match "^%s*(.-)%s*$", ".")
  return value or check.refuse(what, "a number, with a decimal point if any", word) --[[@as number]]
end

---@param word string
---@return number|string
function options.number_or_word(word) return core.parse_number(word) or word end

---@param word string
---@return string|string[] model its name, or its terms
function options.model(word) return word:find "," and options.split(word, ",") or options.split(word, ",")[1] end

---@param words string[] each NAME=A, or NAME=A..B and so on
---@param flag string
---@param least integer
---@param most integer
---@return table<string, number[]> values by name
---@return string[] names in order
function options.assignments(words, flag, least, most)
  local assigned, names = {}, {}
  for i, word in ipairs(words) do
    local name, rest = word:match "^%s*(.-)%s*=([^=]*)$"
    local values = options.split(rest or "", "%.%.")
    if not name or #values < least or #values > most then
      check.fail("%s cannot be %s; see --help", flag, check.show(word))
    end
    names[i], assigned[name] = name, tables.map(values, function(value) return options.number(value, flag) end)
  end
  return assigned, names
end

---Each side is arithmetic on the factors' names, and can reach nothing else.
---@param text string
---@return function
function options.constraint(text)
  local left, relation, right = text:match "^([^<>=]+)([<>=]=?)([^<>=]+)$"
  local scope = {}
  local function side(code)
    return code and not code:find "function" and load("return (" .. code .. ")", "=--constraint", "t", scope)
  end
  local small, large = side(left), side(right)
  if not (small and large) then check.fail('write a constraint like "a + 2*b <= 10", not %s', check.show(text)) end
  local compare = relation:find "<" and apo.at_most or relation:find ">" and apo.at_least or apo.equal
  return function(x)
    setmetatable(scope, { __index = function(_, name) return x[name] end })
    return compare(small(), large()) ---@diagnostic disable-line: need-check-nil
  end
end

return options
