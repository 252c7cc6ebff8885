"""NUTS on the PyMC models, in a second process, so that checking the fast engines costs no waiting."""

import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

MOST_COLUMNS = 100


class NutsCheck:
    """Started early, so that PyMC loads while the table is read; then told what to sample, and last asked."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin is not None and process.stdout is not None
        self.process = process
        self.requests = process.stdin
        self.answers = process.stdout

    def submit(self, problems: dict[str, Any], seed: int) -> None:
        # Wrapped once more, so that the thread which receives it need import nothing.
        request = pickle.dumps((problems, seed))
        with suppress(OSError):  # `result` reports a process that has died
            pickle.dump(request, self.requests)
            self.requests.flush()

    def result(self) -> dict[str, Any] | str:
        """Each problem's draws, or why there are none."""
        answer = self.answers.read()
        if self.process.wait():
            return "its process was stopped"
        return pickle.loads(answer)


@contextmanager
def started() -> Iterator[NutsCheck]:
    """The second process, which never outlives the block, nor this process."""
    home = str(Path(__file__).parents[2])
    program = f"import sys; sys.path.append({home!r}); from {__name__} import serve; serve()"
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", program],  # -P: a user's own numpy.py in the working folder must not be run
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        yield NutsCheck(process)
    finally:
        process.kill()
        with suppress(OSError, ValueError):
            process.communicate()


def serve() -> None:
    """The second process: one request in, one answer out."""
    gc.disable()  # it is short-lived, and nearly all imports
    answers = sys.stdout.buffer
    sys.stdout = sys.stderr
    # On Windows, a library that loads while standard input is being read would wait for that read: use a copy.
    pipe = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[pipe, requests], daemon=True).start()

    answer: dict[str, Any] | str
    try:
        answer = _sample(requests)
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        answer = f"{type(error).__name__}: {first_line}"
    pickle.dump(answer, answers)
    answers.flush()
    os._exit(0)  # tearing down LLVM would keep the report waiting


def _listen(pipe: BinaryIO, requests: queue.SimpleQueue[bytes]) -> None:
    """Pass the request on, and end this process when the pipe closes, as it does however the first one ends."""
    try:
        requests.put(pickle.load(pipe))
        pipe.read()
    finally:
        os._exit(1)


def _sample(requests: queue.SimpleQueue[bytes]) -> dict[str, Any]:
    import numpy as np

    from bayesreg.engines.nuts import sampling as nuts

    problems, seed = pickle.loads(requests.get())
    rng = np.random.default_rng([seed, 1])
    return {name: nuts.sample(problem, 500, 4, rng, retry=False) for name, problem in problems.items()}
