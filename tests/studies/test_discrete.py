"""Models of counts and of 0/1, sampled by NUTS and scored."""

import numpy as np
import pymc as pm
import pytest

import bayesreg as br
from bayesreg.predictions.base import covers

pytestmark = pytest.mark.slow


def with_link(inverse_link, family):
    def build(X, y):
        with pm.Model() as model:
            X = pm.Data("X", X)
            linear = pm.Normal("intercept", 0, 3) + X @ pm.Normal("w", 0, 1, shape=1)
            family("y", pm.Deterministic("mu", inverse_link(linear)), observed=pm.Data("y_obs", y), shape=X.shape[0])
        return model

    return br.CustomModel(build)


def test_the_true_model_of_counts_covers_as_promised():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    y = rng.poisson(np.exp(0.5 * x - 0.3))
    poisson = with_link(pm.math.exp, pm.Poisson)
    loo = br.compare({"it": poisson.fit(x, y)}).loo["it"]
    ensemble = br.decompose(poisson, br.Resampling(x, y), datasets=10)
    coverages = [
        covers(loo.pit, 0.9).mean(),
        *br.cross_validate(poisson, x, y, folds=5).table["coverage"],
        ensemble["coverage"].item(),
        ensemble["plugin_coverage"].item(),
    ]
    np.testing.assert_allclose(coverages, 0.9, atol=0.06)
    assert loo.uniformity > 0.001


def test_a_logistic_model_beats_a_line_on_rare_events():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    y = (2 * x - 4 + rng.logistic(size=1000) > 0).astype(int)
    fits = {"ridge": br.Regression().fit(x, y), "logistic": with_link(pm.math.sigmoid, pm.Bernoulli).fit(x, y)}
    assert br.compare(fits).winner == "logistic"
