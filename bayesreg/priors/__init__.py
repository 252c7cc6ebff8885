"""Priors on the weights, a file per family. Every file here is loaded, so a new one needs no listing."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    if not _module.name.startswith("_"):  # that one needs PyMC, which is slow to load
        importlib.import_module(f"{__name__}.{_module.name}")
