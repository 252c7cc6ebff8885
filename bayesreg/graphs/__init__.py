"""The models as PyMC graphs. They are the definition; the engines are faster ways to the same posteriors."""
