"""Arguments in, exit code out. Nothing heavy is imported until the arguments have been understood."""

import argparse
import gc
import os
import shlex
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NoReturn

from bayesreg.cli.arguments import parser
from bayesreg.cli.lab import lab
from bayesreg.cli.signals import Terminated, stoppable
from bayesreg.cli.terminal import say
from bayesreg.common.errors import InputError

FAILED = 2
INTERRUPTED = 130  # the shell's code for Ctrl-C


def _report(arguments: argparse.Namespace, command_line: str) -> None:
    from bayesreg.analysis import nuts_check

    checking = not arguments.no_nuts_check and arguments.engine != "nuts"
    with nuts_check.started() if checking else nullcontext() as check:
        from bayesreg.cli.report import report  # after the second process has started, so that both load at once

        report(arguments, command_line, check)


def _predict(arguments: argparse.Namespace) -> None:
    from bayesreg.cli.predict import predict

    predict(arguments)


def _fail(message: str, code: int = FAILED) -> int:
    say(f"bayesreg: {' '.join(message.splitlines())}")
    return code


def main(argv: Sequence[str] | None = None, guard: Callable[[], AbstractContextManager[None]] = nullcontext) -> int:
    """Run the command that `argv` spells, inside `guard`, and return its exit code."""
    argv = sys.argv[1:] if argv is None else list(argv)
    root = parser()
    arguments = root.parse_args(argv)
    if arguments.command == "report" and arguments.file and not arguments.target:
        root.error(f"say which column of {arguments.file} to predict, with --target COLUMN")
    os.environ.setdefault("MPLBACKEND", "agg")
    warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")  # only its C backend would need one
    try:
        with guard():
            if arguments.command == "report":
                _report(arguments, shlex.join(["bayesreg", *argv]))
            elif arguments.command == "lab":
                lab(arguments)
            else:
                _predict(arguments)
            sys.stdout.flush()
    except (InputError, ArithmeticError) as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("out of memory: use fewer rows, columns or draws. Earlier output is untouched.")
    except Terminated:
        return _fail("terminated. Earlier output is untouched.")
    except KeyboardInterrupt:
        return _fail("interrupted. Earlier output is untouched.", INTERRUPTED)
    except BrokenPipeError:  # as when piped into head
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:  # such as a full disk under standard output, or under the compiler's cache
        where = f" ({error.filename})" if error.filename else ""
        return _fail(f"{error.strerror or error}{where}.")
    return 0


def command() -> NoReturn:
    """The installed command."""
    # Importing the scientific stack makes millions of objects and no garbage. Searching them for some, as the
    # command runs and as it exits, would take a sixth of a report's time.
    gc.set_threshold(500_000)
    code = main(guard=stoppable)
    if code:
        os._exit(code)  # all is tidy, and an orderly exit would wait for threads that are still sampling
    gc.freeze()
    sys.exit(code)
