"""`bayesreg report`."""

import re
import sys
from argparse import Namespace
from dataclasses import fields, replace
from pathlib import Path

from bayesreg.analysis.nuts_check import NutsCheck
from bayesreg.analysis.options import Options, Origin
from bayesreg.analysis.recipes import chosen_models
from bayesreg.analysis.table_report import report_on
from bayesreg.cli.table import READING_OPTIONS, named_columns, training_data
from bayesreg.cli.terminal import say
from bayesreg.common.errors import InputError
from bayesreg.common.files import require_writable
from bayesreg.tables.data import Data
from bayesreg.tables.examples import CREDITS


def report(arguments: Namespace, command: str, check: NutsCheck | None) -> None:
    options = Options(**{field.name: getattr(arguments, field.name) for field in fields(Options)})
    recipes = chosen_models(options)
    require_writable(arguments.out)
    data = training_data(arguments, next(iter(recipes.values())))
    options = _with_terms(options, arguments, data)
    result = report_on(data, recipes, options, _origin(arguments, command), check, arguments.scheduler, announce=say)
    page = result.save(arguments.out)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    print(f"{result}\n\nWrote {page}")


def _origin(arguments: Namespace, command: str) -> Origin:
    if arguments.example:
        return Origin(CREDITS[arguments.example], command)
    predict = ["bayesreg", "predict", arguments.out, arguments.file]
    for option in READING_OPTIONS:
        value = getattr(arguments, option)
        if isinstance(value, bool):
            predict.append(f"--{option}" if value else f"--no-{option}")
        elif value is not None:
            predict.append(f"--{option}={value}")
    return Origin(Path(arguments.file).name, command, predict=predict)


def _with_terms(options: Options, arguments: Namespace, data: Data) -> Options:
    """The terms as `Regression` takes them. A bare --smooth or --interact means every column that suits."""
    names = [*(column.name for column in data.columns), *data.left_out]
    pairs = [pair for text in arguments.interact or [] for pair in _pairs(text, names)]
    return replace(
        options,
        smooth=arguments.smooth == [] or named_columns(names, arguments.smooth or []),
        interact=arguments.interact == [] or pairs,
        unpenalized=named_columns(names, arguments.unpenalized),
    )


def _pairs(text: str, names: list[str]) -> list[tuple[str, ...]]:
    """A:B, or several of those with commas between. A column's own name may hold either mark."""
    for colon in re.finditer(":", text):
        pair = (text[: colon.start()], text[colon.end() :])
        if set(pair) <= set(names):
            return [pair]
    pairs = [tuple(part.split(":")) for part in text.split(",") if part]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f'--interact takes pairs of columns, such as dose:age, not "{text}".')
    return pairs
