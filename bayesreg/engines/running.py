"""Advancing compiled chains side by side, in segments, so that a long run shows progress and can be interrupted."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import joblib

from bayesreg.common.parallel import progress

# Estimated seconds, never measured ones: the draws must depend on the seed alone.
SEGMENT_SECONDS = 0.25
WORTH_THREADS = 2e-3


def run_chains(
    advance: Callable[[int, slice], None], chains: int, draws: int, seconds_per_draw: float, label: str | None
) -> None:
    """Call advance(chain, some of the draws) until every chain has them all.

    A `label` says that this fit has the machine to itself: it then uses threads, and shows progress under that name.
    """
    length = max(1, int(SEGMENT_SECONDS / seconds_per_draw))
    segments = [slice(start, min(start + length, draws)) for start in range(0, draws, length)]
    if label is None or draws * seconds_per_draw < WORTH_THREADS:
        for segment in segments:
            for chain in range(chains):
                advance(chain, segment)
        return
    with ThreadPoolExecutor(joblib.cpu_count()) as pool, progress(label, draws) as bar:
        for segment in segments:
            list(pool.map(advance, range(chains), [segment] * chains))
            bar.update(segment.stop - segment.start)
