"""The homework: both notebooks as their command makes them, and what the checks say to right and wrong answers."""

import re
import runpy
import subprocess
import sys

import nbformat
import pytest
from support import ROOT

FOLDER = ROOT / "reports" / "homework"
SOURCE = (FOLDER / "homework.md").read_text("utf-8")
# The exercise, a piece of its answer, what a student might write instead, and what the check should then say.
MISTAKES = [
    ("ridge", "sigma=S,", "sigma=S**2,", "an sd, not a variance"),
    ("ridge", "sigma=SIGMA", "sigma=SIGMA**2", '"y" is 3025, the square'),
    ("ridge", "sigma=S,", "tau=S**2,", "upside down"),
    ("ridge", "sigma=S,", "", "PyMC's default"),
    ("ridge", "sigma=S,", "sigma=SIGMA,", "another variable's"),
    ("ridge", "intercept + X @ w", "X @ w", "leaves out the intercept"),
    ("ridge", "intercept + X @ w", "intercept - X @ w", "not the formula's μ"),
    ("ridge", ", observed=y", "", "needs observed="),
    ("ridge", "observed=y", "observed=y - y.mean()", "the training targets"),
    ("ridge", 'pm.Normal("w"', 'pm.Normal("beta"', 'no variable "w"'),
    ("ridge", "mu=0", "mu=1", "centred on 0"),
    ("learned", "sigma=30", 'sigma=30, dims="column"', "be a single number"),
    ("ridge", "sigma=SIGMA", 'sigma=pm.HalfNormal("noise")', "no unknown called noise"),
    ("prior_predictive", "< 0).mean()", "< 0).sum()", "is a count"),
    ("prior_predictive", "< 0", "> 0", "the opposite"),
    ("posterior", "chains=4", "chains=1", "4 chains"),
    ("posterior", "with ridge:", "with ridge_model(X, 3 * y):", "not from the ridge of exercise 1"),
    ("ridge_map", "SIGMA**2 / S**2", "S**2 / SIGMA**2", "upside down"),
    ("ridge_map", "SIGMA**2 / S**2", "1 / S**2", "leaves out the noise"),
    ("ridge_map", "SIGMA**2 / S**2", "SIGMA**2 / (2 * S**2)", "factor of 2"),
    ("ridge_map", " + ridge_lam * np.eye(len(names))", "", "least squares"),
    ("ridge_map", " * np.eye(len(names))", "", "the diagonal alone"),
    ("lasso", 'pm.Laplace("w", mu=0, b=B', 'pm.Normal("w", mu=0, sigma=B', "gives it a laplace"),
    ("lasso", "b=B", "b=1 / B", "upside down"),
    ("lasso", "SIGMA**2 / B", "SIGMA**2 / B**2", "which widths are squared"),
    ("prediction", "[0.05, 0.95]", "[0.1, 0.9]", "5% of the draws on each side"),
    ("prediction", "np.mean(", "100 * np.mean(", "not a percentage"),
    ("learned", 'pm.HalfNormal("s"', 'pm.Normal("s"', "gives it a halfnormal"),
    ("learned", "(s * z)", "z", "s is never used"),
]


def make(folder, *options):
    command = [sys.executable, FOLDER / "make_notebooks.py", "--out", folder, *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("homework")
    assert make(folder).returncode == 0
    return folder


@pytest.fixture(scope="module")
def student(made):
    return nbformat.read(made / "student" / "homework.ipynb", as_version=4)


@pytest.fixture(scope="module")
def teacher(made):
    return nbformat.read(made / "teacher" / "homework_answers.ipynb", as_version=4)


def exercises(notebook):
    """The cells that end in a check, by its name."""
    return {found[1]: cell.source for cell in notebook.cells if (found := re.search(r"\ncheck\.(\w+)", cell.source))}


def test_the_students_folder_holds_no_answers(made, student, teacher):
    nbformat.validate(student)
    nbformat.validate(teacher)
    assert len(student.cells) == len(teacher.cells)
    assert sorted(path.name for path in (made / "student").iterdir()) == ["checks.py", "homework.ipynb"]
    handed_out = "\n".join([*(cell.source for cell in student.cells), (made / "student/checks.py").read_text("utf-8")])
    code = re.findall(r"= (.*)  # answer", SOURCE)
    prose = re.findall(r"^> (.*)", SOURCE, re.MULTILINE)
    assert handed_out.count(" = ...") == len(code) > 15
    assert handed_out.count("*Your answer:*") == SOURCE.count("**Question.**") > 0
    assert [answer for answer in code + prose if answer in handed_out] == []


def test_an_answer_that_is_marked_wrongly_is_not_handed_out():
    without_answers = runpy.run_path(str(FOLDER / "make_notebooks.py"))["without_answers"]
    with pytest.raises(SystemExit, match="would reach the students"):
        without_answers("w = pm.Normal(\n    'w', 0, S\n)  # answer\n")


def test_a_notebook_is_only_overwritten_on_request(tmp_path):
    work = tmp_path / "student" / "homework.ipynb"
    work.parent.mkdir()
    work.write_text("mine")
    assert "--replace" in make(tmp_path).stderr
    assert work.read_text() == "mine"
    assert make(tmp_path, "--replace").returncode == 0
    assert work.read_text("utf-8") != "mine"


@pytest.mark.slow
def test_the_teachers_copy_runs_in_jupyter_and_passes_every_check(made, teacher, monkeypatch):
    from nbclient import NotebookClient

    monkeypatch.delenv("MPLBACKEND")  # so that figures show in the notebook
    ran = NotebookClient(teacher, timeout=600).execute(cwd=made / "teacher")
    outputs = [output for cell in ran.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert printed.count("Correct.") == len(exercises(teacher)) == 7, printed
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2


@pytest.fixture(scope="module")
def solved(made, teacher):
    """The notebook's variables once every exercise has been answered rightly."""
    variables = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(made / "teacher")
        set_up = next(cell.source for cell in teacher.cells if cell.cell_type == "code")
        for cell in [set_up, *exercises(teacher).values()]:
            exec(cell, variables)
    return variables


@pytest.mark.slow
def test_an_untouched_exercise_is_told_to_fill_its_gaps(solved, student, capsys):
    for cell in exercises(student).values():
        exec(cell, dict(solved))
        assert re.match(r"Not yet\. .*gap", capsys.readouterr().out)


@pytest.mark.slow
@pytest.mark.parametrize(("exercise", "right", "wrong", "message"), MISTAKES)
def test_a_mistake_is_named(solved, teacher, capsys, exercise, right, wrong, message):
    cell = exercises(teacher)[exercise]
    assert right in cell
    exec(cell.replace(right, wrong), dict(solved))
    verdict = capsys.readouterr().out.splitlines()[-1]
    assert verdict.startswith("Not yet.")
    assert message in verdict
