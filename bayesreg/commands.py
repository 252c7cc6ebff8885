"""What `bayesreg report` and `bayesreg predict` do."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayesreg import bases
from bayesreg.arrays import chunks
from bayesreg.data.columns import Data, encode, find_column
from bayesreg.data.examples import CREDITS, load_example
from bayesreg.data.tables import read_table
from bayesreg.errors import InputError, require_probability
from bayesreg.estimator import Estimator
from bayesreg.files import staged
from bayesreg.loading import load
from bayesreg.parallel import on_cluster, progress
from bayesreg.priors.base import Prior
from bayesreg.regression import Regression, choose_engine
from bayesreg.studies.nuts_check import NutsCheck

MIN_REPORT_ROWS = 4  # a fold or a resample must have rows left to fit


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _read(arguments: Namespace, **more: Any) -> pd.DataFrame:
    options = ("sheet", "header", "separator", "decimal", "encoding", "dayfirst")
    return read_table(arguments.file, **{name: getattr(arguments, name) for name in options}, **more)


@contextmanager
def _about(file: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _custom(file: str, **options: Any) -> Any:
    from bayesreg.custom import CustomModel

    return CustomModel.from_file(file, **options)


def _models(arguments: Namespace) -> dict[str, Estimator[Any]]:
    basis = arguments.basis and getattr(bases, arguments.basis[0])(arguments.basis[1])
    models: dict[str, Estimator[Any]] = {}
    for prior in map(Prior.named, arguments.prior.split(",")):
        choose_engine(prior, arguments.engine)
        models[prior.name] = Regression(prior, basis, arguments.noise)
    for file in arguments.model:
        model = _custom(file, basis=basis)
        name = Path(file).name if model.name in models else model.name
        if name in models:
            raise InputError(f"Two models are named {name}: rename one file.")
        models[name] = replace(model, name=name)
    return models


def _data(arguments: Namespace, model: Estimator[Any]) -> Data:
    table = pd.concat(load_example(arguments.example), axis=1) if arguments.example else _read(arguments)
    names = list(table.columns)

    def columns(given: list[str]) -> list[str]:
        """Names may be separated by commas, unless a column's own name has one."""
        return [
            find_column(names, part)
            for text in given
            for part in ([text] if text in names else text.split(","))
            if part
        ]

    with _about(arguments.file or arguments.example):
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


def report(arguments: Namespace, command: str, check: NutsCheck | None) -> None:
    from bayesreg.studies.analysis import analyse

    models = _models(arguments)
    with staged(arguments.out) as scratch:
        data = _data(arguments, next(iter(models.values())))
        options = {name: getattr(arguments, name) for name in ("engine", "draws", "seed")}
        with on_cluster(arguments.scheduler) if arguments.scheduler else nullcontext():
            found = analyse(models, data, check=check, announce=_say, **options)
        _say("Drawing the report")
        from bayesreg.report.table_report import write

        source = CREDITS[arguments.example] if arguments.example else Path(arguments.file).name
        verdict = write(found, scratch, source=source, command=command, check=check)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    print(f"{verdict}\n\nWrote {Path(arguments.out) / 'report.html'}")


def predict(arguments: Namespace) -> None:
    require_probability("--prob", arguments.prob)
    fit = load(arguments.fit, arguments.model and _custom(arguments.model))
    categories = [column.name for column in fit.design.columns if column.kind == "category"]
    table = _read(arguments, text=categories, keep_empty_rows=True)
    with _about(arguments.file):
        values, index = encode(fit.design.columns, table)
    outside = 0
    with progress("Predicting", len(values)) as bar:
        for rows in chunks(len(values), 50):
            predictions = fit.predict_encoded(values[rows], index[rows], arguments.prob)
            predictions.to_csv(sys.stdout, index=False, header=rows.start == 0, lineterminator="\n")
            outside += int((predictions["extrapolated"] > 0).sum())
            bar.update(len(predictions))
    if outside:
        _say(f'{outside:,} of {len(values):,} rows lie outside the training range: see the column "extrapolated".')
