"""Which model predicts better, by leave-one-out cross-validation, and whether the difference is worth believing."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape

import numpy as np
import pandas as pd

from bayesreg.arrays import Array, Indices, subsample
from bayesreg.errors import InputError
from bayesreg.estimator import MAX_POINTWISE, SAMPLE_DIMS, BaseFit
from bayesreg.parallel import each

# Below an elpd difference of 4, its standard error cannot be trusted and it matters little (Sivula et al. 2020).
SMALL_DIFFERENCE = 4
REFIT_BUDGET_SECONDS = 20


@dataclass(frozen=True, eq=False)
class Loo:
    """Each scored row's log predictive density, had it been left out."""

    rows: Indices
    elpd: Array
    pit: Array
    pareto_k: Array
    # Rows where importance sampling fails. Their scores come from refits: one each, or in groups if there are many.
    unreliable: Indices
    refits: int

    @cached_property
    def uniformity(self) -> float:
        """ArviZ's p-value for the PITs being uniform, as those of a calibrated model are."""
        from arviz_stats.base import array_stats

        return float(array_stats.uniformity_test(self.pit)[0])


def _score_by_refit(fit: BaseFit, rows: Indices) -> tuple[Array, Array]:
    data = fit.data
    refit = fit.estimator.refit(data.take(np.setdiff1d(np.arange(len(data.y)), rows)), fit.info["seed"] + int(rows[0]))
    X, y = refit.design.matrix(data.values[rows]), data.y[rows]
    return refit.predictive.log_score(X, y), refit.predictive.pit(X, y)


def loo(fit: BaseFit, rows: Indices) -> Loo:
    import arviz_stats

    with warnings.catch_warnings(action="ignore"):  # of high Pareto k, which is dealt with below
        result = arviz_stats.loo(fit.tree(rows, ("log_likelihood",)), pointwise=True, reff=1.0)
    elpd, pareto_k = result.elpd_i.values.copy(), result.pareto_k.values
    weights = np.exp(result.log_weights.transpose(*SAMPLE_DIMS, "obs").values).reshape(-1, len(rows))
    below = fit.predictive.below(fit.design.matrix(fit.data.values[rows]), fit.data.y[rows])
    pit = np.einsum("dr,dr->r", weights, below) / weights.sum(axis=0)
    bad = np.flatnonzero(~(pareto_k <= result.good_k))
    refits = min(len(bad), max(10, int(REFIT_BUDGET_SECONDS / fit.refit_seconds)))
    groups = [bad[start::refits] for start in range(refits)]
    scores = each(
        partial(_score_by_refit, fit), (rows[group] for group in groups), total=refits, label="Refits for LOO"
    )
    for score, group in zip(scores, groups, strict=True):
        elpd[group], pit[group] = score
    return Loo(rows, elpd, np.clip(pit, 1e-12, 1 - 1e-12), pareto_k, rows[bad], refits)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`table` is sorted best first. `winner` is None unless one model is clearly ahead of all the others."""

    table: pd.DataFrame
    verdict: str
    winner: str | None
    loo: dict[str, Loo]

    def __repr__(self) -> str:
        return f"{self.verdict}\n{self.table.to_string(float_format='{:.1f}'.format)}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.verdict)}</p>{self.table.to_html(float_format='{:.1f}'.format)}"


def compare(fits: Mapping[str, BaseFit]) -> Comparison:
    """PSIS-LOO from ArviZ, with the rows where it is unreliable scored by refitting without them."""
    if not isinstance(fits, Mapping) or not fits or not all(isinstance(fit, BaseFit) for fit in fits.values()):
        raise InputError('compare needs fits by name, such as {"ridge": fit_a, "lasso": fit_b}.')
    (first_name, first), total = next(iter(fits.items())), len(next(iter(fits.values())).data.y)
    for name, fit in fits.items():
        if not np.array_equal(fit.data.y, first.data.y):
            raise InputError(
                f'"{name}" and "{first_name}" were fitted to different targets or rows: LOO needs the same.'
            )
        if len(fit.predictive) < 50:
            raise InputError(f'"{name}" has {len(fit.predictive)} draws, too few for LOO: fit it with more.')
    rows = subsample(total, MAX_POINTWISE // max(len(fit.predictive) for fit in fits.values()))
    scores = {name: loo(fit, rows) for name, fit in fits.items()}
    pointwise = pd.DataFrame({name: score.elpd for name, score in scores.items()})
    pointwise = pointwise[pointwise.sum().sort_values(ascending=False, kind="stable").index]
    gaps, to_error = pointwise.sub(pointwise.iloc[:, 0], axis=0), total / np.sqrt(len(rows))
    table = pd.DataFrame(
        {
            "rank": range(len(fits)),
            "elpd": total * pointwise.mean(),
            "se": to_error * pointwise.std(ddof=0),
            "elpd_diff": total * gaps.mean(),
            "dse": to_error * gaps.std(ddof=0),
            "refitted": [len(scores[name].unreliable) for name in pointwise],
        },
        index=pointwise.columns,
    )
    verdict, winner = _verdict(table)
    if doubtful := [str(name) for name, fit in fits.items() if not fit.converged]:
        verdict, winner = f"The sampling of {join(doubtful)} has not converged, so this is provisional. {verdict}", None
    if len(rows) < total:
        verdict += f" LOO was estimated from {len(rows):,} of the {total:,} rows, picked at random."
    return Comparison(table, verdict, winner, scores)


def join(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _verdict(table: pd.DataFrame) -> tuple[str, str | None]:
    best, others = str(table.index[0]), table.iloc[1:]
    if others.empty:
        return f"Only {best} was fitted, so there is nothing to compare it with.", None

    def gap(row: pd.Series) -> str:
        difference, error = (
            f"{value:.1f}" if value < 1e6 else f"{value:.1e}" for value in (abs(row.elpd_diff), row.dse)
        )
        return f"{difference} ± {error}"

    behind = -others["elpd_diff"] > np.maximum(SMALL_DIFFERENCE, 2 * others["dse"])
    if behind.all():
        lead = f"it leads {others.index[0]} by {gap(others.iloc[0])} in LOO log score (elpd)"
        return f"In prediction, {best} is {'best' if len(others) > 1 else 'better'}: {lead}.", best
    level = others[~behind]
    why = "too small to matter" if -level["elpd_diff"].min() <= SMALL_DIFFERENCE else "within its error"
    text = (
        f"In prediction, {join([best, *map(str, level.index)])} are indistinguishable: the "
        f"{'largest ' * (len(level) > 1)}gap in LOO log score (elpd), {gap(level.iloc[-1])}, is {why}."
    )
    worse = [f"{name} (by {gap(row)})" for name, row in others[behind].iterrows()]
    return text + (f" Clearly behind: {join(worse)}." if worse else ""), None
