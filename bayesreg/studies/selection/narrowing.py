"""A table and its frozen design, cut down to some of the table's columns."""

from dataclasses import replace

import numpy as np

from bayesreg.tables.data import Data
from bayesreg.terms.design import Design
from bayesreg.terms.expansion import Expansion
from bayesreg.terms.products import Products
from bayesreg.terms.smooths import Smooth

REASON = "the selection did not choose it"


def narrowed(data: Data, design: Design, chosen: list[int]) -> tuple[Data, Design]:
    """The groups and the time stay too."""
    if not chosen:
        return _mean_alone(data, design)
    staying = sorted({*chosen, *(index for index in (data.groups, data.time) if index is not None)})
    place = {old: new for new, old in enumerate(staying)}
    columns = tuple(replace(data.columns[old], predictor=old in chosen) for old in staying)
    dropped = [column.name for index, column in enumerate(data.columns) if column.predictor and index not in chosen]
    small_data = replace(
        data,
        columns=columns,
        values=data.values[:, staying],
        left_out=data.left_out | dict.fromkeys(dropped, REASON),
        groups=None if data.groups is None else place[data.groups],
        time=None if data.time is None else place[data.time],
    )

    full = design.expansion
    chosen_place = {old: place[old] for old in chosen}
    extras = (_narrowed_extra(extra, chosen_place) for extra in full.extras)
    expansion = Expansion(
        columns,
        terms={place[old]: term for old, term in full.terms.items() if old in chosen},
        gappy=tuple(place[old] for old in full.gappy if old in chosen),
        extras=tuple(extra for extra in extras if extra),
    )
    # The features keep their order, so each one's new number is the count of those that stay before it.
    features = np.isin(full.sources, chosen) & np.isin(full.partners, [*chosen, -1])
    inside = features[design.kept]
    sizes = [int(inside[span].sum()) for span in design.block_spans]
    grouping = design.grouping
    if grouping:
        slopes = tuple(int(inside[:column].sum()) for column in grouping.slopes)
        grouping = replace(grouping, column=place[grouping.column], slopes=slopes)
    small_design = replace(
        design,
        expansion=expansion,
        kept=(np.cumsum(features) - 1)[design.kept[inside]],
        fill=design.fill[inside],
        centre=design.centre[inside],
        spread=design.spread[inside],
        low=design.low[staying],
        high=design.high[staying],
        blocks=tuple(replace(block, size=size) for block, size in zip(design.blocks, sizes, strict=True) if size),
        grouping=grouping,
        series=design.series and replace(design.series, column=place[design.series.column]),
    )
    return small_data, small_design


def _mean_alone(data: Data, design: Design) -> tuple[Data, Design]:
    """A design cannot be empty. As in a fold that has lost all variation, one dead column stands in."""
    first = next(index for index, column in enumerate(data.columns) if column.predictor)
    small_data, small_design = narrowed(data, design, [first])
    zero = np.zeros(1)
    return small_data, replace(
        small_design,
        expansion=Expansion(small_data.columns, terms={}, gappy=()),
        kept=np.arange(1),
        fill=zero,
        centre=zero,
        spread=np.full(1, np.inf),
        blocks=(),
    )


def _narrowed_extra(extra: Smooth | Products, place: dict[int, int]) -> Smooth | Products | None:
    if isinstance(extra, Smooth):
        return replace(extra, column=place[extra.column]) if extra.column in place else None
    staying = np.array([factor.column in place for factor in extra.factors])
    pairs = (np.cumsum(staying) - 1)[extra.pairs[staying[extra.pairs].all(axis=1)]]
    factors = tuple(replace(factor, column=place[factor.column]) for factor in extra.factors if factor.column in place)
    return replace(extra, factors=factors, pairs=pairs) if len(pairs) else None
