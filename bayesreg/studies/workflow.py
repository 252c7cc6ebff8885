"""Training, validation and test sets: escape underfitting, then overfitting, then score once.

Beside it runs the Bayesian route, which needs no validation set. Both are chosen by functions that are never
handed the test rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Indices
from bayesreg.common.errors import InputError, require_probability
from bayesreg.engines.exact import Hyperposterior
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.predictions.base import covers
from bayesreg.priors.base import Prior
from bayesreg.priors.ridge import Ridge
from bayesreg.studies import splits
from bayesreg.studies.strength import lam_range, squared_errors
from bayesreg.tables.data import Data
from bayesreg.terms.bases import Basis, Spline

LADDER = (None, Spline(5), Spline(10), Spline(20), Spline(40))
MARGIN = 1.1  # a validation error within this factor of the best counts as good


@dataclass(frozen=True, eq=False)
class Workflow:
    """`steps` lists each model tried, with its errors and diagnosis; `test` scores the two routes' final fits."""

    steps: pd.DataFrame
    evidence: pd.Series
    fits: dict[str, Fit]
    test: pd.DataFrame
    rows: dict[str, Indices]


def _label(basis: Basis | None) -> str:
    return "linear" if basis is None else repr(basis)


def _errors_along_lam(model: Regression, training: Data, validation: Data) -> pd.DataFrame:
    problem = model.train(training).held()
    lams = np.append(0, lam_range(problem, problem.reduced.d.max(initial=1) ** 2 * 1e-4, 25))
    columns = {
        "model": _label(model.basis),
        "lam": lams,
        "training_error": squared_errors(model, lams, (training, training)).mean(axis=1),
        "validation_error": squared_errors(model, lams, (training, validation)).mean(axis=1),
    }
    return pd.DataFrame(columns)


def _diagnoses(errors: pd.DataFrame, best: float) -> Any:
    """What ails one model at each lam, where `best` is the lowest validation error of any candidate.

    A poor fit underfits if it is too stiff: a weaker penalty does better, or it fits even its own rows worse than
    the best predicts new ones. Otherwise it overfits.
    """
    good = errors["validation_error"] <= MARGIN * best
    past_its_best = errors.index > errors["validation_error"].idxmin()
    stiff = past_its_best | (errors["training_error"] > best)
    return np.select([good, stiff], ["fits well", "underfits"], "overfits")


def _validation_route(models: list[Regression], training: Data, validation: Data) -> tuple[pd.DataFrame, Regression]:
    """Grow the unpenalised model until it overfits, then raise lam."""
    tried = [_errors_along_lam(model, training, validation) for model in models]
    best = min(table["validation_error"].min() for table in tried)
    for table in tried:
        table["diagnosis"] = _diagnoses(table, best)
    size = next((index for index, table in enumerate(tried) if table["diagnosis"][0] == "overfits"), len(tried) - 1)
    grown = [table.iloc[:1].assign(step="grow the model", index=index) for index, table in enumerate(tried[: size + 1])]
    steps = pd.concat([*grown, tried[size].iloc[1:].assign(step="raise lam", index=size)], ignore_index=True)
    steps["chosen"] = steps.index == steps["validation_error"].idxmin()
    chosen = steps[steps["chosen"]].iloc[0]
    model = models[chosen["index"]]
    # Least squares has no proper prior; the weakest penalty tried stands in for it.
    lam = float(chosen["lam"] or tried[chosen["index"]]["lam"][1] * 1e-4)
    order = ["step", "model", "lam", "training_error", "validation_error", "diagnosis", "chosen"]
    return steps[order], replace(model, prior=model.prior.with_lam(lam))


def _bayesian_route(models: list[Regression], seen: Data) -> tuple[pd.Series, Regression]:
    """The basis with the highest evidence under a learned ridge; the prior then learns its own strength."""
    ridges = [replace(model, prior=Ridge()) for model in models]
    # Evidences compare only if the groups' spread, or a series' correlation, is held at the same value for them all.
    shared = None if splits.independent(seen) else ridges[-1].refit(seen, seed=0).posterior
    evidence = [Hyperposterior(ridge.train(seen).held(shared).problem()).log_evidence for ridge in ridges]
    labels = [_label(model.basis) for model in models]
    return pd.Series(evidence, index=labels, name="log_evidence"), models[int(np.argmax(evidence))]


def _test_scores(fit: Fit, test: Data, prob: float, plug_in: bool) -> dict[str, Any]:
    assert fit.map is not None
    predictive = fit.map.predictive if plug_in else fit.predictive
    rows = fit.design.rows_of(test)
    squares = (test.y - predictive.moments(rows)[0]) ** 2
    return {
        "model": _label(fit.estimator.basis),
        "lam": fit.map.lam,
        "test_error": squares.mean(),
        "test_error_se": splits.error_of_sum(squares, splits.clusters(test)) / len(squares),
        "log_score": predictive.log_score(rows, test.y).mean(),
        "coverage": covers(predictive.pit(rows, test.y), prob).mean(),
    }


def workflow(
    X: Any,
    y: Any,
    *,
    prior: Prior | None = None,
    bases: Sequence[Basis | None] = LADDER,
    validation: float = 0.2,
    test: float = 0.2,
    prob: float = 0.9,
    seed: int = 0,
    **options: Any,
) -> Workflow:
    """Choose a basis and a penalty by a validation set, and by the evidence; then score both once on test rows.

    Args:
        X, y, options: The table, as for `fit`. Groups stay whole, and a series is split forward in time.
        prior: The family of priors; the ridge by default.
        bases: The candidates, from small to large. None is a straight line.
        validation, test: Their shares of the rows. Both final fits use the training and validation rows together.
        prob: The level of the intervals whose coverage is measured.
        seed: Sets the split and the draws.

    Returns:
        A `Workflow`, with `steps`, `evidence`, `fits`, `test` and `rows`.

    Example:
        br.workflow(*br.load_example("diabetes")).test
    """
    for name, share in {"validation": validation, "test": test, "validation + test": validation + test}.items():
        require_probability(name, share)
    models = [Regression((prior or Ridge()).with_lam(None), basis) for basis in bases]
    if not models:
        raise InputError("bases is empty: give at least one, or None for a straight line.")
    data = models[0].prepare(X, y, **options)
    rows = splits.three_ways(data, validation, test, seed)
    if min(map(len, rows.values())) < 3:
        whole = "" if data.groups is None else ", and a group stays whole"
        raise InputError(f"{len(data.y)} rows are too few to split three ways: each part needs 3 or more{whole}.")
    seen = data.take(np.union1d(rows["training"], rows["validation"]))
    steps, tuned = _validation_route(models, data.take(rows["training"]), data.take(rows["validation"]))
    evidence, learned = _bayesian_route(models, seen)

    routes = {"validation": tuned, "bayesian": learned}
    fits = {
        route: model.fit_data(seen, draws=1000, chains=4, engine="auto", seed=seed) for route, model in routes.items()
    }
    unseen = data.take(rows["test"])
    scores = {route: _test_scores(fit, unseen, prob, plug_in=route == "validation") for route, fit in fits.items()}
    return Workflow(steps, evidence, fits, pd.DataFrame.from_dict(scores, orient="index"), rows)
