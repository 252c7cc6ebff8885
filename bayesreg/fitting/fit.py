"""A regression's posterior, with its MAP beside it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices, subsample
from bayesreg.engines.convergence import has_mixed, judged_variables
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.block_training import BlockTraining
from bayesreg.fitting.coefficients import coefficient_table
from bayesreg.fitting.cost import refit_seconds
from bayesreg.fitting.effects import Profile
from bayesreg.fitting.map_estimate import Mode
from bayesreg.fitting.training import Training
from bayesreg.fitting.trees import SAMPLE_DIMS, Group
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.predictions.unknowns import Gaps, as_if_complete
from bayesreg.tables.without_rows import DataWithoutRows
from bayesreg.terms.dependence import carried_and_spread

if TYPE_CHECKING:
    import pymc as pm

    from bayesreg.fitting.regression import Regression

ROWS_FOR_GAPS = 5000
# What to say where sigma has no proper posterior, and a value stands in for it.
STAND_INS = {
    "noiseless": "The predictors fit the target exactly, so there is no noise to infer: the MAP is right, but the "
    "intervals show only rounding. If the target is measured with error, give its sd as noise.",
    "repeats": "Some rows are exact repeats: with this many columns they would pass for an absence of noise, so the "
    "noise sd is fixed at its estimate from the distinct rows. If they are copies, remove them.",
}


@dataclass(frozen=True, eq=False)
class Stored:
    """What a fit works out from its training rows. A saved fit brings these along, so that it needs no rows."""

    mode: Mode | None
    gaps: Gaps | None = None  # None for a fit of format 1, whose predictions do not widen for a missing cell
    profile: Profile | None = None  # None has it worked out from the rows


@dataclass(frozen=True, eq=False, repr=False)
class Fit(BaseFit):
    """A regression's posterior, with its MAP beside it. `Regression.fit` and `br.load` return one.

    Printed, or in a notebook, it shows what was decided about the table, whether the sampling converged, and the
    coefficients.

    Attributes:
        map: The MAP, as a `Mode`. It is None under a prior that has none.
        no_map_reason: Why there is no MAP, or None.
        idata: The draws as a `DataTree`, for ArviZ and PyMC. Its posterior holds `coef` in your units, and `w`,
            `intercept`, `sigma`, `scale` and `lam` on the design's scale. Terms add `free`, `u` and `block_scale`,
            groups add `group_effect` and `group_scale`, and time adds `rho`. A fit that has its rows also has a
            `log_likelihood` group, up to 20 million draws x rows.
        model: The `pm.Model`, built on first use.
        convergence: The worst `r_hat`, `ess_bulk` and `ess_tail`, and the `divergences`. It prints as a sentence.
        converged: Whether R-hat is below 1.01, both ESS are above 400, and at most 0.2% of the draws diverged.
        engine: The sampler that ran: "exact", "gibbs" or "nuts".
        info: A dict with the `seed`, and whatever the engine adds, such as the exact engine's `log_evidence`.
        groups: The name of the column that says which rows belong together, or None.
        time: The name of the column along which the noise is correlated, or None.
        data: The rows that were used. It is a `Data`, whose `choices` say how the table was read.
        design: The frozen design. `design.transform(X)` gives the design matrix of new rows.
        estimator: The `Regression` that was fitted.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> fit = br.Regression(br.Lasso()).fit(X, y)
        >>> fit.engine, fit.converged
        ('gibbs', True)
        >>> fit.idata.posterior["coef"].dims
        ('chain', 'draw', 'coefficient')
    """

    estimator: "Regression"
    trained: Training | BlockTraining | None = None  # None in a fit that was loaded
    stored: Stored | None = None  # None in a fit that was not

    @cached_property
    def training(self) -> Training | BlockTraining:
        return self.trained or self.estimator.train(self.data, self.design)

    @cached_property
    def held(self) -> Training:
        """The plain problem along lam, with any other scales and the noise held at this posterior's medians."""
        return self.training.held(self.posterior)

    @cached_property
    def map(self) -> Mode | None:
        if self.stored:
            return self.stored.mode
        if self.estimator.prior.penalty is None:
            return None
        fixed = self.estimator.fixed_lam
        lam = float(np.median(self.draws("lam"))) if fixed is None else fixed
        return Mode.of(self.held, self.estimator.noise_model, lam, conditional=fixed is None)

    @property
    def no_map_reason(self) -> str | None:
        return None if self.estimator.prior.penalty else "its prior density is unbounded at zero"

    @cached_property
    def model(self) -> "pm.Model":
        return self.training.pymc_model()

    @property
    def posterior(self) -> dict[str, Array]:
        return {name: values for name, (_, values) in self.samples["posterior"].items()}

    # Predictions.

    @cached_property
    def as_modelled(self) -> LinearPredictive:
        """The likelihood's own view, in which a missing cell is simply its column's average."""
        pooled = {name: values.reshape(-1, *values.shape[2:]) for name, values in self.posterior.items()}
        return LinearPredictive.of(pooled, self.design, self.estimator.noise_model)

    @cached_property
    def predictive(self) -> LinearPredictive:
        # The gaps are learned only once a cell is missing. Unlike a lambda, a partial can be pickled.
        return replace(self.as_modelled, gaps=partial(getattr, self, "gaps"))

    @cached_property
    def gaps(self) -> Gaps | None:
        if self.stored:
            return self.stored.gaps
        data = self.data.take(subsample(len(self.data.y), ROWS_FOR_GAPS))
        rows = self.design.rows_of(data)
        model = self.as_modelled
        residuals = data.y - model.expected(rows)
        noise = model.noise_variance(as_if_complete(self.design, rows))
        return Gaps.learn(self.design, rows, model.w.mean(axis=0), residuals, noise)

    @cached_property
    def profile(self) -> Profile:
        return self.stored.profile if self.stored and self.stored.profile else super().profile

    def log_likelihood(self, rows: Indices) -> Array:
        """(draws, rows) for those training rows: given their groups' effects, or the row before them in time."""
        predictive = self.as_modelled
        own = self.design.rows_of(self.data.take(rows))
        residuals = self.data.y[rows] - predictive.means(own)
        widths = predictive.compact_noise_sd(own)
        if self.design.series:
            links = self.design.series.links(self.data.values)
            before = self.data.take(links.previous[rows])
            carried, spread = carried_and_spread(predictive.others["rho"][:, None], links.gaps[rows])
            residuals -= carried * (before.y - predictive.means(self.design.rows_of(before)))
            widths = widths * spread
        return predictive.log_density(residuals, widths)

    @property
    def gaussian_noise(self) -> bool:
        """Whether each draw's noise is normal, with the sds of `predictive.noise_sd`."""
        return self.estimator.noise_model.gaussian

    # How the sampling went.

    @property
    def plain(self) -> bool:
        """Whether the model has plain columns alone, with constant Gaussian noise on independent rows."""
        return self.estimator.is_plain(self.data, self.design)

    @property
    def noiseless(self) -> bool:
        return self.info["stand_in"] == "noiseless"

    @property
    def learned(self) -> list[str]:
        """Those of intercept, sigma and scale that were sampled, not fixed."""
        return [name for name in ("intercept", "sigma", "scale") if np.ptp(self.draws(name)) > 0]

    def judged(self) -> dict[str, Array]:
        if not self.plain:
            return judged_variables(self.posterior)
        return {"w": self.draws("w")} | {name: self.draws(name)[..., None] for name in self.learned}

    @cached_property
    def converged(self) -> bool:
        """Draws that clear the cheap screen with room to spare need not wait for ArviZ."""
        screened = self.info.get("mixed") or (not self.divergences and has_mixed(list(self.judged().values())))
        return bool(screened) or self.convergence.ok

    def cautions(self) -> list[str]:
        cautions = super().cautions()
        if stand_in := self.info["stand_in"]:
            cautions.append(STAND_INS[stand_in])
        return cautions

    @property
    def refit_seconds(self) -> float:
        return refit_seconds(self.estimator, self.data, self.design)

    # What a user reads.

    @property
    def coefficient_names(self) -> list[str]:
        return self.design.units.names

    def coefficient_draws(self) -> Array:
        """(draws, coefficients) in the user's units, the intercept first."""
        return self.design.in_user_units(self.predictive.intercept, self.predictive.w)

    def coefficients(self, prob: float = 0.9) -> pd.DataFrame:
        """What one more unit of each column adds to the target, the other columns being the same.

        A category's levels are measured from the average row. A column with a curve shows its straight line here, and
        the whole curve in `effect`.

        Args:
            prob: The level of the equal-tailed intervals.

        Returns:
            A row for the intercept and for each coefficient, with the columns map, mean, sd, lower and upper.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> table = br.Regression().fit(X, y).coefficients(prob=0.8)
            >>> table.columns.tolist()
            ['map', 'mean', 'sd', 'lower', 'upper']
            >>> print(4 < table.loc["bmi", "lower"] < table.loc["bmi", "upper"] < 7)
            True
        """
        mode = self.map.coefficients.to_numpy() if self.map else None
        return coefficient_table(self.coefficient_names, self.coefficient_draws(), mode, prob)

    def derived(self) -> Group:
        return {"coef": ((*SAMPLE_DIMS, "coefficient"), self.coefficient_draws().reshape(*self.shape, -1))}

    def without_rows(self) -> "Fit":
        stored = Stored(self.map, self.gaps, self.profile)
        return replace(self, data=DataWithoutRows.of(self.data), trained=None, stored=stored)

    def _lines(self) -> list[str]:
        chains, draws = self.shape
        lines = [
            f"{self.estimator.prior!r} on {self.data.size:,} rows: {chains} x {draws:,} draws, {self.engine} engine.",
            *self.data.choices,
            *(self.cautions() or [str(self.convergence)]),
            f"{self.map}." if self.map else f"No MAP: {self.no_map_reason}.",
        ]
        if any(block.kind == "smooth" for block in self.design.blocks):
            lines.append("Of a curve, this table has only the straight line: effect(column) gives all of it.")
        return lines

    def __repr__(self) -> str:
        return "\n".join([*self._lines(), self.coefficients().to_string(max_rows=30, float_format="{:.4g}".format)])

    def _repr_html_(self) -> str:
        table = self.coefficients().to_html(max_rows=30, float_format="{:.4g}".format)
        return f"<p>{'<br>'.join(map(escape, self._lines()))}</p>{table}"
