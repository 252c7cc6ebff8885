"""Two ways to run a PyMC model: climb to its peak, or draw from its posterior."""

import logging
import warnings
from typing import Any

import pymc as pm
import xarray as xr

logging.getLogger("pymc").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")  # nothing here uses that backend
warnings.filterwarnings("ignore", category=FutureWarning, module="arviz")

# For a small function that is called a few hundred times, compiling would take longer than running.
UNCOMPILED = {"mode": "FAST_COMPILE"}


def peak(model: pm.Model, **options: Any) -> dict[str, Any]:
    """Each unknown's value where `pm.find_MAP` stops."""
    found = pm.find_MAP(
        model=model, return_inferencedata=True, jitter=False, progressbar=False, compile_kwargs=UNCOMPILED, **options
    )
    return {name: values.to_numpy()[0, 0] for name, values in found.posterior.items()}


def sample(model: pm.Model, **options: Any) -> xr.DataTree:
    """Four chains of posterior draws."""
    return pm.sample(model=model, chains=4, nuts_sampler="nutpie", random_seed=1, progressbar=False, **options)
