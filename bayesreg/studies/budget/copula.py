"""How a table's columns go together, once each has been turned into scores with mean 0 and sd 1.

    z = sqrt(1 - blur²) * (the scores of a row picked at random) + blur * Normal(0, (1 - shrinkage) C + shrinkage I)

C is the scores' correlation. At blur = 1 this is a Gaussian copula; less blur keeps the table's clusters and bends.
Both numbers are those under which held-out rows are most likely, so no row is copied more closely than a new one is.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from bayesreg.common.arrays import Array, subsample
from bayesreg.predictions.base import log_mean_exp
from bayesreg.studies.splits import Split

SHRINKAGES = 1 / (1 + np.geomspace(1e-3, 1e6, 40))
BLURS = (1.0, 0.85, 0.7, 0.55, 0.4, 0.3, 0.2)
MOST_TESTED = 50  # rows of each fold, in choosing the blur
LARGE = 300  # a table that is longer and wider than this is judged on one fold


@dataclass(frozen=True, eq=False)
class Copula:
    scores: Array
    blur: float
    loadings: Array  # the normal part is (independent normals) @ loadings + own_sd * (more of them)
    own_sd: Array
    log_score: float  # of a held-out row under the normal part, up to a constant

    @classmethod
    def learn(cls, scores: Array, folds: list[Split], gaussian: bool) -> "Copula":
        """`gaussian` holds the blur at 1."""
        varying = scores[:, scores.any(axis=0)]
        trials = [Trial.of(varying, fold) for fold in (folds[-1:] if min(scores.shape) > LARGE else folds)]
        by_shrinkage = np.mean([trial.by_shrinkage() for trial in trials], axis=0)
        shrinkage = SHRINKAGES[np.argmax(by_shrinkage)]
        blur = 1.0
        if not gaussian:
            blur = BLURS[np.argmax(np.mean([trial.by_blur(shrinkage) for trial in trials], axis=0))]
        loadings = np.linalg.qr(scores, mode="r") * np.sqrt((1 - shrinkage) / len(scores))
        own_sd = np.sqrt(np.maximum(1 - np.sum(loadings**2, axis=0), 0))
        return cls(scores, blur, loadings, own_sd, float(by_shrinkage.max()))

    def draw(self, rows: int, rng: np.random.Generator) -> Array:
        normal = rng.standard_normal((rows, len(self.loadings))) @ self.loadings
        normal += self.own_sd * rng.standard_normal(normal.shape)
        return self.blur * normal + np.sqrt(1 - self.blur**2) * self.scores[rng.integers(len(self.scores), size=rows)]


@dataclass(frozen=True, eq=False)
class Trial:
    """One fold's rows along the principal axes of its training rows. Methods give a held-out row's mean log density."""

    training: Array
    test: Array
    unspanned: int  # directions that the training rows lack, where the variance is the shrinkage alone,
    outside: float  # and a held-out row's mean sum of squares in them

    @classmethod
    def of(cls, scores: Array, fold: Split) -> "Trial":
        U, d, directions = np.linalg.svd(scores[fold.training], full_matrices=False)
        test = scores[fold.test] @ directions.T
        outside = max(np.sum(scores[fold.test] ** 2) - np.sum(test**2), 0) / len(test)
        return cls(U * d, test, scores.shape[1] - len(d), outside)

    def _variances(self, shrinkage: Array | float) -> Array:
        return (1 - shrinkage) * np.mean(self.training**2, axis=0) + shrinkage

    def _in_unspanned(self, variance: Array | float) -> Array:
        return -(self.unspanned * np.log(variance) + self.outside / variance) / 2

    def by_shrinkage(self) -> Array:
        variances = self._variances(SHRINKAGES[:, None])
        spanned = -np.sum(np.log(variances) + np.mean(self.test**2, axis=0) / variances, axis=1) / 2
        return spanned + self._in_unspanned(SHRINKAGES)

    def by_blur(self, shrinkage: float) -> Array:
        sd = np.sqrt(self._variances(shrinkage))
        training = self.training / sd
        test = self.test[subsample(len(self.test), MOST_TESTED)] / sd
        log_scores = []
        for blur in BLURS:
            distances = cdist(np.sqrt(1 - blur**2) * training, test, "sqeuclidean")
            spanned = log_mean_exp(-distances / (2 * blur**2)).mean() - len(sd) * np.log(blur)
            log_scores.append(spanned + self._in_unspanned(blur**2 * shrinkage))
        return np.array(log_scores)
