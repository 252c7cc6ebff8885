"""Leave-one-out scores against algebra and refits, and the verdict that is drawn from them."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import simulate, standardised

import bayesreg as br
from bayesreg.fitting.fit import Fit
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.studies.loo import scores
from bayesreg.studies.loo.closed_form import EvenRows
from bayesreg.studies.ranking import Ranking


def by_conditioning(X, y, noise, precisions, intercept=True):
    """Each row's distribution given the others, from the joint normal of all the targets."""
    covariance = X / precisions @ X.T + np.diag(noise**2) + intercept * 1e7
    means, sds = [], []
    for row in range(len(y)):
        others = np.delete(np.arange(len(y)), row)
        gain = np.linalg.solve(covariance[np.ix_(others, others)], covariance[others, row])
        means.append(gain @ y[others])
        sds.append(np.sqrt(covariance[row, row] - gain @ covariance[others, row]))
    return stats.norm(means, sds)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("proportional", [True, False])
@pytest.mark.parametrize("columns", [3, 11, 12, 30])
def test_the_closed_form_is_the_conditional_normal(columns, proportional, intercept):
    rng = np.random.default_rng(0)
    X, y = simulate(12, columns)
    shape = rng.uniform(0.5, 2, 12)
    sigma = np.array([0.7, 1.9])
    precisions = rng.uniform(0.2, 5, (2, columns))
    if proportional:
        precisions[1] = 3 * precisions[0]
    rows = np.array([1, 4, 11])
    errors, sds = EvenRows.of(X.copy(), y, shape, intercept).left_out(rows, sigma, precisions)
    for draw in range(2):
        exact = by_conditioning(X, y, sigma[draw] * shape, precisions[draw], intercept)
        np.testing.assert_allclose(errors[draw], (y - exact.mean())[rows], atol=1e-4)
        np.testing.assert_allclose(sds[draw], exact.std()[rows], atol=1e-4)


@pytest.mark.parametrize(("rows", "columns", "noise"), [(40, 3, 2), (30, 100, 0.01)])
@pytest.mark.parametrize("seed", range(2))
def test_a_fixed_ridge_is_scored_exactly(rows, columns, noise, seed):
    X, y = simulate(rows, columns)
    exact = by_conditioning(standardised(X), y, np.full(rows, noise), 1)
    fit = br.Regression(br.Ridge(scale=1), noise=noise).fit(X, y, seed=seed)
    loo = br.compare({"ridge": fit}).loo["ridge"]
    np.testing.assert_allclose(loo.elpd, exact.logpdf(y), atol=1e-4)
    np.testing.assert_allclose(loo.pit, exact.cdf(y), atol=1e-4)
    assert loo.refits == 0


@pytest.mark.parametrize("prior", [br.Lasso(), br.ElasticNet(), br.Horseshoe(), br.GradientPenalty()], ids=repr)
def test_integrating_the_weights_out_agrees_with_arviz(prior):
    fit = br.Regression(prior, br.Polynomial(2)).fit(*simulate(60, 2))
    theirs = az.loo(fit.idata)
    ours = br.compare({"it": fit}).loo["it"]
    sound = theirs.pareto_k.values < 0.5
    np.testing.assert_allclose(ours.elpd[sound], theirs.elpd_i.values[sound], atol=0.1)


def test_a_model_without_a_closed_form_gets_the_same_score(monkeypatch):
    fit = br.Regression(br.Lasso()).fit(*simulate(80, 4))
    integrated = br.compare({"it": fit}).loo["it"]
    monkeypatch.setattr(Fit, "gaussian_noise", False)
    plain = br.compare({"it": fit}).loo["it"]
    assert 0 < np.abs(plain.elpd - integrated.elpd).max() < 0.1
    np.testing.assert_allclose(plain.pit, integrated.pit, atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [br.Ridge(), br.Lasso(), br.Horseshoe()], ids=repr)
def test_wide_data_is_scored_as_refits_would_score_it(prior):
    X, y = simulate(40, 150)
    regression = br.Regression(prior, standardize=False)
    fit = regression.fit(X, y)
    loo = br.compare({"it": fit}).loo["it"]
    refitted = []
    for row in range(40):
        others = fit.data.take(np.delete(np.arange(40), row))
        refit = regression.fit_data(others, draws=4000, chains=4, engine="auto", seed=row, quick=True)
        refitted.append(refit.predictive.log_score(refit.design.rows(X[[row]]), y[[row]])[0])
    assert loo.elpd.sum() == pytest.approx(sum(refitted), abs=2)
    assert loo.refits <= (20 if prior.spiky else 2)


def test_every_row_of_a_long_table_counts_at_every_seed():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 60_000)
    y = x + 0.12 * x**2 + rng.normal(size=len(x))
    # With so many rows, LOO is the largest log likelihood less the number of parameters.
    squares = [np.polyfit(x, y, degree, full=True)[1][0] for degree in (1, 2)]
    gap = len(x) / 2 * np.log(squares[0] / squares[1]) - 1
    for seed in range(2):
        models = {"line": br.Regression(), "curve": br.Regression(basis=br.Polynomial(2))}
        comparison = br.compare({name: model.fit(x, y, seed=seed) for name, model in models.items()})
        assert comparison.winner == "curve"
        assert comparison.table.loc["line", "elpd_diff"] == pytest.approx(-gap, abs=0.5)


