import numpy as np
import pandas as pd

import bayesreg as br
from bayesreg.analysis.columns import influences
from bayesreg.common.arrays import quantiles


def test_a_category_without_an_effect_is_not_called_clear_for_its_many_levels():
    false_alarms = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        codes = {name: rng.integers(40, size=600) for name in ("real", "weak", "idle")}
        y = rng.normal(size=40)[codes["real"]] + 0.4 * rng.normal(size=40)[codes["weak"]] + rng.normal(size=600)
        X = pd.DataFrame({name: [f"level {code}" for code in values] for name, values in codes.items()})
        fit = br.Regression().fit(X, y, groups=None, draws=250)
        found = {one.column.name: one for one in influences(fit, fit.importance())}
        assert found["idle"].change.excludes_zero  # the widest of 780 gaps always does
        assert found["real"].matters and found["weak"].matters
        false_alarms += found["idle"].matters
    assert false_alarms <= 3  # at a rate of 10%, more come once in 80 times


def test_quantiles_are_numpys():
    draws = np.random.default_rng(0).normal(size=(1001, 300))
    levels = np.array([0, 0.05, 0.333, 1])
    np.testing.assert_allclose(quantiles(draws, levels), np.quantile(draws, levels, axis=0), atol=1e-14)
