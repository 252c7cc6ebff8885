import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from support import simulate, standardised

import bayesreg as br


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 3)), columns=["junk", "signal", "junk2"])
    X.insert(0, "constant", 1.0)
    return X, 3 * X["signal"] + rng.normal(0, 0.1, 80)


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
def test_coef_lines_up_with_the_input_for_selectors(table, form):
    X, y = table
    X = form(X)
    np.testing.assert_allclose(br.BayesianRegressor().fit(X, y).coef_, [0, 0, 3, 0], atol=0.05)
    for selector in (RFE(br.BayesianRegressor(), n_features_to_select=1), SelectFromModel(br.BayesianRegressor())):
        assert selector.fit(X, y).get_support().tolist() == [False, False, True, False]


def test_gaps_keep_coef_in_line_and_a_column_with_no_single_slope_removes_it(table):
    X, y = table
    regressor = br.BayesianRegressor().fit(X.assign(junk=X["junk"].mask(X.index < 5)), y)
    np.testing.assert_allclose(regressor.coef_, [0, 0, 3, 0], atol=0.05)
    assert not hasattr(regressor.fit(X.assign(shop=list("abcd") * 20), y), "coef_")
    assert not hasattr(br.BayesianRegressor(basis=br.Polynomial(2)).fit(X, y), "coef_")
    assert not hasattr(br.BayesianRegressor(), "coef_")


def test_no_column_is_dropped_for_its_name(table):
    X, y = table
    X = X.assign(patient_id=np.random.default_rng(1).permutation(80))
    assert br.BayesianRegressor().fit(X, y + 0.05 * X["patient_id"]).coef_[-1] == pytest.approx(0.05, abs=0.003)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_any_frame_is_matched_by_name(frame):
    rng = np.random.default_rng(0)
    columns = {"rooms": rng.uniform(1, 8, 50), "baths": rng.uniform(1, 4, 50)}
    y = 10 * columns["rooms"] + columns["baths"] + rng.normal(0, 0.01, 50)
    regressor = br.BayesianRegressor().fit(frame(columns), y)
    assert regressor.feature_names_in_.tolist() == ["rooms", "baths"]
    assert regressor.predict(frame({"baths": [2], "rooms": [5]})) == pytest.approx(52, abs=0.05)


@pytest.mark.parametrize("prior", ["ridge", br.Ridge()], ids=repr)
def test_a_grid_reaches_the_priors_settings(prior):
    X, y = simulate(60, 3)
    search = GridSearchCV(br.BayesianRegressor(prior), {"prior__lam": [2, 1e4]}, cv=2, error_score="raise").fit(X, y)
    assert search.best_estimator_.prior == br.Ridge(lam=2)
    np.testing.assert_allclose(search.best_estimator_.fit_.map.w, Ridge(alpha=2).fit(standardised(X), y).coef_)
    with pytest.raises(ValueError, match="prior__alpha"):
        search.estimator.set_params(prior__alpha=1)


def test_a_regressor_pickles_after_its_pymc_model_was_read(table):
    regressor = br.BayesianRegressor().fit(*table)
    assert "w" in regressor.fit_.model
    copy = pickle.loads(pickle.dumps(regressor))
    np.testing.assert_array_equal(copy.predict(table[0]), regressor.predict(table[0]))
    assert "w" in copy.fit_.model


def test_sample_weights_are_precisions():
    x, y, weights = np.arange(4.0)[:, None], [0, 1, 2, 9], [100, 100, 100, 1]
    fit = br.BayesianRegressor(br.Ridge(lam=1e-6), noise=1).fit(x, y, sample_weight=weights).fit_
    assert fit.map.coefficients.iloc[1] == pytest.approx(np.polyfit(x[:, 0], y, 1, w=np.sqrt(weights))[0])


def test_terms_and_noise_reach_the_regression(table):
    X, y = table
    options = {
        "smooth": ["junk"],
        "interactions": [("junk", "junk2")],
        "unpenalized": ["signal"],
        "noise": br.StudentT(),
    }
    regressor = br.BayesianRegressor(**options).fit(X, y + X["junk"] ** 2)
    assert regressor.fit_.estimator == br.Regression(**options)
    assert regressor.score(X, y + X["junk"] ** 2) > 0.99
    assert not hasattr(regressor, "coef_")
