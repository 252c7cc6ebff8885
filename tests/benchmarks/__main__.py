"""Timings against peers, as Markdown tables: ./run --group benchmarks python tests/benchmarks [PART ...]"""

import argparse
import subprocess
import sys
from pathlib import Path

PARTS = ["engines", "terms", "accuracy", "ensembles", "commands", "features", "large", "lab"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
parser.add_argument("--seed", default="0", help="of the simulated data")
arguments = parser.parse_args()
if set(arguments.parts) - set(PARTS):
    parser.error(f"choose parts from {', '.join(PARTS)}")
for part in arguments.parts or PARTS:  # each in its own process, because some pin themselves to one core
    subprocess.run([sys.executable, Path(__file__).with_name(f"{part}.py"), arguments.seed], check=True)
