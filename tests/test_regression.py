from dataclasses import dataclass

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator
from support import A, simulate

import bayesreg as br


@pytest.mark.parametrize("engine", ["exact", "gibbs", "nuts"])
def test_a_seed_fixes_a_tree_that_arviz_reads(engine):
    data = simulate(30, 3)
    first, again, other = (br.Regression().fit(*data, engine=engine, seed=seed) for seed in (1, 1, 2))
    assert first.idata.posterior.equals(again.idata.posterior)
    assert not first.idata.posterior.equals(other.idata.posterior)
    assert set(first.idata.posterior.data_vars) == {"w", "intercept", "sigma", "scale", "lam", "coef"}
    assert first.idata.posterior["w"].dims == ("chain", "draw", "feature")
    assert len(az.summary(first.idata)) == 11
    assert az.loo(first.idata).elpd == pytest.approx(br.compare({"it": first}).table["elpd"].item(), abs=0.2)


def test_lam_is_translated_with_the_learned_ridges_noise(diabetes):
    sigma = np.median(br.Regression().fit(*diabetes, draws=50_000).draws("sigma"))
    fit = br.Regression(br.Lasso(lam=500)).fit(*diabetes)
    assert fit.draws("scale")[0, 0] == pytest.approx(sigma**2 / 500, rel=2e-3)
    assert (fit.map.lam, fit.map.conditional) == (500, False)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: br.Regression(br.Ridge(lam=0)).fit(*A), "no proper prior"),
        (lambda: br.Regression(br.Lasso()).fit(*A, engine="exact"), '"exact" cannot sample the lasso'),
        (lambda: br.Regression("lasso"), "prior must be"),
        (lambda: br.Dropout("half"), "rate must be"),
        (lambda: br.ElasticNet(l1_ratio=None), "l1_ratio must lie"),
        (lambda: br.Regression().fit(*A).draws("nu"), 'No variable "nu" was sampled: choose from w, '),
        (lambda: br.Regression().fit(*A).predict(A[0], weights=list("abcd")), "weights must be a number"),
        (lambda: br.models.multioutput_model(A[0], A[0].assign(x2="a")), "columns of numbers"),
        (lambda: br.models.multioutput_model(A[0], A[0].assign(x2=1)), '"x2" is constant'),
        (lambda: br.models.multioutput_model(A[0], A[0], eta=-1), "eta must be"),
        (lambda: br.Regression().map_path(*A, lam="auto"), "lam must be a list"),
        (lambda: br.Regression(noise=0), "noise must be"),
        (lambda: br.Regression(basis=3), "basis must be"),
        (lambda: br.Regression().fit(*A, draws=0), "draws must be"),
        (lambda: br.Regression().fit(*A).predict(A[0], prob=90), "prob must lie"),
        (lambda: br.Regression().fit(A[0], -A[1], log_target=True), "no logarithm"),
        (lambda: br.Regression(basis=br.Polynomial(200), standardize=False).fit([1, 2, 1e3], [1, 2, 4]), "too large"),
        (lambda: br.Polynomial(100_000_000), "at most 1,000"),
        (lambda: br.Regression().fit(np.random.default_rng(0).normal(size=(3, 20_001)), [1, 2, 4]), "past the limits"),
        (lambda: br.Spline(3), "at least 4"),
        (lambda: br.GaussianBasis(5, 0.1, (1, 0)), "domain"),
    ],
)
def test_bad_input_names_its_cause(attempt, cause):
    with pytest.raises(br.InputError, match=cause):
        attempt()


@pytest.mark.parametrize("shape", [(6, 2), (15, 40), (80, 5), (2000, 3)])
def test_intervals_are_the_quantiles_of_the_whole_mixture(shape):
    X, y = simulate(*shape)
    fit, new = br.Regression().fit(X, y), X[:4] * [[1], [1], [3], [30]]
    table, centres = fit.predict(new, prob=0.8), fit.predictive.means(fit.design.rows(new))
    for (_, row), centre in zip(table.iterrows(), centres.T, strict=True):
        mixture = stats.norm(centre, fit.predictive.sigma)
        upper = optimize.brentq(lambda y, mixture=mixture: mixture.cdf(y).mean() - 0.9, -1e4, 1e4)
        assert row["upper"] == pytest.approx(upper, abs=0.015 * row["sd"])
        assert row["sd"] ** 2 == pytest.approx(centre.var() + mixture.var().mean())
    assert table["extrapolated"].astype(bool).tolist()[::3] == [False, True]


