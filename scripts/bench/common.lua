---What the benchmarks share: options, seeded data, clocks and child processes.
local apo = require "apolune"
local core = require "apolune.core"

local common = {}

---Reads `--name N` for each name in `defaults`, and prints the machine and the options.
---The seed is new in each run unless given, so that no figure rests on one lucky data set.
---@param defaults table<string, integer>
---@return table<string, integer>
function common.start(defaults)
  local options, names = { seed = os.time() % 1000000, repeats = 5 }, {}
  for name, value in pairs(defaults) do
    options[name] = value
  end
  for name in pairs(options) do
    names[#names + 1] = name
  end
  table.sort(names)
  for i = 1, #arg, 2 do
    local name, value = arg[i]:match "^%-%-(.+)", math.tointeger(tonumber(arg[i + 1] or ""))
    if not (options[name] and value and value > 0) then
      error(("usage: apolune %s [--%s N], each N above 0"):format(arg[0], table.concat(names, " N] [--")), 0)
    end
    options[name] = value
  end
  local machine = apo.machine()
  common.printf("apolune %s; simd %s, threads %d, blas %s", apo.version, machine.simd, machine.threads, machine.blas)
  for _, name in ipairs(names) do
    io.write(("--%s %d "):format(name, options[name]))
  end
  print "\n"
  return options
end

---@param format string
---@param ... any
function common.printf(format, ...)
  print(format:format(...))
  io.flush()
end

---Uniform points in the unit cube, and a smooth response with a little noise.
---@param n integer
---@param d integer
---@param seed integer
---@return { x: number[][], y: number[] }
function common.data(n, d, seed)
  local random, x, y = apo.random(seed), {}, {}
  for i = 1, n do
    x[i], y[i] = {}, random:uniform(-0.05, 0.05)
    for j = 1, d do
      x[i][j] = random:uniform()
      y[i] = y[i] + math.sin(5 * x[i][j] + j) / j
    end
    y[i] = y[i] + 2 * x[i][1] * x[i][math.min(2, d)]
  end
  return { x = x, y = y }
end

---A new campaign that holds the data and has fitted nothing yet.
---@param data { x: number[][], y: number[] }
---@param acquisition? apolune.Acquisition
---@return apolune.Campaign
function common.campaign(data, acquisition)
  local factors = {}
  for j = 1, #data.x[1] do
    factors[j] = apo.continuous("x" .. j, 0, 1)
  end
  local campaign = apo.campaign {
    factors = factors,
    responses = { apo.minimize "y" },
    strategy = apo.strategy.bayes { acquisition = acquisition, initial = 2 },
  }
  for i, point in ipairs(data.x) do
    local settings = {}
    for j, value in ipairs(point) do
      settings["x" .. j] = value
    end
    campaign:add(settings, data.y[i])
  end
  return campaign
end

---@param values number[]
---@return number
function common.median(values)
  local sorted = table.move(values, 1, #values, 1, {})
  table.sort(sorted)
  return (sorted[(#sorted + 1) // 2] + sorted[#sorted // 2 + 1]) / 2
end

---@generic T
---@param task fun(): T
---@return number seconds of wall time
---@return T result
function common.time(task)
  collectgarbage()
  local start = core.now()
  local result = task()
  return core.now() - start, result
end

---Median seconds to fit, to predict at 10,000 points, and to load a campaign and ask it for a run.
---Each repeat has its own data.
---@param n integer
---@param d integer
---@param seed integer
---@param repeats integer
---@return number[] seconds for the three tasks
function common.time_tasks(n, d, seed, repeats)
  local points, fits, predictions, suggestions = apo.array(common.data(10000, d, -seed).x), {}, {}, {}
  for i = 1, repeats do
    local data, gp = common.data(n, d, seed + i), nil
    fits[i], gp = common.time(function() return apo.gp.fit(data) end)
    predictions[i] = common.time(function() return (gp:predict(points)) end)
    suggestions[i] = common.time(function() return common.campaign(data):ask() end)
  end
  return { common.median(fits), common.median(predictions), common.median(suggestions) }
end

---Runs this same script again in a new process, with `--child` and the given arguments.
---@param environment string assignments for the shell
---@param ... integer
---@return string output
function common.child(environment, ...)
  local function quoted(word) return "'" .. word:gsub("'", "'\\''") .. "'" end
  local arguments = table.concat({ ... }, " ")
  local pipe =
    assert(io.popen(("%s exec %s %s --child %s"):format(environment, quoted(arg[-1]), quoted(arg[0]), arguments)))
  local output = pipe:read "a"
  assert(pipe:close(), "a child process failed")
  return output
end

---@return integer ... what common.child passed
function common.child_arguments()
  local values = {}
  for i = 2, #arg do
    values[i - 1] = math.tointeger(tonumber(arg[i]))
  end
  return table.unpack(values)
end

return common
