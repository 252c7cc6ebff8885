import json

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
from support import ROOT, simulate

import bayesreg as br

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture(scope="module")
def fit():
    return br.Regression(br.Lasso()).fit(*simulate(30, 3))


def test_a_saved_fit_comes_back_whole_and_opens_in_arviz(fit, tmp_path):
    fit.save(tmp_path / "fit.nc", rows=True)
    loaded = br.load(tmp_path / "fit.nc")
    assert loaded.estimator == fit.estimator
    assert loaded.idata.identical(fit.idata)
    assert loaded.coefficients().equals(fit.coefficients())
    loaded.save(tmp_path / "fit.nc", rows=True)
    with az.from_netcdf(tmp_path / "fit.nc") as tree:
        assert az.loo(tree).elpd == pytest.approx(az.loo(fit.idata).elpd, abs=1e-3)


def test_format_version_1_opens():
    """The fixture has a spline, a category, a date and gaps. Neither it nor its expected numbers may be remade."""
    expected = json.loads((FIXTURES / "version_1.json").read_text())
    fit = br.load(FIXTURES / "version_1.nc")
    then = pd.DataFrame(expected["predictions"])
    np.testing.assert_allclose(fit.predict(pd.DataFrame(expected["rows"]))[then.columns], then)
    assert list(fit.coefficients().index) == expected["coefficients"]
    assert fit.model["X"].get_value().shape == fit.idata.constant_data["X"].shape


@pytest.mark.parametrize("damage", ["empty", "cut short", "a flipped bit", "another netCDF"])
def test_a_damaged_fit_is_refused(fit, tmp_path, damage):
    path = tmp_path / "fit.nc"
    fit.save(path)
    content = bytearray(path.read_bytes())
    if damage == "another netCDF":
        fit.idata.to_netcdf(path)
    elif damage == "a flipped bit":
        with h5py.File(path) as file:
            content[file["posterior/w"].id.get_chunk_info(0).byte_offset + 5] ^= 1
        path.write_bytes(content)
    else:
        path.write_bytes(content[: len(content) // 2 * (damage != "empty")])
    with pytest.raises(br.InputError, match="damaged or is not a fit"):
        br.load(path)


def test_a_later_format_asks_for_an_upgrade(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    with h5py.File(tmp_path / "fit.nc", "a") as file:
        file.attrs["bayesreg_format"] = 3
    with pytest.raises(br.InputError, match="upgrade"):
        br.load(tmp_path / "fit.nc")


def test_a_failed_save_leaves_the_earlier_file(fit, tmp_path, monkeypatch):
    def full_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "fit.nc").write_bytes(b"earlier")
    monkeypatch.setattr(type(tmp_path), "write_bytes", full_disk)
    with pytest.raises(br.InputError, match="No space left"):
        fit.save(tmp_path / "fit.nc")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"fit.nc": b"earlier"}
