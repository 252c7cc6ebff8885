"""Saving a fit."""

import os
from typing import TYPE_CHECKING, cast

from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.trees import pointwise_groups, tree_with_rows, tree_without_rows
from bayesreg.saving import storage, tagging

if TYPE_CHECKING:  # it loads PyMC
    from bayesreg.fitting.custom_fit import CustomFit


def save(fit: BaseFit, path: str | os.PathLike[str], rows: bool) -> None:
    if not rows:
        fit = fit.without_rows()
    record: dict[str, object] = {"table": fit.data, "design": fit.design, "info": fit.info, "profile": fit.profile}
    if isinstance(fit, Fit):
        record |= {"regression": fit.estimator, "map": fit.map, "gaps": fit.gaps}
    else:
        record |= _about_own_model(cast("CustomFit", fit))
    arrays: storage.Arrays = {}
    encoded = {key: tagging.encode(value, arrays) for key, value in record.items()}
    tree = tree_with_rows(fit, pointwise_groups(fit)) if rows else tree_without_rows(fit)
    storage.write(path, tree, encoded, arrays)


def _about_own_model(fit: "CustomFit") -> dict[str, object]:
    """A file holds no code, only what it takes to know the model again."""
    model = fit.estimator
    digest = fit.digest and {
        "numbers": fit.digest.numbers,
        "target_range": fit.digest.target_range,
        "peak": fit.digest.peak,
        "convergence": fit.digest.convergence,
    }
    return {
        "custom": {"name": model.name, "basis": model.basis, "standardize": model.standardize},
        "shipped": model.shipped_as,
        "fingerprint": fit.fingerprint(),
        "digest": digest,
    }
