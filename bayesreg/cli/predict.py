"""`bayesreg predict`."""

import sys
from argparse import Namespace

from bayesreg.cli.recipes import custom_model
from bayesreg.cli.table import about, read_file
from bayesreg.cli.terminal import say
from bayesreg.common.arrays import chunks
from bayesreg.common.errors import require_probability
from bayesreg.common.parallel import progress
from bayesreg.saving.loading import load
from bayesreg.tables.columns import encode


def predict(arguments: Namespace) -> None:
    require_probability("--prob", arguments.prob)
    fit = load(arguments.fit, arguments.model and custom_model(arguments.model))
    categories = [column.name for column in fit.design.columns if column.kind == "category"]
    table = read_file(arguments, text=categories, keep_empty_rows=True)
    with about(arguments.file):
        values, index = encode(fit.design.columns, table)
    outside = 0
    with progress("Predicting", len(values)) as bar:
        for rows in chunks(len(values), 50):
            predictions = fit.predict_encoded(values[rows], index[rows], arguments.prob)
            predictions.to_csv(sys.stdout, index=False, header=rows.start == 0, lineterminator="\n")
            outside += int((predictions["extrapolated"] > 0).sum())
            bar.update(len(predictions))
    if outside:
        say(f'{outside:,} of {len(values):,} rows lie outside the training range: see the column "extrapolated".')
