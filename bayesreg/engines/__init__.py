"""The numerics: arrays in, arrays out. Only `nuts` imports PyMC."""
