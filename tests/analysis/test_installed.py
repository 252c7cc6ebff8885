"""The commands that a page prints run from the wheel alone, in a folder that holds nothing but the table."""

import html
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment in which the unpacked wheel comes before the checkout."""
    uv = shutil.which("uv") or os.environ.get("UV") or ROOT / ".uv" / "bin" / "uv"
    site = tmp_path_factory.mktemp("site")
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", site], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(site.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    return os.environ | {"PYTHONPATH": str(site)}


def test_printed_commands_and_advice_run(installed, tmp_path):
    def run(command):
        program, *words = shlex.split(command)
        done = subprocess.run([sys.executable, "-m", program, *words], cwd=tmp_path, env=installed, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()

    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 300)
    table = pd.DataFrame({"x": x, "the target": np.exp(0.5 * x**2 + 0.3 * rng.normal(size=300))})
    table.to_csv(tmp_path / "my table.csv", index=False, sep="|")
    run("bayesreg report 'my table.csv' --target 'the target' --separator '|' --no-search --no-nuts-check")
    page = (tmp_path / "bayesreg-report" / "report.html").read_text("utf-8")
    report, predict = map(html.unescape, re.findall(r"<pre><code>(bayesreg .*?)</code>", page, flags=re.DOTALL))
    advice = re.findall(r"Try <code>(.*?)</code>", page)
    assert {"--smooth", "--noise varying"} <= set(advice)
    for command in (predict, *(f"{report} {html.unescape(flag)}" for flag in advice), f"{report} --model student_t"):
        run(command)
