---Plain algebra on designs, sharing no code with the library.
local numeric = require "support.numeric"

local list, map = numeric.list, numeric.map
local designs = {}

function designs.sum(items, f)
  local sum = 0
  for i, item in ipairs(items) do
    sum = sum + f(item, i)
  end
  return sum
end

---The sum over the rows of the product of some columns.
function designs.moment(rows, ...)
  local columns = { ... }
  return designs.sum(rows, function(row)
    local product = 1
    for _, j in ipairs(columns) do
      product = product * row[j]
    end
    return product
  end)
end

function designs.gram(rows)
  return map(rows[1], function(_, i)
    return map(rows[1], function(_, j) return designs.moment(rows, i, j) end)
  end)
end

---The inverse and the determinant of a positive definite matrix, by sweeping.
function designs.invert(matrix)
  local m, determinant = map(matrix, function(row) return { table.unpack(row) } end), 1
  for k = 1, #m do
    local pivot = m[k][k]
    determinant, m[k][k] = determinant * pivot, 1
    m[k] = map(m[k], function(value) return value / pivot end)
    for i = 1, #m do
      local times = m[i][k]
      if i ~= k then m[i] = map(m[i], function(value, j) return (j == k and 0 or value) - times * m[k][j] end) end
    end
  end
  return m, determinant
end

function designs.form(matrix, x)
  return designs.sum(x, function(a, i)
    return a * designs.sum(x, function(b, j) return matrix[i][j] * b end)
  end)
end

---A row of the model matrix: 1, the values, their products, and with `squares` those too.
function designs.expand(values, squares)
  local row = { 1, table.unpack(values) }
  for i = 1, #values do
    for j = squares and i or i + 1, #values do
      row[#row + 1] = values[i] * values[j]
    end
  end
  return row
end

function designs.quadratic(values) return designs.expand(values, true) end

---det(X'X / N)^(1/p)
function designs.d_value(rows) return select(2, designs.invert(designs.gram(rows))) ^ (1 / #rows[1]) / #rows end

---X' V^-1 X for runs that share an offset with their whole plot.
function designs.generalized(rows, plots, ratio)
  local precision = designs.invert(map(plots, function(a, i)
    return map(plots, function(b, k) return (i == k and 1 or 0) + (a == b and ratio or 0) end)
  end))
  local weighted = map(rows, function(_, i)
    return map(rows[1], function(_, j)
      return designs.sum(rows, function(row, k) return precision[i][k] * row[j] end)
    end)
  end)
  return map(rows[1], function(_, a)
    return map(rows[1], function(_, b)
      return designs.sum(rows, function(row, i) return row[a] * weighted[i][b] end)
    end)
  end)
end

---Every combination of `count` values from the levels.
function designs.grid(levels, count)
  local base = #levels
  return list(base ^ count | 0, function(i)
    return list(count, function(j) return levels[(i - 1) // (base ^ (j - 1) | 0) % base + 1] end)
  end)
end

---Rows as sorted text, to compare designs whatever their order.
function designs.set(rows, digits)
  local texts = map(rows, function(row)
    return table.concat(map(row, function(value) return ("%." .. (digits or 6) .. "f"):format(value + 1e-12) end), " ")
  end)
  table.sort(texts)
  return texts
end

---The coded rows of each block or whole plot.
function designs.parts(design, key)
  local parts = {}
  for i, run in ipairs(design.runs) do
    parts[run[key]] = parts[run[key]] or {}
    table.insert(parts[run[key]], design.coded[i])
  end
  return parts
end

function designs.values(runs, names)
  return map(runs, function(run)
    return map(names, function(name) return run[name] end)
  end)
end

---A file of published answers, or nil after marking the test as skipped.
function designs.shared(name, pending)
  local path = "../shared/data/doe/" .. name
  local file <close> = io.open(path)
  if not file then return pending(path .. " is absent") end
  return name:find "json$" and require("dkjson").decode(file:read "a") or require("apolune").read_table(path)
end

return designs
