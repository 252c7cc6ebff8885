"""Regularization seen the Bayesian way.

The public names are listed in `__init__.pyi`. Each loads on first use, so that `bayesreg --help` need not wait.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
