"""A report's folder holds one run's files, and a failure leaves the earlier run whole."""

import io
import json
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import TABLE_A

import bayesreg as br
from bayesreg.analysis.folder import report_folder
from bayesreg.cli.main import main

COMMAND = [sys.executable, "-m", "bayesreg"]


def write_run(folder, label, fits):
    with report_folder(folder) as scratch:
        (scratch / "summary.json").write_text("{}")
        for name in ["coefficients.csv", "report.html", *fits]:
            (scratch / name).write_text(label)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_run_removes_the_fits_of_the_one_before_and_nothing_of_the_users(tmp_path):
    write_run(tmp_path, "A", ["ridge.nc", "lasso.nc", "horseshoe.nc"])
    for name in ("mine.nc", "notes.txt", "horseshoe.nc"):
        (tmp_path / name).write_text("mine")
    write_run(tmp_path, "B", ["ridge.nc"])
    found = contents(tmp_path)
    del found["summary.json"]
    ours = dict.fromkeys(["ridge.nc", "coefficients.csv", "report.html"], b"B")
    assert found == ours | dict.fromkeys(["mine.nc", "notes.txt", "horseshoe.nc"], b"mine")


@pytest.mark.parametrize("fault", [PermissionError(13, "Permission denied"), KeyboardInterrupt()], ids=repr)
def test_a_locked_file_or_an_interruption_leaves_the_earlier_run_whole(tmp_path, monkeypatch, fault):
    write_run(tmp_path, "A", ["best.nc", "lasso.nc"])
    earlier = contents(tmp_path)
    move = Path.replace

    def locked(source, target):
        if source == tmp_path / "report.html":
            raise fault
        return move(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises((br.InputError, KeyboardInterrupt), match=r"report.html.*Close any program|^$"):
        write_run(tmp_path, "B", ["best.nc", "ridge.nc"])
    assert contents(tmp_path) == earlier


def test_files_and_folders_get_ordinary_permissions(tmp_path):
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain" / "file").touch()
    with report_folder(tmp_path / "out") as scratch:
        (scratch / "summary.json").write_text("{}")
        assert stat.S_IMODE(scratch.stat().st_mode) == stat.S_IMODE((tmp_path / "plain").stat().st_mode)
    assert (tmp_path / "out" / "summary.json").stat().st_mode == (tmp_path / "plain" / "file").stat().st_mode


def test_predict_takes_a_folder_and_names_its_target(tmp_path, capsys):
    br.Regression().fit(TABLE_A[["x1", "x2"]], TABLE_A["y"]).save(tmp_path / "best.nc")
    pd.DataFrame({"x1": [0, 9], "x2": [0, 0]}).to_csv(tmp_path / "new.csv", index=False)
    assert main(["predict", str(tmp_path), str(tmp_path / "new.csv")]) == 0
    out, err = capsys.readouterr()
    assert pd.read_csv(io.StringIO(out))["mean"][0] == pytest.approx(10, abs=0.2)
    assert 'Predicting "y"' in err
    assert "1 of 2 rows lie outside" in err


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="POSIX signals and limits")
@pytest.mark.parametrize("fault", ["terminated", "full disk"])
def test_a_run_that_is_cut_short_says_one_line_and_leaves_nothing(tmp_path, fault):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    write_run(tmp_path, "A", ["lasso.nc"])
    earlier = contents(tmp_path)
    command = [*COMMAND, "report", "--example", "diabetes", "--prior", "ridge", "--out", tmp_path]
    setup = limit_file_size if fault == "full disk" else None
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=setup) as run:
        next(line for line in run.stderr if "Drawing" in line)
        if fault == "terminated":
            run.send_signal(signal.SIGTERM)
        (line,) = run.stderr.read().splitlines()
    assert run.returncode == 2
    assert ("terminated" if fault == "terminated" else "Cannot write") in line
    assert contents(tmp_path) == earlier
    with pytest.raises(ProcessLookupError):  # none of its processes is left
        os.killpg(run.pid, 0)


@pytest.mark.slow
def test_a_target_of_0_and_1_gets_probabilities(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": rng.normal(size=400), "arm": rng.choice(["a", "b", "c"], 400)})
    truth = expit(2 * table["dose"] - 1)
    table.assign(cured=rng.binomial(1, truth)).to_csv("table.csv", index=False)
    assert main(["report", "table.csv", "--target", "cured", "--out", "out"]) == 0
    assert "the logistic model is fitted" in capsys.readouterr().out
    summary = json.loads(Path("out/summary.json").read_text("utf-8"))
    assert list(summary["models"]) == [summary["best"]] == ["logistic"]

    assert main(["predict", "out", "table.csv"]) == 0
    predictions = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert predictions["mean"].between(0, 1).all()
    assert (predictions["mean"] - truth).abs().mean() < 0.07  # twice what four weights from 400 rows allow
