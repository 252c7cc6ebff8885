"""Every example in the manual runs: a page's Python blocks as one script, and its sh blocks as another."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

DOCS = ROOT / "docs"
WORKED = DOCS / "worked-analysis.md"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
RUNNERS = {"python": [sys.executable], "sh": ["sh", "-e"]}
NUMBER = r"(?<![\w.])-?\d+(?:\.\d+)?"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), flags=re.DOTALL)


def run_blocks(page, language, folder):
    """What they print, in a folder that has a clone's example tables, and a `run` that needs no set-up."""
    shutil.copytree(DOCS / "flats", folder / "docs" / "flats", dirs_exist_ok=True)
    (folder / "run").write_text('#!/bin/sh\nexec "$@"\n')
    (folder / "run").chmod(0o755)
    (folder / "example").write_text("\n".join(blocks(page, language)), "utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run(
        [*RUNNERS[language], "example"], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert (run.returncode, "FitWarning" in run.stderr) == (0, False), run.stderr
    return run.stdout + run.stderr


def scripts():
    for page in PAGES:
        for language in RUNNERS:
            if page != WORKED and blocks(page, language):
                marks = [] if (page.stem, language) == ("README", "python") else [pytest.mark.slow]
                yield pytest.param(page, language, id=f"{page.stem}-{language}", marks=marks)


@pytest.mark.parametrize(("page", "language"), list(scripts()))
def test_the_examples_run(page, language, tmp_path):
    run_blocks(page, language, tmp_path)


def is_near(quoted, printed):
    """Within 3%, or 2 in the last digit: another machine's draws move a number by less."""
    last_digit = 10.0 ** -len(quoted.partition(".")[2])
    return float(printed) == pytest.approx(float(quoted), rel=0.03, abs=2 * last_digit)


def is_printed(line, output):
    """Whether `output` has the same words, with nearly the same numbers between them."""
    line = " ".join(line.split())
    pattern = f"({NUMBER})".join(map(re.escape, re.split(NUMBER, line)))
    found = re.finditer(f"(?={pattern})", " ".join(output.split()))
    return any(all(map(is_near, re.findall(NUMBER, line), match.groups())) for match in found)


@pytest.mark.slow
def test_the_worked_analysis_prints_what_it_shows(tmp_path):
    output = run_blocks(WORKED, "sh", tmp_path) + run_blocks(WORKED, "python", tmp_path)
    shown = "".join(blocks(WORKED, "text")).splitlines()
    assert [line for line in shown if not is_printed(line, output)] == [], output
    assert not is_printed("The ridge is off by 125.", output)


def test_the_worked_analysis_quotes_only_what_it_shows_or_what_is_true():
    truth = runpy.run_path(str(DOCS / "flats" / "simulate.py"))
    rng = np.random.default_rng(0)
    table = truth["as_typed"](truth["simulate"](rng), rng)
    assert (DOCS / "flats" / "flats.csv").read_text() == table

    text = WORKED.read_text("utf-8")
    excerpt = re.findall(r"^    (Flats.*|building.*|B\d.*)", text, flags=re.MULTILINE)
    assert excerpt == table.splitlines()[: len(excerpt)]

    shown = "".join(blocks(WORKED, "text"))
    conditions = truth["CONDITIONS"]
    renovation = conditions["Renovated"] - conditions["Worn"]
    true_values = [truth["PER_SQUARE_METRE"], truth["PER_KM"], 0, renovation, truth["BUILDING_SD"], truth["NOISE_SD"]]
    assert [int(value) for value in re.findall(rf"truth +({NUMBER})", shown)] == true_values

    prose = re.sub(r"(?s:```.*?```)|^(    |#).*", "", text, flags=re.MULTILINE)
    assert set(re.findall(NUMBER, prose)) - set(re.findall(NUMBER, shown)) == {f"{truth['floor_premium'](12):.0f}"}


def without_code(page):
    return re.sub(r"(?s:```.*?```)|`\[.*?`", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings: a second one of the same name gets a number."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", without_code(page), flags=re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.add(f"{anchor}-1" if anchor in found else anchor)
    return found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", without_code(page)):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no heading for #{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", PAGES[0].read_text("utf-8"), flags=re.MULTILINE)
    assert sorted(listed) == [page.name for page in PAGES[1:]]
