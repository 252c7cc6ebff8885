"""Which model predicts better, by leave-one-out cross-validation, and whether the difference is worth believing."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices, chunks, subsample
from bayesreg.common.errors import InputError
from bayesreg.common.parallel import each
from bayesreg.common.words import listing, number
from bayesreg.fitting.base import MAX_POINTWISE, BaseFit, Estimator
from bayesreg.predictions.base import log_mean_exp
from bayesreg.tables.data import Data

# Below an elpd difference of 4, its standard error cannot be trusted and it matters little (Sivula et al. 2020).
SMALL_DIFFERENCE = 4
REFIT_BUDGET_SECONDS = 20
IMPOSSIBLE = -1e12
# Pareto k is itself a noisy estimate, so a row that gains this many nats from being in the fit is refitted too.
MOST_OPTIMISM = 1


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


def _score_by_refit(model: Estimator[Any], data: Data, seed: int, rows: Indices) -> tuple[Array, Array]:
    refit = model.refit(data.take(np.setdiff1d(np.arange(len(data.y)), rows)), (seed + int(rows[0])) % 2**32)
    X, y = refit.design.rows_of(data.take(rows)), data.y[rows]
    return refit.predictive.log_score(X, y), refit.predictive.pit(X, y)


def _importance_sampled(fit: BaseFit, rows: Indices) -> Array:
    """elpd, PIT, Pareto k and how far the in-sample score exceeds elpd, from ArviZ's smoothed weights."""
    from arviz_stats.base import array_stats

    X, y = fit.design.rows_of(fit.data.take(rows)), fit.data.y[rows]
    terms = np.ascontiguousarray(fit.predictive.log_likelihood(X, y).T)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # such rows get a high k, and a refit
        log_weights, pareto_k = array_stats.psislw(terms)
    pit = np.einsum("rd,dr->r", np.exp(log_weights), fit.predictive.below(X, y))
    elpd = log_mean_exp((log_weights + terms).T) + np.log(terms.shape[1])
    return np.array([elpd, pit, pareto_k, log_mean_exp(terms.T) - elpd])


