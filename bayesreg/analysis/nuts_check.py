"""NUTS on the PyMC models, in a second process, so that checking the fast engines costs no waiting."""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

MOST_COLUMNS = 100


class NutsCheck:
    """Started early, so that PyMC loads while the table is read; then told what to sample, and last asked."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process

    def submit(self, problems: dict[str, Any], seed: int) -> None:
        assert self.process.stdin is not None
        with suppress(BrokenPipeError):  # `result` reports a process that has died
            pickle.dump((problems, seed), self.process.stdin)
            self.process.stdin.flush()

    def result(self) -> dict[str, Any] | str:
        """Each problem's draws, or why there are none."""
        output, errors = self.process.communicate()
        if self.process.returncode:
            return (errors.decode(errors="replace").strip().splitlines() or ["its process was stopped"])[-1]
        return pickle.loads(output)


@contextmanager
def started() -> Iterator[NutsCheck]:
    # -P keeps the working folder off the path: a user's own numpy.py there must not be run.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    home = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); from {__name__} import serve; serve()"
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", home], stdin=pipe, stdout=pipe, stderr=pipe, env=environment
    )
    try:
        yield NutsCheck(process)
    finally:
        process.kill()
        with suppress(BrokenPipeError, ValueError):
            process.communicate()


def serve() -> None:
    gc.disable()  # this process is short-lived, and nearly all imports
    import numpy as np

    from bayesreg.engines.nuts import sampling as nuts

    channel, sys.stdout = sys.stdout.buffer, sys.stderr
    problems, seed = pickle.load(sys.stdin.buffer)
    rng = np.random.default_rng([seed, 1])
    pickle.dump({name: nuts.sample(problem, 500, 4, rng, retry=False) for name, problem in problems.items()}, channel)
    channel.flush()
    os._exit(0)  # tearing down LLVM would keep the report waiting
