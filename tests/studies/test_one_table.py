"""The studies that need only one data set."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import RidgeCV
from support import SINE, A, book, simulate, standardised

import bayesreg as br
from bayesreg.studies import checks
from bayesreg.studies.misfits import misfits


def test_the_map_misleads_on_few_rows_and_not_on_many():
    few, many = (br.cross_validate(br.Regression(), *simulate(rows, 40)) for rows in (50, 2000))
    assert few.map_misleads
    assert few.table.loc["map", "coverage"] < 0.8 < few.table.loc["posterior", "coverage"]
    assert not many.map_misleads


def test_a_fold_learns_nothing_from_its_held_out_rows():
    X, y = simulate(30, 2)
    X[3, 0] = np.nan
    regression = br.Regression(br.Ridge(lam=2), br.Spline(5))
    held_out = br.cross_validate(regression, X, y, folds=30)
    assert held_out.baseline == pytest.approx(y.std() * 30 / 29)
    errors = held_out.rows["map"]["error"]
    for row in (3, 7):
        alone = regression.find_map(np.delete(X, row, axis=0), np.delete(y, row))
        assert errors[row] == pytest.approx(y[row] - alone.predict(X[[row]])[0])


@pytest.mark.parametrize("uneven", [False, True])
def test_standard_errors_follow_the_sandwich_where_the_posterior_does_not(uneven):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    y = 2 * x + rng.normal(size=2000) * (np.abs(x) if uneven else 1)
    row = br.standard_errors(br.Regression().fit(x, y, draws=5000)).loc["x"]
    residuals, centred = y - np.polyval(np.polyfit(x, y, 1), x), x - x.mean()
    assert row["frequentist_se"] == pytest.approx(np.linalg.norm(centred * residuals) / (centred @ centred), rel=0.05)
    assert row["frequentist_se"] / row["posterior_sd"] == pytest.approx(np.sqrt(3) if uneven else 1, rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_no_standard_error_is_zero(seed):
    """The data say nothing of two copies' difference, so its Monte Carlo error outweighs the answer."""
    rng = np.random.default_rng(seed)
    shop = rng.integers(4, size=300)
    x = rng.normal(size=300)
    X = pd.DataFrame({"kind": np.array(list("abcd"))[shop], "x": x, "twin": x + 1e-6 * rng.normal(size=300)})
    fit = br.Regression().fit(X, 10 * shop + x + rng.normal(size=300))
    assert (br.standard_errors(fit)["frequentist_se"] > 0.01).all()


def test_the_ridges_loo_curve_is_scikit_learns(diabetes):
    lams = np.geomspace(0.1, 1e4, 9)
    peer = RidgeCV(lams, store_cv_results=True).fit(standardised(diabetes[0]), diabetes[1])
    curves = br.choose_lam(br.Regression(), *diabetes, lams).curves
    np.testing.assert_allclose(curves["loo_error"], peer.cv_results_.mean(axis=0))


def test_the_lassos_evidence_matches_quadrature():
    """Table A's columns are orthogonal, so its evidence is a product of two one-dimensional integrals."""
    lams, w = np.geomspace(0.05, 10, 60), np.linspace(-8, 8, 8001)
    priors = stats.laplace.pdf(w, 0, 1 / lams[:, None])
    exact = sum(np.log(priors @ stats.norm.pdf(w, estimate, 0.5)) for estimate in (2.0, 0.4))
    found = br.choose_lam(br.Regression(br.Lasso(), noise=1), *A, lams, folds=4).curves["log_evidence"]
    np.testing.assert_allclose(found, exact - exact.max(), atol=0.4)


def test_every_pick_is_near_the_ensembles_best():
    lams = np.exp(np.linspace(-6, 4, 41))
    ensemble = br.decompose(book(br.Ridge()), SINE, lam=lams, n=100, posterior=False)
    table = br.choose_lam(book(br.Ridge()), *SINE.sample(100), lams).against(ensemble)
    assert list(table.index) == ["cross-validation", "LOO", "evidence", "posterior", "ensemble"]
    assert table["excess"].between(0, 0.1).all()


def test_the_workflow_cannot_see_the_test_rows():
    x, y = SINE.sample(120)
    honest = br.workflow(x, y)
    x[honest.rows["test"]] += 5
    y[honest.rows["test"]] += 99
    spoilt = br.workflow(x, y)
    assert spoilt.steps.equals(honest.steps)
    assert spoilt.evidence.equals(honest.evidence)
    assert (honest.test["test_error"] < 0.2).all()
    assert (spoilt.test["test_error"] > 1000).all()
    grown = honest.steps.query("step == 'grow the model'")["diagnosis"].tolist()
    assert (grown[0], grown[-1]) == ("underfits", "overfits")


@pytest.mark.parametrize("seed", range(3))
def test_a_penalty_above_the_best_underfits(seed):
    """With few rows for the columns, the training error stays low long after the penalty has grown too strong."""
    steps = br.workflow(*simulate(60, 25, seed=seed), bases=[None]).steps
    best = steps["chosen"].argmax()
    assert set(steps["diagnosis"][best:]) == {"fits well", "underfits"}
    assert "underfits" not in set(steps["diagnosis"][:best])


NOISES = {
    None: lambda rng, x: rng.normal(size=len(x)),
    "curve": lambda rng, x: rng.normal(size=len(x)) + 2 * x**2,
    "uneven": lambda rng, x: rng.normal(size=len(x)) * (1.2 + x),
    "skew": lambda rng, x: rng.exponential(size=len(x)),
    "tails": lambda rng, x: rng.laplace(size=len(x)),
}


@pytest.mark.parametrize("kind", NOISES)
def test_misfits_are_found_and_not_imagined(kind):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 1500)
    found = [misfit.kind for misfit in misfits(br.Regression().fit(x, 3 * x + NOISES[kind](rng, x)))]
    assert found[:1] == [kind] * (kind is not None)


def test_power_scaling_flags_a_prior_that_fights_the_data():
    def sensitivity(prior):
        fit = br.Regression(prior).fit(*simulate(100, 3))
        return checks.prior_sensitivity(fit).loc["w[x1]", "prior"]

    assert sensitivity(br.Ridge()) < checks.SENSITIVE < sensitivity(br.Ridge(scale=0.2))


def test_shrinkage_is_not_taken_for_a_bend():
    assert misfits(br.Regression(br.Ridge(lam=300)).fit(*simulate(300, 5))) == []


def test_the_workflows_own_ladder_stops_where_the_table_is_too_wide_for_it():
    assert list(br.workflow(*simulate(30, 600)).evidence.index) == ["linear"]


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: br.cross_validate(br.Ridge(), X, y),
        lambda X, y: br.choose_lam(br.Ridge(), X, y),
        lambda X, y: br.bridge(br.Ridge(scale=1), X),
        lambda X, y: br.standard_errors(br.Regression()),
    ],
)
def test_a_study_says_what_it_needs(call):
    with pytest.raises(br.InputError, match=r"needs .*a br\.Regression"):
        call(*simulate(20, 2))


@pytest.mark.parametrize("noise", [1e-2, 1e-5])
def test_the_folds_of_a_flexible_model_find_very_little_noise(noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = X.sum(axis=1) + noise * rng.normal(size=300)
    table = br.cross_validate(br.Regression(smooth=True), X, y, folds=3).table
    assert table.loc["posterior", "width"] == pytest.approx(2 * 1.645 * noise, rel=0.15)
