"""What the draws of a regression predict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtri

from bayesreg.common.arrays import Array, Indices, chunks
from bayesreg.noise.base import Noise
from bayesreg.predictions.base import Predictive, equal_tails, normal_log_density
from bayesreg.predictions.mixtures import mixture_quantile, normal_scores
from bayesreg.predictions.unknowns import Gaps, as_if_complete, unseen_level_variance
from bayesreg.terms.dependence import NEW_GROUP, carried_and_spread
from bayesreg.terms.design import Design
from bayesreg.terms.rows import Rows

# Where the noise dominates, a prediction has nearly the noise's own shape, and a few draws with the right moments
# give the rest. So a row's tier is set by the share of its variance that the parameters add.
SMALL_SHARE = 0.02
LARGE_SHARE = 0.2
DRAWS_BY_TIER = (32, 400, 4000)  # below the small share, between the two, and above the large one
DRAWS_FOR_BAND = 1000
WEIGHTS = ("w", "free", "u")  # in the design's order


class Variances(NamedTuple):
    """What one draw leaves open about a row. Each can be broadcast to (draws, rows)."""

    noise: Array  # the square of the noise's scale
    unknown: Array  # of the mean: a new group's effect, an unseen level's, or a missing cell's
    lingering: Array  # of noise that will have been carried over from times after the last row


@dataclass(frozen=True, eq=False)
class LinearPredictive(Predictive):
    """y ~ noise(intercept + x . w + a group's effect + what lingers of the last residual, sigma), for each draw.

    `w` has a weight for every design column. `others` holds the draws of groups, time and noise, by name.
    """

    intercept: Array
    w: Array
    sigma: Array
    others: dict[str, Array]
    design: Design
    noise: Noise
    gaps: Callable[[], Gaps | None] | None = None  # called only once a cell is missing

    @classmethod
    def of(cls, draws: dict[str, Array], design: Design, noise: Noise) -> "LinearPredictive":
        """From the model's variables by name, each with the draws on its first axis."""
        parts = [draws[name] for name in WEIGHTS if name in draws]
        w = parts[0] if len(parts) == 1 else np.hstack(parts)
        used = (*WEIGHTS, "intercept", "sigma", "scale", "lam", "block_scale", "local")
        others = {name: values for name, values in draws.items() if name not in used}
        return cls(draws["intercept"], w, draws["sigma"], others, design, noise)

    def __len__(self) -> int:
        return len(self.sigma)

    def take(self, draws: Indices) -> "LinearPredictive":
        others = {name: values[draws] for name, values in self.others.items()}
        return replace(self, intercept=self.intercept[draws], w=self.w[draws], sigma=self.sigma[draws], others=others)

    # Each draw's view of each row.

    def means(self, rows: Rows) -> Array:
        if len(rows) > self.w.shape[1]:  # copying the weights then costs less than a second pass over the means
            means = np.column_stack([self.w, self.intercept]) @ np.vstack([rows.X.T, np.ones(len(rows))])
        else:
            means = self.w @ rows.X.T + self.intercept[:, None]
        if rows.group is not None:
            known = rows.group != NEW_GROUP
            for term, feature in enumerate(self._group_features(rows).T):
                means += self.others["group_effect"][:, rows.group, term] * (feature * known)
        if rows.ahead is not None and np.isfinite(rows.ahead).any():
            means += self.others["rho"][:, None] ** rows.ahead * self.others["last_residual"][:, None]
        return means

    def _group_features(self, rows: Rows) -> Array:
        assert self.design.grouping is not None
        return self.design.grouping.features(rows.X)

    def noise_sd(self, rows: Rows) -> Array:
        """The scale of the noise that is new at each row, (draws, rows)."""
        return np.broadcast_to(self.compact_noise_sd(rows), (len(self), len(rows)))

    def compact_noise_sd(self, rows: Rows) -> Array:
        """`noise_sd`, with one column where all the rows have the same."""
        sd = self.sigma[:, None]
        if self.noise.uneven:
            sd = sd * self.noise.spread(self.others, rows.X[:, self.design.main_effects])
        return sd if rows.weights is None else sd / np.sqrt(rows.weights)

    def _variances(self, rows: Rows) -> Variances:
        noise = self.compact_noise_sd(rows) ** 2
        unknown = np.zeros((1, 1))
        lingering = np.zeros((1, 1))
        any_gaps = rows.missing is not None or self.design.expansion.gappy
        if any_gaps and self.gaps and (gaps := self.gaps()):
            noise = self.compact_noise_sd(as_if_complete(self.design, rows)) ** 2 * gaps.noise_share
            if rows.missing is not None:
                unknown = unknown + gaps.variance(rows.missing)
        if rows.unseen is not None:
            unknown = unknown + unseen_level_variance(self.design, self.w, rows.unseen)
        if rows.group is not None and (new := rows.group == NEW_GROUP).any():
            unknown = unknown + self.others["group_scale"] ** 2 @ self._group_features(rows).T ** 2 * new
        if rows.ahead is not None:
            growth = carried_and_spread(self.others["rho"][:, None], rows.ahead)[1] ** 2
            lingering = noise * self.noise.variance(self.others) * np.maximum(growth - 1, 0)
            noise = noise * np.minimum(growth, 1)
        return Variances(noise, unknown, lingering)

    def _with_widths(self, centres: Array, noise: Array, extra: Array) -> tuple[Array, Array]:
        """The noise's centre and scale, once a normal of variance `extra` is added to it."""
        if self.noise.gaussian or len(self) < DRAWS_BY_TIER[0]:
            return centres, np.sqrt(noise + extra / self.noise.variance(self.others))
        # Other noise does not keep its shape under such a sum, so each draw takes its own value of the normal.
        return centres + np.sqrt(extra) * normal_scores(len(self)), np.sqrt(noise)

    def _components(self, rows: Rows) -> tuple[Array, Array]:
        variances = self._variances(rows)
        return self._with_widths(self.means(rows), variances.noise, variances.unknown + variances.lingering)

    def log_likelihood(self, rows: Rows, y: Array) -> Array:
        centres, widths = self._components(rows)
        return self.log_density(np.subtract(y, centres, out=centres), widths)

    def log_density(self, residuals: Array, widths: Array) -> Array:
        """Of the noise. It may overwrite `residuals`."""
        if self.noise.gaussian:
            return normal_log_density(residuals, widths)
        return self.noise.log_density(residuals / widths, self.others) - np.log(widths)

    def replicates(self, rows: Rows, rng: np.random.Generator) -> Array:
        centres, widths = self._components(rows)
        return centres + widths * self.noise.draw(rng, (len(self), len(rows)), self.others)

    def below(self, rows: Rows, y: Array) -> Array:
        centres, widths = self._components(rows)
        return self.noise.cdf((y - centres) / widths, self.others)

    # All the draws together.

    @cached_property
    def _covariance_root(self) -> Array:
        """F with F'F the covariance of (intercept, w), and no more rows than it needs."""
        draws = np.column_stack([self.intercept, self.w])
        deviations = np.subtract(draws, np.full(len(self), 1 / len(self)) @ draws, out=draws)
        deviations /= np.sqrt(len(self))
        if len(self) <= 2 * draws.shape[1]:
            return deviations
        # Cholesky is several times quicker than QR, and as good unless the covariance is nearly singular.
        covariance = deviations.T @ deviations
        covariance[0, 0] = covariance[0, 0] or 1e-300  # an intercept that is fixed at 0
        root, failed = lapack.dpotrf(covariance)
        sound = not failed and (np.diag(root) ** 2 > 1e-6 * np.diag(covariance)).all()
        return root if sound else np.linalg.qr(deviations, mode="r")

    def _mean_and_variance(self, rows: Rows) -> tuple[Array, Array]:
        """Of `means`, over the draws."""
        mean = self.intercept.mean() + rows.X @ self.w.mean(axis=0)
        variance = np.empty(len(rows))
        if rows.group is None and rows.ahead is None:
            for part in chunks(len(rows), len(self._covariance_root)):
                deviations = self._covariance_root[:, 1:] @ rows.X[part].T
                deviations += self._covariance_root[:, :1]
                variance[part] = np.einsum("kr,kr->r", deviations, deviations)
            return mean, variance
        for part in chunks(len(rows), len(self)):
            means = self.means(rows[part])
            mean[part] = means.mean(axis=0)
            variance[part] = means.var(axis=0)
        return mean, variance

    def _mean_variances(self, rows: Rows) -> tuple[Variances, Array]:
        """`_variances`, and the variance of the noise itself, each averaged over the draws."""
        averages = np.empty((4, len(rows)))
        the_same = not (self.others or self.noise.uneven) and rows.weights is None and rows.unseen is None
        for part in [slice(None)] if the_same else chunks(len(rows), len(self)):
            variances = self._variances(rows[part])
            of_noise = variances.noise * self.noise.variance(self.others)
            for average, values in zip(averages, (*variances, of_noise), strict=True):
                average[part] = values.mean(axis=0)
        return Variances(*averages[:3]), averages[3]

    def expected(self, rows: Rows) -> Array:
        """The predictive mean alone."""
        if rows.group is not None or rows.ahead is not None:
            return self._mean_and_variance(rows)[0]
        return self.intercept.mean() + rows.X @ self.w.mean(axis=0)

    def noise_variance(self, rows: Rows) -> Array:
        """What `moments` adds to the regression function's variance."""
        average, of_noise = self._mean_variances(rows)
        return average.lingering + of_noise

    def moments(self, rows: Rows) -> tuple[Array, Array, Array]:
        """The predictive mean and sd, and the variance of the regression function alone."""
        mean, variance = self._mean_and_variance(rows)
        average, of_noise = self._mean_variances(rows)
        variance += average.unknown
        return mean, np.sqrt(variance + average.lingering + of_noise), variance

    def halves(self, rows: Rows) -> tuple[Array, Array]:
        if rows.group is not None or rows.ahead is not None:
            return super().halves(rows)
        intercept = self.intercept.reshape(2, -1).mean(axis=1, keepdims=True)
        w = np.full(len(self) // 2, 2 / len(self)) @ self.w.reshape(2, len(self) // 2, -1)
        return intercept + w @ rows.X.T, self._mean_and_variance(rows)[1]

    def summary(self, rows: Rows, prob: float) -> Array:
        """The interval solves the mixture's own distribution function, so a row's owes nothing to other rows."""
        mean, variance = self._mean_and_variance(rows)
        average, of_noise = self._mean_variances(rows)
        extra = average.unknown + average.lingering
        sd = np.sqrt(variance + extra + of_noise)
        levels = equal_tails(prob)
        ends = mean + sd * ndtri(levels)[:, None]
        if len(self) == 1 and self.noise.gaussian:
            return np.vstack([mean, sd, ends])

        tier = np.digitize((variance + extra) / sd**2, [SMALL_SHARE, LARGE_SHARE])
        if not self.noise.gaussian:  # its distribution function is slow
            tier = np.minimum(tier, 1)
        for which in np.unique(tier):
            few = self._thinned(DRAWS_BY_TIER[which])
            members = np.flatnonzero(tier == which)
            for part in chunks(len(members), len(few)):
                chosen = members[part]
                centres, widths = few._matched(rows[chosen], variance[chosen], average.noise[chosen], extra[chosen])
                unit = sd[chosen]
                for end, level in zip(ends, levels, strict=True):
                    standard = mixture_quantile(centres / unit, widths / unit, level, self.noise, few.others)
                    end[chosen] = mean[chosen] + unit * standard
        return np.vstack([mean, sd, ends])

    def _thinned(self, count: int) -> "LinearPredictive":
        """Draws spread evenly over sigma's range."""
        if count >= len(self):
            return self
        places = ((np.arange(count) + 0.5) * len(self) / count).astype(np.intp)
        return self.take(np.argsort(self.sigma, kind="stable")[places])

    def _matched(self, rows: Rows, variance: Array, noise: Array, extra: Array) -> tuple[Array, Array]:
        """These draws' components about 0, stretched to have the moments of a larger set of draws."""
        centres = self.means(rows)
        centres -= centres.mean(axis=0)
        centres *= np.sqrt(variance / (centres.var(axis=0) + 1e-300))
        own = self._variances(rows)
        own_extra = own.unknown + own.lingering
        stretched_noise = own.noise * (noise / own.noise.mean(axis=0))
        stretched_extra = own_extra * (extra / (own_extra.mean(axis=0) + 1e-300))
        return self._with_widths(centres, stretched_noise, stretched_extra)

    def band(self, rows: Rows, prob: float) -> Array:
        mean, sd, variance = self.moments(rows)
        levels = equal_tails(prob)
        ends = mean + np.sqrt(variance) * ndtri(levels)[:, None]
        # A mean that is known this much better than the noise rests on so many rows that it is normal.
        members = np.flatnonzero(variance / sd**2 >= SMALL_SHARE)
        # The others take their moments from all the draws, and their shape from some.
        some = self._thinned(DRAWS_FOR_BAND) if len(members) else self
        for part in chunks(len(members), len(some)):
            chosen = members[part]
            means = some.means(rows[chosen])
            unknown = some._variances(rows[chosen]).unknown
            if unknown.any():
                means += np.sqrt(unknown) * normal_scores(len(some))
            ordered = np.sort(means.T.copy(), axis=1)  # several times quicker than np.quantile
            quantiles = ordered[:, (levels * len(some)).astype(int)].T
            standard = (quantiles - ordered.mean(axis=1)) / (ordered.std(axis=1) + 1e-300)
            ends[:, chosen] = mean[chosen] + np.sqrt(variance[chosen]) * standard
        return ends
