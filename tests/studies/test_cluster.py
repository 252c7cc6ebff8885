"""A real Dask cluster on loopback."""

import os
import signal
import threading
import time

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from support import SINE, book, simulate

import bayesreg as br
from bayesreg.cli.main import main


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def executed(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.slow
def test_the_numbers_are_a_serial_runs_even_when_a_worker_dies(client):
    def study(**options):
        return br.decompose(book(br.Lasso()), SINE, lam=[0.1, 1], datasets=120, test_points=50, draws=4000, **options)

    (victim, pid), killed = next(iter(client.run(os.getpid).items())), threading.Event()
    before = executed(client)[victim]

    def kill_midway():
        for _ in range(3000):
            if executed(client)[victim] > before + 2:
                os.kill(pid, signal.SIGKILL)
                return killed.set()
            time.sleep(0.02)

    threading.Thread(target=kill_midway, daemon=True).start()
    with joblib.parallel_config(backend="dask"):
        result = study()
    assert killed.is_set()
    assert result.identical(study(workers=1))


@pytest.mark.slow
def test_the_command_line_takes_a_scheduler(client, tmp_path):
    client.wait_for_workers(2)
    X, y = simulate(30, 2)
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv(tmp_path / "t.csv", index=False)
    command = ["report", str(tmp_path / "t.csv"), "--target", "y", "--prior", "ridge", "--no-nuts-check", "--out"]
    before = sum(executed(client).values())
    assert main([*command, str(tmp_path / "far"), "--scheduler", client.scheduler.address]) == 0
    assert sum(executed(client).values()) > before
    assert main([*command, str(tmp_path / "near")]) == 0
    far, near = (pd.read_json(tmp_path / name / "summary.json", typ="series")["models"] for name in ("far", "near"))
    assert far == near
