"""Where each part of the design goes in the sampler's matrices, and the way back from its draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesreg.common.arrays import Array, Indices, chunks
from bayesreg.engines.blocks.problem import BlockProblem

# The sums for each gap in time are kept in place of the rows while they are this many times fewer.
ROWS_PER_GAP = 12


@dataclass(frozen=True, eq=False)
class Part:
    """Columns under one scale. Under a Gaussian prior they can be turned to their singular vectors, and cut to rank."""

    columns: Array
    directions: Array | None = None  # a row for each column, in terms of the original ones

    @classmethod
    def turned(cls, columns: Array, roots: Array) -> "Part":
        weighted = roots[:, None] * columns
        if columns.shape[1] > len(columns):
            _, d, directions = np.linalg.svd(weighted, full_matrices=False)
            squares = d**2
        else:
            squares, vectors = np.linalg.eigh(weighted.T @ weighted)
            directions = vectors.T
        directions = directions[squares >= 1e-13 * squares.max()]
        # A singular vector's sign is arbitrary. Fixing it keeps a seed's draws the same in any order of the rows.
        directions *= np.where(directions @ np.sqrt(np.arange(2, 2 + columns.shape[1])) < 0, -1, 1)[:, None]
        return cls(columns @ directions.T, directions)

    @classmethod
    def no_wider_than_long(cls, columns: Array, roots: Array) -> "Part":
        return cls.turned(columns, roots) if columns.shape[1] > len(columns) else cls(columns)

    @property
    def size(self) -> int:
        return self.columns.shape[1]

    def original(self, weights: Array, scale: Array, rng: np.random.Generator) -> Array:
        """Directions that no row sees keep their prior."""
        if self.directions is None:
            return weights
        if self.size == self.directions.shape[1]:
            return weights @ self.directions
        prior = scale[..., None] * rng.standard_normal((*scale.shape, self.directions.shape[1]))
        return prior + (weights - prior @ self.directions.T) @ self.directions


@dataclass(frozen=True, eq=False)
class Sums:
    """What the chains know of the rows: sums where the rows' precisions allow it, and otherwise the rows."""

    gram: Array
    own: Array
    cross: Array
    grams_by_gap: Array
    columns: Array


@dataclass(frozen=True, eq=False)
class Layout:
    problem: BlockProblem
    plain: Part
    changing_noise: bool

    @cached_property
    def roots(self) -> Array:
        return np.sqrt(self.problem.weights)

    @cached_property
    def order(self) -> Indices:
        """The rows by group, or by time."""
        problem = self.problem
        if problem.group is not None:
            return np.argsort(problem.group, kind="stable")
        return problem.links.order if problem.links else np.arange(len(problem.y))

    @cached_property
    def gaps(self) -> tuple[Array, Indices, Indices]:
        """The distinct gaps in time, which of them each ordered row follows, and their counts."""
        gaps = self.problem.links.gaps[self.order] if self.problem.links else np.empty(0)
        return np.unique(gaps, return_inverse=True, return_counts=True)

    @cached_property
    def by_rows(self) -> bool:
        return self.changing_noise or ROWS_PER_GAP * len(self.gaps[0]) > len(self.problem.y)

    @cached_property
    def diagonal_block(self) -> int | None:
        """The block that stands in for groups, where there are none and its Gram matrix never changes."""
        design = self.problem.design
        if design.grouping or design.series or self.by_rows or not design.blocks:
            return None
        return int(np.argmax([block.size for block in design.blocks]))

    @cached_property
    def blocks(self) -> list[Part]:
        parts = []
        for k, span in enumerate(self.problem.design.block_spans):
            make = Part.turned if k == self.diagonal_block else Part.no_wider_than_long
            parts.append(make(self.problem.X[:, span], self.roots))
        return parts

    @cached_property
    def dense_blocks(self) -> list[int]:
        return [k for k in range(len(self.blocks)) if k != self.diagonal_block]

    @cached_property
    def edges(self) -> Indices:
        return np.cumsum([0, *(self.blocks[k].size for k in self.dense_blocks)], dtype=np.intp)

    @property
    def head_size(self) -> int:
        return self.problem.free.shape[1] + self.plain.size

    @property
    def size(self) -> int:
        """Of the dense weights."""
        return int(self.edges[-1]) + self.head_size

    @property
    def effects_shape(self) -> tuple[int, int]:
        """(terms, groups)."""
        if self.diagonal_block is not None:
            return 1, self.blocks[self.diagonal_block].size
        grouping = self.problem.design.grouping
        return (1 + len(grouping.slopes), len(grouping.seen)) if grouping else (0, 0)

    @property
    def effect_widths(self) -> Array:
        if self.diagonal_block is None:
            return self.problem.group_widths
        return self.problem.block_widths[[self.diagonal_block]]

    def sums(self, plain: Array) -> Sums:
        """With these as the plain columns."""
        problem = self.problem
        blocks = [self.blocks[k].columns for k in self.dense_blocks]
        matrix = np.column_stack([*blocks, problem.free, plain, problem.y - problem.offset])
        size = matrix.shape[1]
        terms, groups = self.effects_shape
        gram = np.zeros((size, size))
        own = np.zeros((terms, terms, groups))
        cross = np.zeros((size, terms, groups))
        no_grams = np.empty((0, size, size))
        no_rows = np.empty((size, 0))
        if self.by_rows:
            return Sums(gram, own, cross, no_grams, np.ascontiguousarray(matrix[self.order].T))
        if problem.design.series:
            return Sums(gram, own, cross, self._grams_by_gap(matrix), no_rows)

        matrix *= self.roots[:, None]
        if self.diagonal_block is not None:
            block = self.roots[:, None] * self.blocks[self.diagonal_block].columns
            own[0, 0] = np.einsum("ij,ij->j", block, block)
            cross[:, 0] = matrix.T @ block
        elif terms:
            features = self.roots[:, None] * problem.group_features
            own[:] = problem.sums_by_group(features, features).T
            cross[:] = problem.sums_by_group(features, matrix).T
        return Sums(matrix.T @ matrix, own, cross, no_grams, no_rows)

    def _grams_by_gap(self, matrix: Array) -> Array:
        gaps, gap_of, _ = self.gaps
        size = matrix.shape[1]
        grams = np.zeros((len(gaps), 3, size, size))
        for k, gap in enumerate(gaps):
            places = np.flatnonzero(gap_of == k)
            for part in chunks(len(places), size):
                rows = self.order[places[part]]
                roots = self.roots[rows, None]
                previous = roots * matrix[self.order[places[part] - 1]] * np.isfinite(gap)
                changes = roots * matrix[rows] - previous
                mixed = changes.T @ previous
                grams[k] += changes.T @ changes, mixed + mixed.T, previous.T @ previous
        return grams.reshape(-1, size, size)
