"""What a table says about the world that it came from, whichever model is to be budgeted."""

from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from bayesreg.common.arrays import Array
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.studies.budget.inputs import Inputs
from bayesreg.studies.budget.lean import LeanRival
from bayesreg.studies.budget.missed import missed_shares

DRAWS = 300  # in each of the two chains of a fit that only has to give the truths
# A report budgets several models against one flexible fit.
_KNOWN: WeakKeyDictionary[Fit, "Worlds"] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Worlds:
    inputs: Inputs
    flexible_share: float  # of the truths. The others come from the lean model
    lean: Regression
    missed_shares: Array  # draws of the share of sigma² that is really a function of the columns
    _lean_fits: list[Fit] = field(default_factory=list)

    @classmethod
    def of(cls, flexible: Fit) -> "Worlds":
        if flexible not in _KNOWN:
            rival = LeanRival(flexible)
            lean = rival.regression() if rival.flexible_share < 1 else flexible.estimator
            inputs = Inputs.learn(flexible.data)
            _KNOWN[flexible] = cls(inputs, rival.flexible_share, lean, missed_shares(flexible))
        return _KNOWN[flexible]

    def lean_fit(self, budgeted: Fit, seed: int) -> Fit:
        """It has the budgeted model's prior, since on a wide table a sparse truth and a dense one are unlike."""
        prior = budgeted.estimator.prior
        learned_and_sparse = not prior.gaussian and prior.scale is None and prior.lam is None
        lean = replace(self.lean, prior=prior) if learned_and_sparse else self.lean
        if lean == budgeted.estimator:
            return budgeted
        for fit in self._lean_fits:
            if fit.estimator == lean and fit.info["seed"] == seed:
                return fit
        self._lean_fits.append(lean.refit(budgeted.data, seed, DRAWS))
        return self._lean_fits[-1]
