"""Which model is clearly better than which, on the same held-out rows.

There are two measures. The log score judges the whole prediction, its spread included, and the squared error judges
its centre. A model beats another if it is clearly ahead on one of them, and not clearly behind on the other.
"""

from dataclasses import dataclass

import numpy as np

from bayesreg.common.arrays import Array, Indices
from bayesreg.studies.compare import IMPOSSIBLE
from bayesreg.studies.holdout import HeldOut
from bayesreg.studies.ranking import ERRORS_TO_LEAD, SMALL_DIFFERENCE
from bayesreg.studies.splits import error_of_sum

# Leads too small to matter, however many rows prove them. Each is what 2% off the typical error would bring.
SMALL_SCORE_A_ROW = 0.02
SMALL_SHARE_OF_SQUARES = 0.04


@dataclass(frozen=True)
class Lead:
    """A sum of gains over the rows, its standard error, and the least that would matter."""

    total: float
    error: float
    least: float

    @classmethod
    def of(cls, gains: Array, cluster: Indices, least: float) -> "Lead":
        return cls(float(gains.sum()), error_of_sum(gains, cluster), least)

    @property
    def sizeable(self) -> bool:
        return self.total > self.least

    @property
    def clear(self) -> bool:
        return self.sizeable and self.total > ERRORS_TO_LEAD * self.error


def lead_in_score(first: HeldOut, second: HeldOut) -> Lead:
    ours = first.rows["posterior"]["log_score"].to_numpy()
    theirs = second.rows["posterior"]["log_score"].to_numpy()
    gains = np.where(np.maximum(ours, theirs) < IMPOSSIBLE, 0, ours.clip(IMPOSSIBLE) - theirs.clip(IMPOSSIBLE))
    return Lead.of(gains, first.cluster, max(SMALL_DIFFERENCE, SMALL_SCORE_A_ROW * len(gains)))


def lead_in_squares(first: HeldOut, second: HeldOut) -> Lead:
    """As a share of the larger squared error."""
    ours = first.rows["posterior"]["error"].to_numpy() ** 2
    theirs = second.rows["posterior"]["error"].to_numpy() ** 2
    gains = (theirs - ours) / (max(theirs.sum(), ours.sum()) + 1e-300)
    return Lead.of(gains, first.cluster, SMALL_SHARE_OF_SQUARES)


def beats(first: HeldOut, second: HeldOut) -> bool:
    return _ahead(first, second) and not _ahead(second, first)


def _ahead(first: HeldOut, second: HeldOut) -> bool:
    return lead_in_score(first, second).clear or lead_in_squares(first, second).clear
