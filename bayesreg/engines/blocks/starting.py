"""A chain's arrays, at a random start."""

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import FIRST_BRACKET
from bayesreg.engines.blocks.dense import Dense, Head
from bayesreg.engines.blocks.grouped import Grouped
from bayesreg.engines.blocks.kernel import Chain, Scalars
from bayesreg.engines.blocks.layout import Layout, Sums
from bayesreg.engines.blocks.rows import Table
from bayesreg.engines.blocks.series import Series
from bayesreg.noise.base import NoiseChain, Sampler
from bayesreg.priors.base import Mixture

# With fewer rows than this for each of the head's weights, sigma is drawn with those weights integrated out too.
ROWS_PER_WEIGHT = 6
# A head with more weights than this, and rows to spare, has them integrated out only now and then.
LARGE_HEAD = 60
# So has one whose plain weights owe less than this share of their precision to the prior.
SLIGHT_SHRINKAGE = 0.1
LONG_PERIOD = 4
# Heavy tails' latents hold the weights near where they were, and this much over-relaxation about undoes that.
RELAXATION = -0.5


def _brackets(count: int) -> Array:
    return np.full(count, FIRST_BRACKET)


def _scattered(values: Array | float, rng: np.random.Generator) -> Array:
    return values * np.exp(rng.uniform(-1, 0.5, np.shape(values)))


def first_scalars(layout: Layout, rng: np.random.Generator) -> Scalars:
    problem = layout.problem
    sigma = problem.sigma or float(_scattered(problem.sigma_width / 2, rng))
    scale = problem.scale or float(_scattered(sigma * problem.scale_width, rng))
    return Scalars(float(sigma), float(scale), rho=rng.uniform(0.2, 0.8))


def new_head(layout: Layout, mixture: Mixture, plain: int) -> Head:
    problem = layout.problem
    wide = len(problem.y) < ROWS_PER_WEIGHT * layout.head_size
    return Head(
        rows=len(problem.y),
        free_precisions=problem.free_sds**-2.0,
        latents=np.ones(plain),
        precisions=np.ones(plain),
        constants=np.array(mixture.constants, dtype=float),
        learns_sigma=problem.sigma is None,
        learns_scale=problem.scale is None,
        moves_scale=problem.scale is None,
        sigma_width=problem.sigma_width,
        scale_width=problem.scale_width,
        relaxation=0.0,
        wide=wide,
        period=LONG_PERIOD if LARGE_HEAD < layout.head_size < len(problem.y) / 1.5 else 1,
        brackets=_brackets(3),
    )


def tuned_head(layout: Layout, chain: Chain, sigma: float) -> Head:
    """After the warm-up, when the chain shows how much the data say about the plain weights."""
    head = chain.head
    pivots = chain.dense.trial.diagonal()[len(head.free_precisions) : layout.head_size]
    if head.wide or (sigma**2 * head.precisions / pivots**2).sum() > SLIGHT_SHRINKAGE * len(pivots):
        return head
    return head._replace(period=LONG_PERIOD, relaxation=0.0 if layout.problem.noise.gaussian else RELAXATION)


def _dense(layout: Layout, rng: np.random.Generator) -> Dense:
    size = layout.size + 1
    widths = layout.problem.block_widths[layout.dense_blocks]
    largest = max(layout.head_size, np.diff(layout.edges).max(initial=0)) + 1
    return Dense(
        edges=layout.edges,
        weights=np.append(np.zeros(layout.size), -1.0),
        ratios=_scattered(widths, rng),
        ratio_widths=widths,
        brackets=_brackets(len(widths)),
        system=np.zeros((size, size)),
        before=np.zeros((layout.edges[-1], size)),
        trial=np.zeros((largest, largest)),
        integers=np.zeros(4, np.int32),
    )


def _grouped(layout: Layout, sums: Sums, rng: np.random.Generator) -> Grouped:
    solved = np.zeros_like(sums.cross)
    flat = solved.reshape(len(solved), -1)
    return Grouped(
        own=sums.own.copy(),
        cross=sums.cross.copy(),
        effects=np.zeros(layout.effects_shape),
        ratios=_scattered(layout.effect_widths, rng),
        ratio_widths=layout.effect_widths,
        brackets=_brackets(len(layout.effect_widths)),
        factor=np.zeros_like(sums.own),
        solved=solved,
        solved_flat=flat,
        pulls=np.zeros(layout.effects_shape),
        integers=np.array([*flat.shape, 0], np.int32),
    )


def _series(layout: Layout, sums: Sums) -> Series:
    gaps, gap_of, counts = layout.gaps
    return Series(
        gaps=gaps,
        counts=counts.astype(float),
        gap_of=gap_of,
        grams=sums.grams_by_gap,
        sums=np.zeros((len(gaps), 3)),
        lost=np.zeros(len(gaps)),
        inverse_spread=np.zeros(len(gaps)),
        brackets=_brackets(1),
    )


def _table(layout: Layout, sums: Sums) -> Table:
    problem = layout.problem
    order = layout.order[: sums.columns.shape[1]]
    features = np.ascontiguousarray(problem.group_features[order].T)
    sizes = np.empty(0, np.intp) if problem.group is None else np.bincount(problem.group)
    return Table(
        columns=sums.columns,
        group_features=features,
        group_edges=np.cumulative_sum(sizes, include_initial=True),
        known_roots=layout.roots[order],
        residuals=np.zeros(len(order)),
        roots=np.zeros(len(order)),
        carried=np.zeros(len(order)),
        weighted=np.zeros_like(sums.columns),
        weighted_features=np.zeros_like(features),
        integers=np.array([*sums.columns.shape, 0], np.int32),
    )


def _noise(layout: Layout, sampler: Sampler) -> NoiseChain:
    rows = len(layout.order)
    noisy_rows = rows if layout.changing_noise else 0
    features = sampler.features[:, layout.order] if sampler.features.size else sampler.features
    return NoiseChain(
        residuals=np.zeros(noisy_rows),
        precisions=np.ones(rows if layout.by_rows else 0),
        state=np.array(sampler.start, dtype=float),
        brackets=_brackets(4),
        features=np.ascontiguousarray(features),
        scratch=np.zeros((6, noisy_rows)),
    )


def new_chain(layout: Layout, sums: Sums, mixture: Mixture, sampler: Sampler, rng: np.random.Generator) -> Chain:
    return Chain(
        gram=sums.gram.copy(),
        dense=_dense(layout, rng),
        head=new_head(layout, mixture, layout.plain.size),
        grouped=_grouped(layout, sums, rng),
        series=_series(layout, sums),
        table=_table(layout, sums),
        noise=_noise(layout, sampler),
    )


def with_sums(chain: Chain, sums: Sums) -> Chain:
    """The same chain, on other plain columns."""
    return chain._replace(
        gram=sums.gram,
        grouped=chain.grouped._replace(cross=sums.cross),
        series=chain.series._replace(grams=sums.grams_by_gap),
        table=chain.table._replace(columns=sums.columns),
    )
