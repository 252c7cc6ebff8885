"""What a report found, as data. Everything that is written or drawn comes from here."""

from dataclasses import dataclass, field
from enum import StrEnum

import pandas as pd
import xarray as xr

from bayesreg.analysis.columns import Influence, Unshrunk
from bayesreg.analysis.contest import Lead
from bayesreg.analysis.errors import Budget
from bayesreg.analysis.penalty import Strength
from bayesreg.common.arrays import Array
from bayesreg.engines.convergence import Convergence
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.fit import Fit
from bayesreg.studies.compare import Comparison
from bayesreg.studies.holdout import HeldOut
from bayesreg.studies.misfits import Misfit
from bayesreg.studies.selection import Selection
from bayesreg.tables.data import Data


class Addition(StrEnum):
    """What the search can add to a model. The values make up that model's name."""

    FLEXIBLE = "flexible"
    LOG = "log"
    SLOPES = "slopes"
    STUDENT_T = "student-t"
    VARYING = "varying"


@dataclass(frozen=True, eq=False)
class Agreement:
    """A fit against a second run with NUTS."""

    variables: pd.DataFrame
    convergence: Convergence
    agrees: bool | None  # None where that run mixed too badly to say


@dataclass(eq=False)
class Model:
    """All that is known of one model. What is None was not worked out for it."""

    name: str
    fit: BaseFit
    held_out: HeldOut
    additions: frozenset[Addition] = frozenset()  # none for a model that was asked for
    misfits: list[Misfit] | None = None
    behind: Lead | None = None  # the lead over it of the model with the highest log score
    beaten_by: list[str] = field(default_factory=list)
    coefficients: pd.DataFrame | None = None
    unshrunk: list[Unshrunk] = field(default_factory=list)
    strength: Strength | None = None
    sensitivity: pd.DataFrame | None = None
    budget: Budget | None = None
    along_lam: xr.Dataset | None = None  # its budget at a weaker and a stronger penalty too
    nuts: Agreement | None = None

    @property
    def regression(self) -> Fit | None:
        """The fit, unless it is of a model written in PyMC."""
        return self.fit if isinstance(self.fit, Fit) else None

    @property
    def is_logistic(self) -> bool:
        """Whether it is the logistic model that comes with bayesreg. A user's own file can have that name too."""
        return getattr(self.fit.estimator, "shipped_as", None) == "logistic"

    @property
    def rmse(self) -> float:
        return float(self.held_out.table.loc["posterior", "rmse"])

    @property
    def log_score(self) -> float:
        return float(self.held_out.rows["posterior"]["log_score"].mean())


@dataclass(frozen=True, eq=False)
class Small:
    """The small model, and the model that it was cut down from."""

    selection: Selection
    fit: Fit | None  # None where the mean alone does as well
    of: str
    response: str


@dataclass(frozen=True, eq=False)
class Calibration:
    """The best model's predictions, set against what happened."""

    pit: Array  # where held-out targets fell in their predictions: one row from each cluster
    pit_p_value: float
    slowest: str  # the variable that mixes worst,
    slowest_draws: Array  # and its draws, with a row for each chain
    targets: Array  # some of the training targets,
    simulated: Array  # and the same rows' targets as the fit simulates them, (draws, rows)


@dataclass(eq=False)
class Findings:
    data: Data
    seed: int
    models: list[Model]  # those that were asked for, and then those that the search tried
    best: Model
    explaining: Model  # the one whose effects are shown: the best, unless that ignores groups or time
    searched: bool
    too_slow: set[Addition]  # called for, but not tried on a table of this size
    studied: Data  # the rows that were cross-validated
    comparison: Comparison | None  # of the models that were asked for, by LOO
    influences: list[Influence]  # the explaining model's largest, in order
    importance: pd.DataFrame
    missing_cells: int
    calibration: Calibration
    curve: pd.DataFrame | None  # the best model's predictions along the predictor, where there is just one
    small: Small | None
    nuts_skipped: str | None

    @property
    def asked(self) -> list[Model]:
        return [model for model in self.models if not model.additions]

    @property
    def priors(self) -> list[Model]:
        """The regressions that were asked for, which differ only in their prior."""
        return [model for model in self.asked if model.regression]

    @property
    def featured(self) -> list[Model]:
        """The best model, and then the others that were asked for."""
        return [self.best, *(model for model in self.asked if model is not self.best)]

    @property
    def winner(self) -> str | None:
        """The model asked for that is clearly ahead of the others asked for: by LOO, or else by the folds."""
        if self.comparison:
            return self.comparison.winner
        for model in self.asked:
            others = [other for other in self.asked if other is not model]
            if others and all(model.name in other.beaten_by for other in others):
                return model.name
        return None

    @property
    def unit(self) -> str:
        """What the table's independent parts are."""
        if self.data.groups is not None:
            return "group"
        return "row" if self.data.time is None else "block"

    @property
    def important(self) -> list[Influence]:
        return [influence for influence in self.influences if influence.matters]

    @property
    def useless(self) -> bool:
        """Whether the best model's error is the mean's, or within 2% of it."""
        return self.best.rmse > 0.98 * self.best.held_out.baseline
