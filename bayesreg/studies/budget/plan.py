"""How large a study the time allows. It follows from the sizes alone, so that a seed gives one result anywhere."""

from dataclasses import dataclass

import numpy as np

from bayesreg.fitting.fit import Fit
from bayesreg.studies import splits

MULTIPLES = (0.25, 0.5, 1, 2, 4)  # of the table's rows, along the learning curve
FEWEST_ROWS = 5
# A simulated table stops growing at this many rows. Each then stands for several.
MOST_ROWS = 3000
ROWS_PER_COLUMN = 10
FEWEST_GROUPS = 30
MOST_TABLES = 40
PATIENCE = 3  # seconds. Only a model that is slower than this gets a study too small for steady figures
SHARE_OF_A_REFIT = 0.25  # what a run of the sampler costs here, as its chains are short


@dataclass(frozen=True)
class Plan:
    rows: int  # of the real table
    most_rows: int
    truths: int
    teams: int  # the truths are dealt into this many, and those of a team share their tables' inputs
    tables: int  # for each truth, at the real table's size
    test_points: int

    @classmethod
    def of(cls, fit: Fit, flexible: Fit, seconds: float) -> "Plan":
        """The largest that fits in the time, or else the smallest that is sound."""
        rows = len(fit.data.y)
        most_rows = max(MOST_ROWS, ROWS_PER_COLUMN * len(fit.design.kept))
        if fit.data.groups is not None:
            most_rows = max(most_rows, FEWEST_GROUPS * rows // (int(splits.clusters(fit.data).max()) + 1))
        test_points = int(np.clip(1_000_000 // len(flexible.design.kept), 400, 4000))
        # Truths, teams and tables, from the largest study down. A sampler pays for each truth, so it gets fewer.
        if fit.estimator.prior.gaussian:
            options = [(99 if tables > 4 else 39, 1, tables) for tables in range(MOST_TABLES, 2, -1)]
        else:
            options = [(39, 3, tables) for tables in range(MOST_TABLES, 7, -1)]
            options += [(19, 3, tables) for tables in range(14, 4, -1)] + [(19, 2, 4)]
        plans = [cls(rows, most_rows, *option, test_points) for option in options]
        if plans[-1].seconds(fit, flexible) > max(seconds, PATIENCE):
            return cls(rows, most_rows, truths=9, teams=1, tables=3, test_points=test_points)
        return next((plan for plan in plans if plan.seconds(fit, flexible) <= seconds), plans[-1])

    @property
    def sizes(self) -> list[int]:
        fewest = min(FEWEST_ROWS, self.rows)
        return sorted({max(round(multiple * self.rows), fewest) for multiple in MULTIPLES})

    def tables_at(self, size: int) -> int:
        """Away from the real size only the total error is wanted, which fewer tables give: fewest where it is least."""
        if size == self.rows:
            return self.tables
        if size < self.rows:
            return max(self.tables // 2, 3)
        return max(self.tables // 4, 1)

    def seconds(self, fit: Fit, flexible: Fit) -> float:
        """An estimate, whose constants are the seconds that a table, a cell and a multiplication take."""
        columns = len(fit.design.kept)
        total = 0.0
        for size in self.sizes:
            rows = min(size, self.most_rows)
            short = min(rows, columns)
            cells = len(flexible.design.kept) + columns + 8 * len(fit.data.columns) + 3 * self.truths / self.teams
            one_table = 2e-3 + 1e-4 * len(fit.data.columns) + rows * (1.5e-8 * cells + 1e-10 * columns * short)
            total += self.tables_at(size) * self.teams * (one_table + 3e-10 * short**3)
            if not fit.estimator.prior.gaussian:
                total += self.tables_at(size) * self.truths * SHARE_OF_A_REFIT * fit.refit_seconds
        return total
