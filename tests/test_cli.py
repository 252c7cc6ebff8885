import html
import io
import json
import re
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, Ridge
from sklearn.preprocessing import StandardScaler
from support import ROOT, TABLE_A, simulate

import bayesreg as br
from bayesreg.cli.arguments import PRIORS
from bayesreg.cli.main import main

COMMAND = [sys.executable, "-m", "bayesreg"]
NAMES = ["cost ($) per ($)", "<b>x</b>", "=1+1", "km/h", "면적", "intercept", "_a*b*"]


def report(folder, table, *options):
    table.to_csv(folder / "table.csv", index=False)
    arguments = [str(folder / "table.csv"), "--target", "y", "--out", str(folder / "out")]
    assert main(["report", *arguments, "--no-nuts-check", "--no-search", *options]) == 0
    return (folder / "out" / "report.html").read_text("utf-8"), json.loads(
        (folder / "out" / "summary.json").read_text("utf-8")
    )


def test_the_diabetes_report(tmp_path, diabetes):
    run = subprocess.run([*COMMAND, "report", "--example", "diabetes"], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, "Warning" in run.stderr) == (0, False), run.stderr
    out = tmp_path / "bayesreg-report"
    page, summary = (out / "report.html").read_text("utf-8"), json.loads((out / "summary.json").read_text("utf-8"))
    assert (summary["rows_used"], summary["rows_dropped"], summary["features"]) == (442, 0, list(diabetes[0]))
    fits = {f"{name}.nc" for name in (*summary["models"], "best", "small")}
    assert {path.name for path in out.iterdir()} == {"report.html", "summary.json", "coefficients.csv", *fits}
    assert "indistinguishable" in summary["verdict"]
    assert (summary["best"], set(summary["important"][:2])) == ("ridge", {"bmi", "s5"})
    assert all(summary["models"][name]["nuts_check"]["agrees"] for name in ("ridge", "lasso"))
    assert not re.search(r'(src|href)="(?!#|data:)', page)
    figures = re.findall(r"<figure.*?</figure>", page, flags=re.DOTALL)
    assert len(figures) >= 6
    assert all(
        "<figcaption>" in figure and figure.count("<svg") == figure.count('class="legend"') for figure in figures
    )

    # The scikit-learn calls on the page give the MAPs in the files.
    code = html.unescape(re.sub(r"<[^>]+>", "", re.search(r"<pre><code>(.*?)</code>", page, flags=re.DOTALL)[1]))
    scope = {"X": diabetes[0], "y": diabetes[1], "StandardScaler": StandardScaler, "Ridge": Ridge, "Lasso": Lasso}
    first, *calls = code.strip().splitlines()
    exec(first, scope)
    for name, call in zip(("ridge", "lasso"), calls, strict=True):
        np.testing.assert_allclose(eval(call, scope).coef_, br.load(out / f"{name}.nc").map.w, atol=1e-5)


def test_names_stay_as_typed_and_predict_reads_them(tmp_path, capsys):
    X, y = simulate(40, len(NAMES))
    table = pd.DataFrame(X, columns=NAMES).assign(y=y)
    page, summary = report(tmp_path, table, "--prior", "lasso,horseshoe")
    assert summary["features"] == NAMES
    assert "<b>x</b>" not in page
    assert "horseshoe model has no MAP" in summary["verdict"]
    forest = html.unescape(page[page.index("<svg") : page.rindex("</svg>")])
    cells = html.unescape("".join(re.findall(r'<th scope="row".*?</th>', page)))
    assert all(f">{name}" in forest and f">{name}" in cells for name in NAMES)
    features = pd.read_csv(tmp_path / "out" / "coefficients.csv").query("prior == 'lasso'")["feature"]
    assert features.is_unique
    assert "'=1+1" in features.tolist()

    new = table.iloc[:3, ::-1].copy()
    new.loc[1, "km/h"], new.loc[2, "면적"] = 99, np.nan
    new.to_csv(tmp_path / "new.csv", index=False)
    capsys.readouterr()
    assert main(["predict", str(tmp_path / "out" / "lasso.nc"), str(tmp_path / "new.csv")]) == 0
    predictions = pd.read_csv(io.StringIO(capsys.readouterr().out))
    np.testing.assert_allclose(predictions, br.load(tmp_path / "out" / "lasso.nc").predict(new))
    assert predictions[["extrapolated", "filled"]].to_numpy().tolist() == [[0, 0], [1, 0], [0, 1]]


def test_one_predictor_gets_a_curve_and_its_unreliable_row_is_named(tmp_path):
    page, summary = report(tmp_path, pd.DataFrame({"x": [*range(9), 30], "y": [*range(9), 0]}), "--prior", "ridge")
    assert "90% of new rows" in page
    assert "data row 10." in page
    assert summary["models"]["ridge"]["loo"]["unreliable_rows"] == [10]


