---@meta
---The bindings for distributions and least squares, for the type checker. This file is never run.

---@class apolune.Basis
---@field matrix fun(self: apolune.Basis, points: apolune.Array): apolune.Array

---@class apolune.core
---@field normal_quantile fun(probability: number): number
---@field t_cdf fun(t: number, df: number): number
---@field t_quantile fun(probability: number, df: number): number
---@field f_tail fun(f: number, df1: number, df2: number, noncentrality?: number): number
---@field f_critical fun(tail: number, df1: number, df2: number): number
---@field basis fun(dim: integer, parts: apolune.Part[], ends: apolune.Array): apolune.Basis
