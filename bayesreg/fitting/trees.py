"""A fit's draws as ArviZ lays them out: a tree of groups, whose variables have named dimensions."""

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import InputError
from bayesreg.engines.problem import Sampled
from bayesreg.priors.base import Prior
from bayesreg.tables.without_rows import NO_ROWS

if TYPE_CHECKING:
    from bayesreg.fitting.base import BaseFit

# Variables by name, each as its dimensions and its values.
type Group = dict[str, tuple[tuple[str, ...], Array]]

SAMPLE_DIMS = ("chain", "draw")
# After those, the dimensions of each of a regression's variables that is not a single number.
DIMS = {
    "w": ("feature",),
    "free": ("free_feature",),
    "u": ("block_feature",),
    "block_scale": ("block",),
    "group_effect": ("group", "group_term"),
    "group_scale": ("group_term",),
}
ABOUT_ROWS = ("observed_data", "constant_data", "log_likelihood")
MOST_POINTWISE = 20_000_000  # draws x rows in a log_likelihood group


def labelled(sampled: Sampled, prior: Prior) -> dict[str, Group]:
    """What an engine drew for a regression, as the groups "posterior" and "sample_stats"."""
    sigma = sampled.posterior["sigma"]
    variables = sampled.posterior | {"lam": prior.lam_from(sigma, sampled.posterior["scale"])}
    dims = dict(DIMS)
    if prior.mixture and prior.mixture.latent:
        dims[prior.mixture.latent] = ("feature",)
    posterior: Group = {}
    for name, values in variables.items():
        own_dims = dims.get(name, ("noise_feature",)) if values.ndim > 2 else ()
        posterior[name] = ((*SAMPLE_DIMS, *own_dims), values)
    stats: dict[str, Any] = {"diverging": np.zeros(sigma.shape, dtype=bool)} | sampled.stats
    return {"posterior": posterior, "sample_stats": {name: (SAMPLE_DIMS, values) for name, values in stats.items()}}


def pointwise_groups(fit: "BaseFit") -> tuple[str, ...]:
    """Those that are small enough to be kept in a file."""
    small = len(fit.predictive) * fit.data.size <= MOST_POINTWISE
    return ("constant_data", "log_likelihood") if small else ()


def tree_with_rows(fit: "BaseFit", groups: tuple[str, ...]) -> xr.DataTree:
    """The draws, the targets, and any of constant_data and log_likelihood."""
    rows = np.arange(len(fit.data.y))
    about_rows: dict[str, Group] = {"observed_data": {"y": (("obs",), fit.data.y)}}
    if "constant_data" in groups:
        columns = "feature" if fit.design.only_plain else "column"
        about_rows["constant_data"] = {"X": (("obs", columns), fit.design.rows_of(fit.data).X)}
    if "log_likelihood" in groups:
        about_rows["log_likelihood"] = {"y": ((*SAMPLE_DIMS, "obs"), fit.log_likelihood(rows).reshape(*fit.shape, -1))}
    return xr.DataTree.from_dict(_datasets(fit, about_rows, rows))


def tree_without_rows(fit: "BaseFit") -> xr.DataTree:
    """The draws alone."""
    return TreeWithoutRows.from_dict(_datasets(fit, {}, np.arange(0)))


def _datasets(fit: "BaseFit", about_rows: dict[str, Group], rows: Indices) -> dict[str, xr.Dataset]:
    posterior = fit.samples["posterior"] | fit.derived()
    groups = {"posterior": posterior, "sample_stats": fit.samples["sample_stats"]} | about_rows
    chains, draws = fit.shape
    coords: dict[str, Any] = fit.design.coords | {"obs": rows, "chain": range(chains), "draw": range(draws)}
    datasets = {}
    for name, variables in groups.items():
        dataset = xr.Dataset(variables, attrs=fit.info if name == "posterior" else None)
        in_use = {dim: labels for dim, labels in coords.items() if dataset.sizes.get(dim) == len(labels)}
        datasets[name] = dataset.assign_coords(in_use)
    return datasets


class AbsentGroup(InputError, KeyError, AttributeError):
    """Also the two errors by which xarray and ArviZ find out that a tree lacks a group."""

    def __str__(self) -> str:
        return NO_ROWS


class TreeWithoutRows(xr.DataTree):
    """It says why a group about the rows is not there."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key in ABOUT_ROWS and key not in self.children:
            raise AbsentGroup
        return super().__getitem__(key)

    def __getattr__(self, name: str) -> Any:
        return self[name] if name in ABOUT_ROWS else super().__getattr__(name)
