"""The posterior of a user's own model, with its MAP where it has a sound one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pymc as pm

from bayesreg.common.arrays import Array, subsample
from bayesreg.common.errors import InputError
from bayesreg.engines.convergence import Convergence
from bayesreg.engines.nuts.contract import is_hierarchical
from bayesreg.engines.nuts.predictive import GraphPredictive
from bayesreg.engines.nuts.program import Program
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.coefficients import coefficient_table
from bayesreg.fitting.effects import Profile
from bayesreg.tables.without_rows import NO_ROWS, DataWithoutRows
from bayesreg.terms.design import Design
from bayesreg.terms.rows import Rows

if TYPE_CHECKING:
    from bayesreg.fitting.custom import CustomModel

JUDGED_ROWS = 50
CLIMBS = 4
PLUG_IN_REPEATS = 1000  # plug-in intervals are simulated, so the one point is repeated


@dataclass(frozen=True, eq=False)
class CustomMode:
    """The peak of a user's model: `point` holds each variable there."""

    design: Design
    point: dict[str, Array]
    predictive: GraphPredictive
    logged: bool

    def predict(self, X: Any) -> Array:
        values = self.predictive.take(np.arange(1)).means(Rows(self.design.transform(X)))[0]
        return np.exp(values) if self.logged else values


@dataclass(frozen=True, eq=False)
class Digest:
    """What a fit has worked out from its training rows, and keeps when it goes without them."""

    numbers: Sequence[Array]  # that the model's predictions read
    target_range: tuple[float, float]
    peak: dict[str, Array] | str
    convergence: Convergence
    profile: Profile


