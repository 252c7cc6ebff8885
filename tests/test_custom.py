import numpy as np
import pymc as pm
import pytest
from support import SINE, assert_same_posterior, simulate

import bayesreg as br
from bayesreg.engines.nuts import program


def example(name, **options):
    return br.CustomModel.named(name, **options)


def fixed_ridge(X, y):
    with pm.Model() as model:
        mu = pm.Deterministic("mu", pm.Normal("intercept", 0, 1e3) + pm.Data("X", X) @ pm.Normal("w", 0, 0.3, shape=3))
        pm.Normal("y", mu, 2.0, observed=pm.Data("target", y))
    return model


def test_a_users_ridge_gives_the_built_in_ones_answers_from_one_compilation(tmp_path):
    X, y = simulate(40, 3, noise=2)
    ours, theirs = br.Regression(br.Ridge(scale=0.3), noise=2), br.CustomModel(fixed_ridge)
    built_in, custom = ours.fit(X, y), theirs.fit(X, y)
    compiled = len(program.DENSITIES.recent)
    assert_same_posterior(custom.idata.posterior, built_in.idata.posterior, ["w", "intercept"])
    np.testing.assert_allclose(custom.map.point["w"], built_in.map.w, atol=1e-5)
    np.testing.assert_allclose(custom.predict(X[:3]), built_in.predict(X[:3]), atol=0.6)
    assert abs(br.compare({"a": built_in, "b": custom}).table["elpd_diff"]).max() < 0.5

    studies = [br.decompose(model, br.Resampling(X, y), datasets=4) for model in (ours, theirs)]
    np.testing.assert_allclose(*(study["variance"] for study in studies), rtol=1e-4)
    np.testing.assert_allclose(*(study["posterior_variance"] for study in studies), rtol=0.2)
    assert len(program.DENSITIES.recent) == compiled

    custom.save(tmp_path / "own.nc")
    assert br.load(tmp_path / "own.nc", theirs).predict(X[:3]).equals(custom.predict(X[:3]))
    with pytest.raises(br.InputError, match="--model"):
        br.load(tmp_path / "own.nc")
    with pytest.raises(br.InputError, match="is not the"):
        br.load(tmp_path / "own.nc", example("student_t"))


@pytest.mark.slow
def test_the_student_t_shrugs_off_outliers():
    X, y = simulate(80, 2)
    y[:4] += 25
    fits = {"t": example("student_t").fit(X, y), "ridge": br.Regression().fit(X, y)}
    assert br.compare(fits).winner == "t"
    assert fits["t"].map is None
    assert "set by another variable" in fits["t"].no_map_reason


@pytest.mark.slow
def test_varying_noise_beats_constant_noise_on_a_curve():
    x, y = br.Simulation(SINE.truth, SINE.inputs, lambda X: 0.05 * np.exp(3 * X[:, 0])).sample(130)
    fits = {"varying": example("heteroscedastic", basis=br.Spline(6)), "constant": br.Regression(basis=br.Spline(6))}
    assert br.compare({name: model.fit(x, y) for name, model in fits.items()}).winner == "varying"


@pytest.mark.slow
def test_a_network_converges_in_its_predictions():
    x, y = SINE.sample(40)
    fit, grid = example("network").fit(x, y), np.linspace(0.1, 0.9, 9)
    assert fit.convergence.ok
    assert np.abs(fit.predict(grid)["mean"] - np.sin(2 * np.pi * grid)).max() < 0.4


HEAD = (
    "import pymc as pm\ndef build(X, y):\n    with pm.Model() as model:\n        w = pm.Normal('w', shape=X.shape[1])\n"
)
DATA = "        mu = pm.Deterministic('mu', pm.Data('X', X) @ w)\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1", "no function build"),
        ("def build(:", "SyntaxError"),
        ("def build(X, y):\n    return 1 / 0", "line 2.*ZeroDivisionError"),
        ("def build(X, y):\n    pass", "must return a pm.Model"),
        (HEAD + "    return model", r'no pm.Data\("X".*no pm.Deterministic\("mu".*named "y"'),
        (HEAD + DATA + "        pm.Normal('y', mu, observed=y / 2)\n    return model", "observe y as given"),
        (
            HEAD + "        pm.Data('X', X)\n        pm.Normal('y', pm.Deterministic('mu', X @ w), observed=y)\n    "
            "return model",
            "not from the array",
        ),
    ],
)
def test_a_file_that_breaks_the_contract_is_told_what_is_missing(tmp_path, source, cause):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(br.InputError, match=cause):
        br.CustomModel.from_file(tmp_path / "mine.py").fit(*simulate(10, 2))


@pytest.mark.parametrize("cause", ["depends on other rows", "must be the mean"])
def test_a_model_whose_predictions_would_be_wrong_is_refused(cause):
    def build(X, y):
        with pm.Model() as model:
            x = pm.Data("X", X)[:, 0]
            mu = pm.Deterministic("mu", pm.Normal("w") * (x - x.mean() if "rows" in cause else x))
            pm.Normal("y", mu + 30, observed=y)
        return model

    X, y = simulate(10, 1)
    with pytest.raises(br.InputError, match=cause):
        br.CustomModel(build).fit(X, y + 27, draws=50)


@pytest.mark.slow
def test_a_short_warm_up_that_fails_is_followed_by_a_long_one(monkeypatch):
    monkeypatch.setattr(program, "SHORTCUT", {"tune": 20, "maxdepth": 1})  # too little to get anywhere
    assert example("student_t").fit(*simulate(80, 7)).converged
