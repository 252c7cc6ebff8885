import numpy as np
import pandas as pd
import pytest
from support import simulate

import bayesreg as br
from bayesreg.studies.budget import budget_for
from bayesreg.studies.budget.inputs import Inputs, Sample
from bayesreg.studies.budget.lean import LeanRival
from bayesreg.studies.budget.missed import missed_shares
from bayesreg.studies.budget.refits import HeldModel

RIDGE = br.Regression()
FLEXIBLE = br.Regression(smooth=True, interactions=True)
PARTS = ["noise", "bias2", "variance"]
BRIEFLY = {"seconds": 0.05}


def normal_inputs(columns):
    return lambda rng, n: rng.normal(size=(n, columns))


# The best line leaves the square's variance, 2 * 0.6², and that of sin(2 x) less its slope squared.
BENT = br.Simulation(lambda X: X[:, 0] + 0.6 * X[:, 1] ** 2 + np.sin(2 * X[:, 2]), normal_inputs(4), 1.0)
BENT_BIAS2 = 0.72 + (1 - np.exp(-8)) / 2 - 4 * np.exp(-4)


def holds(budget, name, value):
    return bool(budget[f"{name}_lower"] <= value <= budget[f"{name}_upper"])


def test_a_budget_adds_up_and_repeats():
    X, y = BENT.sample(200)
    budget = br.error_budget(RIDGE, X, y, **BRIEFLY)
    assert list(budget["n"]) == [50, 100, 200, 400, 800]
    assert budget["test_error"].sel(n=200) == pytest.approx(float(sum(budget[name] for name in PARTS)))
    assert holds(budget, "bias2", BENT_BIAS2) and holds(budget, "noise", 1)
    assert budget["gain"][0] < budget["gain"][2] == 0 < budget["gain"][-1] < 0.05
    assert budget.identical(br.error_budget(RIDGE, X, y, **BRIEFLY))


def test_the_lean_rival_keeps_just_the_bends_that_are_there():
    X, y = BENT.sample(300)
    rival = LeanRival(FLEXIBLE.fit_data(FLEXIBLE.prepare(X, y), draws=50, chains=2, engine="auto", seed=0, quick=True))
    assert rival.regression() == br.Regression(smooth=["x2", "x3"])
    assert rival.flexible_share < 0.5


@pytest.mark.parametrize(("rows", "columns"), [(40, 90), (60, 40)])
def test_a_few_strong_slopes_among_many_columns_are_no_missed_bend(rows, columns):
    X, y = br.Simulation(lambda X: 2 * X[:, :3].sum(axis=1), normal_inputs(columns), 1.0).sample(rows)
    assert missed_shares(FLEXIBLE.refit(FLEXIBLE.prepare(X, y), seed=0, draws=30)).mean() < 0.25


def test_a_log_target_has_the_budget_of_its_logarithm():
    X, y = simulate(60, 2)
    logged = br.error_budget(RIDGE, X, np.exp(y), log_target=True, missing=None, **BRIEFLY)
    assert (logged.attrs["scale"], logged.attrs["target"]) == ("log", "log(y)")
    assert logged["noise"] == pytest.approx(float(br.error_budget(RIDGE, X, y, **BRIEFLY)["noise"]), rel=0.05)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (RIDGE, (40, 8)),
        (RIDGE, (20, 50)),
        (br.Regression(br.Ridge(lam=30), intercept=False), (40, 8)),
        (br.Regression(br.GradientPenalty(), br.Spline(5), noise=2.0), (40, 2)),
        (br.Regression(br.Lasso()), (40, 8)),
        (br.Regression(br.Horseshoe(), smooth=["x1"], unpenalized=["x2"]), (60, 4)),
    ],
    ids=repr,
)
def test_a_refit_to_the_table_itself_is_its_own_posterior_mean(model, shape):
    fit = model.fit(*simulate(*shape))
    held = HeldModel(fit)
    problem = held.on(Sample(fit.data.values, np.ones(shape[0])))
    found = held.posterior_means(problem, np.tile(fit.data.y, (8, 1)), 1, np.random.default_rng(0)).mean(axis=(0, 1))
    mean, _, variance = fit.predictive.moments(fit.design.rows_of(fit.data))
    assert np.mean((found[0] + problem.X @ found[1:] - mean) ** 2) < 0.03 * variance.mean()


