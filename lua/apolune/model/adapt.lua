---Any model that a user hands in, as a posterior.
local custom = require "apolune.model.custom"
local posterior = require "apolune.model.posterior"
local tables = require "apolune.base.tables"

---@param what string
---@param model any a campaign's model, a fit, a Gaussian process, a Bayesian regression or a user's own
---@param names? string[] the order of the factors, for a model whose inputs have no names
---@return apolune.Posterior
return function(what, model, names)
  if getmetatable(model) == posterior.Posterior then return model end
  if type(model) == "table" and model.as_posterior then return model:as_posterior() end
  local latent = custom.new(what, model)
  if names and (model.positional or latent.inputs and not latent.inputs.columns[1].name) then
    function latent.row(settings)
      return tables.map(names, function(name) return settings[name] end)
    end
  end
  return posterior.new(latent)
end
