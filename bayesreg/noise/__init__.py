"""The noise models, a file for each. `Noise` itself is constant Gaussian noise."""
