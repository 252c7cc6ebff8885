"""The quick way through an ensemble, where every fit is a MAP that mixes the same few curves.

A fit's error then lies in the span of the constant, those curves and the truth. In orthonormal coordinates for that
span it is a short vector, so no fit need be drawn point by point.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import binom

from bayesreg.common.arrays import CHUNK_CELLS, Array
from bayesreg.engines.map.paths import many_paths
from bayesreg.fitting.regression import Regression
from bayesreg.noise.base import Noise
from bayesreg.studies.ensemble.findings import KEPT_MEMBERS, Findings
from bayesreg.studies.ensemble.members import Study
from bayesreg.studies.ensemble.problems import Batch, Ensemble
from bayesreg.studies.ensemble.tally import Tally
from bayesreg.terms.bases import Polynomial
from bayesreg.terms.expansion import Expansion
from bayesreg.terms.scaling import standardise

MOST_FEATURES = 300
MOST_RESCALED_DEGREE = 20  # above it, changing a polynomial's origin costs too many digits


def maps_in_bulk(study: Study, ensemble: Ensemble, datasets: int) -> Findings | None:
    """None where the data sets do not share a basis."""
    model = study.model
    if not (isinstance(model, Regression) and _shares_a_basis(model, study, ensemble)):
        return None
    lams = np.array([model.fixed_lam]) if study.lams is None else study.lams
    span = Span.of(model, ensemble)
    points, size = span.frame.shape
    features = len(span.middle)
    tally = Tally(datasets, len(lams), size)
    products = np.zeros((len(lams), size, size))
    kept = []
    test_errors = []
    done = 0
    cells_per_dataset = max(points, features * max(ensemble.n, len(lams), features))
    for batch in ensemble.batches(max(8, CHUNK_CELLS // 16 // cells_per_dataset)):
        if not span.expands_alike(batch.values):
            return None
        errors = span.errors(batch, lams)
        groups = np.arange(done, done + len(errors)) * len(tally.count) // datasets
        for group in range(groups[0], groups[-1] + 1):
            start, stop = np.searchsorted(groups, [group, group + 1])
            tally.add(group, slice(None), errors[start:stop])
        by_lam = errors.transpose(1, 0, 2)
        products += by_lam.mT @ by_lam
        kept.append(by_lam[:, : max(KEPT_MEMBERS - done, 0)].copy())
        done += len(errors)

        # |error - noise|², without drawing the error
        noise = batch.targets - ensemble.reference
        squares = np.vecdot(errors, errors - 2 * (noise @ span.frame)[:, None]) + np.vecdot(noise, noise)[:, None]
        test_errors.append(squares.T / points)

    mean = tally.pointwise()[0]
    covariance = (products - datasets * mean[:, :, None] * mean[:, None]) / (datasets - 1)
    axes = np.ascontiguousarray(span.frame.T)
    variance = _quadratic_forms(covariance, axes).clip(0)
    mean_error = mean @ axes
    members = (np.hstack(kept) + span.truth).reshape(-1, size) @ axes
    by_dataset = np.hstack(test_errors)
    return Findings(
        mean_error,
        bias2=mean_error**2 - variance / datasets,
        variance=variance,
        ensemble_errors=tally.standard_errors() * size / points,
        members=members.reshape(len(lams), -1, points),
        test_errors=by_dataset,
        test_error=by_dataset.mean(axis=1),
    )


def _quadratic_forms(matrices: Array, axes: Array) -> Array:
    """a' M a for each symmetric matrix M and each column a of `axes`: (matrices, columns)."""
    forms = np.zeros((len(matrices), axes.shape[1]))
    for row, axis in enumerate(axes):  # by rows of the upper triangle, which is half the work
        entries = 2 * matrices[:, row, row:]
        entries[:, 0] /= 2
        forms += entries @ (axes[row:] * axis)
    return forms


def _shares_a_basis(model: Regression, study: Study, ensemble: Ensemble) -> bool:
    if study.posterior or study.estimators != ("map",):
        return False
    if model.terms or model.noise_model != Noise() or model.prior.shaped:
        return False
    if ensemble.table_rows is not None or (study.lams is None and model.fixed_lam is None):
        return False
    basis = model.basis
    if basis is None:
        return ensemble.points.shape[1] <= MOST_FEATURES
    if basis.learns or ensemble.points.shape[1] * basis.width_in_features > MOST_FEATURES:
        return False
    if basis.rescales and model.standardize:  # polynomials of any origin and unit span the same curves
        return type(basis) is Polynomial and basis.degree <= MOST_RESCALED_DEGREE
    return True