def test_fresh_rows_keep_ranges_levels_gaps_and_relations():
    rng = np.random.default_rng(0)
    z = rng.normal(size=500)
    X = pd.DataFrame({"size": np.exp(z), "count": rng.poisson(1, 500), "share": rng.beta(0.5, 2, 500)})
    X["kind"] = np.array(list("bca"))[np.digitize(z + 0.3 * rng.normal(size=500), [-0.5, 1])]
    X.loc[:99, "share"] = np.nan
    data = RIDGE.prepare(X, rng.normal(size=500))
    real = pd.DataFrame(data.values)
    fresh = pd.DataFrame(Inputs.learn(data).tables(1, 5000, rng)[0].values)
    assert (fresh.min() >= real.min()).all() and (fresh.max() <= real.max()).all()
    assert set(fresh[1]) <= set(real[1])
    assert fresh[0].isin(real[0]).mean() < 0.01
    assert fresh[2].isna().mean() == pytest.approx(0.2, abs=0.03)
    np.testing.assert_allclose(fresh[0].quantile([0.1, 0.5, 0.9]), real[0].quantile([0.1, 0.5, 0.9]), rtol=0.12)
    np.testing.assert_allclose(
        fresh[3].value_counts().sort_index() / 10, real[3].value_counts().sort_index(), rtol=0.12
    )
    np.testing.assert_allclose(fresh.groupby(3)[0].median(), real.groupby(3)[0].median(), rtol=0.2)


def test_a_wide_table_gets_rows_outside_its_own_span_unless_it_is_a_spectrum():
    rng = np.random.default_rng(0)

    def outside(X):
        fresh = Inputs.learn(RIDGE.prepare(X, rng.normal(size=30))).tables(1, 200, rng)[0].values
        return np.var(fresh - fresh @ np.linalg.pinv(X) @ X) / np.var(fresh)

    assert outside(rng.normal(size=(30, 90))) > 0.55  # of new rows, two thirds
    assert outside(rng.normal(size=(30, 3)) @ rng.normal(size=(3, 90)) + 0.01 * rng.normal(size=(30, 90))) < 1e-3


def test_a_new_groups_effect_is_noise_and_groups_count_as_the_rows():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(40), 10)
    X = pd.DataFrame({"clinic": group.astype(str), "size": rng.normal(size=40)[group]})
    effects = 2 * rng.normal(size=40)
    budget = br.error_budget(RIDGE, X, 3 * X["size"] + effects[group] + rng.normal(size=400), groups="clinic")
    assert budget.attrs["error_for"] == "a new group"
    assert budget["noise"] == pytest.approx(1 + effects.var(), rel=0.2)
    # Two weights, learned from 40 group means.
    assert budget["variance"] == pytest.approx(2 * (effects.var() + 0.1) / 40, rel=0.3)


def test_a_later_row_has_the_noise_that_builds_up_in_time():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": np.arange(400), "x": rng.normal(size=400)})
    noise = np.convolve(rng.normal(size=450), 0.7 ** np.arange(51), "valid")
    budget = br.error_budget(RIDGE, X, X["x"] + noise, time="day", **BRIEFLY)
    assert budget.attrs["error_for"] == "a later row"
    assert budget["noise"] == pytest.approx(noise.var(), rel=0.15)


def test_rows_that_stand_for_several_give_least_squares_own_variance():
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    weights = np.tile([0.5, 2], 10_000)
    y = X[:, 0] + np.random.default_rng(1).normal(size=20_000) / np.sqrt(weights)
    fit = RIDGE.fit(X, y, weights=weights)
    budget = budget_for(fit, fit, seconds=0.3)
    assert budget["noise"] == pytest.approx(np.mean(1 / weights), rel=0.05)
    assert budget["variance"] == pytest.approx(3 / weights.sum(), rel=0.2)


def test_heavy_tails_cost_a_student_t_model_less_variance_than_their_size():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4))
    fit = br.Regression(noise=br.StudentT()).fit(X, X.sum(axis=1) + rng.standard_t(3, 500))
    # Five weights, each at the inverse of the Fisher information (nu + 1) / (nu + 3). Least squares has twice that.
    assert budget_for(fit, fit, seconds=0.1)["variance"] == pytest.approx(5 / 500 * 6 / 4, rel=0.25)


def test_what_has_no_budget_is_refused():
    X, y = simulate(30, 2)
    with pytest.raises(br.InputError, match=r"needs a br\.Regression"):
        br.error_budget(br.BayesianRegressor(), X, y)
    with pytest.raises(br.InputError, match="same table"):
        budget_for(RIDGE.fit(X, y), RIDGE.fit(X, y + 1))
    with pytest.warns(br.FitWarning), pytest.raises(br.InputError, match="fit the target exactly"):
        br.error_budget(RIDGE, X, X.sum(axis=1))


def budgets(problem, rows, tables):
    return [br.error_budget(RIDGE, *problem.sample(rows, seed), seconds=0.1) for seed in range(tables)]


