"""Small fits that between them use every tag of the saved format.

`python tests/saved_examples.py` adds those that fixtures/format_2.zip lacks. Those in it are never made again.
"""

import json
import tempfile
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import bayesreg as br
from bayesreg.noise.base import Noise

ARCHIVE = Path(__file__).parent / "fixtures" / "format_2.zip"


@dataclass(frozen=True, kw_only=True, repr=False)
class HomeMadePrior(br.Ridge):
    remark: str = ""


del br.Prior.families[HomeMadePrior.name]  # it is no family for the contract test


@dataclass(frozen=True)
class HomeMadeBasis(br.Polynomial):
    pass


@dataclass(frozen=True)
class HomeMadeNoise(Noise):
    sizes: tuple[float, ...] = ()


def table(rows=48):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "x": rng.uniform(size=rows).round(3),
            "temp": rng.normal(20, 3, rows).round(1),
            "shop": rng.choice(["a", "b", "c"], rows),
            "patient": np.repeat([f"p{k}" for k in range(rows // 6)], 6),
            "day": pd.date_range("2024-01-01", periods=rows),
        }
    )
    y = np.sin(5 * X["x"]) + X["temp"] / 2 + (X["shop"] == "b") + rng.normal(0, 0.3, rows)
    return X, y.round(2).rename("y")


NEW_ROWS = {
    "x": [0.2, 0.7, None],
    "temp": [18, 25, 21],
    "shop": ["a", "new", "c"],
    "patient": ["p1", "p2", "new"],
    "day": ["2024-01-05", "2024-02-19", "2024-03-01"],
}


def examples():
    """By name: the model, X, y, the options of `fit`, and whether the rows are saved."""
    X, y = table()
    faulty = X[["x", "temp"]].copy()
    faulty.loc[[3, 9, 20], "temp"] = -999
    faulty.loc[5, "x"] = 12345
    two = X[["x", "temp"]]
    terms = {"smooth": ["x"], "interactions": [("x", "shop"), ("temp", "patient")], "unpenalized": ["temp"]}
    own = br.Regression(HomeMadePrior(remark="mine"), HomeMadeBasis(2), HomeMadeNoise((1.5,)))
    logistic = br.CustomModel.named("logistic", basis=br.Spline(5))
    high = (y > y.median()).astype(float)
    bumps = br.GaussianBasis(3, 0.3, (0, 1))
    return {
        "terms": (br.Regression(br.Lasso(), noise=br.StudentT(), **terms), X, y, {"groups": "patient"}, False),
        "series": (
            br.Regression(br.Horseshoe(), noise=br.Varying()),
            X.drop(columns="patient"),
            y,
            {"time": "day"},
            False,
        ),
        "faults": (br.Regression(br.Ridge()), faulty, y + 9 * X["x"], {}, True),
        "weights": (br.Regression(br.ElasticNet(), br.Polynomial(2)), two, y, {"weights": 1 + X["x"]}, False),
        "dropout": (br.Regression(br.Dropout(rate=0.1), bumps), X[["x"]], y, {"log_target": True}, False),
        "gradient": (br.Regression(br.GradientPenalty(), br.Spline(5)), X[["x"]], y, {}, False),
        "own_parts": (own, two, y, {}, False),
        "custom": (br.CustomModel.named("network"), two, y, {}, False),
        "logistic": (logistic, two, high, {}, False),
        "logistic_with_rows": (logistic, two, high, {}, True),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", br.FitWarning)
    with zipfile.ZipFile(ARCHIVE, "a", zipfile.ZIP_DEFLATED) as archive, tempfile.TemporaryDirectory() as folder:
        for name, (model, X, y, options, rows) in examples().items():
            if f"{name}.nc" not in archive.namelist():
                fit = model.fit(X, y, draws=10, chains=2, **options)
                fit.save(Path(folder, "fit.nc"), rows=rows)
                archive.write(Path(folder, "fit.nc"), f"{name}.nc")
                predictions = fit.predict(pd.DataFrame(NEW_ROWS))[["mean", "sd", "lower", "upper", "map"]]
                archive.writestr(f"{name}.json", json.dumps(predictions.to_dict("list")))
