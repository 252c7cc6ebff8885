"""The table that the arguments name."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from bayesreg.common.errors import InputError
from bayesreg.fitting.estimator import Estimator
from bayesreg.tables.data import Data
from bayesreg.tables.examples import load_example
from bayesreg.tables.names import find_column, folded
from bayesreg.tables.reading import read_table

READING_OPTIONS = ("sheet", "header", "separator", "decimal", "encoding", "dayfirst")


def read_file(arguments: Namespace, **more: Any) -> pd.DataFrame:
    return read_table(arguments.file, **{name: getattr(arguments, name) for name in READING_OPTIONS}, **more)


@contextmanager
def about(file: str) -> Iterator[None]:
    """Open the message of any InputError in the block with the file's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def named_columns(names: Sequence[str], given: Sequence[str]) -> list[str]:
    """The columns that an option's values mean. Commas may separate them, unless a column's own name has one."""
    parts = [part for text in given for part in ([text] if text in names else text.split(","))]
    return [find_column(names, part) for part in parts if part]


def _labels(arguments: Namespace) -> list[str]:
    """Columns that are read as they are written, as `predict` will read them. A float would also round a long id."""
    labels = [*arguments.categorical, *",".join(arguments.categorical).split(",")]
    return labels if arguments.groups in ("auto", "none") else [*labels, arguments.groups]


def training_data(arguments: Namespace, model: Estimator[Any]) -> Data:
    """The rows to fit, typed as the options say."""
    if arguments.example:
        table = pd.concat(load_example(arguments.example), axis=1)
    else:
        table = read_file(arguments, text=_labels(arguments))
    names = list(table.columns)
    with about(arguments.file or arguments.example):
        target = find_column(names, arguments.target or names[-1])
        features = arguments.features and named_columns(names, arguments.features)
        dropped = named_columns(names, arguments.drop)
        categorical = named_columns(names, arguments.categorical)
        roles = [name for name in (arguments.groups, arguments.time, arguments.weights) if name]
        if folded(target) in map(folded, roles) or target in (*(features or []), *dropped, *categorical):
            raise InputError(f'"{target}" is the target, so no other option can name it.')
        data = model.prepare(
            table.drop(columns=target),
            table[target],
            features,
            arguments.log_target,
            drop=dropped,
            groups=arguments.groups,
            time=arguments.time,
            weights=arguments.weights,
            categorical=categorical,
            missing=arguments.missing or "auto",
            copies=arguments.copies,
        )

    used = {target, *(column.name for column in data.columns), *data.left_out}
    if arguments.weights:
        used.add(find_column(names, arguments.weights))
    unused = {name: "--drop says so" if name in dropped else "--features names others" for name in names}
    return replace(data, left_out=data.left_out | {name: why for name, why in unused.items() if name not in used})
