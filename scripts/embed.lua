-- Writes the C file that holds the library's Lua modules. They are precompiled, since parsing them was most of a start;
-- every release of Lua 5.4 reads the same chunks.
--   lua5.4 scripts/embed.lua OUT.c lua/apolune/FILE.lua...

-- Pure Lua libraries, compiled in under names of our own so that they shadow nothing.
local BUNDLED = { "argparse" }

local sources = {} ---@type { name: string, path: string }[]
for i = 2, #arg do
  local name = arg[i]:gsub("^lua/", ""):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  sources[#sources + 1] = { name = name, path = arg[i] }
end
for _, name in ipairs(BUNDLED) do
  sources[#sources + 1] = { name = "apolune.bundled." .. name, path = assert(package.searchpath(name, package.path)) }
end

local header <close> = assert(io.open "engine/bind/bind.h")
local own_prefix = assert(header:read("a"):match '#define APO_OWN_CHUNK "(.-)"')

local out <close> = assert(io.open(arg[1], "w"))
assert(out:write '#include "bind/bind.h"\n')
for i, source in ipairs(sources) do
  local file <close> = assert(io.open(source.path, "rb"))
  local chunk = string.dump(assert(load(file:read "a", own_prefix .. source.name, "t")))
  local bytes = chunk:gsub(".", function(letter) return letter:byte() .. (letter == "\n" and ",\n" or ",") end)
  assert(out:write(("static const unsigned char chunk%d[] = {\n%s};\n"):format(i, bytes)))
end
assert(out:write "const apo_source apo_sources[] = {\n")
for i, source in ipairs(sources) do
  assert(out:write(('{"%s", chunk%d, sizeof chunk%d},\n'):format(source.name, i, i)))
end
assert(out:write "{NULL, NULL, 0}};\n")
