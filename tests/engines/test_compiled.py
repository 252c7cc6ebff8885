"""Compiled code is used again only for the values that it was compiled with."""

import runpy
import types
from dataclasses import dataclass

import numba
import numpy as np
import pytest
from support import simulate

import bayesreg as br
from bayesreg.engines.compiled import compile_function
from bayesreg.engines.snapshots import digest

SIGNATURE = numba.float64(numba.float64)
SOURCE = """
import numba

@numba.njit
def tail():
    return NU

def direct(x):
    return x * NU

def through_a_helper(x):
    return x * tail()
"""
WIDTH = 1.0


@pytest.mark.parametrize("name", ["direct", "through_a_helper"])
def test_a_changed_global_is_seen_in_the_same_run_and_in_the_next(tmp_path, name):
    (tmp_path / "prior.py").write_text(SOURCE)
    for first, second in [(1.0, 100.0), (100.0, 3.0)]:
        function = runpy.run_path(str(tmp_path / "prior.py"), {"NU": first}, run_name="__main__")[name]
        assert compile_function(function, SIGNATURE).ctypes(2) == 2 * first
        function.__globals__["NU"] = second
        assert compile_function(function, SIGNATURE).ctypes(2) == 2 * second
    assert list(tmp_path.glob("__pycache__/*.nbc"))


@pytest.mark.parametrize("holder", [float, lambda v: (0, v), lambda v: np.r_[np.zeros(5000), v, np.zeros(5000)]])
def test_the_digest_follows_closures_and_attributes(holder):
    def reading(value):
        settings = types.ModuleType("settings")
        settings.nu = holder(value)
        return lambda: settings.nu

    assert digest(reading(1)) == digest(reading(1)) != digest(reading(2))


@pytest.mark.slow
def test_nuts_sees_a_changed_global(monkeypatch):
    @dataclass(frozen=True, kw_only=True, repr=False)
    class Narrow(br.Prior):
        def distribution(self, scale, size):
            import pymc as pm

            return pm.Normal.dist(0, WIDTH * scale, size=size)

    del br.Prior.families["narrow"]
    X, y = simulate(30, 1)
    wide = br.Regression(Narrow(scale=1)).fit(X, y)
    monkeypatch.setitem(globals(), "WIDTH", 0.01)
    narrow = br.Regression(Narrow(scale=1)).fit(X, y)
    assert narrow.draws("w").mean() < 0.01 < 1 < wide.draws("w").mean()
