"""Training, validation and test sets: escape underfitting, then overfitting, then score once.

Beside it runs the Bayesian route, which needs no validation set. Both are chosen by functions that are never
handed the test rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import InputError, require_probability
from bayesreg.common.parallel import each
from bayesreg.engines.exact import Hyperposterior
from bayesreg.fitting.estimator import resolve_seed
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.fitting.training import require_penalty
from bayesreg.predictions.base import covers
from bayesreg.priors.base import Prior
from bayesreg.priors.ridge import Ridge
from bayesreg.studies import splits
from bayesreg.studies.strength import lam_range
from bayesreg.tables.data import Data
from bayesreg.terms.bases import Basis, Spline
from bayesreg.terms.expansion import Expansion

LADDER = (None, Spline(5), Spline(10), Spline(20), Spline(40))
MARGIN = 1.1  # a validation error within this factor of the best counts as good
MOST_COLUMNS = 2000  # in a design of the default ladder
MOST_CELLS = 50_000_000
PILOT_DRAWS = 200  # in each of two chains: only their medians are used

type Posterior = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Workflow:
    """What `workflow` returns. Its two routes are "validation" and "bayesian".

    Attributes:
        steps: Each model that the validation route tried, with its errors, its diagnosis and whether it was chosen.
        evidence: The log evidence of each basis, by which the Bayesian route chose.
        fits: Each route's final fit.
        test: Their scores on the test rows. With a log target, those are of log(y).
        rows: The positions of the "training", "validation" and "test" rows.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> result = br.workflow(X[["bmi", "bp"]], y, bases=[None, br.Spline(5)])
        >>> {part: len(rows) for part, rows in result.rows.items()}
        {'test': 88, 'validation': 89, 'training': 265}
    """

    steps: pd.DataFrame
    evidence: pd.Series
    fits: dict[str, Fit]
    test: pd.DataFrame
    rows: dict[str, Indices]


def _label(basis: Basis | None) -> str:
    return "linear" if basis is None else repr(basis)


def _affordable(bases: Sequence[Basis | None], data: Data) -> list[Basis | None]:
    """The first of them, and those others whose design is not too large."""
    most = min(MOST_COLUMNS, MOST_CELLS // len(data.y))

    def columns(basis: Basis | None) -> int:
        return len(Expansion.learn(data.columns, data.values, basis, intercept=True, standardize=False))

    return [bases[0], *takewhile(lambda basis: columns(basis) <= most, bases[1:])]


def _shared_scales(largest: Regression, training: Data) -> Posterior | None:
    """The groups' spread, or a series' correlation. Evidences compare only if it is held at one value for them all."""
    if splits.independent(training):
        return None
    return replace(largest, prior=Ridge()).refit(training, seed=0, draws=PILOT_DRAWS).posterior


def _errors_along_lam(training: Data, validation: Data, shared: Posterior | None, model: Regression) -> pd.DataFrame:
    held = model.train(training).held(shared)
    lams = np.append(0, lam_range(held, held.reduced.d.max(initial=1) ** 2 * 1e-4, 25))
    maps = model.maps(held, lams)

    def error(rows: Data) -> Array:
        return np.mean((maps.means(held.design.rows_of(rows)) - rows.y) ** 2, axis=1)

    errors = {"training_error": error(training), "validation_error": error(validation)}
    return pd.DataFrame({"model": _label(model.basis), "lam": lams} | errors)


def _diagnoses(errors: pd.DataFrame, best: float) -> NDArray[np.str_]:
    """What ails one model at each lam, where `best` is the lowest validation error of any candidate.

    A poor fit underfits if it is too stiff: a weaker penalty does better, or it fits even its own rows worse than
    the best predicts new ones. Otherwise it overfits.
    """
    good = errors["validation_error"] <= MARGIN * best
    past_its_best = errors.index > errors["validation_error"].idxmin()
    stiff = past_its_best | (errors["training_error"] > best)
    return np.select([good, stiff], ["fits well", "underfits"], "overfits")


def _validation_route(
    models: list[Regression], training: Data, validation: Data, shared: Posterior | None
) -> tuple[pd.DataFrame, Regression]:
    """Grow the unpenalised model until it overfits, then raise lam."""
    job = partial(_errors_along_lam, training, validation, shared)
    tried = list(each(job, models, total=len(models), label="Validation"))
    best = min(table["validation_error"].min() for table in tried)
    for index, table in enumerate(tried):
        table["diagnosis"] = _diagnoses(table, best)
        table["rung"] = index
    overfitting = [index for index, table in enumerate(tried) if table["diagnosis"][0] == "overfits"]
    last = min(overfitting, default=len(tried) - 1)
    grown = [table.iloc[:1].assign(step="grow the model") for table in tried[: last + 1]]
    penalised = tried[last].iloc[1:].assign(step="raise lam")
    steps = pd.concat([*grown, penalised], ignore_index=True)

    chosen = steps.loc[steps["validation_error"].idxmin()]
    steps["chosen"] = steps.index == chosen.name
    model = models[chosen["rung"]]
    # Least squares has no proper prior; a penalty far below the weakest that was tried stands in for it.
    lam = float(chosen["lam"] or tried[chosen["rung"]]["lam"][1] * 1e-4)
    order = ["step", "model", "lam", "training_error", "validation_error", "diagnosis", "chosen"]
    return steps[order], replace(model, prior=model.prior.with_lam(lam))


def _log_evidence(seen: Data, shared: Posterior | None, model: Regression) -> float:
    return Hyperposterior(replace(model, prior=Ridge()).train(seen).held(shared).problem()).log_evidence


def _bayesian_route(models: list[Regression], seen: Data, shared: Posterior | None) -> tuple[pd.Series, Regression]:
    """The basis with the highest evidence under a learned ridge; the prior then learns its own strength."""
    evidence = list(each(partial(_log_evidence, seen, shared), models, total=len(models), label="Evidence"))
    labels = [_label(model.basis) for model in models]
    return pd.Series(evidence, index=labels, name="log_evidence"), models[int(np.argmax(evidence))]


def _test_scores(fit: Fit, test: Data, prob: float, plug_in: bool) -> dict[str, str | float]:
    assert fit.map is not None
    predictive = fit.map.predictive if plug_in else fit.predictive
    rows = fit.design.rows_of(test)
    squares = (test.y - predictive.expected(rows)) ** 2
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
    bases: Sequence[Basis | None] | None = None,
    validation: float = 0.2,
    test: float = 0.2,
    prob: float = 0.9,
    seed: int | None = 0,
    **options: Any,
) -> Workflow:
    """Choose a basis and a penalty by a validation set, and by the evidence; then score both once on test rows.

    Args:
        X: The predictors, as for `fit`.
        y: The target, as for `fit`.
        prior: The family of priors; the ridge by default.
        bases: The candidates, from small to large, among which None is a straight line. The default is that line,
            and splines of 5, 10, 20 and 40 functions, as far as they keep the design within 2,000 columns and
            50 million cells.
        validation: The validation rows' share. Both final fits use the training and validation rows together.
        test: The test rows' share.
        prob: The level of the intervals whose coverage is measured.
        seed: Sets the split and the draws.
        options: How to read the table, as for `fit`. Groups stay whole, and a series is split forward in time.

    Returns:
        A `Workflow`, with `steps`, `evidence`, `fits`, `test` and `rows`.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> list(br.workflow(X[["bmi", "bp"]], y).test.index)
        ['validation', 'bayesian']
    """
    shares = {"validation": validation, "test": test, "prob": prob}
    for name, share in shares.items():
        require_probability(name, share)
    require_probability("validation + test", validation + test)
    seed = resolve_seed(seed)
    straight = Regression((prior or Ridge()).with_lam(None))
    require_penalty(straight.prior)
    data = straight.prepare(X, y, **options)
    models = [replace(straight, basis=basis) for basis in (_affordable(LADDER, data) if bases is None else bases)]
    if not models:
        raise InputError("bases is empty: give at least one, or [None] for a straight line.")
    rows = splits.three_ways(data, validation, test, seed)
    if min(map(len, rows.values())) < 3:
        whole = "" if data.groups is None else ", and a group stays whole"
        raise InputError(f"{len(data.y)} rows are too few to split three ways: each part needs 3 or more{whole}.")
    seen = data.take(np.union1d(rows["training"], rows["validation"]))
    training = data.take(rows["training"])
    shared = _shared_scales(models[-1], training)
    steps, tuned = _validation_route(models, training, data.take(rows["validation"]), shared)
    evidence, learned = _bayesian_route(models, seen, shared)

    routes = {"validation": tuned, "bayesian": learned}
    fits = {
        route: model.fit_data(seen, draws=1000, chains=4, engine="auto", seed=seed) for route, model in routes.items()
    }
    unseen = data.take(rows["test"])
    scores = {route: _test_scores(fit, unseen, prob, plug_in=route == "validation") for route, fit in fits.items()}
    return Workflow(steps, evidence, fits, pd.DataFrame.from_dict(scores, orient="index"), rows)
