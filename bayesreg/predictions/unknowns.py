"""What a row leaves unknown about its mean: a missing cell's value, and an unseen level's effect."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from bayesreg.common.arrays import Array, Mask
from bayesreg.terms.design import Design
from bayesreg.terms.levels import Levels
from bayesreg.terms.rows import Rows

MOST_COVARIED = 200  # table columns; past this, only their variances are kept


@dataclass(frozen=True, eq=False)
class Gaps:
    """A missing cell is filled with its column's average, which is off by as much as that column moves the mean."""

    # Of what each table column adds to the mean, over the training rows. On a wide table, only its diagonal.
    covariance: Array
    # Gaps in the training rows pass for noise. This share of sigma² is what a complete row has.
    noise_share: float = 1.0

    @classmethod
    def learn(cls, design: Design, rows: Rows, w: Array, residuals: Array, noise_variance: Array) -> "Gaps":
        """From training rows, the posterior mean weights, and each row's residual and fitted noise variance."""
        contributions = (rows.X - design.average_row) @ _shares(design, w)
        present = np.ones(contributions.shape, bool) if rows.missing is None else ~rows.missing
        # Scaled so that each column's variance is that among the rows which have it.
        contributions /= np.sqrt(np.maximum(present.sum(axis=0), 1))
        if contributions.shape[1] > MOST_COVARIED:
            gaps = cls((contributions**2).sum(axis=0))
        else:
            gaps = cls(contributions.T @ contributions)
        if rows.missing is None:
            return gaps

        # The share that makes the residuals most likely. Their overall size is left free, as in-sample ones run low.
        shares = np.geomspace(1e-4, 1, 100)
        variances = shares[:, None] * noise_variance + gaps.variance(rows.missing)
        cost = np.log(variances).mean(axis=1) + np.log((residuals**2 / variances).mean(axis=1) + 1e-300)
        lowest = 1 - gaps.variance(rows.missing).mean() / noise_variance.mean()
        share = float(shares[np.argmin(cost)])
        # With few complete rows the likelihood says little, and the gaps cannot account for more than their own size.
        return cls(gaps.covariance, float(max(share, 2 * lowest - 1)))

    def variance(self, missing: Mask) -> Array:
        """For each row."""
        if self.covariance.ndim == 1:
            return missing @ self.covariance
        return np.maximum(np.vecdot(missing @ self.covariance, missing), 0)


def as_if_complete(design: Design, rows: Rows) -> Rows:
    """With no gap marked. A noise model can learn that gaps are noisy, and their variance must not be added twice."""
    marks = design.marks_gap
    if rows.missing is None or not marks.any():
        return rows
    return replace(rows, X=np.where(marks, -design.centre / design.spread, rows.X))


def _shares(design: Design, w: Array) -> csr_array:
    """(design columns, table columns): each weight, under the column that it comes from. A product's is under both."""
    first = design.expansion.sources[design.kept]
    second = design.expansion.partners[design.kept]
    # Whether a cell is missing is known.
    valued = np.flatnonzero(~design.marks_gap)
    paired = np.flatnonzero(second >= 0)
    features = np.concatenate([valued, paired])
    columns = np.concatenate([first[valued], second[paired]])
    return csr_array((w[features], (features, columns)), shape=(len(w), len(design.columns)))


def unseen_level_variance(design: Design, w: Array, unseen: Mask) -> Array:
    """(draws, rows). A new level's effect is another draw from whatever gave the seen levels theirs."""
    total = np.zeros((len(w), len(unseen)))
    for index, term, span in design.expansion.spans():
        if isinstance(term, Levels) and len(term.seen) > 1 and unseen[:, index].any():
            members = np.flatnonzero((span.start <= design.kept) & (design.kept < span.stop))
            effects = np.zeros((len(w), len(term.seen)))  # of two levels, one has no indicator
            effects[:, : len(members)] = w[:, members] / design.spread[members]
            # The seen levels' mean is itself an estimate.
            variance = effects.var(axis=1, ddof=1) * (1 + 1 / len(term.seen))
            total += variance[:, None] * unseen[:, index]
    return total
