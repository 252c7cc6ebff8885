"""Every example in a docstring runs as it stands, in an empty folder, and prints what it shows."""

import doctest
import importlib
import re

import pytest
from support import ROOT

# An example that samples a PyMC model, or makes a whole report, takes seconds.
SLOW = re.compile(r"CustomModel|pm\.sample|\"nuts\"\)|br\.report\(")


def find_examples():
    for path in sorted((ROOT / "bayesreg").rglob("*.py")):
        if ">>>" not in path.read_text("utf-8"):
            continue
        module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
        for example in doctest.DocTestFinder().find(module, globs={}):
            if example.examples and ">>> import bayesreg" in example.docstring:
                marks = [pytest.mark.slow] if SLOW.search(example.docstring) else []
                yield pytest.param(example, id=example.name.removeprefix("bayesreg."), marks=marks)


@pytest.mark.parametrize("example", list(find_examples()))
def test_the_example_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    complaints = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert runner.run(example, out=complaints.append).failed == 0, "".join(complaints)
