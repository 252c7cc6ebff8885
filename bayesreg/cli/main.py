"""Arguments in, exit code out. Nothing heavy is imported until the arguments have been understood."""

import argparse
import gc
import os
import shlex
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NoReturn

from bayesreg.cli.arguments import parser
from bayesreg.common.errors import InputError


def _run(arguments: argparse.Namespace, line: str) -> None:
    from bayesreg.analysis import nuts_check

    checking = arguments.command == "report" and not arguments.no_nuts_check and arguments.engine != "nuts"
    with nuts_check.started() if checking else nullcontext() as check:
        if arguments.command == "report":
            from bayesreg.cli.report import report

            report(arguments, line, check)
        else:
            from bayesreg.cli.predict import predict

            predict(arguments)


def main(argv: Sequence[str] | None = None) -> int:
    argv, root = sys.argv[1:] if argv is None else list(argv), parser()
    arguments = root.parse_args(argv)
    if arguments.command == "report" and arguments.file and not arguments.target:
        root.error(f"say which column of {arguments.file} to predict, with --target COLUMN")
    os.environ.setdefault("MPLBACKEND", "agg")
    warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")  # only its C backend would need one
    try:
        _run(arguments, shlex.join(["bayesreg", *argv]))
    except (InputError, ArithmeticError) as error:
        print(f"bayesreg: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except MemoryError:
        print(
            "bayesreg: out of memory: use fewer rows, columns or draws. Earlier output is untouched.", file=sys.stderr
        )
        return 2
    except KeyboardInterrupt:
        print("bayesreg: interrupted. Earlier output is untouched.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as when piped into head
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def command() -> NoReturn:
    """The installed command. Importing the scientific stack makes millions of objects and no garbage, and searching
    them for some, as it runs and as it exits, would take a sixth of a report's time."""
    gc.set_threshold(500_000)
    code = main()
    gc.freeze()
    sys.exit(code)
