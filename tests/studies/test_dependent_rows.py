"""On grouped rows and on series, what the scores claim is what new groups and later rows get."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesreg as br
from bayesreg.studies.loo import groups, scores

TABLES = 40


def patients(rng, count=30, visits=12):
    """Eight traits of each patient, none with any effect. Patients differ with sd 2, and the noise has sd 1."""
    patient = np.repeat(np.arange(count), visits)
    X = pd.DataFrame(rng.normal(size=(count, 8))[patient]).add_prefix("trait")
    X["patient_id"] = patient + rng.integers(1, 10**4) * 1000
    return X, 2 * rng.normal(size=count)[patient] + rng.normal(size=len(patient))


def months(rng, count=240):
    """Five random walks that have nothing to do with a target that is AR(1) at 0.95."""
    X = pd.DataFrame(rng.normal(size=(count, 5)).cumsum(axis=0)).add_prefix("walk")
    X["date"] = pd.date_range("2000-01-01", periods=count, freq="MS")
    y = rng.normal(size=count)
    y[0] /= np.sqrt(1 - 0.95**2)
    for month in range(1, count):
        y[month] += 0.95 * y[month - 1]
    return X, y


def new_patients(rng):
    return patients(rng), patients(rng, 100, 2)


def later_months(rng):
    X, y = months(rng)
    return (X[:200], y[:200]), (X[200:], y[200:])


def claims_and_outcomes(make, seed):
    (X, y), (X_new, y_new) = make(np.random.default_rng(seed))
    fit = br.Regression().fit(X, y)
    nulls = fit.coefficients().filter(regex="trait|walk", axis=0)
    predicted = fit.predict(X_new)
    claimed = br.cross_validate(br.Regression(), X, y).table.loc["posterior"]
    return {
        "false_alarms": np.mean(nulls["lower"] * nulls["upper"] > 0),
        "coverage": np.mean((predicted["lower"] < y_new) & (y_new < predicted["upper"])),
        "squared_error": np.mean((predicted["mean"] - y_new) ** 2),
        "claimed_coverage": claimed["coverage"],
        "claimed_squared_error": claimed["rmse"] ** 2,
    }


@pytest.mark.slow
@pytest.mark.parametrize("make", [new_patients, later_months])
def test_claims_hold_over_many_tables(make):
    found = pd.DataFrame([claims_and_outcomes(make, seed) for seed in range(TABLES)]).mean()
    assert found["false_alarms"] <= 0.1
    assert 0.85 <= found["coverage"] <= 0.95
    assert 0.85 <= found["claimed_coverage"] <= 0.95
    assert np.sqrt(found["claimed_squared_error"] / found["squared_error"]) == pytest.approx(1, abs=0.25)


def test_the_error_for_a_known_group_stands_beside_that_for_a_new_one():
    X, y = patients(np.random.default_rng(0), count=60, visits=6)
    table = br.cross_validate(br.Regression(), X, y, folds=3).table
    within = np.sqrt(y.reshape(60, 6).var(axis=1, ddof=1).mean())
    between = y.reshape(60, 6).mean(axis=1).std()
    assert table.loc["posterior", "rmse"] == pytest.approx(np.hypot(between, within), rel=0.1)
    # A group's effect is known from its four training rows.
    assert table.loc["posterior", "rmse_known_group"] == pytest.approx(within * np.sqrt(1 + 1 / 4), rel=0.1)


def test_a_fit_that_ignores_the_groups_is_scored_on_new_groups_too():
    """The traits tell the patients apart, which helps only with a patient who has been seen."""
    X, y = patients(np.random.default_rng(0), count=12)
    naive = br.Regression().fit(X.drop(columns="patient_id"), y, groups=None)
    comparison = br.compare({"naive": naive, "grouped": br.Regression().fit(X, y)})
    assert comparison.table.loc["naive", "elpd"] < br.compare({"naive": naive}).table["elpd"].item() - 50
    assert comparison.table.index[0] == "grouped"
    assert comparison.ranking.clusters == len(comparison.loo["grouped"].independent_pit) == 12
    assert "for new groups" in comparison.verdict


def test_a_series_is_compared_on_later_rows():
    X, y = months(np.random.default_rng(0), 90)
    fits = {"naive": br.Regression().fit(X, y, time=None), "series": br.Regression().fit(X, y, time="date")}
    comparison = br.compare(fits)
    np.testing.assert_array_equal(comparison.loo["naive"].rows, np.arange(30, 90))
    assert comparison.table.index[0] == "series"
    assert "for later rows" in comparison.verdict


def test_standard_errors_follow_the_cluster_sandwich():
    """Each group has a slope of its own, which a model with varying intercepts knows nothing of."""
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(50), 10)
    x = np.tile(np.arange(10) - 4.5, 50)
    y = rng.normal(size=50)[group] + rng.normal(1, 0.5, 50)[group] * x + rng.normal(size=500)
    fit = br.Regression().fit(pd.DataFrame({"x": x, "shop": group}), y, groups="shop")
    row = br.standard_errors(fit).loc["x"]
    residuals = y - np.polyval(np.polyfit(x, y, 1), x)
    sandwich = np.linalg.norm(np.bincount(group, x * residuals)) / (x @ x)
    assert row["frequentist_se"] == pytest.approx(sandwich, rel=0.1)
    assert row["frequentist_se"] > 2 * row["posterior_sd"]


@pytest.mark.slow
def test_resamples_of_groups_are_scored_on_new_groups():
    X, y = patients(np.random.default_rng(0), count=60, visits=6)
    result = br.decompose(br.Regression(), br.Resampling(X, y), datasets=40, estimator="mean")
    assert result["test_error"] == pytest.approx(y.var(), rel=0.2)
    assert result["coverage"] == pytest.approx(0.9, abs=0.05)
    # The spread between groups is no doubt about the regression function.
    assert result["posterior_variance"] < 1


@pytest.mark.slow
def test_resamples_of_a_series_keep_its_correlation():
    X, y = months(np.random.default_rng(0), 400)
    problem = br.Resampling(X[["walk0", "date"]], y, time="date")
    blocks = br.decompose(br.Regression(), problem, datasets=30, estimator="mean")
    rows = br.decompose(br.Regression(), br.Resampling(X[["walk0", "date"]], y, time=None), datasets=30)
    assert blocks["variance"] > 3 * rows["variance"]
    assert blocks["coverage"] == pytest.approx(0.9, abs=0.08)


def shops(count):
    """Groups of uneven sizes, in no order, each with an intercept and a slope of its own."""
    rng = np.random.default_rng(0)
    shop = rng.integers(count, size=6 * count)
    x = rng.normal(size=len(shop))
    y = rng.normal(size=count)[shop] + rng.normal(1, 0.5, count)[shop] * x + rng.normal(size=len(shop))
    return pd.DataFrame({"x": x, "shop": shop}), y, rng.uniform(0.5, 2, len(shop))


def test_a_groups_joint_density_is_the_multivariate_normals():
    X, y, weights = shops(10)
    regression = br.Regression(interactions=[("x", "shop")])
    fit = regression.fit_data(
        regression.prepare(X, y, groups="shop", weights=weights), draws=2, chains=1, engine="auto", seed=0
    )
    members = np.flatnonzero(X["shop"] == 3)
    rows = groups.as_new_groups(fit.design.rows_of(fit.data.take(members)))
    found = groups.joint_log_likelihood(fit.predictive, rows, y[members], starts=np.array([0]))
    features = np.column_stack([np.ones(len(members)), rows.X])
    for draw, scales in enumerate(fit.draws("group_scale")[0]):
        covariance = features * scales**2 @ features.T + np.diag(fit.predictive.sigma[draw] ** 2 / weights[members])
        exact = stats.multivariate_normal.logpdf(y[members], fit.predictive.means(rows)[draw], covariance)
        assert found[draw, 0] == pytest.approx(exact)


@pytest.mark.slow
def test_many_groups_are_scored_as_refits_would_score_them(monkeypatch):
    X, y, weights = shops(50)
    fits = {
        "slopes": br.Regression(interactions=[("x", "shop")]).fit(X, y, groups="shop", weights=weights),
        "naive": br.Regression().fit(X[["x"]], y),
    }
    weighted = br.compare(fits).loo
    monkeypatch.setattr(scores, "MOST_GROUP_FOLDS", 50)
    refitted = br.compare(fits).loo
    for name in fits:
        assert weighted[name].refits < 5 < refitted[name].refits
        np.testing.assert_allclose(weighted[name].elpd, refitted[name].elpd, atol=0.15)
        assert weighted[name].elpd.sum() == pytest.approx(refitted[name].elpd.sum(), abs=0.7)


@pytest.mark.slow
@pytest.mark.parametrize("bend", [0, 1])
def test_the_workflow_keeps_groups_whole_and_finds_the_basis(bend):
    rng = np.random.default_rng(0)
    shop = np.repeat(np.arange(40), 8)
    x = rng.uniform(-2, 2, len(shop))
    y = x + bend * np.sin(2 * x) + 2 * rng.normal(size=40)[shop] + 0.3 * rng.normal(size=len(shop))
    result = br.workflow(pd.DataFrame({"x": x, "shop": shop}), y, bases=[None, br.Spline(8)], groups="shop")
    assert sum(len(set(shop[rows])) for rows in result.rows.values()) == 40
    assert result.evidence.argmax() == bend


def test_a_groups_density_under_heavy_tails_is_the_integral_over_its_effect():
    X, y, _ = shops(10)
    y[np.flatnonzero(X["shop"] == 3)[0]] += 12
    regression = br.Regression(noise=br.StudentT())
    fit = regression.fit_data(regression.prepare(X, y, groups="shop"), draws=2, chains=1, engine="auto", seed=0)
    one = fit.predictive.take(np.zeros(4000, dtype=int))
    members = np.flatnonzero(X["shop"] == 3)
    rows = groups.as_new_groups(fit.design.rows_of(fit.data.take(members)))
    found = np.exp(groups.joint_log_likelihood(one, rows, y[members], starts=np.array([0])))

    effects = np.linspace(-20, 20, 4001)
    residuals = y[members] - one.means(rows)[0] - effects[:, None]
    likelihood = stats.t.pdf(residuals, one.others["nu"][0], scale=one.sigma[0]).prod(axis=1)
    exact = np.trapezoid(likelihood * stats.norm.pdf(effects, scale=one.others["group_scale"][0]), effects)
    assert found.std() < found.mean()
    assert found.mean() / exact == pytest.approx(1, abs=4 / np.sqrt(len(found)))


@pytest.mark.parametrize(
    ("count", "size"),
    [(10, 12), (40, 6), pytest.param(40, 60, marks=pytest.mark.slow)],
    ids=["refitted", "weighted", "in parts"],
)
def test_varying_slopes_beat_varying_intercepts_on_new_groups(count, size):
    """Each row by itself is predicted about as well by both."""
    rng = np.random.default_rng(0)
    shop = rng.permutation(np.repeat(np.arange(count), size))
    X = pd.DataFrame({"x": rng.choice([-1, 1], len(shop)), "shop": shop})
    y = rng.normal(size=count)[shop] + rng.normal(size=count)[shop] * X["x"] + 0.3 * rng.normal(size=len(shop))
    models = {"intercepts": br.Regression(), "slopes": br.Regression(interactions=[("x", "shop")])}
    comparison = br.compare({name: model.fit(X, y, groups="shop") for name, model in models.items()})
    assert comparison.table.loc["intercepts", "elpd_diff"] < -2 * comparison.table.loc["intercepts", "dse"]
    # The true model's own density, in as many parts as a group of this size is scored in.
    part = groups._parts_of(np.unique(shop.astype(str), return_inverse=True)[1])
    exact = 0
    for members in (part == own for own in np.unique(part)):
        x = X["x"][members].to_numpy()
        exact += stats.multivariate_normal.logpdf(y[members], cov=1 + np.outer(x, x) + 0.09 * np.eye(len(x)))
    assert comparison.table.loc["slopes", "elpd"] == pytest.approx(exact, abs=8)  # five parameters are learned


def test_a_log_targets_joint_score_has_the_jacobian():
    X, y, _ = shops(40)
    logged = br.compare({"log": br.Regression().fit(X, np.exp(y), groups="shop", log_target=True, missing=None)})
    plain = br.compare({"plain": br.Regression().fit(X, y, groups="shop")})
    np.testing.assert_allclose(logged.loo["log"].elpd, plain.loo["plain"].elpd - y, atol=0.1)
