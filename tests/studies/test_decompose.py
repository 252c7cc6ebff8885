import tracemalloc

import numpy as np
import pytest
import xarray as xr
from support import SINE, assert_near, book, simulate

import bayesreg as br

BOOK_LAMS = np.exp([-2.4, -0.31, 2.6])


def test_the_books_figures():
    result = br.decompose(book(br.Ridge()), SINE, lam=BOOK_LAMS, datasets=2000)
    # The published values are rounded, and come from 2,000 data sets of their own.
    assert_near(result, "bias2", [0.001, 0.009, 0.21], slack=np.array([5e-4, 5e-4, 5e-3]))
    assert_near(result, "variance", [0.066, 0.035, 0.012], slack=5e-4)
    assert_near(result, "posterior_variance", [0.148, 0.052, 0.011], slack=5e-4)
    assert_near(result, "test_error", result["bias2"] + result["variance"] + result["noise"])
    assert result["coverage"][2] < 0.3 < 0.9 < result["coverage"][0]
    fine = br.decompose(book(br.Ridge()), SINE, lam=np.exp(np.arange(-2, 2, 0.05)), datasets=2000, posterior=False)
    assert np.log(fine["test_error"].idxmin()) == pytest.approx(-0.31, abs=0.15)


@pytest.mark.parametrize("posterior", [True, False])
def test_a_fixed_design_has_the_ridges_closed_form(posterior):
    X, noise, lam = simulate(15, 4)[0], 2.0, 6.0
    truth = np.sin(X[:, 0]) * 3 + X[:, 1]
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    hat = Z @ np.linalg.solve(Z.T @ Z + lam * np.eye(4), Z.T) + 1 / 15
    problem = br.Simulation(lambda X: np.sin(X[:, 0]) * 3 + X[:, 1], X, noise)
    result = br.decompose(br.Regression(noise=noise), problem, lam=[lam], datasets=1500, posterior=posterior)
    assert_near(result, "bias2", np.mean((hat @ truth - truth) ** 2))
    assert_near(result, "variance", noise**2 * np.sum(hat**2) / 15)
    if posterior:
        np.testing.assert_allclose(result["pointwise_posterior_variance"][0], noise**2 * np.diag(hat))


@pytest.mark.parametrize("prior", [br.Ridge(), br.Lasso(), br.ElasticNet()], ids=repr)
def test_the_bulk_path_gives_what_fitting_one_by_one_gives(prior):
    options = {"regression": br.Regression(prior, br.Polynomial(5)), "problem": SINE, "lam": [0.01, 1], "datasets": 25}
    bulk, single = br.decompose(**options, posterior=False), br.decompose(**options, draws=20)
    xr.testing.assert_allclose(bulk, single[list(bulk)], rtol=1e-6)
    first = br.Regression(prior.with_lam(1), br.Polynomial(5)).find_map(*SINE.sample())
    np.testing.assert_allclose(bulk["member_fit"][1, 0], first.predict(bulk["x"].values), atol=1e-8)


@pytest.mark.parametrize("posterior", [True, False])
def test_standard_errors_match_the_scatter_between_seeds(posterior):
    options = {"lam": [1.5], "datasets": 30, "test_points": 100, "posterior": posterior}
    runs = xr.concat([br.decompose(book(br.Ridge()), SINE, seed=seed, **options) for seed in range(60)], "seed")
    for name in ["bias2", "variance", "test_error", *["posterior_variance", "coverage"] * posterior]:
        assert 0.65 < runs[name].std() / np.sqrt((runs[f"{name}_se"] ** 2).mean()) < 1.45, name


def test_bias_is_corrected_for_a_small_ensemble():
    problem = br.Simulation(lambda X: X[:, 0], np.linspace(0, 1, 10), 1)
    line = br.Regression(br.Ridge(lam=0))
    estimates = [
        float(br.decompose(line, problem, datasets=3, posterior=False, seed=seed)["bias2"]) for seed in range(300)
    ]
    assert abs(np.mean(estimates)) < 4.5 * np.std(estimates) / np.sqrt(300)  # uncorrected, it would be 0.067


