"""Can the draws be trusted? ArviZ gives the verdict; a cheap screen decides which variables it need look at."""

from dataclasses import dataclass

import numpy as np

from bayesreg.common.arrays import Array

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT_SHARE = 0.002
FEWEST_JUDGED = 100
DERIVED = ("lam", "local", "noise_z", "last_residual")  # judged through the variables that they come from
CLEAR_ESS = 2.5 * MIN_ESS  # a screened ESS above this leaves no doubt


@dataclass(frozen=True)
class Convergence:
    """The worst of each diagnostic over the variables."""

    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    draws: int

    @classmethod
    def of(cls, variables: list[Array], divergences: int = 0) -> "Convergence":
        """Each array is (chain, draw, variables). From a wide one, all in doubt are judged, and 100 at least."""
        from arviz_stats.base import array_stats

        screened = [(part, screen(part)) for part in variables]
        worst = [part[..., np.argsort(ess)[: max(FEWEST_JUDGED, (ess < CLEAR_ESS).sum())]] for part, ess in screened]
        values = np.ascontiguousarray(np.moveaxis(np.concatenate(worst, axis=-1), -1, 0))
        count, draws = len(values), values[0].size
        if values.shape[1] == 1:  # R-hat needs two chains: compare the halves
            values = values[..., : draws // 2 * 2].reshape(count, 2, -1)
        if values.shape[2] < 4:
            return cls(np.inf, 0.0, 0.0, divergences, draws)
        r_hat = np.nan_to_num(array_stats.rhat(values), nan=np.inf).max()
        bulk, tail = array_stats.ess(values, method="bulk"), array_stats.ess(values, method="tail", prob=(0.05, 0.95))
        return cls(float(r_hat), float(np.min(bulk)), float(np.min(tail)), divergences, draws)

    @property
    def faults(self) -> list[str]:
        ess = min(self.ess_bulk, self.ess_tail)
        checks = [
            (self.r_hat < MAX_R_HAT, f"the chains disagree (R-hat {self.r_hat:.3f}, should be below {MAX_R_HAT})"),
            (ess > MIN_ESS, f"there are too few effective draws (ESS {ess:.0f}, should be above {MIN_ESS})"),
            (self.divergences <= MAX_DIVERGENT_SHARE * self.draws, f"{self.divergences} draws diverged"),
        ]
        return [fault for passed, fault in checks if not passed]

    @property
    def ok(self) -> bool:
        return not self.faults

    def __str__(self) -> str:
        if self.faults:
            return f"The sampling has not converged, so do not rely on it: {' and '.join(self.faults)}."
        diverged = f"; {self.divergences} of {self.draws} draws diverged" if self.divergences else ""
        ess = min(self.ess_bulk, self.ess_tail)
        return f"The sampling converged (R-hat at most {self.r_hat:.3f}, ESS at least {ess:,.0f}{diverged})."


def screen(values: Array) -> Array:
    """A rough ESS for each variable, the lower of its location's and its spread's, from batch means.

    It is cut to 0 where half-chains differ by enough to threaten R-hat. Heavy tails always leave doubt, since
    ArviZ works on ranks and this does not.
    """
    if values.shape[2] == 1 and values.min() > 0:  # a scale can linger near 0, which shows only in logs
        return np.minimum(_screen(values), _screen(np.log(values)))
    return _screen(values)


def _screen(values: Array) -> Array:
    chains, draws, count = values.shape
    if draws < 64 or not count:
        return np.zeros(count)
    batches, length = 32, draws // 32
    centred = values[:, : batches * length] - values.mean(axis=(0, 1))
    centred = centred.reshape(chains * batches, length, count)
    variance = np.einsum("bij,bij->j", centred, centred) / (chains * batches * length)
    ess, average = np.full(count, np.inf), np.full(length, 1 / length)
    for folded in (False, True):
        means = average @ (np.abs(centred, out=centred) if folded else centred)
        total = variance - means.mean(axis=0) ** 2
        agree = means.reshape(2 * chains, -1, count).mean(axis=1).var(axis=0, ddof=1) < 0.012 * total
        ess = np.minimum(ess, agree * len(means) * total / (means.var(axis=0, ddof=1) + 1e-300))
    heavy_tailed = total > 0.55 * variance  # that share is 0.36 for a normal, and 0.5 for a Laplace
    return np.where(heavy_tailed, np.minimum(ess, CLEAR_ESS - 1), ess)


def judged_variables(posterior: dict[str, Array]) -> dict[str, Array]:
    """What a model with blocks or groups is judged on, each as (chain, draw, variables).

    Scales, and weights under a learned scale, have long tails, which the screen cannot vouch for. Squeezing those in
    keeps each variable's ranks, from which ArviZ's diagnostics are computed.
    """
    judged = {}
    for name, values in posterior.items():
        if name in DERIVED:
            continue
        values = values[:, :, :: max(1, values.shape[2] // FEWEST_JUDGED)] if name == "group_effect" else values
        values = values.reshape(*values.shape[:2], -1)
        if (values[0, 0] == values[-1, -1]).all():  # it was fixed
            continue
        values = np.log(values) if name.endswith("scale") else values
        centred = values - values.mean(axis=(0, 1))
        centred /= 2 * np.abs(centred).mean(axis=(0, 1)) + 1e-300
        judged[name] = centred / (1 + np.abs(centred))
    return judged


def has_mixed(variables: list[Array]) -> bool:
    """ArviZ's verdict on whichever variables do not pass the screen with a wide margin."""
    doubtful = [part[..., screen(part) < CLEAR_ESS] for part in variables]
    return not any(part.size for part in doubtful) or Convergence.of(doubtful).ok