@pytest.mark.slow
@pytest.mark.parametrize("bias2", [0, BENT_BIAS2], ids=["straight", "bent"])
def test_noise_and_bias_are_within_a_fifth_and_covered(bias2):
    problem = BENT if bias2 else br.Simulation(lambda X: 0.3 * X.sum(axis=1), normal_inputs(4), 1.0)
    found = budgets(problem, 500, tables=20)
    for name, truth in {"noise": 1, "bias2": bias2}.items():
        assert np.mean([abs(budget[name] - truth) <= max(0.2 * truth, 0.005) for budget in found]) >= 0.7
        # Of 20 honest 90% intervals, 13 or fewer cover once in 400 times.
        assert sum(holds(budget, name, truth) for budget in found) >= 14


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "columns", "weight"), [(100, 40, 0.08), (100, 40, 0.3), (60, 200, 0.1)])
def test_the_two_variances_hold_where_the_prior_matters(rows, columns, weight):
    problem = br.Simulation(lambda X: weight * X.sum(axis=1), normal_inputs(columns), 1.0)
    truth = br.decompose(RIDGE, problem, n=rows, estimator="mean", datasets=200)
    found = budgets(problem, rows, tables=12)
    for name in ("variance", "posterior_variance"):
        assert np.mean([budget[name] for budget in found]) == pytest.approx(float(truth[name]), rel=0.3)


@pytest.mark.slow
@pytest.mark.parametrize("model", [RIDGE, br.Regression(br.Lasso()), FLEXIBLE], ids=["ridge", "lasso", "flexible"])
def test_the_learning_curve_is_that_of_a_large_table_cut_down(model):
    rng = np.random.default_rng(1)  # not the inputs' own stream
    X = simulate(20_000, 10)[0]
    X[:, 0] = np.exp(X[:, 0] / 2)
    noise = rng.normal(size=len(X))
    # The small tables' noise, and that of the scored rows, gets a variance of just 1: chance would move it by 11%.
    for rows in [*(slice(start, -5000, 94) for start in range(8)), slice(-5000, None)]:
        noise[rows] /= noise[rows].std()
    y = np.log(X[:, 0]) + np.tanh(2 * X[:, 1]) + 0.3 * X[:, 2:].sum(axis=1) + noise
    found = [br.error_budget(model, X[start:-5000:94], y[start:-5000:94], seconds=0.3) for start in range(8)]

    def real_error(rows):
        fits = [model.refit(model.prepare(X[start::20][:rows], y[start::20][:rows]), 0) for start in range(12)]
        return np.mean([(fit.predictive.moments(fit.design.rows(X[-5000:]))[0] - y[-5000:]) ** 2 for fit in fits])

    real = [real_error(rows) for rows in found[0]["n"].values]
    np.testing.assert_allclose(np.mean([budget["test_error"] for budget in found], axis=0), real, rtol=0.15)
    assert np.mean([budget["gain"][-1] for budget in found]) == pytest.approx(1 - real[-1] / real[2], abs=0.04)


def friedman(X):
    return 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


def three_way(X):
    return X[:, :3].sum(axis=1) + 40 * np.prod(X[:, :3] - 0.5, axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("truth", [friedman, three_way])
def test_what_the_flexible_model_misses_is_no_noise(truth):
    problem = br.Simulation(truth, lambda rng, n: rng.uniform(size=(n, 5)), noise=2.0 if truth is friedman else 1.0)
    found = budgets(problem, 400, tables=10)
    assert np.mean([budget["noise"] for budget in found]) == pytest.approx(problem.noise**2, rel=0.12)
    # Of 10 honest 90% intervals, 5 or fewer cover once in 600 times.
    assert sum(holds(budget, "noise", problem.noise**2) for budget in found) >= 6


def test_the_total_is_the_cross_validated_error_where_the_rows_lie_on_a_thin_curve():
    """Simulated rows stray from the parabola, to where the same truth is far harder to predict."""
    rng = np.random.default_rng(0)
    t = rng.uniform(-1, 1, 300)
    X = np.column_stack([t, t**2 + 0.03 * rng.normal(size=300)])
    y = 3 * X[:, 0] * X[:, 1] + 0.1 * rng.normal(size=300)
    budget = br.error_budget(RIDGE, X, y, **BRIEFLY)
    held_out = br.cross_validate(RIDGE, X, y).table.loc["posterior", "rmse"] ** 2
    assert budget["test_error"].sel(n=300) == pytest.approx(held_out, rel=0.1)


def test_tails_too_heavy_for_a_variance_get_that_of_the_tables_own_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    noise = rng.standard_cauchy(300)
    fit = br.Regression(noise=br.StudentT()).fit(X, X.sum(axis=1) + noise, missing=None)
    assert holds(budget_for(fit, fit, **BRIEFLY), "noise", np.mean(noise**2))
