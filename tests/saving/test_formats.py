"""Files that earlier code wrote still open. Neither the fixtures nor their numbers may be made again."""

import json
import re
import zipfile
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
import pytest
from saved_examples import NEW_ROWS, examples
from support import ROOT, simulate

import bayesreg as br
from bayesreg.saving import storage
from bayesreg.saving.schema import OWN, SCHEMA
from bayesreg.saving.tagging import TAGS, descendants

FIXTURES = ROOT / "tests" / "fixtures"
CUSTOM = pytest.param("custom", marks=pytest.mark.slow)
IN_PYMC = ("custom", "logistic", "logistic_with_rows")
FORMAT_2 = [pytest.param(name, marks=pytest.mark.slow) if name in IN_PYMC else name for name in examples()]
FORMAT_1 = "ridge lasso_log_target elastic_net_polynomial horseshoe dropout_bumps gradient_penalty_spline"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    for version in "12":
        with zipfile.ZipFile(FIXTURES / f"format_{version}.zip") as archive:
            archive.extractall(folder / version)
    return folder


def assert_predicts(fit, rows, expected):
    then = pd.DataFrame(expected)
    np.testing.assert_allclose(fit.predict(pd.DataFrame(rows))[then.columns], then, rtol=1e-6)


@pytest.mark.parametrize("name", [*FORMAT_1.split(), CUSTOM])
def test_format_1_opens_whole_and_saves_again(saved, tmp_path, name):
    expected = json.loads((saved / "1" / "predictions.json").read_text())
    fit = br.load(saved / "1" / f"{name}.nc", br.CustomModel.named("student_t") if name == "custom" else None)
    assert_predicts(fit, expected["rows"], expected["fits"][name])
    assert fit.idata.log_likelihood["y"].shape == (2, 20, 24)
    assert fit.data.labels[3] == "r3"
    assert "x" in fit.importance().index
    fit.save(tmp_path / "again.nc")
    assert_predicts(br.load(tmp_path / "again.nc"), expected["rows"], expected["fits"][name])


@pytest.mark.parametrize("name", FORMAT_2)
def test_format_2_opens(saved, name):
    fit = br.load(saved / "2" / f"{name}.nc")
    assert_predicts(fit, NEW_ROWS, json.loads((saved / "2" / f"{name}.json").read_text()))
    assert np.isfinite(fit.effect("x")["mean"]).all()
    assert "48 rows" in repr(fit) or name == "faults"


def test_the_fixtures_use_every_tag(saved):
    records = json.dumps([storage.read(path).record for path in (saved / "2").glob("*.nc")])
    assert set(re.findall(r'"tag": "(.*?)"', records)) == {*SCHEMA, *OWN, "mapping", "array", "labels"}


def test_the_schema_leaves_out_no_field_and_no_built_in_part():
    for tag, entry in SCHEMA.items():
        assert {*entry.attributes.values(), *entry.unsaved} == {field.name for field in fields(entry.cls)}, tag
    parts = [cls for base in OWN.values() for cls in descendants(base) if cls.__module__.startswith("bayesreg.")]
    assert [cls for cls in parts if cls not in TAGS] == []


def test_a_prior_cannot_take_a_built_in_ones_name():
    with pytest.raises(br.InputError, match='"lasso" already'):

        class Lasso(br.Ridge):
            pass

    assert br.Prior.named("lasso") == br.Lasso()


def test_a_users_prior_must_be_defined_and_unambiguous(tmp_path, monkeypatch):
    monkeypatch.setattr(br.Prior, "families", dict(br.Prior.families))

    def define(module):
        return dataclass(frozen=True, repr=False)(type("Twin", (br.Ridge,), {"__module__": module}))

    first, second = define("first"), define("second")
    br.Regression(first()).fit(*simulate(20, 1)).save(tmp_path / "fit.nc")
    assert type(br.load(tmp_path / "fit.nc").estimator.prior) is first
    first.__module__ = "moved"
    with pytest.raises(br.InputError, match="moved and second both define"):
        br.load(tmp_path / "fit.nc")
    first.__name__ = second.__name__ = "Gone"
    with pytest.raises(br.InputError, match="Twin, which is not part of bayesreg"):
        br.load(tmp_path / "fit.nc")
