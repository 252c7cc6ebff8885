"""What the benchmarks share."""

import os
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
SEED = int(sys.argv[1]) if sys.argv[1:] else 0


def use_one_core():
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"


def timed(job, repeats=1):
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def warm(job, repeats=3):
    job()
    return timed(job, repeats)


def simulate(rows, columns, correlation=0.7):
    """Standardised AR(1) columns, ten non-zero weights, unit noise."""
    rng = np.random.default_rng(SEED)
    X = rng.normal(size=(columns, rows))
    for j in range(1, columns):
        X[j] = correlation * X[j - 1] + np.sqrt(1 - correlation**2) * X[j]
    X = np.ascontiguousarray(((X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)).T)
    w = rng.permutation(np.r_[rng.normal(size=min(columns, 10)), np.zeros(max(columns - 10, 0))])
    return X, X @ w + rng.normal(size=rows)


def smallest_ess(posterior, names=("w", "sigma", "scale")):
    """Of the bulk and the tail, since users read intervals, and over-relaxation flatters the bulk."""
    from arviz_stats.base import array_stats

    values = [np.asarray(posterior[name]) for name in names]
    values = np.concatenate([np.moveaxis(part.reshape(*part.shape[:2], -1), -1, 0) for part in values])
    return min(array_stats.ess(values).min(), array_stats.ess(values, method="tail", prob=(0.05, 0.95)).min())


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def head(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def duration(seconds):
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.{int(seconds < 0.01)}f} ms"
