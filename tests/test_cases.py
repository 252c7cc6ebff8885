"""Faults that users of other tools have reported, each with its right answer."""

import numpy as np
import pandas as pd
import pytest
from support import ERRORS, TABLE_A, A, assert_near, simulate

import bayesreg as br


def test_penalty_conventions():
    ridge = br.Regression(br.Ridge(scale=0.5), noise=1).fit(*A, draws=25_000)
    assert ridge.map.lam == 4
    np.testing.assert_allclose(ridge.map.coefficients, [10, 1.0, 0.2])
    np.testing.assert_allclose(ridge.coefficients()["sd"][1:], 0.35355, rtol=ERRORS / np.sqrt(2e5))
    lasso = br.Regression(br.Lasso(scale=0.5), noise=1).find_map(*A)
    assert lasso.lam == 2
    assert lasso.coefficients.tolist() == [pytest.approx(10), pytest.approx(1.5), 0.0]


def test_only_the_mode_is_sparse():
    table = br.Regression(br.Lasso(scale=0.5), noise=1).fit(*A, draws=100_000).coefficients(0.95)
    error = ERRORS * 0.5 / np.sqrt(200_000)
    np.testing.assert_allclose(
        table.loc[["x1", "x2"], ["mean", "sd"]], [[1.5009, 0.4986], [0.1972, 0.3638]], atol=error
    )
    np.testing.assert_allclose(table.loc["x2", ["lower", "upper"]], [-0.4727, 0.9855], atol=3 * error)


def test_the_joint_map_does_not_collapse(diabetes):
    fit, mode = br.Regression(br.Ridge()).fit(*diabetes), br.Regression(br.Ridge()).find_map(*diabetes)
    table = fit.coefficients()
    assert ((mode.coefficients - table["mean"]).abs() < 0.2 * table["sd"]).all()
    assert mode.lam == np.median(fit.draws("lam"))
    assert "conditional on the posterior median" in repr(mode)


def test_park_and_casella_figure_2(diabetes):
    w = br.Regression(br.Lasso(scale=10.88)).fit(*diabetes, draws=50_000).draws("w") * np.sqrt(442)
    np.testing.assert_allclose(np.median(w, axis=(0, 1)), [-2, -215, 525, 308, -173, -2, -152, 90, 523, 61], atol=6)


def test_noise_is_not_counted_as_bias():
    problem = br.Simulation(lambda X: 2 * X[:, 0], lambda rng, n: rng.uniform(-1, 1, (n, 1)), 1)
    line = br.Regression(br.Ridge(lam=0))
    result = br.decompose(line, problem, n=200, datasets=1000, posterior=False)
    assert_near(result, "bias2", 0)
    assert_near(result, "variance", 0.01)
    assert result["noise"] == 1
    X, y = problem.sample(200)
    tables = [
        br.decompose(line, br.Resampling(X, np.rint(9 * y).astype(kind)), posterior=False) for kind in (int, float)
    ]
    assert tables[0].equals(tables[1])
    assert "bias2" not in tables[0]
    assert tables[0]["bias2_plus_noise"] == pytest.approx(81, rel=ERRORS * np.sqrt(2 / 200))


@pytest.mark.parametrize("prior", [br.Ridge(), br.Lasso()], ids=repr)
@pytest.mark.parametrize(("y_unit", "bmi_unit"), [(1e-6, 1), (1e6, 1), (1, 1e-12)])
def test_units_change_nothing_else(diabetes, prior, y_unit, bmi_unit):
    X, y = diabetes
    rescaled = br.Regression(prior).fit(X.assign(bmi=X["bmi"] * bmi_unit), y * y_unit).coefficients() / y_unit
    rescaled.loc["bmi"] *= bmi_unit
    np.testing.assert_allclose(rescaled, br.Regression(prior).fit(X, y).coefficients(), rtol=1e-5, atol=1e-7)


def test_constant_columns():
    X, y = pd.DataFrame({"x": [1, 5, 2, 8, 3, 9, 4], "flat": [0.1] * 7}), [2, 9, 5, 15, 7, 19, 7]
    fit = br.Regression().fit(X, y)
    assert list(fit.coefficients().index) == ["intercept", "x"]
    assert 'Left out "flat": it is constant' in repr(fit)
    with pytest.raises(br.InputError, match="constant"):
        br.Regression().fit(X[["x"]], X["flat"])


def test_collinear_columns():
    x, y = simulate(30, 1)
    X = x * [1, -1, -2, 0.2]
    w = br.Regression(br.Ridge()).find_map(X, y).w
    np.testing.assert_allclose(w / w[0], [1, -1, -1, 1])
    lasso = br.Regression(br.Lasso(lam=3))
    np.testing.assert_allclose(lasso.find_map(X, y).predict(X), lasso.find_map(x, y).predict(x))