@pytest.mark.slow
def test_hundreds_of_columns_keep_the_page_small(tmp_path):
    X, y = simulate(30, 300)
    page, _ = report(tmp_path, pd.DataFrame(X).add_prefix("v").assign(y=y), "--prior", "ridge")
    assert "20 largest effects of 300" in page
    assert len(page) < 600_000


def test_non_convergence_is_said_first(tmp_path):
    _, summary = report(tmp_path, TABLE_A, "--draws", "20", "--prior", "ridge")
    assert summary["verdict"].startswith("The sampling has not converged")


def test_an_exact_fit_is_said_first(tmp_path):
    _, summary = report(tmp_path, pd.DataFrame({"x": np.arange(8) / 2, "y": np.arange(8)}))
    assert "no noise to infer" in summary["verdict"].splitlines()[0]


@pytest.mark.slow
def test_a_users_model_joins_the_comparison(tmp_path):
    X, y = simulate(60, 2)
    y[:3] += 30
    options = "--prior", "ridge", "--model", str(ROOT / "models" / "student_t.py")
    page, summary = report(tmp_path, pd.DataFrame(X, columns=["a", "b"]).assign(y=y), *options)
    assert summary["winner"] == summary["best"] == "student_t"
    assert summary["error_budget"]["truth"] == "student_t"
    assert "The residuals of student_t" in page


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", [], "empty"),
        ("x,y\n1,2\n2,3\n", [], "too few rows"),
        ("x,y\n1,a\n2,b\n4,c\n3,d\n", [], "must hold numbers"),
        ("x,y\n1,5\n2,5\n4,5\n3,5\n", [], "constant"),
        ("x,y\n1,5\ninf,6\n4,2\n3,5\n", [], "infinite in data row 2"),
        ("x,x,y\n1,2,5\n2,1,6\n4,4,2\n3,0,5\n", [], '"x"'),
        (None, ["--drop", "x11"], 'did you mean "x1"'),
        (None, ["--features", "x1,y"], "is the target"),
        (None, ["--prior", "laso"], 'no prior "laso"'),
        (None, ["--engine", "exact"], "cannot sample the lasso"),
        (None, ["--model", "missing.py"], "no Python file"),
        (None, ["--out", "table.csv/out"], "Cannot write to"),
    ],
)
def test_bad_input_is_one_line_and_loses_nothing(tmp_path, monkeypatch, capsys, content, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text(TABLE_A.to_csv(index=False) if content is None else content)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.html").write_text("earlier")
    assert main(["report", "table.csv", "--target", "y", "--out", "out", "--no-nuts-check", *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {"report.html": "earlier"}


def test_ctrl_c_is_one_line_and_loses_nothing(tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    with subprocess.Popen(
        [*COMMAND, "report", "--example", "diabetes", "--out", tmp_path],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as process:
        next(line for line in process.stderr if "Cross-validating lasso" in line)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().splitlines() == ["bayesreg: interrupted. Earlier output is untouched."]
    assert process.returncode == 130
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.html": "earlier"}


@pytest.mark.parametrize("arguments", [["--help"], ["report", "--wrong"], ["report", "file.csv"]])
def test_help_and_wrong_arguments_import_nothing_heavy(arguments):
    run = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True)
    assert run.returncode == (0 if arguments == ["--help"] else 2)
    assert "numpy" not in run.stderr


def test_help_lists_every_prior():
    built_in = {name for name, family in br.Prior.families.items() if family.__module__.startswith("bayesreg.")}
    assert set(PRIORS.split(", ")) == built_in


@pytest.mark.slow
def test_the_flags_for_terms_noise_and_rows_reach_the_saved_fit(tmp_path, capsys):
    X, y = simulate(60, 3)
    table = pd.DataFrame(X, columns=["a", "b:c", "d"]).assign(shop=list("uvw") * 20, y=y)
    flags = ["--smooth", "a", "--interact", "a:b:c", "--unpenalized", "d", "--noise", "student-t", "--keep-rows"]
    report(tmp_path, table, "--prior", "ridge", *flags)
    fit = br.load(tmp_path / "out" / "best.nc")
    terms = {"smooth": ["a"], "interactions": [("a", "b:c")], "unpenalized": ["d"]}
    assert fit.estimator == br.Regression(noise=br.StudentT(), **terms)
    np.testing.assert_allclose(fit.data.y, y)

    table[:3].assign(shop=["u", "new", "newer"]).to_csv(tmp_path / "new.csv", index=False)
    assert main(["predict", str(tmp_path / "out"), str(tmp_path / "new.csv")]) == 0
    assert "2 of 3 rows have a level that the fit has not seen" in capsys.readouterr().err
