"""What an ensemble showed, as plain arrays, and the labelled result that is made of them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from bayesreg.common.arrays import Array
from bayesreg.studies.ensemble.members import Study
from bayesreg.studies.ensemble.problems import Ensemble
from bayesreg.studies.ensemble.tally import average, standard_error

KEPT_MEMBERS = 20

type Axes = dict[str, int]  # the length of each dimension into which an array's first axis unfolds


@dataclass(eq=False)
class Findings:
    """Fits' arrays start with (estimators x lams), and the posteriors' with (lams)."""

    mean_error: Array  # (..., points), as are the next two
    bias2: Array
    variance: Array
    ensemble_errors: Array  # the standard errors that a finite ensemble leaves in bias², variance and their sum
    members: Array  # (..., kept members, points)
    test_errors: Array  # (..., data sets)
    test_error: Array
    # Of the posteriors, by name:
    pointwise: dict[str, Array] = field(default_factory=dict)
    by_dataset: dict[str, Array] = field(default_factory=dict)


@dataclass(eq=False)
class _Variables:
    unscored: float  # the share of all possible test points that was not scored
    by_name: dict[str, Any] = field(default_factory=dict)

    def put(self, name: str, axes: Axes, values: Array, *more_dims: str) -> None:
        self.by_name[name] = ((*axes, *more_dims), values.reshape((*axes.values(), *values.shape[1:])))

    def put_mean(self, name: str, axes: Axes, mean: Array, se: Array, pointwise: Array | None = None) -> None:
        """Where the test points are themselves a sample, their error adds to the ensemble's."""
        if pointwise is not None:
            se = np.hypot(se, standard_error(pointwise) * np.sqrt(self.unscored))
        self.put(name, axes, mean)
        self.put(f"{name}_se", axes, se)


def as_dataset(found: Findings, study: Study, ensemble: Ensemble, keep_estimator: bool) -> xr.Dataset:
    lam_axes = {} if study.lams is None else {"lam": len(study.lams)}
    fit_axes = ({"estimator": len(study.estimators)} if keep_estimator else {}) | lam_axes
    scored = np.isfinite(found.variance).sum(axis=-1).max()
    variables = _Variables(unscored=1 - scored / ensemble.population)
    noise = ensemble.noise_variance
    bias = "bias2_plus_noise" if noise is None else "bias2"

    bias_se, variance_se, sum_se = found.ensemble_errors
    variables.put_mean(bias, fit_axes, average(found.bias2), bias_se, found.bias2)
    variables.put_mean("variance", fit_axes, average(found.variance), variance_se, found.variance)
    if noise is None:  # a table's targets are fixed, so its test error is the sum of the other two
        variables.put_mean("test_error", fit_axes, found.test_error, sum_se, found.bias2 + found.variance)
    else:
        mean_noise = np.full(study.lam_count, noise.mean())
        variables.put_mean("noise", lam_axes, mean_noise, np.zeros(study.lam_count), noise if np.ptp(noise) else None)
        expected = found.bias2 + found.variance + noise
        variables.put_mean("test_error", fit_axes, found.test_error, standard_error(found.test_errors), expected)

    by_dataset = dict(found.by_dataset)
    if "lam" in by_dataset:
        variables.put("member_lam", lam_axes, by_dataset.pop("lam"), "dataset")
    if study.posterior and noise is None:  # with no truth to cover, coverage is of the rows left out
        by_dataset["coverage"] = by_dataset["predictive_coverage"]
    for name, values in by_dataset.items():
        variables.put_mean(name, lam_axes, average(values), standard_error(values), found.pointwise.get(name))

    variables.put("member_test_error", fit_axes, found.test_errors, "dataset")
    variables.put("member_fit", fit_axes, found.members, "member", "point")
    variables.put("mean_fit", fit_axes, ensemble.reference + found.mean_error, "point")
    variables.put(f"pointwise_{bias}", fit_axes, found.bias2, "point")
    variables.put("pointwise_variance", fit_axes, found.variance, "point")
    for name, values in found.pointwise.items():
        variables.put(f"pointwise_{name}", lam_axes, values, "point")
    labels = {"estimator": list(study.estimators), "lam": study.lams}
    return xr.Dataset(variables.by_name | _test_points(ensemble), coords={dim: labels[dim] for dim in fit_axes})


def _test_points(ensemble: Ensemble) -> dict[str, Any]:
    inputs = ensemble.points[:, [column.predictor for column in ensemble.columns]]
    x = ("point", inputs[:, 0]) if inputs.shape[1] == 1 else (("point", "input"), inputs)
    reference = "observed" if ensemble.noise_variance is None else "truth"
    return {"x": x, reference: ("point", ensemble.reference)}
