"""`bayesreg report` on the largest tables that it is meant for: time and peak memory. Linux only."""

import os
import subprocess
import sys
import tempfile
import time

from timing import SEED, duration, head, row

# In a process of its own: a child starts with its parent's peak memory.
WRITE = """
import pyarrow, pyarrow.csv, timing
X, y = timing.simulate({rows}, {columns})
pyarrow.csv.write_csv(pyarrow.table({{f"x{{j}}": x.round(5) for j, x in enumerate(X.T)}} | {{"y": y}}), "{path}")
"""

head("`report` on a CSV file", "Time", "Peak memory")
for rows, columns in ((100_000, 50), (1_000_000, 50), (200, 5000)):
    with tempfile.TemporaryDirectory() as out:
        code = WRITE.format(rows=rows, columns=columns, path=f"{out}/table.csv")
        subprocess.run([sys.executable, "-c", code, str(SEED)], cwd=sys.path[0], check=True)
        command = [sys.executable, "-m", "bayesreg", "report", f"{out}/table.csv", "--target", "y", "--out", out]
        start = time.perf_counter()
        _, status, usage = os.wait4(
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0
        )
        assert status == 0
        row(f"{rows:,} x {columns:,}", duration(time.perf_counter() - start), f"{usage.ru_maxrss / 1e6:.1f} GB")
