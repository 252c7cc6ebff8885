"""Lines for the person at the terminal. They go to standard error, so that results can be piped."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
