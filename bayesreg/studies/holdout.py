"""The MAP's plug-in predictions against the posterior predictive, on rows that neither has seen."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import require_count, require_probability
from bayesreg.common.parallel import each
from bayesreg.fitting.base import Estimator
from bayesreg.predictions.base import covers
from bayesreg.tables.data import Data


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`rows` holds, for "posterior" and (where there is one) "map", each row's error, log_score, width and pit."""

    rows: dict[str, pd.DataFrame]
    prob: float
    folds: int

    def coverage(self, method: str, prob: float) -> float:
        return float(covers(self.rows[method]["pit"].to_numpy(), prob).mean())

    def chance_band(self, prob: Array) -> tuple[Array, Array]:
        """Where the coverage of honest intervals falls 19 times in 20, with this many rows."""
        margin = 1.96 * np.sqrt(prob * (1 - prob) / len(self.rows["posterior"]))
        return prob - margin, np.minimum(prob + margin, 1)

    @property
    def table(self) -> pd.DataFrame:
        summaries = {
            method: {
                "rmse": np.sqrt(np.mean(rows["error"] ** 2)),
                "log_score": rows["log_score"].mean(),
                "width": rows["width"].mean(),
                "coverage": self.coverage(method, self.prob),
            }
            for method, rows in self.rows.items()
        }
        return pd.DataFrame(summaries).T

    @property
    def map_misleads(self) -> bool:
        """Whether the posterior's log score beats the plug-in's by a clear margin, or its coverage does."""
        if "map" not in self.rows:
            return False
        posterior, plug_in = self.rows["posterior"], self.rows["map"]
        covered = covers(posterior["pit"].to_numpy(), self.prob) - covers(plug_in["pit"].to_numpy(), self.prob)
        gains = posterior["log_score"] - plug_in["log_score"], pd.Series(covered)
        short = self.coverage("map", self.prob) < self.prob - 0.03
        floors = max(0.05, 1e-3 * abs(posterior["log_score"].mean())), 0.03
        clear = [gain.mean() > max(floor, 2 * gain.sem()) for gain, floor in zip(gains, floors, strict=True)]
        return bool(clear[0] or (clear[1] and short))


def fold_rows(rows: int, folds: int, seed: int) -> list[tuple[Indices, Indices]]:
    """(training, held-out) rows for each fold."""
    require_count("folds", folds, least=2)
    fold = np.random.default_rng(seed).permutation(rows) % folds
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(min(folds, rows))]


def _score(model: Estimator[Any], prob: float, seed: int, split: tuple[Data, Data]) -> dict[str, Array]:
    training, test = split
    fit = model.refit(training, seed)
    X, scores = fit.design.rows_of(test), {}
    for method, source in {"map": fit.map, "posterior": fit}.items():
        if source is not None:
            predictive = source.predictive
            mean, _, lower, upper = predictive.summary(X, prob)
            columns = test.y - mean, predictive.log_score(X, test.y), upper - lower, predictive.pit(X, test.y)
            scores[method] = np.column_stack(columns)
    return scores


def cross_validate(
    regression: Estimator[Any], X: Any, y: Any = None, *, folds: int = 10, prob: float = 0.9, seed: int = 0
) -> HeldOut:
    """Everything, from scaling to the prior's strength, is learned anew inside each fold."""
    require_probability("prob", prob)
    data = X if isinstance(X, Data) else regression.prepare(X, y)
    splits = fold_rows(len(data.y), folds, seed)
    parts = ((data.take(training), data.take(test)) for training, test in splits)
    scores = list(each(partial(_score, regression, prob, seed), parts, total=len(splits), label="Folds"))
    order, names = np.argsort(np.concatenate([test for _, test in splits])), ["error", "log_score", "width", "pit"]
    rows = {
        method: pd.DataFrame(np.vstack([fold[method] for fold in scores])[order], index=data.labels, columns=names)
        for method in scores[0]
        if all(method in fold for fold in scores)
    }
    return HeldOut(rows, prob, len(splits))
