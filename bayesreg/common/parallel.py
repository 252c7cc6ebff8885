"""Many independent jobs: in order, with progress, and with the same numbers wherever they run."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from itertools import batched
from typing import Any

import joblib
import scipy.linalg  # noqa: F401  # loads SciPy's BLAS, so that the controller below sees it
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from bayesreg.common.errors import InputError

SMALLEST_ROUND = 64
JOBS_PER_WORKER = 8


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Our matrices are too small for threaded BLAS to pay, and its rounding depends on the thread count."""
    return _controller().limit(limits=1, user_api="blas")


def progress(label: str, total: int) -> tqdm:
    """A bar that appears only once the work has proved long, and sparingly in a log."""
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    delay = 1.5 if live else 15
    interval = 0.2 if live else 15
    return tqdm(desc=label, total=total, delay=delay, mininterval=interval, leave=False)


def _run[T, R](job: Callable[[T], R], item: T) -> R:
    with one_blas_thread():
        return job(item)


def each[T, R](
    job: Callable[[T], R], items: Iterable[T], *, total: int, label: str, workers: int | None = None
) -> Iterator[R]:
    """Yield job(item) in order: on a thread per core, or wherever `joblib.parallel_config` points."""
    if workers is None:
        workers = joblib.parallel.get_active_backend()[1] or -1
    pool = joblib.Parallel(n_jobs=workers if total > 1 else 1, prefer="threads", return_as="generator")
    # joblib starts a job whenever one ends, however many results are still waiting to be read. Rounds bound those.
    round_size = max(SMALLEST_ROUND, JOBS_PER_WORKER * joblib.effective_n_jobs(workers))
    with one_blas_thread(), progress(label, total) as bar:
        for some in batched(items, round_size):
            for result in pool(joblib.delayed(_run)(job, item) for item in some):
                bar.update()
                yield result


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Send `each`'s jobs to the Dask scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'A cluster needs Dask: install bayesreg with its extra, as in pip install ".[cluster]".'
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}: check the address, such as tcp://host:8786."
        ) from None
    with client, joblib.parallel_config(backend="dask"):
        yield
