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


def _validation_route(models: list[Regression], training: Data, validation: Data) -> tuple[pd.DataFrame, Regression]:
    """Grow the unpenalised model until it overfits, then raise lam.

    A model underfits if it fits its own training rows worse than some candidate predicts the validation rows. It
    overfits if it does fit them, and yet predicts clearly worse than that candidate.
    """
    tried = []
    for model in models:
        problem = model.train(training)
        lams = np.append(0, lam_range(problem, problem.reduced.d.max(initial=1) ** 2 * 1e-4, 25))
        errors = [squared_errors(model, lams, (training, part)).mean(axis=1) for part in (training, validation)]
        columns = {
            "model": _label(model.basis),
            "lam": lams,
            "training_error": errors[0],
            "validation_error": errors[1],
        }
        tried.append(pd.DataFrame(columns))
    best = min(table["validation_error"].min() for table in tried)
    for table in tried:
        good, loose = table["validation_error"] <= MARGIN * best, table["training_error"] > best
        table["diagnosis"] = np.select([good, loose], ["fits well", "underfits"], "overfits")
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
    evidence = [Hyperposterior(replace(model, prior=Ridge()).train(seen).problem()).log_evidence for model in models]
    labels = [_label(model.basis) for model in models]
    return pd.Series(evidence, index=labels, name="log_evidence"), models[int(np.argmax(evidence))]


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
) -> Workflow:
    """`bases` runs from small to large. Both final fits use the training and validation rows together."""
    for name, share in {"validation": validation, "test": test, "validation + test": validation + test}.items():
        require_probability(name, share)
    models = [Regression((prior or Ridge()).with_lam(None), basis) for basis in bases]
    if not models:
        raise InputError("bases is empty: give at least one, or None for a straight line.")
    data = models[0].prepare(X, y)
    order = np.random.default_rng(seed).permutation(len(data.y))
    cuts = np.rint(np.array([test, test + validation]) * len(order)).astype(int)
    rows = dict(zip(("test", "validation", "training"), map(np.sort, np.split(order, cuts)), strict=True))
    if min(map(len, rows.values())) < 3:
        raise InputError(f"{len(order)} rows are too few to split three ways: each part needs 3 or more.")
    seen, unseen = data.take(np.sort(order[cuts[0] :])), data.take(rows["test"])
    steps, tuned = _validation_route(models, data.take(rows["training"]), data.take(rows["validation"]))
    evidence, learned = _bayesian_route(models, seen)

    fits, scores = {}, {}
    for route, model in {"validation": tuned, "bayesian": learned}.items():
        fit = fits[route] = model.fit_data(seen, draws=1000, chains=4, engine="auto", seed=seed)
        assert fit.map is not None
        predictive = fit.map.predictive if route == "validation" else fit.predictive
        design = fit.design.rows_of(unseen)
        squares = (unseen.y - predictive.moments(design)[0]) ** 2
        scores[route] = {
            "model": _label(model.basis),
            "lam": fit.map.lam,
            "test_error": squares.mean(),
            "test_error_se": squares.std(ddof=1) / np.sqrt(len(squares)),
            "log_score": predictive.log_score(design, unseen.y).mean(),
            "coverage": covers(predictive.pit(design, unseen.y), prob).mean(),
        }
    return Workflow(steps, evidence, fits, pd.DataFrame.from_dict(scores, orient="index"), rows)
