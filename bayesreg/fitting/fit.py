"""A regression's posterior, with its MAP beside it."""

from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import sparray

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import require_probability
from bayesreg.engines.convergence import has_mixed
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.map_estimate import Mode
from bayesreg.fitting.training import unshaped
from bayesreg.predictions.linear import LinearPredictive

STAND_INS = {
    "noiseless": "The predictors fit the target exactly, so there is no noise to infer: the MAP is right, but the "
    "intervals show only rounding. If the target is measured with error, give its sd as noise.",
    "repeats": "Some rows are exact repeats: with this many columns they would pass for an absence of noise, so the "
    "noise sd is fixed at its estimate from the distinct rows. If they are copies, remove them.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Fit(BaseFit):
    """What `Regression.fit` returns. `estimator` is that regression."""

    mode: Mode | None

    @property
    def map(self) -> Mode | None:
        return self.mode

    @property
    def no_map_reason(self) -> str | None:
        return None if self.mode else "its prior density is unbounded at zero"

    def draws(self, name: str) -> Array:
        """A posterior variable as (chain, draw, ...), on the design's scale."""
        return self.samples["posterior"][name][1]

    @cached_property
    def predictive(self) -> LinearPredictive:
        w = self.draws("w").reshape(-1, len(self.design.kept))
        return LinearPredictive(self.draws("intercept").ravel(), w, self.draws("sigma").ravel())

    @property
    def gaussian_noise(self) -> bool:
        """Whether each draw's noise is normal, with the sds of `predictive.noise_sd`."""
        return True

    @cached_property
    def root(self) -> sparray | None:
        """T, where the prior has a shape: w = T u, and `prior_precisions` are those of u."""
        return self.estimator.prior.root(self.design, self.data.values)

    def prior_precisions(self, draws: Indices, rng: np.random.Generator) -> Array:
        """(draws, design columns): given these, the weights' prior is independent normals. Latents are drawn anew."""
        prior = self.estimator.prior
        scale = self.draws("scale").ravel()[draws]
        if prior.gaussian:
            return np.broadcast_to(scale[:, None] ** -2.0, (len(draws), len(self.design.kept)))
        from bayesreg.engines.gibbs.latents import draw_precisions

        w = self.predictive.w[draws]
        return draw_precisions(prior.mixture, w if self.root is None else unshaped(self.root, w), scale, rng)

    def row_log_likelihood(self, rows: Indices) -> Array:
        """(draws, rows): the terms of those training rows in the log likelihood."""
        return self.predictive.log_likelihood(self.design.rows_of(self.data.take(rows)), self.data.y[rows])

    @cached_property
    def model(self) -> Any:
        return self.estimator.pymc_model(self.data)

    @property
    def noiseless(self) -> bool:
        return self.info["stand_in"] == "noiseless"

    @property
    def learned(self) -> list[str]:
        """Those of intercept, sigma and scale that were sampled, not fixed."""
        return [name for name in ("intercept", "sigma", "scale") if np.ptp(self.draws(name)) > 0]

    def judged(self) -> dict[str, Array]:
        return {"w": self.draws("w")} | {name: self.draws(name)[..., None] for name in self.learned}

    @cached_property
    def converged(self) -> bool:
        """Draws that clear the cheap screen with room to spare need not wait for ArviZ."""
        screened = self.info.get("mixed") or (not self.divergences and has_mixed(list(self.judged().values())))
        return bool(screened) or self.convergence.ok

    def cautions(self) -> list[str]:
        return super().cautions() + ([STAND_INS[self.info["stand_in"]]] if self.info["stand_in"] else [])

    @property
    def refit_seconds(self) -> float:
        rows, columns = len(self.data.y), len(self.design.kept)
        short = min(rows, columns)
        per_iteration = 3e-6 + 1e-7 * columns + 3e-11 * short**2 * columns
        return (
            2e-3
            + 3e-10 * rows * columns * (short + 30)
            + (0 if self.estimator.prior.gaussian else 1200 * per_iteration)
        )

    def coefficient_draws(self) -> Array:
        """(draws, 1 + features) in the user's units, the intercept first."""
        return self.design.in_user_units(self.predictive.intercept, self.predictive.w)

    def coefficients(self, prob: float = 0.9) -> pd.DataFrame:
        """In the user's units, with equal-tailed intervals."""
        require_probability("prob", prob)
        draws = self.coefficient_draws()
        lower, upper = np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2], axis=0)
        mode = self.mode.coefficients.to_numpy() if self.mode else np.nan
        columns = {"map": mode, "mean": draws.mean(axis=0), "sd": draws.std(axis=0), "lower": lower, "upper": upper}
        return pd.DataFrame(columns, index=["intercept", *self.design.names])

    def _record(self) -> dict[str, Any]:
        return {"estimator": self.estimator, "mode": self.mode}

    def _lines(self) -> list[str]:
        chains, draws = self.shape
        return [
            f"{self.estimator.prior!r} on {len(self.data.y):,} rows: {chains} x {draws:,} draws, {self.engine} engine.",
            *self.data.choices,
            *(self.cautions() or [str(self.convergence)]),
            f"{self.mode}." if self.mode else f"No MAP: {self.no_map_reason}.",
        ]

    def __repr__(self) -> str:
        return "\n".join([*self._lines(), self.coefficients().to_string(max_rows=30, float_format="{:.4g}".format)])

    def _repr_html_(self) -> str:
        table = self.coefficients().to_html(max_rows=30, float_format="{:.4g}".format)
        return f"<p>{'<br>'.join(map(escape, self._lines()))}</p>{table}"
