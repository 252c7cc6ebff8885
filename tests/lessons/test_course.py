"""What the lessons are built with."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pytest
from course import settings, words
from course.contents import lessons
from support import ROOT

import bayesreg as br


@dataclass(frozen=True)
class Lesson:
    rows: Annotated[int, settings.Between(5, 30)] = 12
    noise: Annotated[float, settings.Between(0.1, 2)] = 0.3
    penalty: Literal["ridge", "lasso"] = "ridge"


def test_the_lessons_are_numbered_in_order_and_each_asks_a_question():
    assert [entry.number for entry in lessons()] == list(range(1, len(lessons()) + 1))
    assert [entry.title for entry in lessons() if not entry.question.endswith("?")] == []


def test_settings_take_their_fields_types():
    changes = settings.parse(Lesson, ["rows=7", "noise=1", "penalty=lasso"])
    assert repr(Lesson(**changes)) == "Lesson(rows=7, noise=1.0, penalty='lasso')"


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("size=3", "choose from rows, noise, penalty"),
        ("rows=7.5", "a whole number from 5 to 30"),
        ("noise=-1", "a number from 0.1 to 2"),
        ("noise=nan", "a number from 0.1 to 2"),
        ("noise", "a number from 0.1 to 2"),
        ("penalty=none", "ridge or lasso"),
    ],
)
def test_a_bad_setting_is_refused(assignment, message):
    with pytest.raises(br.InputError, match=message):
        settings.parse(Lesson, [assignment])


def test_words_follow_their_numbers():
    assert [words.change(1, after) for after in (2, 0.5, 1.0001)] == [
        "rises from 1 to 2",
        "falls from 1 to 0.5",
        "stays at 1",
    ]
    assert [words.versus(first, 7) for first in (49, 7.1, 1)] == [
        "7 times as large as",
        "about the same as",
        "only 14% of",
    ]
    assert words.shown(np.float64(3200341927.705)).split() == ["3.2", "×", "10⁹"]


@pytest.mark.slow
def test_the_manuals_lessons_build_with_an_index(tmp_path):
    """One has its prose apart, and one is a single script."""
    manual = (ROOT / "docs" / "teaching.md").read_text("utf-8")
    script, alone = re.findall(r"```py(?:thon)?\n(.*?)```", manual, flags=re.DOTALL)
    (text,) = re.findall(r"```markdown\n(.*?)```", manual, flags=re.DOTALL)
    folder = shutil.copytree(ROOT / "reports", tmp_path / "reports", ignore=shutil.ignore_patterns("[0-9]*"))
    published = "\nbr.Report.publish(lambda: page)\n"
    for name, content in {"2_shrinkage.py": script, "2_shrinkage.md": text, "10_alone.py": alone + published}.items():
        (folder / name).write_text(content, "utf-8")

    run = subprocess.run([sys.executable, folder / "build.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    index = (tmp_path / "lessons" / "index.html").read_text("utf-8")
    links = re.findall(r'<a href="(\w+\.html)">', index)
    assert links == ["2_shrinkage.html", "10_alone.html"]
    assert all((tmp_path / "lessons" / link).exists() for link in links)
    assert "bayesreg lab" in index
    assert "rises from" in (tmp_path / "lessons" / links[0]).read_text("utf-8")


@pytest.mark.slow
def test_a_lesson_that_fails_is_named_and_the_others_are_still_built(tmp_path):
    folder = shutil.copytree(ROOT / "reports", tmp_path / "reports", ignore=shutil.ignore_patterns("[0-9]*"))
    sound = "import bayesreg as br\nbr.Report.publish(lambda: br.Report('t'))"
    for name, content in {"1_raises.py": "1 / 0", "2_exits.py": "raise SystemExit(2)", "3_sound.py": sound}.items():
        (folder / name).write_text(content)
    run = subprocess.run([sys.executable, folder / "build.py"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1
    assert "ZeroDivisionError" in run.stderr
    assert run.stderr.endswith("These lessons failed: 1_raises.py, 2_exits.py\n")
    assert [page.name for page in (tmp_path / "lessons").iterdir()] == ["3_sound.html"]
