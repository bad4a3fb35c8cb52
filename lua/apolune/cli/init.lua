---The command line.
local check = require "apolune.base.check"
local core = require "apolune.core"
local script = require "apolune.cli.script"
local tables = require "apolune.base.tables"

---@class apolune.Command
---@field name string
---@field summary string
---@field file? string what its first argument is; without it, the command reads its own arguments
---@field runs_script? boolean whether further arguments go to the script
---@field action fun(argv: table<integer, string>): string?, string? a complaint about the arguments, or a status

---@param name string
---@param summary string
---@param module string of cli/, which is the command's definition or has it under its name
---@return apolune.Command
local function on_campaign(name, summary, module)
  local function action(argv)
    local definitions = require("apolune.cli." .. module)
    return require("apolune.cli.command").run(definitions[name] or definitions, summary, argv)
  end
  return { name = name, summary = summary, action = action }
end

---@type apolune.Command[]
local COMMANDS = {
  {
    name = "new",
    summary = "Write a commented starter campaign.",
    file = "The script to write.",
    action = function(argv) require "apolune.cli.new"(argv[2]) end,
  },
  {
    name = "run",
    summary = "Run or resume the campaign that a script returns; --report FILE keeps a report fresh.",
    file = "The script.",
    runs_script = true,
    action = function(argv) require "apolune.cli.run"(argv) end,
  },
  on_campaign("ask", "Write the sheet of the next runs.", "ask"),
  on_campaign("tell", "Record the results on a filled sheet.", "tell"),
  on_campaign("status", "Summarize a campaign.", "status"),
  on_campaign("best", "Name the best run and the best predicted setting.", "best"),
  on_campaign("predict", "Predict the responses at some settings.", "best"),
  on_campaign("strike", "Strike out runs that will not be made.", "record"),
  on_campaign("exclude", "Keep runs in the record and out of the models.", "record"),
  on_campaign("export", "Write every run as CSV.", "record"),
  on_campaign("report", "Write a one-file HTML report.", "report"),
  on_campaign("history", "List what was recorded when, by whom and why.", "record"),
  on_campaign("verify", "Check the hashes of the journal.", "record"),
  on_campaign("backup", "Copy the campaign file, safely even while it is in use.", "record"),
  {
    name = "serve",
    summary = "Answer JSON-RPC 2.0 on standard input and output.",
    action = function(argv) return require "apolune.cli.serve"(argv) end,
  },
  {
    name = "design",
    summary = "Write the run sheet of a designed experiment.",
    action = function(argv) return require "apolune.cli.design"(table.move(argv, 2, #argv, 1, {})) end,
  },
  {
    name = "analyze",
    summary = "Print the analysis of a filled run sheet.",
    action = function(argv) return require "apolune.cli.analyze"(table.move(argv, 2, #argv, 1, {})) end,
  },
}

local USAGE = [[
Usage: apolune FILE.lua [ARG...]   run any Lua script
       apolune COMMAND ...         see below
       apolune                     start an interactive prompt]]

---@return table parser
---@return table<string, table> parsers of the commands
local function new_parser()
  local parser =
    require "apolune.bundled.argparse"("apolune", "Plans expensive experiments."):add_help(false):usage(USAGE)
  parser:flag("-h --help", "Show this help, or after a command its own.")
  parser:flag("--version", "Show the version.")
  parser:epilog "APOLUNE_THREADS caps the threads used."
  local parsers = {}
  for _, command in ipairs(COMMANDS) do
    parsers[command.name] = parser:command(command.name, command.summary):add_help(false)
    if command.file then parsers[command.name]:argument("file", command.file) end
    if command.runs_script then parsers[command.name]:argument("arg", "Passed to the script."):args "*" end
  end
  return parser, parsers
end

---@param word string?
---@return boolean
local function asks_for_help(word) return word == "--help" or word == "-h" or word == "help" end

---@param argv table<integer, string> from 0
---@return string? complaint about the arguments
---@return string? status "exhausted", if it is about that instead
return function(argv)
  local first, names = argv[1] or "--help", tables.pluck(COMMANDS, "name")
  local command = COMMANDS[check.find(names, first)]
  local topic = asks_for_help(first) and COMMANDS[check.find(names, argv[2])]
  if first == "--version" then
    io.write("apolune ", core.version, "\n")
  elseif command and not command.file then
    return command.action(argv)
  elseif topic and not topic.file then
    return topic.action { argv[2], "--help" }
  elseif asks_for_help(first) or command and asks_for_help(argv[2]) then
    local parser, parsers = new_parser()
    io.write((parsers[command and first or argv[2]] or parser):get_help(), "\n")
  elseif command or first:find "^%-" then
    local parser, parsers = new_parser()
    local own = command and command.runs_script and math.min(#argv, 2) or #argv
    local understood, why = parser:pparse(table.move(argv, 1, own, 1, {}))
    if not understood or not command then
      return ("%s\n%s"):format(
        understood and "the command must come first" or why,
        (parsers[first] or parser):get_usage()
      )
    end
    command.action(argv)
  else
    local file <close> = io.open(first)
    if not file and not first:find "[./]" then
      return ("there is no command or script %s%s"):format(check.show(first), check.suggestion(first, names))
    end
    script.run(argv, 1)
  end
  return nil
end
