"""bayesreg lab"""

import argparse
import os
from contextlib import suppress
from importlib.util import find_spec

from bayesreg.cli.terminal import say
from bayesreg.common.errors import InputError


def lab(arguments: argparse.Namespace) -> None:
    if not all(map(find_spec, ("marimo", "anywidget"))):
        raise InputError('The lab needs its extra: in the folder of bayesreg, run pip install ".[lab]"')
    from bayesreg.lab.server import serve

    with suppress(KeyboardInterrupt):  # which is how the lab is meant to end
        serve(arguments.port, not arguments.no_browser, say)
    os._exit(0)  # an orderly exit would wait forever for the threads that marimo keeps for each open page