def test_a_long_tables_shortcut_matches_the_closed_form():
    X, y = simulate(3000, 20)
    X[0, 0] = 150
    Z = np.column_stack([np.ones(3000), standardised(X)])
    solved = np.linalg.solve(Z.T @ Z + np.diag([0] + [400] * 20), Z.T)
    slack = 1 - np.einsum("rc,cr->r", Z, solved)
    exact = stats.norm.logpdf((y - Z @ (solved @ y)) / slack, 0, 2 / np.sqrt(slack))
    loo = br.compare({"it": br.Regression(br.Ridge(scale=0.1), noise=2).fit(X, y, missing=None)}).loo["it"]
    assert loo.elpd[0] == pytest.approx(exact[0])
    assert loo.elpd.sum() == pytest.approx(exact.sum(), abs=2)


@pytest.mark.slow
def test_latents_add_little_noise_to_a_long_tables_score():
    """With no effect at all, the prior decides the weights, however many rows there are."""
    X, y = np.split(np.random.default_rng(0).normal(size=(100_000, 41)), [40], axis=1)
    fits = {seed: br.Regression(br.Horseshoe()).fit(X, y[:, 0], seed=seed) for seed in range(4)}
    assert br.compare(fits).table["elpd_diff"].min() > -1


def test_compare_refuses_different_rows():
    X, y = simulate(30, 2)
    with pytest.raises(br.InputError, match="different targets or rows"):
        br.compare({"a": br.Regression().fit(X, y), "b": br.Regression().fit(X[1:], y[1:])})


def test_every_model_is_refitted_without_the_same_rows(monkeypatch):
    monkeypatch.setattr(scores, "REFIT_BUDGET_SECONDS", 0)
    monkeypatch.setattr(Fit, "gaussian_noise", False)
    X, y = simulate(30, 100)
    fits = {"flexible": br.Regression().fit(X, y), "stiff": br.Regression(br.Ridge(scale=1e-3)).fit(X, y)}
    flexible, stiff = br.compare(fits).loo.values()
    assert flexible.refits == stiff.refits == 10 < len(stiff.unreliable)
    np.testing.assert_array_equal(flexible.unreliable, stiff.unreliable)


@pytest.mark.parametrize(
    ("rows", "errors", "words", "winner"),
    [
        (200, 3, "a is better", "a"),
        (40, 3, "a may be better", None),
        (40, 6, "a is probably better", "a"),
        (40, 1, "indistinguishable", None),
    ],
)
def test_a_lead_on_few_rows_must_be_larger_and_carries_a_caution(rows, errors, words, winner):
    gaps = np.resize([1.0, -1.0], rows) + errors / np.sqrt(rows)
    ranking = Ranking.of(pd.DataFrame({"a": gaps, "b": 0.0}), np.arange(rows), np.arange(rows), "row")
    assert words in str(ranking)
    assert ranking.winner == winner
    assert ("fewer than 100" in str(ranking)) == (rows < 100 and errors > 2)


def test_a_log_target_is_compared_in_the_targets_own_units():
    X, log_y = simulate(150, 2, noise=0.5)
    y = np.exp(log_y)
    comparison = br.compare({"raw": br.Regression().fit(X, y), "log": br.Regression().fit(X, y, log_target=True)})
    on_log_scale = br.compare({"it": br.Regression().fit(X, log_y)}).loo["it"]
    np.testing.assert_allclose(comparison.loo["log"].elpd, on_log_scale.elpd - log_y, atol=0.05)
    assert comparison.winner == "log"


class Rounded(LinearPredictive):
    """A discrete model whose answers are known: the nearest whole number to a normal."""

    discrete = True

    def below(self, rows, y):
        return super().below(rows, np.ceil(y) - 0.5)

    def log_likelihood(self, rows, y):
        return np.log(self.below(rows, y + 1) - self.below(rows, y))


class RoundedFit(Fit):
    gaussian_noise = False

    @property
    def as_modelled(self):
        return Rounded(**vars(super().as_modelled))


def test_a_probability_is_never_ranked_against_a_density():
    """On 0/1 with few ones a normal's density passes 1, so it would beat any probability."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    fit = br.Regression().fit(x, (x + rng.normal(size=300) > 2.2).astype(float), draws=200)
    rounded = RoundedFit(**{name: getattr(fit, name) for name in fit.__dataclass_fields__})
    comparison = br.compare({"normal": fit, "rounded": rounded})
    assert br.compare({"normal": fit}).table["elpd"].item() > comparison.table["elpd"].max() + 30
    assert "too small to matter" in comparison.verdict
    assert "probability of the nearest whole number" in comparison.verdict


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"smooth": True, "interactions": True},
        {"unpenalized": ["x0"]},
        {"noise": br.Varying()},
        {"noise": br.StudentT()},
    ],
    ids=str,
)
@pytest.mark.parametrize("rows", [150, 2500])
def test_terms_noise_and_weights_are_scored_as_arviz_scores_them(options, rows):
    X, y = simulate(rows, 3)
    weights = np.random.default_rng(0).uniform(0.3, 3, rows)
    fit = br.Regression(br.Lasso(), **options).fit(pd.DataFrame(X).add_prefix("x"), y, weights=weights)
    theirs = az.loo(fit.idata)
    ours = br.compare({"it": fit}).loo["it"]
    sound = theirs.pareto_k.values < 0.5
    assert ours.elpd[sound].sum() == pytest.approx(theirs.elpd_i.values[sound].sum(), abs=1)
    np.testing.assert_allclose(ours.elpd[sound], theirs.elpd_i.values[sound], atol=0.2)
