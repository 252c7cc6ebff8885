"""Where a model's error on new rows comes from."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from bayesreg.analysis.columns import Interval
from bayesreg.analysis.options import PROB
from bayesreg.common.arrays import Array, subsample
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.fit import Fit
from bayesreg.predictions.base import Predictive
from bayesreg.studies.budget import budget_for
from bayesreg.studies.loo.groups import as_new_groups
from bayesreg.terms.rows import Rows

PARTS = ("noise", "bias2", "variance")
SECONDS = 0.3  # estimated, for one model's budget
OTHER_PENALTIES = 10  # times weaker, and stronger
ROWS = 300
DRAWS = 1000
GROUPS = 40


@dataclass(frozen=True, eq=False)
class Budget:
    """`table` is as `error_budget` gives it. For a model written in PyMC it has just noise and posterior_variance."""

    table: xr.Dataset
    truth: str  # the model whose posterior stood in for the truth

    @property
    def complete(self) -> bool:
        return "bias2" in self.table

    @property
    def total(self) -> float:
        return sum(self[part] for part in (PARTS if self.complete else ("noise", "posterior_variance")))

    @property
    def gain(self) -> Interval:
        """The share of the root mean square error that the most rows on the learning curve would remove."""
        last = self.table.isel(n=-1)
        return Interval(*(1 - np.sqrt(1 - float(last[name])) for name in ("gain", "gain_lower", "gain_upper")))

    @property
    def most_gain(self) -> float:
        """The same, if nothing but the noise were left."""
        return 1 - np.sqrt(self["noise"] / self.total)

    def __getitem__(self, name: str) -> float:
        return float(self.table[name])


def budget(fit: Fit, truth: Fit, truth_name: str, seed: int) -> Budget:
    return Budget(budget_for(fit, truth, prob=PROB, seed=seed, seconds=SECONDS), truth_name)


def along_lam(fit: Fit, truth: Fit, learned: Budget, lam: float, seed: int) -> xr.Dataset:
    """The budget at a weaker penalty, at the learned one, and at a stronger one: variance traded for bias."""

    def fixed_at(value: float) -> xr.Dataset:
        fixed = replace(fit.estimator, prior=fit.estimator.prior.with_lam(value)).refit(fit.data, seed)
        return budget_for(fixed, truth, prob=PROB, seed=seed, seconds=SECONDS / 4)

    lams = [lam / OTHER_PENALTIES, lam, lam * OTHER_PENALTIES]
    budgets = [fixed_at(lams[0]), learned.table, fixed_at(lams[2])]
    return xr.concat([one.drop_dims("n") for one in budgets], "lam").assign_coords(lam=lams)


def own_budget(fit: BaseFit, name: str, seed: int) -> Budget:
    """What a fit's own posterior says of its error, at some of its rows. That needs no refits, and sees no bias."""
    rows = as_new_groups(fit.design.rows_of(fit.data.take(subsample(len(fit.data.y), ROWS))))
    predictive = fit.predictive.take(subsample(len(fit.predictive), DRAWS))
    if isinstance(fit, Fit) or fit.ignores_dependence or not fit.info.get("clusters"):
        means = predictive.means(rows)
    else:
        means = _over_new_groups(predictive, rows, fit.info["clusters"], seed)
    by_draw = {
        "noise": np.mean((predictive.replicates(rows, np.random.default_rng(seed)) - means) ** 2, axis=1),
        "posterior_variance": np.mean((means - means.mean(axis=0)) ** 2, axis=1),
    }
    variables: dict[str, float] = {}
    for part, values in by_draw.items():
        lower, upper = np.quantile(values, [(1 - PROB) / 2, (1 + PROB) / 2])
        variables |= {part: values.mean(), f"{part}_lower": lower, f"{part}_upper": upper}
    return Budget(xr.Dataset(variables, attrs={"rows": len(fit.data.y), "target": fit.data.response}), name)


def _over_new_groups(predictive: Predictive, rows: Rows, groups: int, seed: int) -> Array:
    """A PyMC model's means, averaged over the groups that might come, (draws, rows).

    Its mean for one new group holds that group's own effect, which is noise and not doubt. So the known groups stand
    in for all groups, under random weights that allow for their being a sample (the Bayesian bootstrap).
    """
    some = subsample(groups, GROUPS)
    weights = np.random.default_rng(seed).dirichlet(np.ones(len(some)), len(predictive))
    # Where there are more groups than these, their average is that much surer.
    weights = 1 / len(some) + (weights - 1 / len(some)) * np.sqrt(len(some) / groups)
    means = np.zeros((len(predictive), len(rows)))
    for place, group in enumerate(some):
        means += weights[:, [place]] * predictive.means(replace(rows, group=np.full(len(rows), group)))
    return means
