---@meta
---The bindings for formulas in models, for the type checker. This file is never run.

---@class apolune.core
---@field fit_trend fun(task: table): number[], apolune.Array, number, number
---@field inspect_kernel fun(task: table): number, string?, integer?, integer?