def _loo(fits: Mapping[str, BaseFit], rows: Indices) -> dict[str, Loo]:
    found, unreliable = {}, np.zeros(len(rows), dtype=bool)
    for name, fit in fits.items():
        draws = len(fit.predictive)
        found[name] = np.hstack([_importance_sampled(fit, rows[part]) for part in chunks(len(rows), 2 * draws)])
        good_k = min(0.7, 1 - 1 / np.log10(draws))  # Vehtari et al. 2024
        unreliable |= ~(found[name][2] <= good_k) | (found[name][3] > MOST_OPTIMISM)
    # Every model is refitted without the same rows, in the same groups, so that none gains by how it was scored.
    bad, seconds = np.flatnonzero(unreliable), max(fit.refit_seconds for fit in fits.values())
    count = min(len(bad), max(10, int(REFIT_BUDGET_SECONDS / seconds)))
    groups = [bad[start::count] for start in range(count)]
    scores = {}
    for name, fit in fits.items():
        elpd, pit, pareto_k, _ = found[name]
        job = partial(_score_by_refit, fit.estimator, fit.data, fit.info["seed"])
        refits = each(job, [rows[group] for group in groups], total=count, label="LOO refits")
        for score, group in zip(refits, groups, strict=True):
            elpd[group], pit[group] = score
        scores[name] = Loo(rows, elpd, np.clip(pit, 1e-12, 1 - 1e-12), pareto_k, rows[bad], count)
    return scores


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`table` is sorted best first. `winner` is None unless one model is clearly ahead of all the others."""

    table: pd.DataFrame
    verdict: str
    winner: str | None
    loo: dict[str, Loo]
    refitted: str  # the rows that any model had to be refitted for, in words

    def _words(self) -> str:
        return self.verdict + f" Scored by refitting: {self.refitted}." * bool(self.refitted)

    def __repr__(self) -> str:
        return f"{self._words()}\n{self.table.to_string(float_format=_elpd)}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self._words())}</p>{self.table.to_html(float_format=_elpd)}"


def _elpd(value: float) -> str:
    return number(value) if abs(value) > 1e9 else f"{value:,.1f}"


def name_rows(data: Data, rows: Indices) -> str:
    """Counted from 1 where the table has no labels of its own, as a file has not."""
    labels = data.labels[rows]
    counted = (
        data.labels.dtype.kind == "i"
        and data.labels.is_monotonic_increasing
        and data.labels[-1] < len(data.y) + data.rows_dropped
    )
    noun = f"{'data ' * bool(counted)}row{'s' * (len(rows) > 1)}"
    return f"{noun} {listing(list(map(str, labels + 1 if counted else labels)), 12)}"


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
    scores = _loo(fits, rows)
    pointwise = pd.DataFrame({name: score.elpd for name, score in scores.items()})
    # Where the other rows fit exactly, a row's score is minus infinity but for rounding, and cannot rank the models.
    hopeless = (pointwise < IMPOSSIBLE).all(axis=1).to_numpy() & (pointwise > IMPOSSIBLE).any(axis=None)
    ranked = pointwise.mul(~hopeless, axis=0)
    order = ranked.sum().sort_values(ascending=False, kind="stable").index
    pointwise, gaps, to_error = (
        pointwise[order],
        ranked[order].sub(ranked[order[0]], axis=0),
        total / np.sqrt(len(rows)),
    )
    table = pd.DataFrame(
        {
            "rank": range(len(fits)),
            "elpd": total * pointwise.mean(),
            "se": to_error * pointwise.std(ddof=0),
            "elpd_diff": total * gaps.mean(),
            "dse": to_error * gaps.std(ddof=0),
        },
        index=pointwise.columns,
    )
    verdict, winner = _verdict(table)
    if doubtful := [str(name) for name, fit in fits.items() if not fit.converged]:
        verdict, winner = (
            f"The sampling of {listing(doubtful)} has not converged, so this is provisional. {verdict}",
            None,
        )
    if hopeless.any():
        verdict += (
            f" That leaves aside {name_rows(first.data, rows[hopeless])}, which no model gives a chance: the other "
            "rows fit exactly."
        )
    if len(rows) < total:
        verdict += f" LOO was estimated from {len(rows):,} of the {total:,} rows, picked at random."
    unreliable = scores[first_name].unreliable
    return Comparison(table, verdict, winner, scores, name_rows(first.data, unreliable) if len(unreliable) else "")


def _verdict(table: pd.DataFrame) -> tuple[str, str | None]:
    best, others = str(table.index[0]), table.iloc[1:]
    if others.empty:
        return f"Only {best} was fitted, so there is nothing to compare it with.", None

    def gap(row: pd.Series) -> str:
        return f"{_elpd(abs(row.elpd_diff))} ± {_elpd(row.dse)}"

    behind = -others["elpd_diff"] > np.maximum(SMALL_DIFFERENCE, 2 * others["dse"])
    if behind.all():
        lead = f"it leads {others.index[0]} by {gap(others.iloc[0])} in LOO log score (elpd)"
        return f"In prediction, {best} is {'best' if len(others) > 1 else 'better'}: {lead}.", best
    level = others[~behind]
    why = "too small to matter" if -level["elpd_diff"].min() <= SMALL_DIFFERENCE else "within its error"
    text = (
        f"In prediction, {listing([best, *map(str, level.index)])} are indistinguishable: the "
        f"{'largest ' * (len(level) > 1)}gap in LOO log score (elpd), {gap(level.iloc[-1])}, is {why}."
    )
    worse = [f"{name} (by {gap(row)})" for name, row in others[behind].iterrows()]
    return text + (f" Clearly behind: {listing(worse)}." if worse else ""), None