@dataclass(frozen=True, eq=False, repr=False)
class CustomFit(BaseFit):
    """What `CustomModel.fit` returns. It predicts, is compared and is saved as a `Fit` is.

    Attributes:
        idata: The draws, for ArviZ: the free variables, and the deterministics that have no value for each row.
        model: The PyMC model, as `build` made it.
        map: The peak of the posterior, with `point`, each variable's value there, and `predict(X)`. It is None
            unless no prior depends on another variable, and several starts reach one smooth peak.
        no_map_reason: Why there is no MAP, in words; or None.
        converged: Whether the chains agree on the predictions, with enough effective draws.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> fit = br.CustomModel.named("logistic").fit(X[["bmi", "bp"]], y > 200)
        >>> bool(fit.predict(X[:5])["mean"].between(0, 1).all())
        True
    """

    estimator: "CustomModel"
    digest: Digest | None = None  # None in a fit that has its rows

    @cached_property
    def _pooled(self) -> dict[str, Array]:
        """Each variable's draws, with the chains end to end."""
        return {name: np.concatenate(self.draws(name)) for name in self.samples["posterior"]}

    def _build(self) -> pm.Model:
        values = self.data.values
        return self.estimator.pymc_model(self.design.matrix(values), self.data.y, self.design.clusters(values))

    @cached_property
    def model(self) -> pm.Model:
        return self._build()

    @cached_property
    def _own_model(self) -> pm.Model:
        """A build that `pm.set_data` on `model` cannot reach. Without the training rows, it is one on stand-ins."""
        if self.digest is None:
            return self._build()
        rows, y = self._judged
        count = self.info.get("clusters")
        group = np.linspace(0, count - 1, len(y)).astype(np.intp) if count else None
        return self.estimator.pymc_model(rows.X, y, group)

    @cached_property
    def predictive(self) -> GraphPredictive:
        predictive = GraphPredictive.of(self._own_model, self._pooled)
        if self.digest is None:
            return predictive
        saved = [np.array(numbers) for numbers in self.digest.numbers]
        if _kinds(saved) != _kinds(predictive.numbers):  # compiled code would read past their ends
            raise InputError(f'The model "{self.estimator.name}" does not read the numbers that were kept for it.')
        return replace(predictive, numbers=saved)

    def _predictive_at(self, points: list[dict[str, Array]]) -> GraphPredictive:
        draws = {name: np.array([point[name] for point in points]) for name in self.predictive.draws}
        return replace(self.predictive, draws=draws)

    @cached_property
    def _judged(self) -> tuple[Rows, Array]:
        """A few training rows and their targets, or made-up ones of the same kind."""
        if self.digest:
            X = np.sin(np.arange(JUDGED_ROWS * len(self.design.kept))).reshape(JUDGED_ROWS, -1)
            return Rows(X), np.resize(self.digest.target_range, JUDGED_ROWS)
        chosen = subsample(len(self.data.y), JUDGED_ROWS)
        return self.design.rows(self.data.values[chosen]), self.data.y[chosen]

    def judged(self) -> dict[str, Array]:
        """Predictions: a network's weights can swap places between chains that agree on every one."""
        if self.digest:
            raise InputError(NO_ROWS)
        rows, y = self._judged
        return {
            "a prediction": self.predictive.means(rows).reshape(*self.shape, -1),
            "log likelihood": self.predictive.log_likelihood(rows, y).sum(axis=1).reshape(*self.shape, 1),
        }

    @cached_property
    def convergence(self) -> Convergence:
        return self.digest.convergence if self.digest else super().convergence

    @property
    def ignores_dependence(self) -> bool:
        return bool(self.groups or self.time) and not self.estimator.takes_groups

    def cautions(self) -> list[str]:
        if not self.ignores_dependence:
            return super().cautions()
        role = "groups" if self.groups else "time"
        too_sure = (
            f'The rows are linked by "{self.groups or self.time}", but the model "{self.estimator.name}" takes them as '
            f"independent, so its intervals can be far too narrow. Give its build the argument group, or pass "
            f"{role}=None if they are independent."
        )
        return [*super().cautions(), too_sure]

    @cached_property
    def profile(self) -> Profile:
        return self.digest.profile if self.digest else super().profile

    @cached_property
    def _peak(self) -> dict[str, Array] | str:
        """Each variable at the MAP, or why there is none."""
        if self.digest:
            return self.digest.peak
        if is_hierarchical(self._own_model):
            return "one of its priors is set by another variable, so the joint density can peak where that one is 0"
        positions = np.concatenate(self.samples["sample_stats"]["position"][1])
        starts = positions[:: max(1, len(positions) // CLIMBS)]
        peaks = Program(self._own_model).peaks(starts, spread=positions.std(axis=0))
        if peaks is None:
            return "its density has no smooth peak that an optimiser can reach"
        rows, _ = self._judged
        disagreement = np.ptp(self._predictive_at(peaks).means(rows), axis=0)
        if (disagreement > 0.02 * self.predictive.means(rows).std(axis=0)).any():
            return "its density has several peaks, which predict differently"
        return peaks[0]

    @cached_property
    def map(self) -> CustomMode | None:
        if isinstance(self._peak, str):
            return None
        plug_in = self._predictive_at([self._peak] * PLUG_IN_REPEATS)
        return CustomMode(self.design, self._peak, plug_in, self.data.logged)

    @property
    def no_map_reason(self) -> str | None:
        return self._peak if isinstance(self._peak, str) else None

    @property
    def has_coefficients(self) -> bool:
        """Whether the model has a "w" with a weight for each design column."""
        return "w" in self._pooled and self._pooled["w"].shape[1:] == self.design.kept.shape

    def coefficient_draws(self) -> Array:
        """(draws, coefficients) in the user's units, the intercept first. It is NaN if the model names none."""
        if not self.has_coefficients:
            raise InputError(
                f'The model "{self.estimator.name}" has no coefficients: they need a variable "w" with a weight '
                "for each column of X. Its own variables are in fit.idata."
            )
        return self._in_user_units(self._pooled)

    def _in_user_units(self, variables: dict[str, Array]) -> Array:
        w = variables["w"]
        intercept = variables.get("intercept")
        if intercept is not None and intercept.shape == w.shape[:-1]:
            return self.design.in_user_units(intercept, w)
        coefficients = self.design.in_user_units(np.zeros(w.shape[:-1]), w)
        coefficients[..., 0] = np.nan
        return coefficients

    def coefficients(self, prob: float = 0.9) -> pd.DataFrame:
        """The model's "intercept" and "w", for one unit of each of your columns.

        They are on the scale on which the model adds them up: log odds for "logistic", and logs for "poisson".

        Args:
            prob: The level of the equal-tailed intervals.

        Returns:
            A row for each coefficient, with the columns map, mean, sd, lower and upper.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> table = br.CustomModel.named("logistic").fit(X[["bmi", "bp"]], y > 200).coefficients()
            >>> bool(table.loc["bmi", "lower"] > 0)
            True
        """
        draws = self.coefficient_draws()
        mode = self._in_user_units(self.map.point) if self.map else None
        return coefficient_table(self.design.units.names, draws, mode, prob)

    @property
    def refit_seconds(self) -> float:
        steps = self.samples["sample_stats"]["n_steps"][1].mean()
        size = self.samples["sample_stats"]["position"][1].shape[-1]
        seconds_per_step = 4e-6 + 2e-9 * len(self.data.y) * (size + 20)
        return float(0.5 + 1200 * steps * seconds_per_step)

    def fingerprint(self) -> Array:
        """The first draw's log likelihoods, by which a saved fit knows its model again."""
        return self.predictive.take(np.arange(1)).log_likelihood(*self._judged)[0]

    def matches(self, fingerprint: Array) -> bool:
        shapes = self._own_model.eval_rv_shapes()
        for variable in self._own_model.free_RVs:
            if variable.name not in self._pooled or self._pooled[variable.name].shape[1:] != shapes[variable.name]:
                return False
        try:
            return np.allclose(self.fingerprint(), fingerprint)
        except InputError:
            return False

    def without_rows(self) -> "CustomFit":
        if self.digest:
            return self
        numbers = self.predictive.numbers
        target_range = (float(self.data.y.min()), float(self.data.y.max()))
        digest = Digest(numbers, target_range, self._peak, self.convergence, self.profile)
        bare = replace(self, data=DataWithoutRows.of(self.data), digest=digest)

        _, *arrays = numbers
        rows = len(self.data.y)
        # On a square design, an array with a value for each row cannot be told from one with a value for each column.
        reads_rows = rows != len(self.design.kept) and any(array.shape[:1] == (rows,) for array in arrays)
        ours = self.predictive.take(np.arange(1)).log_likelihood(*bare._judged)[0]
        if reads_rows or not bare.matches(ours):
            raise InputError(
                f'The model "{self.estimator.name}" needs its training rows to predict: '
                "save it with rows=True (or --keep-rows)."
            )
        return bare

    def __repr__(self) -> str:
        return f'The model "{self.estimator.name}" on {self.data.size:,} rows. {self.convergence}'


def _kinds(numbers: list[Array]) -> list[object]:
    """What must agree for one list of a model's numbers to stand in for another."""
    singles, *arrays = numbers
    return [len(singles), *((array.dtype, array.ndim) for array in arrays)]
