"""The table that the arguments name."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from bayesreg.common.errors import InputError
from bayesreg.fitting.base import Estimator
from bayesreg.tables.columns import find_column
from bayesreg.tables.data import Data
from bayesreg.tables.examples import load_example
from bayesreg.tables.reading import read_table

MIN_REPORT_ROWS = 4  # a fold or a resample must have rows left to fit


def read_file(arguments: Namespace, **more: Any) -> pd.DataFrame:
    options = ("sheet", "header", "separator", "decimal", "encoding", "dayfirst")
    return read_table(arguments.file, **{name: getattr(arguments, name) for name in options}, **more)


@contextmanager
def about(file: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def training_data(arguments: Namespace, model: Estimator[Any]) -> Data:
    table = pd.concat(load_example(arguments.example), axis=1) if arguments.example else read_file(arguments)
    names = list(table.columns)

    def columns(given: list[str]) -> list[str]:
        """Names may be separated by commas, unless a column's own name has one."""
        return [
            find_column(names, part)
            for text in given
            for part in ([text] if text in names else text.split(","))
            if part
        ]

    with about(arguments.file or arguments.example):
        target, dropped = find_column(names, arguments.target or names[-1]), columns(arguments.drop)
        features = arguments.features and columns(arguments.features)
        if target in (features or []) or target in dropped:
            raise InputError(f'"{target}" is the target, so it cannot be in --features or --drop.')
        features = features and [name for name in features if name not in dropped]
        data = model.prepare(table.drop(columns=[target, *dropped]), table[target], features, arguments.log_target)
        if len(data.y) < MIN_REPORT_ROWS:
            raise InputError(f"too few rows: {len(data.y)} have a target, and a report needs {MIN_REPORT_ROWS}.")
    unlisted = [name for name in names if features and name not in (target, *features)]
    asked = dict.fromkeys(unlisted, "--features names others") | dict.fromkeys(dropped, "--drop says so")
    return replace(data, left_out=asked | data.left_out)
