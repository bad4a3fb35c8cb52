-- Writes the C file that holds the library's Lua sources.
--   lua5.4 scripts/embed.lua OUT.c lua/apolune/FILE.lua...

-- Pure Lua libraries, compiled in under names of our own so that they shadow nothing.
local BUNDLED = { "argparse", "dkjson" }

local sources = {} ---@type { name: string, path: string }[]
for i = 2, #arg do
  local name = arg[i]:gsub("^lua/", ""):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  sources[#sources + 1] = { name = name, path = arg[i] }
end
for _, name in ipairs(BUNDLED) do
  sources[#sources + 1] = { name = "apolune.bundled." .. name, path = assert(package.searchpath(name, package.path)) }
end

local out <close> = assert(io.open(arg[1], "w"))
assert(out:write '#include "bind/bind.h"\n')
for i, source in ipairs(sources) do
  local file <close> = assert(io.open(source.path, "rb"))
  local text = file:read "a"
  assert(load(text, "@" .. source.path, "t"))
  local bytes = text:gsub(".", function(letter) return letter:byte() .. (letter == "\n" and ",\n" or ",") end)
  assert(out:write(("static const unsigned char text%d[] = {\n%s};\n"):format(i, bytes)))
end
assert(out:write "const apo_source apo_sources[] = {\n")
for i, source in ipairs(sources) do
  assert(out:write(('{"%s", text%d, sizeof text%d},\n'):format(source.name, i, i)))
end
assert(out:write "{NULL, NULL, 0}};\n")
