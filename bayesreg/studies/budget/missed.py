"""How much of the flexible model's noise is really a function of the columns: a jump, a peak, or a bent interaction.

Each candidate is a Gaussian process over one or a few of the most important columns, added to the flexible model:

    y = the flexible model + g(those columns) + noise,    cov(g(a), g(b)) = scale² (1 + r) exp(-r),  r = |a - b| / reach

The evidence weighs the candidates, their scales, and the possibility that nothing was missed. No model that is
budgeted can follow such a g, so g disturbs its fit just as noise would. It only moves from the noise to the bias.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import softmax

from bayesreg.common.arrays import Array
from bayesreg.fitting.fit import Fit
from bayesreg.studies import splits
from bayesreg.studies.budget.evidence import Evidence
from bayesreg.studies.budget.refits import HeldModel
from bayesreg.studies.rotated import singular_vectors

MOST_ROWS = 1000
MOST_COLUMNS = 5
KNOTS = 40  # rows, through whose values a process is drawn
REACH = {1: 0.03, 2: 0.25, 3: 0.5, 4: 0.7, 5: 0.8}  # by its number of columns, each of which runs from 0 to 1
RATIOS = np.geomspace(0.1, 30, 40)  # of its scale to sigma, all equally likely
SHRINKINGS = np.geomspace(0.01, 1, 30)  # of the flexible model's own ratios
NOTHING_MISSED = 0.8  # the prior probability
MOST_FOUND = 4
DRAWS = 2000


def missed_shares(flexible: Fit) -> Array:
    """Draws from the posterior of the share of sigma² that is no noise."""
    fit = replace(flexible, data=splits.smaller_table(flexible.data, MOST_ROWS, seed=0), trained=None)
    names = [column.name for column in fit.data.columns]
    important = [names.index(name) for name in flexible.importance().index if name != fit.time]
    values = fit.data.values[:, important[:MOST_COLUMNS]]
    processes = _candidates(values)
    if not processes:
        return np.zeros(DRAWS)

    model = HeldModel(fit)
    width = len(fit.design.kept)
    # On a wide table the flexible model shrinks a few strong slopes along with the rest, and a sparse model does not.
    # What that leaves is not missed by every model, so these columns' straight lines are set free.
    lines = slice(width, width + values.shape[1])
    evidence = Evidence.of(model, _lines(values), *processes).without(lines)
    if evidence.dof < 2:
        return np.zeros(DRAWS)
    evidence = _given_the_design(evidence, np.median(model.ratios_by_draw, axis=0))

    ends = lines.stop + np.cumsum([process.shape[1] for process in processes])
    spans = [slice(end - process.shape[1], end) for end, process in zip(ends, processes, strict=True)]
    rng = np.random.default_rng(0)
    noise_share = np.ones(DRAWS)
    for _ in range(MOST_FOUND):
        gains, left = np.stack([evidence.along(span, RATIOS) for span in spans], axis=1)  # each (candidates, ratios)
        log_odds = gains.ravel() + np.log((1 - NOTHING_MISSED) / NOTHING_MISSED / gains.size)
        chances = softmax(np.append(log_odds, 0))
        noise_share *= rng.choice(np.append(left, 1), DRAWS, p=chances)
        if chances[-1] > 0.05:
            break
        # Something was surely missed. Hold the best candidate, and look for more beside it.
        candidate, ratio = np.unravel_index(gains.argmax(), gains.shape)
        evidence = evidence.given(spans[candidate], RATIOS[ratio])
    return 1 - noise_share


def _given_the_design(evidence: Evidence, ratios: Array) -> Evidence:
    """The ratios can only shrink, and together: where they are too large, a rough process would pass for found."""
    design = slice(len(ratios))
    factor, _ = replace(evidence, X=evidence.X[:, design] * ratios).best(design, SHRINKINGS)
    return evidence.given(design, factor * ratios)


def _lines(values: Array) -> Array:
    """The columns at an sd of 1, with 0 for a missing cell."""
    table = pd.DataFrame(values)
    return ((table - table.mean()) / table.std()).fillna(0).to_numpy()


def _candidates(values: Array) -> list[Array]:
    """A process for each of the columns, for each two and each three of them, and for all together."""
    places = pd.DataFrame(values).rank(pct=True).fillna(0.5).to_numpy()
    columns = range(places.shape[1])
    sizes = sorted({1, 2, 3, len(columns)} - {0})
    return [_process(places[:, chosen]) for size in sizes for chosen in combinations(columns, size)]


def _process(places: Array) -> Array:
    """Columns whose weights are independent standard normals under the process: Nyström's approximation."""
    knots = np.argsort(places[:, 0], kind="stable")[np.linspace(0, len(places) - 1, KNOTS).astype(int)]
    r = cdist(places, places[knots]) / REACH[places.shape[1]]
    covariance = (1 + r) * np.exp(-r)
    vectors, values = singular_vectors(covariance[knots])
    return covariance @ (vectors / np.sqrt(values))