def test_sampler_noise_is_not_counted_as_variance():
    """With no noise in the data, every data set is the same, and all that varies is the sampler."""
    problem = br.Simulation(SINE.truth, np.linspace(0, 1, 25), 0)
    result = br.decompose(book(br.Lasso(lam=0.3)), problem, estimator="mean", draws=20, datasets=400)
    assert_near(result, "variance", 0)
    assert result["member_fit"].var("member").mean() > 10 * result["variance_se"]


def test_dimensions_and_shared_data_sets():
    models = {"ridge": book(br.Ridge()), "again": book(br.Ridge()), "lasso": book(br.Lasso())}
    result = br.decompose(models, SINE, lam=[0.1, 1], n=[10, 40], estimator=["map", "mean"], datasets=8)
    assert result["bias2"].dims == ("model", "n", "estimator", "lam")
    assert result["coverage"].dims == ("model", "n", "lam")
    np.testing.assert_array_equal(*result["member_test_error"].sel(model=["ridge", "again"]))
    np.testing.assert_allclose(*result["variance"].sel(model="ridge").transpose("estimator", ...))


def test_a_learned_strength_is_learned_on_each_data_set():
    both = br.decompose({"fixed": book(br.Ridge(lam=1)), "learned": book(br.Ridge())}, SINE, datasets=10)
    assert both["member_lam"].sel(model="fixed").isnull().all()
    result = both.sel(model="learned")
    assert result["bias2"].dims == ()
    assert len(np.unique(result["member_lam"])) == 10
    assert result["member_lam"][0] == pytest.approx(book(br.Ridge()).find_map(*SINE.sample()).lam, rel=0.05)


def test_any_number_of_workers_gives_the_same_numbers():
    one, many = (br.decompose(book(br.Lasso()), SINE, lam=[0.3], datasets=9, workers=workers) for workers in (1, 3))
    assert one.identical(many)


def test_memory_does_not_grow_with_data_sets_by_lam_by_points():
    tracemalloc.start()
    br.decompose(br.Regression(basis=br.Spline(5)), SINE, lam=np.geomspace(0.01, 10, 50), datasets=600, posterior=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * 50 * 1000 * 8 / 2


def test_a_resample_is_scored_only_on_rows_that_it_left_out():
    """Least squares interpolates wide data, so any scoring of its own rows would show as zero error."""
    X, y = simulate(20, 60)
    result = br.decompose(br.Regression(br.Ridge(lam=0)), br.Resampling(X, y), datasets=20, posterior=False)
    assert np.nanmin(np.abs(result["member_fit"] - y)) > 1e-6
    assert 0.25 < result["member_fit"].notnull().mean() < 0.45
    assert result["test_error"] == pytest.approx(result["bias2_plus_noise"] + result["variance"])


def test_repeated_rows_in_a_resample_do_not_pass_for_an_absence_of_noise():
    result = br.decompose(br.Regression(), br.Resampling(*simulate(40, 60)), datasets=30)
    assert result["coverage"] > 0.75


@pytest.mark.parametrize("prior", [br.Ridge(scale=0.25), br.Lasso(scale=0.18)], ids=repr)
def test_the_bridge(prior):
    result = br.bridge(book(prior), np.linspace(0, 1, 15), truths=150)
    assert_near(result, "gap", 0)
    assert_near(result, "coverage", 0.9)
    assert result["gap_se"] < result["bias2"] / 8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"regression": book(br.Horseshoe())}, "no MAP"),
        ({"estimator": "median"}, "estimator"),
        ({"datasets": 1}, "datasets"),
        ({"n": []}, "empty"),
        ({"problem": br.Simulation(SINE.truth, np.arange(12.0), 1), "n": 100}, "fixed inputs have 12 rows"),
        ({"problem": br.Resampling(*SINE.sample()), "n": 100}, "lower n"),
        ({"lam": [-1]}, "lam"),
        ({"problem": br.Simulation(lambda X: X[:3, 0], SINE.inputs, 1)}, "truth"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(br.InputError, match=cause):
        br.decompose(**{"regression": book(br.Ridge()), "problem": SINE} | options)
