---@meta
---The bindings for distributions and least squares, for the type checker. This file is never run.

---@class apolune.Basis
---@field matrix fun(self: apolune.Basis, points: apolune.Array): apolune.Array

---@class apolune.Sample
---@field basis apolune.Basis
---@field points? apolune.Array
---@field y? apolune.Array
---@field weights? apolune.Array
---@field quick? boolean

---See engine/regression/squares.h.
---@class apolune.Squares: apolune.Linear
---@field effects apolune.Array
---@field lengths apolune.Array
---@field rank integer
---@field residual number
---@field variances apolune.Array
---@field aliases apolune.Array

---@class apolune.Plots
---@field freedom fun(self: apolune.Plots): number
---@field deviance fun(self: apolune.Plots, ratio: number): number, number
---@field fit fun(self: apolune.Plots, ratio: number): { coefficients: apolune.Array, root: apolune.Array, total_df: number }?
---@field df fun(self: apolune.Plots, contrasts: apolune.Array, last: integer): number

---@class apolune.CoreSurface
---@field mean fun(self: apolune.CoreSurface, ...: apolune.Value): apolune.Value
---@field variance fun(self: apolune.CoreSurface, ...: apolune.Value): apolune.Value

---@class apolune.core
---@field normal_quantile fun(probability: number): number
---@field t_cdf fun(t: apolune.Value, df: number): apolune.Value
---@field t_quantile fun(probability: number, df: number): number
---@field f_tail fun(f: number, df1: number, df2: number, noncentrality?: number): number
---@field f_critical fun(tail: number, df1: number, df2: number): number
---@field joint_probabilities fun(rows: apolune.Array, count: integer): apolune.Array
---@field basis fun(dim: integer, parts: apolune.Part[], ends: apolune.Array): apolune.Basis
---@field gather fun(rows: table[], names: string[], levels: (table|false)[]): apolune.Array, apolune.Array, apolune.Array, apolune.Array, integer[]
---@field recode fun(points: apolune.Array, codings: apolune.Array): apolune.Array
---@field moments fun(sample: apolune.Sample, earlier?: apolune.Array): apolune.Array?
---@field least_squares fun(moments: apolune.Array, task: table): apolune.Squares
---@field linear_predict fun(sample: apolune.Sample, estimate: apolune.Linear): apolune.Array, apolune.Array, number?
---@field pure_error fun(sample: apolune.Sample): number, integer
---@field decorrelate fun(estimate: apolune.Linear, contrasts: apolune.Array): apolune.Array
---@field eigen fun(symmetric: apolune.Array, size: integer): apolune.Array, apolune.Array
---@field product fun(form: "AB"|"A'B"|"AB'", a: apolune.Array, b: apolune.Array, scale?: number): apolune.Array
---@field normal_draws fun(random: apolune.Random, means: apolune.Array, root: apolune.Array, scales: apolune.Array): apolune.Array
---@field principal_components fun(variables: apolune.Array, most: integer): number[][]
---@field orthonormalize fun(gram: apolune.Array, least_pivot: number): number[][]
---@field brent fun(f: (fun(x: number): number), lower: number, upper: number, tolerance: number, x: number, value: number): number, number
---@field scan_line fun(f: (fun(x: number): number), lower: number, upper: number, tolerance: number, cells: integer): number, number
---@field bisect fun(holds: (fun(x: number): boolean), inside: number, outside: number, halvings: integer): number
---@field whole_plots fun(sample: apolune.Sample, estimate: apolune.Linear, plots: apolune.Array, count: integer): apolune.Plots
---@field surface fun(sample: apolune.Sample, estimate: apolune.Linear): apolune.CoreSurface