@dataclass(frozen=True, eq=False)
class Span:
    """At the test points,  (1, features - middle, truth) = frame @ triangle."""

    model: Regression
    expansion: Expansion
    # The columns that each data set shifts and stretches before it takes their powers; and the test points' own way.
    rescaled: list[int]
    origin: Array
    unit: Array
    middle: Array
    frame: Array
    triangle: Array

    @classmethod
    def of(cls, model: Regression, ensemble: Ensemble) -> "Span":
        points = ensemble.points
        expansion = Expansion.learn(ensemble.columns, points, model.basis, intercept=False, standardize=False)
        rescales = model.basis is not None and model.basis.rescales and model.standardize
        rescaled = list(expansion.terms) if rescales else []
        origin, unit = _origin_and_unit(points, rescaled, model.intercept)
        features = expansion((points - origin) / unit)
        middle = features.mean(axis=0)
        frame, triangle = np.linalg.qr(np.column_stack([np.ones(len(points)), features - middle, ensemble.reference]))
        return cls(model, expansion, rescaled, origin, unit, middle, frame, triangle)

    @property
    def truth(self) -> Array:
        return self.triangle[:, -1]

    def expands_alike(self, values: Array) -> bool:
        """A data set in which a column has only two values does not expand it."""
        if self.model.basis is None:
            return True
        inner = (values > values.min(axis=1, keepdims=True)) & (values < values.max(axis=1, keepdims=True))
        expanded = [index in self.expansion.terms for index in range(values.shape[2])]
        return bool((inner.any(axis=1) == expanded).all())

    def errors(self, batch: Batch, lams: Array) -> Array:
        """Each MAP less the truth, as (data sets, lams, coordinates)."""
        model = self.model
        assert model.prior.penalty is not None
        origin, unit = _origin_and_unit(batch.values, self.rescaled, model.intercept)
        X = self.expansion((batch.values - origin) / unit if self.rescaled else batch.values)
        centre, spread = standardise(
            X, self.expansion.families, intercept=model.intercept, standardize=model.standardize
        )
        offset = batch.y.mean(axis=1, keepdims=True) * model.intercept
        slopes = many_paths(X, batch.y - offset, model.prior.penalty, lams)
        slopes /= spread[:, None]
        constant = offset - np.matvec(slopes, centre)

        shift = (self.origin - origin) / unit
        stretch = self.unit / unit
        for column, _, own in self.expansion.spans() if self.rescaled else ():
            in_common = slopes[..., own] @ _powers(shift[..., column], stretch[..., column], own.stop - own.start)
            constant += in_common[..., 0]
            slopes[..., own] = in_common[..., 1:]

        errors = (slopes.reshape(-1, X.shape[2]) @ self.triangle[:, 1:-1].T).reshape(len(X), len(lams), -1)
        errors[..., 0] += (constant + slopes @ self.middle) * self.triangle[0, 0]
        errors -= self.truth
        return errors


def _origin_and_unit(values: Array, rescaled: list[int], centre: bool) -> tuple[Array, Array]:
    """`Polynomial.standardised` for (..., rows, columns) values. Other columns get 0 and 1."""
    origin = np.zeros_like(values[..., :1, :])
    unit = np.ones_like(origin)
    x = values[..., rescaled]
    if centre:
        origin[..., 0, rescaled] = (x.min(axis=-2) + x.max(axis=-2)) / 2
    unit[..., 0, rescaled] = np.abs(x - origin[..., rescaled]).max(axis=-2)
    return origin, unit


def _powers(shift: Array, stretch: Array, degree: int) -> Array:
    """The coefficient of z^j in (shift + stretch z)^k, as (data sets, k from 1, j from 0)."""
    k = np.arange(1, degree + 1)[:, None]
    j = np.arange(degree + 1)
    return binom(k, j) * (stretch**j)[:, None] * (shift**j)[:, np.maximum(k - j, 0)]
