"""By default a saved fit gives away no training row."""

import pickle

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from support import simulate

import bayesreg as br


@pytest.fixture(scope="module")
def table():
    X, y = simulate(60, 2)
    X = pd.DataFrame(X, columns=["a", "b"], index=[f"person{k}" for k in range(60)])
    X["weight"] = [f"{k + 50}.5 secretkg" for k in range(60)]
    X["code"] = ["00123", "00456", "00789"] * 20
    X.loc["person7", "a"] = 987654
    return X, pd.Series(y, index=X.index, name="y")


@pytest.fixture(scope="module")
def fit(table):
    return br.Regression(br.Lasso()).fit(*table, weights=np.linspace(1, 2, 60))


@pytest.fixture(scope="module")
def path(fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fit.nc"
    fit.save(path)
    return path


def assert_no_rows(path, data):
    """The ends of each column's range are kept."""
    content = path.read_bytes()
    for column in (data.y, data.values[:, 1], data.weights):
        cells = [] if column is None else np.sort(column)[1:-1]
        assert not [cell for cell in cells if cell.tobytes() in content or repr(float(cell)).encode() in content]
    assert set(xr.load_datatree(path).children) == {"posterior", "sample_stats", "bayesreg"}


def test_no_cell_or_label_is_in_the_file(fit, path):
    assert_no_rows(path, fit.data)
    for secret in ("person", "secretkg", "987654"):
        assert secret in str(fit.data.choices)
        assert secret.encode() not in path.read_bytes()


def test_what_needs_no_rows_is_as_it_was(fit, path, table):
    loaded = pickle.loads(pickle.dumps(br.load(path)))
    new = table[0][:4].assign(b=[1, np.nan, 0, 2])
    for ask in (
        lambda f: f.predict(new),
        lambda f: f.coefficients(),
        lambda f: f.effect("a"),
        lambda f: f.importance(),
    ):
        pd.testing.assert_frame_equal(ask(loaded), ask(fit))
    assert loaded.convergence == fit.convergence
    assert repr(loaded.map) == repr(fit.map)
    assert "on 59 rows" in repr(loaded)
    assert az.summary(loaded.idata, var_names="coef").equals(az.summary(fit.idata, var_names="coef"))


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: br.compare({"a": fit, "b": fit}),
        lambda fit: fit.idata.log_likelihood,
        lambda fit: fit.idata["observed_data"],
        lambda fit: fit.model,
        br.standard_errors,
        lambda fit: fit.save("never.nc", rows=True),
    ],
)
def test_what_needs_rows_says_so(path, ask):
    with pytest.raises(br.InputError, match="rows=True"):
        ask(br.load(path))


def test_the_size_owes_nothing_to_the_rows(tmp_path):
    br.Regression().fit(*simulate(5000, 12)).save(tmp_path / "fit.nc")
    assert (tmp_path / "fit.nc").stat().st_size < 1e6


def centred(X, y):
    with pm.Model() as model:
        mu = pm.Deterministic("mu", y.mean() + pm.Data("X", X) @ pm.Normal("w", 0, 5, shape=X.shape[1]))
        pm.Normal("y", mu, pm.Data("spread", y.std()), observed=y)
    return model


@pytest.mark.slow
def test_a_custom_fit_keeps_the_numbers_that_its_model_took_from_the_rows(tmp_path):
    X, y = simulate(40, 2)
    model = br.CustomModel(centred)
    fit = model.fit(X, y)
    fit.save(tmp_path / "fit.nc")
    assert_no_rows(tmp_path / "fit.nc", fit.data)
    loaded = br.load(tmp_path / "fit.nc", model)
    for ask in (lambda f: f.predict(X), lambda f: f.coefficients(), lambda f: f.effect("x1"), lambda f: f.importance()):
        pd.testing.assert_frame_equal(ask(loaded), ask(fit))
    assert repr(loaded) == repr(fit)
    with pytest.raises(br.InputError, match="rows=True"):
        assert loaded.model
    fit.save(tmp_path / "fit.nc", rows=True)
    assert br.load(tmp_path / "fit.nc", model).idata.identical(fit.idata)
