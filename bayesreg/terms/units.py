"""From weights on the design's scale to the coefficients that a user reads.

Scaling and centring are undone, and a polynomial is given in powers of the column itself. A category's levels are
measured from the average row, since only their differences are determined. The weights of a smooth, or of the block of
all products, mean nothing one by one, and are not shown.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from bayesreg.common.arrays import Array, Indices, chunks
from bayesreg.terms.bases import Polynomial
from bayesreg.terms.expansion import Expansion
from bayesreg.terms.levels import Levels
from bayesreg.terms.products import Products


@dataclass(frozen=True, eq=False)
class Units:
    """coefficients = matrix @ w, with the intercept added to the first."""

    names: list[str]  # "intercept" first
    matrix: csr_array
    shown: Indices  # the design column of each coefficient after the intercept

    @classmethod
    def of(cls, expansion: Expansion, kept: Indices, centre: Array, spread: Array) -> "Units":
        readable = np.ones(len(expansion), dtype=bool)
        for extra, span in expansion.extra_spans():
            readable[span] = isinstance(extra, Products) and extra.named
        shown = np.flatnonzero(readable[kept])
        shown = shown[np.argsort(kept[shown])]  # in the table's order
        place = np.zeros(len(kept), dtype=np.intp)
        place[shown] = 1 + np.arange(len(shown))

        constant = -centre  # what each slope adds to the intercept
        simple = readable[kept]
        entries = []
        for _, term, span in expansion.spans():
            members = np.flatnonzero((span.start <= kept) & (kept < span.stop))
            if isinstance(term, Polynomial):
                powers = term.in_powers_of_x()[:, kept[members] - span.start]
                constant[members] += powers[0]
                mixing = powers[1:][kept[members] - span.start]
            elif isinstance(term, Levels) and len(term.seen) > 2:
                # An indicator's centre is its level's share of the rows.
                constant[members] = 0
                mixing = np.eye(len(members)) - centre[members]
            else:
                continue
            simple[members] = False
            entries.append((np.repeat(place[members], len(members)), np.tile(members, len(members)), mixing.ravel()))
        entries.append((place[simple], np.flatnonzero(simple), np.ones(simple.sum())))
        entries.append((np.zeros(len(kept), dtype=np.intp), np.arange(len(kept)), constant))

        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        matrix = csr_array((values / spread[columns], (rows, columns)), shape=(1 + len(shown), len(kept)))
        return cls(["intercept", *(expansion.names[index] for index in kept[shown])], matrix, shown)

    def convert(self, intercept: Array | float, w: Array) -> Array:
        """(..., coefficients), from weights (..., design columns)."""
        draws = w.reshape(-1, w.shape[-1])
        flat = np.empty((len(draws), len(self.names)))
        for some in chunks(len(draws), 8 * len(self.names)):  # SciPy transposes them, which is quick only in the cache
            flat[some] = draws[some] @ self.matrix.T
        coefficients = flat.reshape(*w.shape[:-1], len(self.names))
        coefficients[..., 0] += intercept
        return coefficients
