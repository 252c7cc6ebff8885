"""`bayesreg report` on the largest tables that it is meant for: time, and peak memory. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import SEED, duration, head, row, warm

# In a process of its own: a child starts with its parent's peak memory.
WRITE = """
import numpy, pyarrow, pyarrow.csv, timing
X, y = timing.simulate({rows}, {columns})
table = {{f"x{{j}}": x.round(5) for j, x in enumerate(X.T)}}
rng = numpy.random.default_rng([timing.SEED, 1])
for k in range({categories}):
    level = rng.integers(200, size={rows})
    table[f"kind{{k}}"] = [f"level {{one}}" for one in level]
    y = y + rng.normal(size=200)[level] / (k + 1)
pyarrow.csv.write_csv(pyarrow.table(table | {{"y": y}}), "{path}")
"""
# A label; the rows, numeric columns and categories; the report's options.
TABLES = [
    ("100,000 x 50", (100_000, 50, 0), []),
    ("1,000,000 x 50", (1_000_000, 50, 0), []),
    ("200 x 5,000", (200, 5000, 0), []),
    ("700 x 100, `--basis spline:12`", (700, 100, 0), ["--basis", "spline:12"]),
    ("3,000 rows, with five categories of 200 levels", (3000, 5, 5), []),
]


def run(*arguments):
    """The seconds, and the peak memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


with tempfile.TemporaryDirectory() as out:
    by_hand = warm(lambda: run(Path(__file__).with_name("by_hand.py"), out), 1)[0]
head("`report` on a CSV file", "Time", f"Of the {duration(by_hand)} by hand", "Peak memory")
for label, (rows, columns, categories), options in TABLES:
    with tempfile.TemporaryDirectory() as out:
        path = f"{out}/table.csv"
        code = WRITE.format(rows=rows, columns=columns, categories=categories, path=path)
        subprocess.run([sys.executable, "-c", code, str(SEED)], cwd=sys.path[0], check=True)
        seconds, memory = run("-m", "bayesreg", "report", path, "--target", "y", "--out", out, *options)
        row(label, duration(seconds), f"{seconds / by_hand:.2f}", f"{memory:.1f} GB")
