"""An ensemble's bias and variance beside the posterior's own uncertainty, on the same data sets."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from bayesreg.common.arrays import CHUNK_CELLS, Array
from bayesreg.common.errors import InputError, require_count, require_probability
from bayesreg.common.parallel import each, one_blas_thread
from bayesreg.engines.map.paths import many_paths
from bayesreg.fitting.base import Estimator, resolve_seed
from bayesreg.fitting.regression import Regression, lam_grid
from bayesreg.noise.base import Noise
from bayesreg.studies.ensemble.members import Member, Study
from bayesreg.studies.ensemble.problems import Ensemble, Resampling, Simulation
from bayesreg.studies.ensemble.tally import Tally, average, standard_error
from bayesreg.terms.expansion import Expansion
from bayesreg.terms.scaling import standardise

KEPT_MEMBERS = 20


def decompose(
    regression: Estimator[Any] | Mapping[Any, Estimator[Any]],
    problem: Simulation | Resampling,
    lam: Any = None,
    n: Any = None,
    datasets: int = 100,
    estimator: Any = "map",
    posterior: bool = True,
    seed: int | None = 0,
    *,
    prob: float = 0.9,
    test_points: int = 1000,
    draws: int = 400,
    workers: int | None = None,
) -> xr.Dataset:
    """test_error = bias2 + variance + noise, with posterior_variance and coverage; each has an `_se` twin.

    A dict of regressions adds the dimension "model", and a list for `n` or `estimator` ("map", "mean") adds that one.
    All share their data sets. Without `lam` the prior is used as given, so a learned strength is learned anew on each
    data set. `n` defaults to 25, or to the rows of a table; a fixed design keeps its own. `draws` is per posterior,
    where there is no closed form. docs/decompose.md lists every variable.
    """
    if not isinstance(problem, Simulation | Resampling):
        raise InputError("problem must be a br.Simulation or a br.Resampling.")
    require_count("datasets", datasets, least=2)
    require_count("test_points", test_points, least=2)
    require_count("draws", draws, least=20)
    require_probability("prob", prob)
    lams, seed = None if lam is None else lam_grid(lam), resolve_seed(seed)
    estimators = (estimator,) if isinstance(estimator, str) else tuple(estimator)
    if not estimators or set(estimators) - {"map", "mean"}:
        raise InputError(f'estimator must be "map" or "mean", not {estimator!r}.')

    def along(dim: str, labels: Any, parts: list[xr.Dataset]) -> xr.Dataset:
        if not parts:
            raise InputError(f"The list for {dim} is empty.")
        shared = parts[0][[name for name in ("x", "truth", "observed") if name in parts[0]]]
        joined = xr.concat([part.drop_vars(shared.data_vars) for part in parts], dim, data_vars="all").assign(shared)
        return joined.assign_coords({dim: list(labels)})

    def one_size(model: Estimator[Any], size: int | None) -> xr.Dataset:
        study, ensemble = (
            Study(model, lams, estimators, posterior, prob, draws),
            problem.ensemble(size, datasets, test_points, seed),
        )
        _require_possible(study)
        with one_blas_thread():
            if _shares_a_basis(study, ensemble):
                found = _maps_in_bulk(study, ensemble, datasets)
            else:
                found = _member_by_member(study, ensemble, datasets, seed, workers)
        result = _dataset(found, study, ensemble, keep_estimator=not isinstance(estimator, str))
        return result.assign_attrs(datasets=datasets, prob=prob, seed=seed)

    def one_model(model: Estimator[Any]) -> xr.Dataset:
        return along("n", n, [one_size(model, size) for size in n]) if np.ndim(n) else one_size(model, n)

    if isinstance(regression, Mapping):
        return along("model", regression, [one_model(model) for model in regression.values()])
    return one_model(regression)


def _require_possible(study: Study) -> None:
    model = study.model
    if not isinstance(model, Estimator):
        raise InputError(f"decompose needs a br.Regression or a br.CustomModel, not {model!r}.")
    if not isinstance(model, Regression):
        if study.lams is not None:
            raise InputError("Your own model has no lam to vary: leave lam out.")
    elif model.prior.penalty is None and "map" in study.estimators:
        raise InputError(f'The {model.prior.name} prior has no MAP: use estimator="mean".')


@dataclass(eq=False)
class Findings:
    """Fits' arrays start with (estimators x lams), and the posteriors' with (lams)."""

    mean_error: Array
    bias2: Array
    variance: Array
    ensemble_errors: Array  # the standard errors that a finite ensemble leaves in bias², variance and their sum
    members: Array
    test_errors: Array  # (..., data sets)
    test_error: Array
    pointwise: dict[str, Array] = field(default_factory=dict)
    by_dataset: dict[str, Array] = field(default_factory=dict)


def _members(ensemble: Ensemble, seed: int) -> Iterator[Member]:
    for index, batch in enumerate(ensemble.batches(1)):
        scored, distinct, truth = np.arange(len(ensemble.points)), None, ensemble.reference
        if batch.rows is not None and ensemble.table_rows is not None:
            taken, distinct = np.unique(batch.rows, return_index=True)
            scored = np.flatnonzero(~np.isin(ensemble.table_rows, taken))
        data = batch.table or ensemble.data(batch.values[0], batch.y[0])
        known = truth if distinct is None else None
        weights = None if ensemble.weights is None else ensemble.weights[scored]
        targets = batch.targets[0, scored]
        yield Member(data, scored, ensemble.points[scored], known, targets, (seed, index), distinct, weights)


def _member_by_member(study: Study, ensemble: Ensemble, datasets: int, seed: int, workers: int | None) -> Findings:
    lams, points = 1 if study.lams is None else len(study.lams), len(ensemble.points)
    curves = lams * len(study.estimators)
    tally, members = Tally(datasets, curves, points), np.full((curves, min(datasets, KEPT_MEMBERS), points), np.nan)
    test_errors, squared_errors = np.full((curves, datasets), np.nan), np.zeros((curves, points))
    sums: dict[str, Array] = defaultdict(lambda: np.zeros((lams, points)))
    by_dataset: dict[str, Array] = defaultdict(lambda: np.full((lams, datasets), np.nan))
    outcomes = each(study, _members(ensemble, seed), total=datasets, label="Data sets", workers=workers)
    for index, outcome in enumerate(outcomes):
        if not len(outcome.scored):
            continue
        at = slice(None) if len(outcome.scored) == points else outcome.scored
        fits = np.vstack([outcome.curves[name] for name in study.estimators])
        none = np.zeros((lams, fits.shape[1]))
        sampler_noise = outcome.pointwise.pop("sampler_noise", none)
        noise = np.vstack([sampler_noise if name == "mean" else none for name in study.estimators])
        tally.add(index * len(tally.count) // datasets, at, (fits - ensemble.reference[at])[None], noise)
        squares = (fits - outcome.targets) ** 2 - noise
        test_errors[:, index] = squares.mean(axis=1)
        squared_errors[:, at] += squares
        if index < KEPT_MEMBERS:
            members[:, index, at] = fits
        for name, values in outcome.pointwise.items():
            sums[name][:, at] += values
            by_dataset[name][:, index] = values.mean(axis=1)
        for name, values in outcome.scalars.items():
            by_dataset[name][:, index] = values
    count = tally.count.sum(axis=0)
    if not (count > 1).any():
        raise InputError(
            "No row was left out of two resamples, so there is nothing to score: raise datasets or lower n."
        )
    count = np.where(count > 1, count, np.nan)
    pointwise = {name: values / count for name, values in sums.items()}
    test_error = average(squared_errors / count)
    return Findings(
        *tally.pointwise(), tally.standard_errors(), members, test_errors, test_error, pointwise, by_dataset
    )


def _shares_a_basis(study: Study, ensemble: Ensemble) -> bool:
    """Whether every fit is a MAP that mixes the same few curves, so that no fit need be drawn point by point."""
    model = study.model
    if not isinstance(model, Regression) or study.posterior or study.estimators != ("map",):
        return False
    if model.terms or model.noise_model != Noise():
        return False
    basis = model.basis
    features = ensemble.points.shape[1] * (basis.width_in_features if basis else 1)
    fixed_basis = basis is None or not (basis.learns or (basis.rescales and model.standardize) or ensemble.n <= 2)
    known_lam = study.lams is not None or model.fixed_lam is not None
    return ensemble.table_rows is None and not model.prior.shaped and fixed_basis and known_lam and features <= 300


def _maps_in_bulk(study: Study, ensemble: Ensemble, datasets: int) -> Findings:
    """Errors live in the span of the constant, the features and the truth: work in orthonormal coordinates there."""
    model = study.model
    assert isinstance(model, Regression) and model.prior.penalty is not None
    lams = np.array([model.fixed_lam]) if study.lams is None else study.lams
    expansion = Expansion.learn(ensemble.columns, ensemble.points, model.basis, intercept=False, standardize=False)
    points = len(ensemble.points)
    features = expansion(ensemble.points)
    middle = features.mean(axis=0)
    frame, triangle = np.linalg.qr(np.column_stack([np.ones(points), features - middle, ensemble.reference]))
    size = frame.shape[1]
    tally, products = Tally(datasets, len(lams), size), np.zeros((len(lams), size, size))
    kept, test_errors, done = [], [], 0
    per_dataset = max(points, features.shape[1] * max(ensemble.n, len(lams), features.shape[1]))
    for batch in ensemble.batches(max(8, CHUNK_CELLS // 16 // per_dataset)):
        X, offset = expansion(batch.values), batch.y.mean(axis=1, keepdims=True) * model.intercept
        centre, spread = standardise(X, expansion.families, intercept=model.intercept, standardize=model.standardize)
        slopes = many_paths(X, batch.y - offset, model.prior.penalty, lams)
        slopes /= spread[:, None]
        errors = (slopes.reshape(-1, X.shape[2]) @ triangle[:, 1:-1].T).reshape(len(X), len(lams), size)
        errors[..., 0] += (offset + np.matvec(slopes, middle - centre)) * triangle[0, 0]
        errors -= triangle[:, -1]
        groups = np.arange(done, done + len(errors)) * len(tally.count) // datasets
        for group in range(groups[0], groups[-1] + 1):
            tally.add(group, slice(None), errors[slice(*np.searchsorted(groups, [group, group + 1]))])
        by_lam = errors.transpose(1, 0, 2)
        products += by_lam.mT @ by_lam
        noise = batch.targets - ensemble.reference
        squares = np.vecdot(errors, errors - 2 * (noise @ frame)[:, None]) + np.vecdot(noise, noise)[:, None]
        test_errors.append(squares.T / points)
        kept.append(by_lam[:, : max(KEPT_MEMBERS - done, 0)].copy())
        done += len(errors)
    mean = tally.pointwise()[0]
    covariance = (products - datasets * mean[:, :, None] * mean[:, None]) / (datasets - 1)
    columns = np.ascontiguousarray(frame.T)
    variance = np.array([np.einsum("kp,kp->p", matrix @ columns, columns) for matrix in covariance]).clip(0)
    mean_error, errors_by_dataset = mean @ frame.T, np.hstack(test_errors)
    ensemble_errors = tally.standard_errors() * size / points
    members = ((np.hstack(kept) + triangle[:, -1]).reshape(-1, size) @ columns).reshape(len(lams), -1, points)
    bias2, test_error = mean_error**2 - variance / datasets, errors_by_dataset.mean(axis=1)
    return Findings(mean_error, bias2, variance, ensemble_errors, members, errors_by_dataset, test_error)


def _dataset(found: Findings, study: Study, ensemble: Ensemble, keep_estimator: bool) -> xr.Dataset:
    lam_axes = {} if study.lams is None else {"lam": len(study.lams)}
    fit_axes = ({"estimator": len(study.estimators)} if keep_estimator else {}) | lam_axes
    variables: dict[str, Any] = {}

    def put(name: str, axes: dict[str, int], values: Array, *more: str) -> None:
        variables[name] = ((*axes, *more), values.reshape((*axes.values(), *values.shape[1:])))

    def put_mean(name: str, axes: dict[str, int], mean: Array, se: Array, pointwise: Array | None = None) -> None:
        """Where the test points are themselves a sample, their error adds to the ensemble's."""
        put(name, axes, mean)
        if pointwise is not None:
            unscored = 1 - np.isfinite(found.variance).sum(axis=-1).max() / ensemble.population
            se = np.hypot(se, standard_error(pointwise) * np.sqrt(unscored))
        put(f"{name}_se", axes, se)

    noise = ensemble.noise_variance
    bias = "bias2_plus_noise" if noise is None else "bias2"
    put_mean(bias, fit_axes, average(found.bias2), found.ensemble_errors[0], found.bias2)
    put_mean("variance", fit_axes, average(found.variance), found.ensemble_errors[1], found.variance)
    if noise is not None:
        each_lam = np.ones(lam_axes.get("lam", 1))
        put_mean("noise", lam_axes, each_lam * noise.mean(), 0 * each_lam, noise if np.ptp(noise) else None)
    expected = found.bias2 + found.variance + (0 if noise is None else noise)
    # A table's targets are fixed, so its test error is the sum of the other two; a simulation's are drawn afresh.
    se = found.ensemble_errors[2] if noise is None else standard_error(found.test_errors)
    put_mean("test_error", fit_axes, found.test_error, se, expected)
    if "lam" in found.by_dataset:
        put("member_lam", lam_axes, found.by_dataset.pop("lam"), "dataset")
    if study.posterior and noise is None:  # with no truth to cover, coverage is of the rows left out
        found.by_dataset["coverage"] = found.by_dataset["predictive_coverage"]
    for name, values in found.by_dataset.items():
        put_mean(name, lam_axes, average(values), standard_error(values), found.pointwise.get(name))

    put("member_test_error", fit_axes, found.test_errors, "dataset")
    put("member_fit", fit_axes, found.members, "member", "point")
    put("mean_fit", fit_axes, ensemble.reference + found.mean_error, "point")
    put(f"pointwise_{bias}", fit_axes, found.bias2, "point")
    put("pointwise_variance", fit_axes, found.variance, "point")
    for name, values in found.pointwise.items():
        put(f"pointwise_{name}", lam_axes, values, "point")
    inputs = ensemble.points[:, [column.predictor for column in ensemble.columns]]
    variables["x"] = ("point", inputs[:, 0]) if inputs.shape[1] == 1 else (("point", "input"), inputs)
    variables["observed" if noise is None else "truth"] = ("point", ensemble.reference)
    labels = {"estimator": list(study.estimators), "lam": study.lams}
    return xr.Dataset(variables, coords={dim: labels[dim] for dim in fit_axes})
