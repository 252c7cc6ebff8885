"""Advancing compiled chains side by side, with progress, for as long as it takes them to mix."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.common.parallel import progress
from bayesreg.engines.convergence import can_be_judged, has_mixed
from bayesreg.engines.problem import Sampled

type Posterior = dict[str, Array]

# Estimated seconds, never measured ones: the draws must depend on the seed alone.
SEGMENT_SECONDS = 0.25  # between updates of the progress, and chances to interrupt
WORTH_THREADS = 2e-3
MAX_SECONDS = 120  # of sampling on, for all the chains together
MOST_DOUBLINGS = 6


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


def sample_on(
    run: Callable[[int, int], Posterior],
    judged: Callable[[Posterior], Posterior],
    draws: int,
    seconds_per_iteration: float,
    thin: int = 1,
    most_thinning: float = np.inf,
) -> Sampled:
    """Call run(draws, thin), and double the chains' length until they have mixed. The number of draws stays."""
    posterior = run(draws, thin)
    chains = len(posterior["sigma"])
    most_thinning = min(most_thinning, thin * 2**MOST_DOUBLINGS, MAX_SECONDS / (chains * draws * seconds_per_iteration))
    while can_be_judged(chains, draws):
        if has_mixed(list(judged(posterior).values())):
            return Sampled(posterior, attrs={"thinning": thin, "mixed": 1})
        if 2 * thin > most_thinning:
            break
        thin *= 2
        every_other = slice((draws - 1) % 2, None, 2)  # up to the last, from which the chains go on
        for name, further in run(draws // 2, thin).items():
            posterior[name] = np.concatenate([posterior[name][:, every_other], further], axis=1)
    return Sampled(posterior, attrs={"thinning": thin})
