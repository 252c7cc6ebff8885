"""Which model predicts better the rows that it has not seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Indices
from bayesreg.common.errors import InputError
from bayesreg.common.words import listing
from bayesreg.fitting.base import BaseFit
from bayesreg.predictions.log_target import in_own_units
from bayesreg.studies.loo.scores import Loo, left_out_scores
from bayesreg.studies.ranking import Ranking, Unit, format_score
from bayesreg.tables.data import Data

FEWEST_DRAWS = 50
# Where the other rows fit exactly, a row's score is minus infinity but for rounding, and cannot rank the models.
IMPOSSIBLE = -1e12


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` returns. Printed, it shows its verdict and its table.

    Attributes:
        ranking: The table, with how many independent rows, groups or blocks of time its standard errors rest on.
        loo: Each model's scores by row, as a `Loo`.
        unconverged: The models whose sampling cannot be trusted.
        binned: The continuous models that were scored by the probability of the nearest whole number.
        hopeless: The rows that no model gives a chance, in words.
        refitted: The rows that importance sampling failed on, in words.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> comparison = br.compare({"all": br.Regression().fit(X, y), "age": br.Regression().fit(X[["age"]], y)})
        >>> comparison.winner
        'all'
        >>> comparison.loo["all"].elpd.shape
        (442,)
    """

    ranking: Ranking
    loo: dict[str, Loo]
    unconverged: list[str]
    binned: list[str]
    hopeless: str
    refitted: str

    @property
    def table(self) -> pd.DataFrame:
        """The models, best first: `rank`, `elpd` with its `se`, and `elpd_diff` to the best with its `dse`."""
        return self.ranking.table

    @property
    def winner(self) -> str | None:
        """The name of the model that is clearly ahead of all the others, or None."""
        return None if self.unconverged else self.ranking.winner

    @property
    def verdict(self) -> str:
        """Which model is best and how surely, in a few sentences."""
        sentences = []
        if self.unconverged:
            sentences.append(f"The sampling of {listing(self.unconverged)} has not converged, so this is provisional.")
        sentences.append(str(self.ranking))
        if self.binned:
            sentences.append(
                f"The target is discrete, so for {listing(self.binned)} the score is the probability of the nearest "
                "whole number."
            )
        if self.hopeless:
            sentences.append(
                f"That leaves aside {self.hopeless}, which no model gives a chance: the other rows fit exactly."
            )
        return " ".join(sentences)

    def _words(self) -> str:
        return f"{self.verdict} Scored by refitting: {self.refitted}." if self.refitted else self.verdict

    def __repr__(self) -> str:
        return f"{self._words()}\n{self.table.to_string(float_format=format_score)}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self._words())}</p>{self.table.to_html(float_format=format_score)}"


def compare(fits: Mapping[str, BaseFit]) -> Comparison:
    """Rank fits of one table by their log score on rows that were left out, in the target's own units.

    Rows are left out one at a time. If any fit has groups or time, then for all the fits whole groups are left out
    and scored jointly, or later rows are forecast from earlier ones.

    Args:
        fits: The fits, by name. They may differ in anything but their rows, even in whether the target is logged.

    Returns:
        A `Comparison`, with `table`, `verdict`, `winner`, and `loo` by row.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> fits = {"ridge": br.Regression(br.Ridge()).fit(X, y), "lasso": br.Regression(br.Lasso()).fit(X, y)}
        >>> list(br.compare(fits).table.index.sort_values())
        ['lasso', 'ridge']
    """
    _require_comparable(fits)
    table, unit = _most_dependent([fit.data for fit in fits.values()])
    continuous = [str(name) for name, fit in fits.items() if not fit.predictive.discrete]
    binned = len(continuous) < len(fits)
    loo = left_out_scores(fits, table, binned)
    shared = next(iter(loo.values()))

    scores = pd.DataFrame({name: score.elpd for name, score in loo.items()})
    hopeless = (scores < IMPOSSIBLE).all(axis=1).to_numpy()
    if hopeless.all():  # then nothing else is left to rank them by
        hopeless = ~hopeless
    return Comparison(
        Ranking.of(scores, np.flatnonzero(~hopeless), shared.cluster, unit),
        loo,
        unconverged=[str(name) for name, fit in fits.items() if not fit.converged],
        binned=continuous if binned else [],
        hopeless=_name_rows(table, shared.rows[hopeless]),
        refitted=_name_rows(table, shared.unreliable),
    )


def _require_comparable(fits: Mapping[str, BaseFit]) -> None:
    if not isinstance(fits, Mapping) or not fits or not all(isinstance(fit, BaseFit) for fit in fits.values()):
        raise InputError('compare needs fits by name, such as {"ridge": fit_a, "lasso": fit_b}.')
    targets = {name: in_own_units(fit.data.y, fit.data.logged) for name, fit in fits.items()}
    first = next(iter(fits))
    for name, fit in fits.items():
        different = f'"{name}" and "{first}" were fitted to different targets or rows'
        if len(targets[name]) != len(targets[first]):
            raise InputError(
                f"{different}: {len(targets[name]):,} rows and {len(targets[first]):,}. LOO needs the same, and each "
                "fit's data.choices says which it left out."
            )
        if not np.allclose(targets[name], targets[first], rtol=1e-13, atol=0):
            raise InputError(f"{different}: LOO needs the same.")
        if len(fit.predictive) < FEWEST_DRAWS:
            raise InputError(f'"{name}" has {len(fit.predictive)} draws, too few for LOO: fit it with more.')


def _most_dependent(tables: list[Data]) -> tuple[Data, Unit]:
    """The fits' table whose splits are fair to them all, and what its independent parts are. Groups decide first."""
    for table in tables:
        if table.groups is not None:
            return table, "group"
    for table in tables:
        if table.time is not None:
            return table, "block"
    return tables[0], "row"


def _name_rows(data: Data, rows: Indices) -> str:
    """Counted from 1 where the table has no labels of its own, as a file has not. Empty for no rows."""
    if not len(rows):
        return ""
    labels = data.labels[rows]
    noun = "rows" if len(rows) > 1 else "row"
    if data.numbered:
        labels = labels + 1
        noun = f"data {noun}"
    return f"{noun} {listing(list(map(str, labels)), 12)}"
