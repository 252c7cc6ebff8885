"""An ensemble's bias and variance beside the posterior's own uncertainty, on the same data sets."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import xarray as xr
from numpy.typing import ArrayLike

from bayesreg.common.errors import InputError, require_count, require_probability
from bayesreg.common.parallel import one_blas_thread
from bayesreg.fitting.estimator import Estimator, resolve_seed
from bayesreg.fitting.regression import Regression, lam_grid
from bayesreg.studies.ensemble.bulk import maps_in_bulk
from bayesreg.studies.ensemble.findings import as_dataset
from bayesreg.studies.ensemble.members import Model, Study
from bayesreg.studies.ensemble.one_by_one import member_by_member
from bayesreg.studies.ensemble.outsiders import is_regressor
from bayesreg.studies.ensemble.problems import Resampling, Simulation


def decompose(
    regression: Model | Mapping[Any, Model],
    problem: Simulation | Resampling,
    lam: ArrayLike | None = None,
    n: int | Sequence[int] | None = None,
    datasets: int = 100,
    estimator: str | Sequence[str] = "map",
    posterior: bool = True,
    seed: int | None = 0,
    *,
    prob: float = 0.9,
    test_points: int = 1000,
    draws: int = 400,
    workers: int | None = None,
) -> xr.Dataset:
    """Fit a model to many data sets, and split its error into bias², variance and noise.

        test_error = bias2 + variance + noise

    Args:
        regression: A `Regression`, a `CustomModel` or a scikit-learn regressor. A dict of them adds the dimension
            "model", and all share their data sets.
        problem: Where the data sets come from: a `Simulation` or a `Resampling`.
        lam: Strengths to try, which adds that dimension. Without it the prior is used as given, so a learned
            strength is learned anew on each data set.
        n: The rows of a data set; by default 25, or those of the table or the fixed design. A list adds a dimension.
        datasets: How many to fit.
        estimator: "map", "mean" for the posterior mean, or a list of both, which adds a dimension.
        posterior: Whether to set each data set's posterior beside the ensemble. A scikit-learn regressor has none.
        seed: Sets the data sets and the fits.
        prob: The level of the intervals whose coverage is measured.
        test_points: How many points the fits are scored at.
        draws: For each posterior that has no closed form.
        workers: How many data sets to fit at once; by default, one for each core.

    Returns:
        `bias2`, `variance`, `noise`, `test_error`, `posterior_variance` and `coverage`, each with its standard error
        as `<name>_se`; and the curves behind them. docs/decompose.md lists every variable.

    Example:
        >>> import bayesreg as br
        >>> line = br.Simulation(lambda X: X[:, 0], lambda rng, n: rng.normal(size=(n, 1)), noise=1)
        >>> result = br.decompose(br.Regression(), line, lam=[0.1, 100], datasets=20)
        >>> weak, strong = result["bias2"].values
        >>> bool(weak < strong)
        True
    """
    if not isinstance(problem, Simulation | Resampling):
        raise InputError("problem must be a br.Simulation or a br.Resampling.")
    require_count("datasets", datasets, least=2)
    require_count("test_points", test_points, least=2)
    require_count("draws", draws, least=20)
    require_probability("prob", prob)
    lams = None if lam is None else lam_grid(lam)
    seed = resolve_seed(seed)
    estimators = (estimator,) if isinstance(estimator, str) else tuple(estimator)
    if not estimators or set(estimators) - {"map", "mean"}:
        raise InputError(f'estimator must be "map" or "mean", not {estimator!r}.')
    models = list(regression.values()) if isinstance(regression, Mapping) else [regression]
    _require_possible(models, estimators, varies_lam=lams is not None)

    def one_size(model: Model, size: int | None) -> xr.Dataset:
        study = Study(model, lams, estimators, posterior and isinstance(model, Estimator), prob, draws)
        ensemble = problem.ensemble(size, datasets, test_points, seed)
        with one_blas_thread():
            found = maps_in_bulk(study, ensemble, datasets)
            found = found or member_by_member(study, ensemble, datasets, seed, workers)
        result = as_dataset(found, study, ensemble, keep_estimator=not isinstance(estimator, str))
        result.attrs = {"datasets": datasets, "prob": prob, "seed": seed}
        return result

    def one_model(model: Model) -> xr.Dataset:
        if isinstance(n, Iterable):
            return _along("n", n, [one_size(model, size) for size in n])
        return one_size(model, n)

    if isinstance(regression, Mapping):
        return _along("model", regression, [one_model(model) for model in models])
    return one_model(regression)


def _require_possible(models: list[Model], estimators: tuple[str, ...], varies_lam: bool) -> None:
    for model in models:
        if isinstance(model, Regression):
            if model.prior.penalty is None and "map" in estimators:
                raise InputError(f'The {model.prior.name} prior has no MAP: use estimator="mean".')
        elif isinstance(model, Estimator):
            if varies_lam:
                raise InputError("Your own model has no lam to vary: leave lam out.")
        elif not is_regressor(model):
            shown = " ".join(repr(model).split())
            raise InputError(
                f"decompose needs a br.Regression, a br.CustomModel or a scikit-learn regressor, not {shown}."
            )
        elif varies_lam and not any(isinstance(other, Regression) for other in models):
            raise InputError("A scikit-learn regressor has no lam to vary: give a dict of them, one for each setting.")


def _along(dim: str, labels: Iterable[Any], parts: list[xr.Dataset]) -> xr.Dataset:
    """The results joined along a new dimension. A variable that some of them lack is NaN there."""
    if not parts:
        raise InputError(f"The list for {dim} is empty.")
    shared = parts[0][[name for name in ("x", "truth", "observed") if name in parts[0]]]
    joined = xr.concat([part.drop_vars(shared.data_vars) for part in parts], dim, data_vars="all")
    return joined.assign(shared).assign_coords({dim: list(labels)})
