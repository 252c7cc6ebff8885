"""Can the draws be trusted? ArviZ gives the verdict; a cheap screen decides which variables it need look at."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayesreg.common.arrays import Array, chunks

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT_SHARE = 0.002
FEWEST_JUDGED = 100
JUDGED_AT_ONCE = 8
DERIVED = ("lam", "local", "noise_z", "last_residual")  # judged through the variables that they come from
CLEAR_ESS = 2.5 * MIN_ESS  # a screened ESS above this leaves no doubt
BATCHES = 32  # in each chain
AGREEMENT = 0.012  # the most variance between half-chains, as a share of all. R-hat's limit is at about 0.02
HEAVY_TAILS = 0.55  # var|x| / var(x), which is 0.36 for a normal and 0.5 for a Laplace


@dataclass(frozen=True)
class Convergence:
    """The worst of each diagnostic over the variables.

    `independent` draws come from no Markov chain. Their R-hat can be high only by chance, so it is no fault.
    """

    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    draws: int
    independent: bool = False

    @classmethod
    def of(cls, variables: list[Array], divergences: int = 0, independent: bool = False) -> "Convergence":
        """Each array is (chain, draw, variables). From a wide one, all in doubt are judged, and 100 at least."""
        worst = [_worst_first(part, FEWEST_JUDGED) for part in variables]
        return cls._by_arviz(np.concatenate(worst), divergences, independent)

    @classmethod
    def _by_arviz(cls, values: Array, divergences: int = 0, independent: bool = False) -> "Convergence":
        """`values` is (variables, chain, draw)."""
        from arviz_stats.base import array_stats

        count, chains, length = values.shape
        draws = chains * length
        if chains == 1:  # R-hat needs two chains: compare the halves
            values = values[..., : length // 2 * 2].reshape(count, 2, -1)
        if values.shape[2] < 4:
            return cls(np.inf, 0.0, 0.0, divergences, draws, independent)
        r_hat = np.nan_to_num(array_stats.rhat(values), nan=np.inf).max()
        bulk = array_stats.ess(values, method="bulk").min()
        tail = array_stats.ess(values, method="tail", prob=(0.05, 0.95)).min()
        return cls(float(r_hat), float(bulk), float(tail), divergences, draws, independent)

    @property
    def ess(self) -> float:
        return self.draws if self.independent else min(self.ess_bulk, self.ess_tail)

    @property
    def faults(self) -> list[str]:
        faults = []
        if not (self.independent or self.r_hat < MAX_R_HAT):
            faults.append(f"the chains disagree (R-hat {self.r_hat:.3f}, should be below {MAX_R_HAT})")
        if not self.ess > MIN_ESS:
            faults.append(f"there are too few effective draws (ESS {self.ess:.0f}, should be above {MIN_ESS})")
        if self.divergences > MAX_DIVERGENT_SHARE * self.draws:
            faults.append(f"{self.divergences} draws diverged")
        return faults

    @property
    def ok(self) -> bool:
        return not self.faults

    def __str__(self) -> str:
        if self.faults:
            return f"The sampling has not converged, so do not rely on it: {' and '.join(self.faults)}."
        if self.independent:
            return f"The sampling converged: its {self.draws:,} draws are exact and independent."
        diverged = f"; {self.divergences} of {self.draws} draws diverged" if self.divergences else ""
        return f"The sampling converged (R-hat at most {self.r_hat:.3f}, ESS at least {self.ess:,.0f}{diverged})."


def has_mixed(variables: list[Array]) -> bool:
    """ArviZ's verdict on whichever variables do not pass the screen with a wide margin. One failure settles it."""
    for part in variables:
        doubtful = _worst_first(part, 0)
        for start in range(0, len(doubtful), JUDGED_AT_ONCE):
            if not Convergence._by_arviz(doubtful[start : start + JUDGED_AT_ONCE]).ok:
                return False
    return True


def can_be_judged(chains: int, draws: int) -> bool:
    """With fewer, even independent draws would fall short, and sampling on could not help."""
    return chains * draws >= 2 * MIN_ESS


def judged_variables(posterior: dict[str, Array]) -> dict[str, Array]:
    """What a model with blocks or groups is judged on, each as (chain, draw, variables)."""
    judged = {}
    for name, values in posterior.items():
        if name == "group_effect":
            values = values[:, :, :: max(1, values.shape[2] // FEWEST_JUDGED)]
        values = values.reshape(*values.shape[:2], -1)
        several_draws = values.shape[:2] != (1, 1)
        fixed = several_draws and (values[0, 0] == values[-1, -1]).all()
        if name not in DERIVED and not fixed:
            judged[name] = np.log(values) if name.endswith("scale") else values
    return judged


def _worst_first(values: Array, fewest: int) -> Array:
    """As (variables, chain, draw): all that the screen leaves in doubt, and `fewest` at least."""
    ess = screen(values)
    chosen = np.argsort(ess)[: max(fewest, (ess < CLEAR_ESS).sum())]
    return np.ascontiguousarray(np.moveaxis(values[..., chosen], -1, 0))


def screen(values: Array) -> Array:
    """A rough ESS for each variable of a (chain, draw, variables) array.

    ArviZ works on ranks. Finding those takes time, and matters only where the tails are heavy.
    """
    chains, draws, count = values.shape
    if draws < 2 * BATCHES or not count:
        return np.zeros(count)
    ess, heavy_tailed = _batch_means_ess(values)
    if count == 1 and values.min() > 0:  # a scale can linger near 0, which its own values do not show
        heavy_tailed[0] = True
    again = np.flatnonzero(heavy_tailed)
    for some in chunks(len(again), 8 * chains * draws):
        ess[again[some]] = _batch_means_ess(_normal_scores(values[..., again[some]]))[0]
    return ess


def _normal_scores(values: Array) -> Array:
    """Each draw replaced by the normal's quantile at its rank."""
    by_variable = values.reshape(-1, values.shape[2]).T
    total = by_variable.shape[1]
    scores = np.empty(by_variable.shape)
    np.put_along_axis(scores, by_variable.argsort(axis=1), ndtri((np.arange(total) + 0.5) / total), axis=1)
    return scores.T.reshape(values.shape)


def _batch_means_ess(values: Array) -> tuple[Array, Array]:
    """The lower ESS of each variable's location and of its spread; and whether its tails are heavy.

    The ESS is cut to 0 where half-chains differ by enough to threaten R-hat.
    """
    chains, draws, count = values.shape
    length = draws // BATCHES
    centred = values[:, : BATCHES * length] - values.mean(axis=(0, 1))
    centred = centred.reshape(chains * BATCHES, length, count)
    mean_square = np.einsum("bij,bij->j", centred, centred) / (chains * BATCHES * length)
    averaging = np.full(length, 1 / length)

    ess = np.full(count, np.inf)
    for folded in (False, True):
        if folded:
            np.abs(centred, out=centred)
        means = averaging @ centred
        variance = mean_square - means.mean(axis=0) ** 2
        half_chains = means.reshape(2 * chains, -1, count).mean(axis=1)
        agree = half_chains.var(axis=0, ddof=1) < AGREEMENT * variance
        estimate = len(means) * variance / (means.var(axis=0, ddof=1) + 1e-300)
        ess = np.minimum(ess, np.where(agree, estimate, 0))
    return ess, variance > HEAVY_TAILS * mean_square