@pytest.mark.parametrize("prior", [br.Ridge(), br.Lasso()], ids=repr)
def test_an_exact_fit(prior):
    x = np.arange(10.0)
    with pytest.warns(br.FitWarning, match="no noise to infer"):
        fit = br.Regression(prior).fit(x, 2 * x)
    np.testing.assert_allclose(fit.map.coefficients, [0, 2], atol=1e-9)
    assert np.isfinite(fit.coefficients()).all(axis=None)
    np.testing.assert_allclose(fit.predict([20.0])[["mean", "lower", "upper"]], 40)


@pytest.mark.parametrize("basis", [br.Spline(6), br.Polynomial(3), br.GaussianBasis(6, 6, (0, 30))], ids=repr)
def test_the_basis_is_frozen(basis, tmp_path):
    x = np.random.default_rng(0).uniform(0, 30, 50)
    fit = br.Regression(br.Lasso(), basis).fit(x, np.sin(x / 5) + 0.2 * np.random.default_rng(1).normal(size=50))
    fit.save(tmp_path / "fit.nc")
    for other in (fit.predict([3.0, 20.0, 99.0]).iloc[1], br.load(tmp_path / "fit.nc").predict([20.0]).iloc[0]):
        np.testing.assert_allclose(other, fit.predict([20.0]).iloc[0], rtol=1e-10)


def test_columns_are_matched_by_name():
    fit = br.Regression(br.Ridge(scale=0.5), noise=1).fit(*A)
    assert fit.predict(pd.DataFrame({"x2": [-1], "extra": ["a"], "x1": [1]}))["map"].item() == pytest.approx(10.8)
    with pytest.raises(br.InputError, match="x2"):
        fit.predict(TABLE_A[["x1"]])


def test_categories():
    X, y = pd.DataFrame({"g": list("aabbcc")}), [1.0, 1.4, 3.1, 2.7, 6.0, 6.5]
    fit = br.Regression().fit(X, y)
    np.testing.assert_allclose(fit.predict(X[4:5]).iloc[0], fit.predict(X).iloc[4])
    assert 1.4 < fit.predict(pd.DataFrame({"g": ["d"]}))["mean"].iloc[0] < 6  # an unseen level
    for prior in (br.Ridge(), br.Lasso()):
        assert np.isfinite(br.decompose(br.Regression(prior), br.Resampling(X, y), lam=[1])["test_error"]).all()
        assert np.isfinite(br.cross_validate(br.Regression(prior), X, y, folds=2).table["rmse"]).all()


def test_shapes():
    X, y = simulate(20, 2)
    fit = br.Regression().fit(X[:10], pd.DataFrame({"y": y[:10]}))
    for rows in (1, 3, 10):
        np.testing.assert_allclose(fit.predict(X[10 : 10 + rows])["map"], fit.map.predict(X[10:])[:rows])
    assert fit.idata.log_likelihood["y"].shape == (4, 1000, 10)


def test_words_are_not_read_as_missing_and_unused_gaps_cost_no_row(tmp_path):
    rows = "".join(f"{['None', 'NA', 'some'][i % 3]},{'?' if i == 4 else i * 1.5 % 7},,{i % 5}\n" for i in range(12))
    (tmp_path / "t.csv").write_text(f"kind,amount,unused,y\n{rows}")
    table = br.read_table(tmp_path / "t.csv")
    fit = br.Regression().fit(table.drop(columns="y"), table["y"])
    assert fit.design.names == ["kind = NA", "kind = None", "kind = some", "amount", "amount is missing"]
    assert len(fit.data.y) == 12


@pytest.mark.parametrize("scatter", [0, 0.5])
def test_unreliable_loo_is_scored_by_a_refit(scatter):
    x, y = np.r_[0:9, 30.0], np.r_[0:9, 0.0] + scatter * np.random.default_rng(0).normal(size=10)
    fit = br.Regression().fit(x, y)
    loo = br.compare({"ridge": fit}).loo["ridge"]
    assert 9 in loo.unreliable
    refit = br.Regression().refit(fit.data.take(np.arange(9)), seed=9)
    assert loo.elpd[9] == pytest.approx(refit.predictive.log_score(refit.design.rows(x[9:, None]), y[9:])[0])
    assert loo.elpd[9] < -10


@pytest.mark.parametrize("seed", range(4))
def test_no_winner_by_chance(diabetes, seed):
    comparison = br.compare({p.name: br.Regression(p).fit(*diabetes, seed=seed) for p in (br.Ridge(), br.Lasso())})
    assert "indistinguishable" in comparison.verdict
    assert comparison.winner is None


def test_non_convergence_is_said(diabetes):
    with pytest.warns(br.FitWarning, match="has not converged"):
        fit = br.Regression(br.Lasso()).fit(*diabetes, engine="nuts", draws=20)
    assert "has not converged" in repr(fit).splitlines()[1]
