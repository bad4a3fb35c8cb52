return require "apolune.base.text"
