"""A category, as an indicator for each of its levels."""

from dataclasses import dataclass

import numpy as np

from bayesreg.common.arrays import Array, Mask


@dataclass(frozen=True)
class Levels:
    """One indicator for each of `codes`. No level is a baseline, so the levels' order cannot change a shrunken fit."""

    codes: tuple[int, ...]
    seen: tuple[int, ...]  # the levels that the training rows hold

    @classmethod
    def learn(cls, x: Array) -> "Levels":
        seen = tuple(np.unique(x[~np.isnan(x)]).astype(int).tolist())
        # Of two levels, either indicator is the other's mirror image: one is enough.
        return cls(seen[1:] if len(seen) == 2 else seen, seen)

    def unseen(self, x: Array) -> Mask:
        return ~np.isin(x, self.seen) & ~np.isnan(x)

    def __call__(self, x: Array) -> Array:
        """A level that training never saw is expected to be like the average level."""
        indicators = (x[..., None] == self.codes).astype(float)
        indicators[self.unseen(x)] = 1 / max(len(self.seen), 1)
        indicators[np.isnan(x)] = np.nan
        return indicators
