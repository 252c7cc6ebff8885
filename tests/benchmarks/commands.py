"""Whole commands on every core, with warm caches unless it says otherwise."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from timing import ROOT, duration, head, row, simulate, timed, warm


def command(*arguments, **environment):
    options = {"check": True, "capture_output": True, "env": os.environ | environment}
    return lambda: subprocess.run([sys.executable, *arguments], **options)


with tempfile.TemporaryDirectory() as out:
    report, example = ("-m", "bayesreg", "report", "--out", out), ("--example", "diabetes")
    ours, theirs = warm(command(*report, *example))[0], warm(command(Path(__file__).with_name("by_hand.py"), out))[0]
    head("Command", "Time")
    row("`report --example diabetes`", f"{duration(ours)}: {ours / theirs:.2f} of the {duration(theirs)} by hand")
    row("the same with `--no-nuts-check`", duration(warm(command(*report, *example, "--no-nuts-check"))[0]))
    cold = {"NUMBA_CACHE_DIR": f"{out}/numba", "PYTENSOR_FLAGS": f"base_compiledir={out}/pytensor"}
    row("the same on a first run, with everything to compile", duration(timed(command(*report, *example, **cold))[0]))
    first = "import bayesreg as br; br.Regression(br.Lasso()).fit([1, 2, 4, 3], [1, 3, 4, 4])"
    times = [timed(command("-c", first, NUMBA_CACHE_DIR=f"{out}/first"))[0] for _ in range(2)]
    row("a script that fits one lasso", f"{duration(times[0])} the first time, then {duration(times[1])}")
    row("`--help`", duration(warm(command("-m", "bayesreg", "--help"))[0]))
    for rows, columns in ((50, 4), (700, 15), (7000, 15), (700, 150)):
        X, y = simulate(rows, columns)
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(f"{out}/table.csv", index=False)
        seconds = timed(command(*report, f"{out}/table.csv", "--target", "y"))[0]
        predicting = timed(command("-m", "bayesreg", "predict", f"{out}/lasso.nc", f"{out}/table.csv"))[0]
        row(f"`report`, then `predict`, on {rows:,} x {columns}", f"{duration(seconds)}, {duration(predicting)}")
    row("every lesson", duration(warm(command(ROOT / "reports" / "build.py", "--out", out), 1)[0]))
    lessons = sorted((ROOT / "reports").glob("[0-9]*.py"), key=lambda path: int(path.stem.partition("_")[0]))
    row("each lesson alone, in order", ", ".join(duration(timed(command(path, "--out", out))[0]) for path in lessons))
