"""Which of some models' scores is best, and whether its lead is worth believing: first as data, then in words."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Indices
from bayesreg.common.words import count, listing, number
from bayesreg.studies.splits import error_of_sum

# The standard error of an elpd difference cannot be trusted where the difference is below 4, and then it matters
# little, or where there are fewer than 100 independent scores (Sivula et al. 2020). ArviZ flags the same two cases.
SMALL_DIFFERENCE = 4
FEW = 100
ERRORS_TO_LEAD = 2
ERRORS_TO_LEAD_AMONG_FEW = 4

type Unit = Literal["row", "group", "block"]
SCORES: dict[Unit, str] = {
    "row": "LOO log score (elpd)",
    "group": "log score (elpd) for new groups",
    "block": "log score (elpd) for later rows",
}


@dataclass(frozen=True, eq=False)
class Ranking:
    """`table` is sorted best first. Its standard errors rest on `clusters` independent `unit`s."""

    table: pd.DataFrame
    clusters: int
    unit: Unit

    @classmethod
    def of(cls, scores: pd.DataFrame, counted: Indices, cluster: Indices, unit: Unit) -> "Ranking":
        """`scores` has a column for each model. Only the rows `counted` decide the order and the gaps."""
        deciding = scores.iloc[counted]
        order = deciding.sum().sort_values(ascending=False, kind="stable").index
        gaps = deciding[order].sub(deciding[order[0]], axis=0)
        columns = {
            "rank": range(len(order)),
            "elpd": scores[order].sum(),
            "se": [error_of_sum(scores[name].to_numpy(), cluster) for name in order],
            "elpd_diff": gaps.sum(),
            "dse": [error_of_sum(gaps[name].to_numpy(), cluster[counted]) for name in order],
        }
        return cls(pd.DataFrame(columns, index=order), len(np.unique(cluster)), unit)

    @property
    def best(self) -> str:
        return str(self.table.index[0])

    @property
    def few(self) -> bool:
        return self.clusters < FEW

    @property
    def errors_to_lead(self) -> int:
        return ERRORS_TO_LEAD_AMONG_FEW if self.few else ERRORS_TO_LEAD

    @property
    def behind(self) -> list[str]:
        """The models that the best clearly beats."""
        return self._behind_by(self.errors_to_lead)

    @property
    def level(self) -> list[str]:
        """The other models, apart from the best itself."""
        return [name for name in self.table.index[1:] if name not in self.behind]

    @property
    def winner(self) -> str | None:
        return self.best if self.behind and not self.level else None

    def _behind_by(self, errors: float) -> list[str]:
        clear = -self.table["elpd_diff"] > np.maximum(SMALL_DIFFERENCE, errors * self.table["dse"])
        return list(self.table.index[clear])

    def __str__(self) -> str:
        others = list(self.table.index[1:])
        if not others:
            return f"Only {self.best} was fitted, so there is nothing to compare it with."
        if self._behind_by(ERRORS_TO_LEAD) != others:
            return self._tie()
        rank = "best" if len(others) > 1 else "better"
        lead = f"it leads {others[0]} by {self._gap(others[0])} in {SCORES[self.unit]}"
        if not self.few:
            return f"In prediction, {self.best} is {rank}: {lead}."
        return (
            f"In prediction, {self.best} {'is probably' if self.winner else 'may be'} {rank}: {lead}. Take that with "
            f"caution: it rests on {count(self.clusters, self.unit)}, and with fewer than {FEW} such a standard error "
            "is often too small."
        )

    def _tie(self) -> str:
        furthest = self.level[-1]
        why = "too small to matter" if -self.table["elpd_diff"][furthest] <= SMALL_DIFFERENCE else "within its error"
        if furthest in self._behind_by(ERRORS_TO_LEAD):
            why = f"too unsure on only {count(self.clusters, self.unit)}"
        gap = "largest gap" if len(self.level) > 1 else "gap"
        text = (
            f"In prediction, {listing([self.best, *map(str, self.level)])} are indistinguishable: the {gap} in "
            f"{SCORES[self.unit]}, {self._gap(furthest)}, is {why}."
        )
        if self.behind:
            text += f" Clearly behind: {listing([f'{name} (by {self._gap(name)})' for name in self.behind])}."
        return text

    def _gap(self, name: str) -> str:
        row = self.table.loc[name]
        return f"{format_score(abs(row['elpd_diff']))} ± {format_score(row['dse'])}"


def format_score(value: float) -> str:
    return number(value) if abs(value) > 1e9 else f"{value:,.1f}"
