import numpy as np
import pandas as pd
import pytest
from support import simulate

import bayesreg as br

QUICK = {"draws": 600, "chains": 2}
pytestmark = pytest.mark.filterwarnings("ignore:The sampling:bayesreg.FitWarning")


def mixed_table(rows, seed=0):
    """A curve, a category and a product matter. Two numbers and a category do not."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["idle", "bent", "straight", "spare"])
    X.insert(1, "colour", rng.choice(list("wxyz"), rows))
    X["kind"] = rng.choice(list("abc"), rows)
    y = X["bent"] ** 2 + 2 * (X["kind"] == "b") + X["straight"] * (1 + X["bent"] / 2) + 0.5 * rng.normal(size=rows)
    X.loc[::9, "spare"] = np.nan
    return X, y


def coverage(fit, X, y):
    predictions = fit.predict(X)
    return np.mean((predictions["lower"] < y) & (y < predictions["upper"]))


def test_diabetes_opens_as_projpred_does():
    selection = br.select(br.Regression().fit(*br.load_example("diabetes")))
    assert selection.order[:3] == ["bmi", "s5", "bp"]
    assert 4 <= selection.size <= 6
    assert (selection.table["stability"][1:4] == 1).all()
    assert selection.table["excess"].iloc[-1] == pytest.approx(0, abs=1e-9)
    assert "bmi, s5, bp" in repr(selection)


def test_the_search_and_the_projection_are_least_squares_on_the_full_models_means():
    X, y = simulate(60, 7, correlation=0.8)
    fit = br.Regression().fit(X, y)
    selection = br.select(fit, folds=2)
    means = fit.predictive.means(fit.design.rows_of(fit.data))

    def projected(columns, targets):
        basis = np.column_stack([np.ones(60), X[:, columns]])
        return basis @ np.linalg.lstsq(basis, targets)[0]

    order = []
    target = means.mean(axis=0)
    while len(order) < 7:
        order.append(min(set(range(7)) - set(order), key=lambda j: np.var(target - projected([*order, j], target))))
    assert selection.order == [f"x{j + 1}" for j in order]
    small = selection.fit_of_size(2)
    expected = projected(order[:2], means.T).T
    np.testing.assert_allclose(small.predictive.means(small.design.rows_of(small.data)), expected, atol=1e-6)
    added = np.mean((means - expected) ** 2, axis=1)
    np.testing.assert_allclose(small.predictive.sigma**2, fit.predictive.sigma**2 + added, rtol=1e-6)
    np.testing.assert_allclose(small.predict(X)["mean"], expected.mean(axis=0), atol=1e-6)


def test_the_search_does_not_flatter_noise():
    """The best 10 of 200 idle columns would explain over half of these 50 rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 200))
    y = rng.normal(size=50)
    selection = br.select(br.Regression().fit(X, y), most=10)
    assert selection.table["rmse"].min() > 0.9 * y.std()
    assert len(selection.order) == 10
    nothing = selection.fit_of_size(0)
    np.testing.assert_allclose(nothing.predict(X[:3])["mean"], y.mean(), atol=0.02)
    assert not nothing.coefficients().drop("intercept").any(axis=None)


@pytest.mark.parametrize(
    "noise", [None, *(pytest.param(noise, marks=pytest.mark.slow) for noise in (br.StudentT(), br.Varying()))]
)
def test_whole_columns_make_a_small_fit_that_can_be_saved(noise, tmp_path):
    fit = br.Regression(noise=noise, smooth=True, interactions=True).fit(*mixed_table(200), draws=150, chains=2)
    selection = br.select(fit, folds=2)
    assert set(selection.order[:3]) == {"bent", "kind", "straight"}
    small = selection.fit_of_size(3)
    assert "bent × straight" in small.design.names
    X, y = mixed_table(1000, seed=1)
    X = X[selection.order[:3]]
    assert np.sqrt(np.mean((small.predict(X)["mean"] - y) ** 2)) < 0.65
    assert 0.82 < coverage(selection.fit_of_size(1), X, y) < 0.96
    small.save(tmp_path / "small.nc")
    loaded = br.load(tmp_path / "small.nc")
    pd.testing.assert_frame_equal(loaded.predict(X[:5]), small.predict(X[:5]))
    assert set(loaded.importance().index) == set(X)


def test_unpenalized_columns_are_always_in():
    model = br.Regression(br.Lasso(), smooth=["bent", "spare"], interactions=[("spare", "bent")], unpenalized=["idle"])
    selection = br.select(model.fit(*mixed_table(120), **QUICK), folds=2)
    assert selection.order[0] == "idle"
    assert selection.table.index[0] == 1
    recipe = selection.fit_of_size(4).estimator
    assert (recipe.smooth, recipe.interactions, recipe.unpenalized) == (("bent",), (), ("idle",))
    with pytest.raises(br.InputError, match="from 1 to 6"):
        selection.fit_of_size(0)


def test_what_groups_share_of_a_dropped_column_goes_to_their_effects():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(60), 5)
    X = pd.DataFrame({"clinic": group.astype(str), "size": rng.normal(size=60)[group], "dose": rng.normal(size=300)})
    y = 3 * X["dose"] + 1.5 * X["size"] + 0.5 * rng.normal(size=60)[group] + 0.5 * rng.normal(size=300)
    selection = br.select(br.Regression().fit(X, y, groups="clinic", **QUICK), folds=3)
    small = selection.fit_of_size(1)
    assert (selection.order, small.groups) == (["dose", "size"], "clinic")
    assert small.draws("group_scale").mean() == pytest.approx(np.hypot(0.5, 1.5 * X["size"].std()), rel=0.15)
    assert small.draws("sigma").mean() == pytest.approx(0.5, rel=0.2)
    assert np.std(small.predict(X[["dose", "clinic"]])["mean"] - y) < 0.6
    assert selection.table["rmse"][1] > 1.3  # for a new clinic


def test_a_dropped_column_of_independent_values_weakens_a_series_correlation():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": np.arange(400), "a": rng.normal(size=400), "b": rng.normal(size=400)})
    noise = np.convolve(rng.normal(size=450), 0.8 ** np.arange(51), "valid")
    selection = br.select(br.Regression().fit(X, 4 * X["a"] + 2 * X["b"] + noise, time="day", **QUICK))
    small = selection.fit_of_size(1)
    lost = noise + 2 * X["b"]
    assert small.draws("rho").mean() == pytest.approx(lost.autocorr(), abs=0.1)
    assert small.predict(pd.DataFrame({"a": [0], "day": [500]}))["sd"][0] == pytest.approx(lost.std(), rel=0.1)


def test_what_cannot_be_searched_is_refused(tmp_path):
    with pytest.raises(br.InputError, match="needs the fit"):
        br.select(br.Regression())
    br.Regression().fit(*simulate(30, 2)).save(tmp_path / "fit.nc")
    with pytest.raises(br.InputError, match="rows=True"):
        br.select(br.load(tmp_path / "fit.nc"))