@pytest.mark.parametrize("prior", [br.Ridge(lam=3), br.Lasso(lam=3)], ids=repr)
@pytest.mark.parametrize("levels", ["ab", "abcde"])
def test_no_level_is_a_baseline(prior, levels):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"g": rng.choice(list(levels), 60), "x": rng.normal(size=60)})
    y = X["g"].map(ord) + X["x"] + rng.normal(size=60)
    renamed = X.replace({"g": {"a": "z"}})
    np.testing.assert_allclose(*(br.Regression(prior).find_map(table, y).predict(table) for table in (X, renamed)))


def test_a_gap_in_every_row_costs_no_row():
    X, y = simulate(240, 80)
    X[np.arange(240), np.arange(240) % 80] = np.nan
    fit = br.Regression().fit(X, y)
    assert (len(fit.data.y), len(fit.design.names)) == (240, 160)
    np.testing.assert_allclose(fit.design.fill[:80], np.nanmean(X, axis=0))
    assert (fit.predict(X)["filled"] == 1).all()
    assert np.corrcoef(fit.predict(X)["mean"], y)[0, 1] > 0.8


def test_a_log_target_is_predicted_in_its_own_units():
    X, y = simulate(200, 2, noise=0.3)
    logged, plain = br.Regression().fit(X, np.exp(y), log_target=True), br.Regression().fit(X, y)
    ends = ["lower", "upper", "map", "map_lower"]
    np.testing.assert_allclose(logged.predict(X)[ends], np.exp(plain.predict(X)[ends]))
    simulated = np.exp(plain.predictive.replicates(plain.design.rows(X[:3]), np.random.default_rng(0)))
    np.testing.assert_allclose(logged.predict(X[:3])["mean"], simulated.mean(axis=0), rtol=0.025)


def test_a_large_fit_holds_no_draws_by_rows_array():
    fit = br.Regression().fit(*simulate(30_000, 2))
    assert "log_likelihood" not in fit.idata.children
    assert len(br.compare({"ridge": fit}).loo["ridge"].elpd) == 30_000


def test_notebook_views_keep_text_as_text():
    fit = br.Regression().fit(A[0].rename(columns={"x1": "<b>x</b>"}), A[1])
    for view in (fit, br.compare({"<b>x</b>": fit})):
        assert "&lt;b&gt;x&lt;/b&gt;" in view._repr_html_()
        assert "<b>" not in view._repr_html_()


@pytest.mark.filterwarnings("ignore::bayesreg.FitWarning", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("prior", ["ridge", br.Lasso()], ids=str)
def test_the_regressor_passes_scikit_learns_checks(prior):
    check_estimator(br.BayesianRegressor(prior))


def test_the_regressor_in_a_pipeline(diabetes):
    pipeline = make_pipeline(PolynomialFeatures(2), br.BayesianRegressor("lasso"))
    assert cross_val_score(pipeline, *diabetes, cv=3).mean() > 0.4
    regressor = br.BayesianRegressor().fit(*diabetes)
    expected = regressor.fit_.predict(diabetes[0])[["mean", "sd"]].T
    np.testing.assert_allclose(regressor.predict(diabetes[0], return_std=True), expected)


def test_repeated_rows_in_a_wide_table_do_not_pass_for_an_exact_fit():
    X, y = simulate(40, 100, noise=2)
    sigma = np.median(br.Regression().fit(X, y).draws("sigma"))
    one_copy = br.Regression().fit(np.r_[X, X[:1]], np.r_[y, y[:1]], copies="weigh")
    assert np.median(one_copy.draws("sigma")) > 0.01 * sigma
    with pytest.warns(br.FitWarning, match="exact repeats"):
        fit = br.Regression().fit(np.r_[X, X[:5]], np.r_[y, y[:5]], copies="weigh")
    np.testing.assert_allclose(fit.draws("sigma"), sigma, rtol=0.1)


def known_spreads(rng, chain, sigma, sigma_prior, rate):
    for i in range(len(chain.precisions)):
        chain.precisions[i] = np.exp(-2 * chain.features[0, i])
    return sigma


@dataclass(frozen=True)
class Fanning(br.Noise):
    """Its sd is a known function of the first column, so it has no variables of its own."""

    def sampler(self, X):
        return br.Sampler(known_spreads, features=X.T.copy())

    def spread(self, parameters, X):
        return np.exp(X[None, :, 0])


@pytest.mark.slow
def test_a_noise_model_without_variables_still_spreads_its_predictions():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    fit = br.Regression(noise=Fanning()).fit(x, x + rng.normal(0, np.exp(x)), missing=None)
    assert fit.predict([-1.0, 1.0])["sd"].to_numpy() == pytest.approx(np.exp([-1, 1]), rel=0.2)
