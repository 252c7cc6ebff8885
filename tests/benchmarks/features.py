"""Every library call, warm and on every core: on a small table, a usual one, and ten times its rows or its columns."""

import statistics
import tempfile

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score
from timing import ROOT, duration, head, row, simulate, timed, warm

import bayesreg as br

SHAPES = [(50, 4), (700, 15), (7000, 15), (700, 150)]
LASSO = br.Regression(br.Lasso())


def explain(fit):
    return fit.importance(), fit.effect("x0")


def seconds(job):
    """The median of three warm runs; a job that takes over a second is run once."""
    first = warm(job, 1)[0]
    return first if first > 1 else statistics.median([first, timed(job)[0], timed(job)[0]])


def jobs(X, y, folder):
    fits, table, path = (
        {"ridge": br.Regression().fit(X, y), "lasso": LASSO.fit(X, y)},
        br.Resampling(X, y),
        f"{folder}/fit.nc",
    )
    for name, family in br.Prior.families.items():
        yield f"`fit`, {name}", lambda family=family: br.Regression(family()).fit(X, y)
    for basis in (br.Polynomial(3), br.Spline(6), br.GaussianBasis(6, 1, (-3, 3))):
        yield (
            f"`fit`, lasso with `{type(basis).__name__}`",
            lambda basis=basis: br.Regression(br.Lasso(), basis).fit(X, y),
        )
    frame = pd.DataFrame(X).add_prefix("x")
    grouped = frame.assign(site=np.arange(len(y)) % (len(y) // 10))
    in_time = frame.assign(day=np.arange(len(y)))
    student_t = br.CustomModel.from_file(ROOT / "models" / "student_t.py")
    yield from {
        "`fit`, curves and interactions": lambda: br.Regression(smooth=True, interactions=True).fit(X, y),
        "`fit`, `StudentT`": lambda: br.Regression(noise=br.StudentT()).fit(X, y),
        "`fit`, `Varying`": lambda: br.Regression(noise=br.Varying()).fit(X, y),
        "`fit`, lasso with groups": lambda: LASSO.fit(grouped, y, groups="site"),
        "`fit`, lasso with time": lambda: LASSO.fit(in_time, y, time="day"),
        "`fit`, lasso with weights": lambda: LASSO.fit(X, y, weights=np.linspace(0.5, 2, len(y))),
        "`fit`, lasso with an unpenalized column": lambda: br.Regression(br.Lasso(), unpenalized=["x0"]).fit(frame, y),
        "`fit`, lasso by NUTS": lambda: LASSO.fit(X, y, engine="nuts"),
        "`fit`, models/student_t.py": lambda: student_t.fit(X, y),
        "`find_map`, lasso at a given lam": lambda: br.Regression(br.Lasso(lam=5)).find_map(X, y),
        "`to_pymc`": lambda: LASSO.to_pymc(X, y),
        "`predict`, every row": lambda: fits["lasso"].predict(X),
        "`save`": lambda: fits["lasso"].save(path),
        "`load`": lambda: br.load(path),
        "`BayesianRegressor`, fit and predict": lambda: br.BayesianRegressor().fit(X, y).predict(X, return_std=True),
        "`BayesianRegressor`, lasso, `cross_val_score`": lambda: cross_val_score(br.BayesianRegressor("lasso"), X, y),
        "`importance` and `effect`, of a new fit": lambda: explain(LASSO.fit(frame, y)),
        "`compare`, two fits": lambda: br.compare(fits),
        "`cross_validate`, lasso": lambda: br.cross_validate(LASSO, X, y),
        "`decompose`, 100 lasso resamples": lambda: br.decompose(LASSO, table),
        "`choose_lam`, lasso": lambda: br.choose_lam(LASSO, X, y),
        "`standard_errors`": lambda: br.standard_errors(fits["lasso"]),
        "`error_budget`, ridge": lambda: br.error_budget(br.Regression(), X, y),
        "`select`": lambda: br.select(fits["lasso"]),
        "`workflow`": lambda: br.workflow(X, y),
        "`bridge`, ridge": lambda: br.bridge(br.Regression(br.Ridge(scale=1), noise=1), X),
    }.items()


with tempfile.TemporaryDirectory() as folder:
    head("Call", *(f"{rows:,} x {columns}" for rows, columns in SHAPES))
    for same in zip(*(jobs(*simulate(*shape), f"{folder}/{shape[0]}") for shape in SHAPES), strict=True):
        row(same[0][0], *(duration(seconds(job)) for _, job in same))
    diabetes = br.load_example()
    times = (duration(warm(lambda p=p: br.Regression(p).fit(*diabetes), 9)[0]) for p in (br.Ridge(), br.Lasso()))
    print("\nA warm `fit` on diabetes takes {} for the ridge and {} for the lasso.".format(*times))
