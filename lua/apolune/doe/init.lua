---apo.doe: designs, and the analysis of their results.
return require("apolune.tables").copy(require "apolune.doe.designs", require "apolune.doe.analysis")
