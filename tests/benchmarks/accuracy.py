"""Held-out error of `Regression(smooth=True, interactions=True)` beside the plain ridge's and gradient boosting's."""

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold
from timing import SEED, head, row, simulate

import bayesreg as br


def tables():
    yield "diabetes", *br.load_example("diabetes")
    wine = datasets.load_wine(as_frame=True).data
    for target in ("proline", "color_intensity"):
        yield f"wine, {target}", wine.drop(columns=target), wine[target]
    cancer = datasets.load_breast_cancer(as_frame=True).data
    yield "breast cancer, worst concavity", cancer.iloc[:, :10], cancer["worst concavity"]
    yield "Friedman 1, 1,500 rows", *datasets.make_friedman1(1500, noise=1, random_state=SEED)
    yield "Friedman 1, 100 rows", *datasets.make_friedman1(100, noise=1, random_state=SEED)
    yield "Friedman 2, 300 rows", *datasets.make_friedman2(300, noise=125, random_state=SEED)
    yield "Friedman 3, 300 rows", *datasets.make_friedman3(300, noise=0.1, random_state=SEED)
    yield "Straight lines, 47 x 5", *simulate(47, 5)
    X, y = simulate(600, 6)
    yield "Steps, 600 x 6", X, y + 3 * (X[:, 0] > 0.3) * (X[:, 1] < 0) + 2 * (X[:, 2] > 1)


def scores(X, y):
    """Three RMSEs, and the flexible model's coverage."""
    X, y = pd.DataFrame(X), np.asarray(y)
    errors, covered = [], []
    for training, test in KFold(5, shuffle=True, random_state=SEED).split(X):
        seen, new = (X.iloc[training], y[training]), X.iloc[test]
        flexible = br.Regression(smooth=True, interactions=True).fit(*seen).predict(new)
        ridge = br.Regression().fit(*seen).predict(new)
        boosting = HistGradientBoostingRegressor(random_state=SEED).fit(*seen).predict(new)
        errors.append(np.array([flexible["mean"], ridge["mean"], boosting]) - y[test])
        covered.extend((flexible["lower"] < y[test]) & (y[test] < flexible["upper"]))
    return *np.sqrt(np.mean(np.hstack(errors) ** 2, axis=1)), np.mean(covered)


head("Table", "RMSE", "Of the ridge's", "Of boosting's", "90% coverage")
ratios = []
for label, X, y in tables():
    flexible, ridge, boosting, coverage = scores(X, y)
    ratios.append([flexible / ridge, flexible / boosting])
    row(label, f"{flexible:.3g}", f"{flexible / ridge:.2f}", f"{flexible / boosting:.2f}", f"{coverage:.0%}")
row("Geometric mean", "", *(f"{ratio:.2f}" for ratio in np.exp(np.log(ratios).mean(axis=0))), "")
