"""Every example in the manual runs: a page's Python blocks as one script, and its sh blocks as another."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"python": [sys.executable], "sh": ["sh", "-e"]}
SCRIPTS = {
    f"{page.stem}-{language}": (runner, "\n".join(blocks))
    for page in PAGES
    for language, runner in RUNNERS.items()
    if (blocks := re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), flags=re.DOTALL))
}


@pytest.mark.parametrize(
    "name", [name if name.startswith("README") else pytest.param(name, marks=pytest.mark.slow) for name in SCRIPTS]
)
def test_the_examples_run(name, tmp_path):
    runner, script = SCRIPTS[name]
    (tmp_path / "example").write_text(script, "utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run(
        [*runner, "example"], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert (run.returncode, "FitWarning" in run.stderr) == (0, False), run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
