"""`bayesreg predict`."""

import io
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bayesreg.analysis.folder import BEST
from bayesreg.analysis.recipes import custom_model
from bayesreg.cli.table import about, read_file
from bayesreg.cli.terminal import say
from bayesreg.common.arrays import chunks
from bayesreg.common.errors import require_probability
from bayesreg.common.parallel import progress
from bayesreg.saving.loading import load

# The columns of a prediction that count something to beware of, and what is said of the rows that have any.
CAUTIONS = {
    "extrapolated": "lie outside the training range",
    "unseen": "have a level that the fit has not seen",
}


def predict(arguments: Namespace) -> None:
    require_probability("--prob", arguments.prob)
    path = Path(arguments.fit)
    if path.is_dir():
        path /= f"{BEST}.nc"
    fit = load(path, custom_model(arguments.model) if arguments.model else None)
    categories = [column.name for column in fit.design.columns if column.kind == "category"]
    table = read_file(arguments, text=categories, keep_empty_rows=True)
    with about(arguments.file):
        values, index, weights = fit.encode(table)

    say(f'Predicting "{fit.data.target}" from {path}.')
    flagged: Counter[str] = Counter()
    with progress("Predicting", len(values)) as bar:
        for rows in chunks(len(values), 50):
            own_weights = None if weights is None else weights[rows]
            predictions = fit.predict_encoded(values[rows], index[rows], arguments.prob, own_weights)
            if rows.start == 0:
                print(",".join(predictions.columns))
            sys.stdout.write(_csv_rows(predictions))
            flagged.update((predictions.filter(CAUTIONS) > 0).sum().to_dict())
            bar.update(len(predictions))
    for column, caution in CAUTIONS.items():
        if flagged[column]:
            say(f'{flagged[column]:,} of {len(values):,} rows {caution}: see the column "{column}".')


def _csv_rows(table: pd.DataFrame) -> str:
    """By pyarrow, which writes numbers ten times as fast as pandas does."""
    buffer = io.BytesIO()
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), buffer, options)
    return buffer.getvalue().decode()
