"""The lab without a browser: its points, its numbers against algebra and scikit-learn, and its charts."""

import itertools
import re
import socket
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.linear_model import Lasso
from support import ERRORS

import bayesreg as br
from bayesreg.cli.main import main
from bayesreg.lab import charts, panels, settings
from bayesreg.lab.computing import PRIOR_CURVES, compute
from bayesreg.lab.points import MOST_POINTS, Click, from_table, read_upload, sample
from bayesreg.lab.settings import Recipe, World

DRAWS = 1000


def bumps(points, x, size):
    """The lab's design, written out: centred on the points, with one spread for all the bumps."""
    raw = [np.exp(-0.5 * ((values[:, None] - np.linspace(0, 1, size)) * size) ** 2) for values in (points.x, x)]
    return (raw[1] - raw[0].mean(axis=0)) / np.sqrt(raw[0].var(axis=0).mean())


def line_table(rows=200, noise=2.0):
    rng = np.random.default_rng(0)
    x = rng.uniform(1990, 2020, rows)
    return pd.DataFrame({"year": x, "level": 3 * (x - 2000) + rng.normal(0, noise, rows)})


def assert_inside_the_charts(html):
    drawn = [ElementTree.fromstring(svg) for svg in re.findall(r'<svg class="chart".*?</svg>', html)]
    assert len(drawn) == 6
    for path in (path for chart in drawn for path in chart.findall("path[@class='mark']")):
        assert not re.search("nan|inf", path.get("d"))
        across, down = np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path.get("d")), dtype=float).T
        assert charts.LEFT <= across.min() <= across.max() <= charts.RIGHT
        assert charts.TOP <= down.min() <= down.max() <= charts.BOTTOM


def test_the_ridge_is_the_closed_form():
    points = sample(World(rows=20, noise=0.4), seed=3)
    results = compute(points, Recipe(size=7, lam=3))
    X = bumps(points, points.x, 7)
    along = bumps(points, results.grid, 7)
    covariance = 0.4**2 * np.linalg.inv(X.T @ X + 3 * np.eye(7))
    w = covariance @ X.T @ points.y / 0.4**2
    curve = points.y.mean() + along @ w
    assert np.allclose(results.weights["map"], w)
    assert np.allclose(results.predictions["map_upper"], curve + norm.ppf(0.95) * 0.4)

    variance = np.einsum("pj,jk,pk->p", along, covariance, along) + 0.4**2 / 20
    assert results.posterior_variance == pytest.approx(variance.mean(), rel=ERRORS * np.sqrt(2 / DRAWS))

    fresh = results.truth + np.random.default_rng(0).normal(0, 0.4, (200, len(curve)))
    caught = np.mean(np.abs(fresh - curve) < norm.ppf(0.95) * 0.4)
    assert results.share_caught("map_lower", "map_upper") == pytest.approx(caught, abs=ERRORS * 0.5 / fresh.size**0.5)


def test_the_lasso_has_scikit_learns_zeros():
    points = sample(World("peak", rows=30), seed=0)
    results = compute(points, Recipe(prior="lasso", lam=3))
    peer = Lasso(alpha=3 / 30, tol=1e-13, max_iter=10**6).fit(bumps(points, points.x, 9), points.y)
    assert np.allclose(results.weights["map"], peer.coef_, atol=1e-8)
    assert f"The MAP has {(peer.coef_ == 0).sum()} of its 9 at exactly 0" in panels.board(results)


def test_prior_curves_have_the_priors_scale():
    points = sample(World(rows=50, noise=0.2), seed=0)
    results = compute(points, Recipe(size=20, lam=10))
    w = np.linalg.lstsq(bumps(points, results.grid, 20), (results.prior_curves - points.y.mean()).T)[0]
    assert np.mean(w**2) == pytest.approx(0.2**2 / 10, rel=ERRORS * np.sqrt(2 / (20 * PRIOR_CURVES)))


def test_the_bars_are_those_of_the_curves_that_are_drawn():
    results = compute(sample(World(), seed=0), Recipe(lam=30))
    curves = results.refits.curves
    variance = curves.var(axis=0, ddof=1).mean()
    assert results.refits.variance == pytest.approx(variance)
    gap = curves.mean(axis=0) - np.sin(2 * np.pi * results.grid)
    assert results.refits.bias2 == pytest.approx(np.mean(gap**2) - variance / len(curves))


def test_a_table_gets_whole_curves_and_no_claim_about_the_truth():
    results = compute(from_table(line_table(), "year", "level"), Recipe("polynomial", 1, lam=0.01))
    assert np.abs(results.refits.curves - 3 * (results.grid - 2000)).max() < 2
    assert results.refits.bias2_plus_noise == pytest.approx(4, rel=ERRORS * np.sqrt(2 / settings.CURVE_POINTS))
    assert results.refits.variance == pytest.approx(2 * 4 / 200, rel=ERRORS * np.sqrt(1 / 20))
    html = panels.board(results)
    assert "bias cannot be told from noise" in html
    assert "would catch" not in html


def test_a_click_adds_a_point_or_removes_the_one_that_it_hits():
    points = sample(World(rows=4), seed=0)
    added = Click(0.5, 5.0, 0.01, 0.01)
    assert points.after([added]).y.tolist() == [*points.y, 5.0]
    assert points.after([added, added._replace(x=0.505)]).y.tolist() == points.y.tolist()
    on_each = [Click(x, y, 0.01, 0.01) for x, y in zip(points.x, points.y, strict=True)]
    assert points.after(on_each).x.tolist() == points.x[1:].tolist()  # three always stay


def test_an_upload_gives_its_numbers_and_dates():
    table = read_upload("a.csv", b"day;who;size\n2020-01-01;a;1,5\n2021-01-01;b;2,5\n2022-01-01;c;4,25\n")
    assert table.columns.tolist() == ["day", "size"]
    assert table.to_numpy() == pytest.approx(np.array([[2020, 1.5], [2021, 2.5], [2022, 4.25]]), abs=0.01)


@pytest.mark.parametrize(("suffix", "writer"), [("xlsx", "to_excel"), ("parquet", "to_parquet")])
def test_an_upload_may_be_in_any_format(tmp_path, suffix, writer):
    path = tmp_path / f"table.{suffix}"
    getattr(line_table(5), writer)(path, index=False)
    assert np.allclose(read_upload(path.name, path.read_bytes()), line_table(5))


@pytest.mark.parametrize("contents", [b"", b"\x89PNG\r\n\x1a\n\0\0\0", b"PK\x03\x04junk", b"a,b\nx,1\ny,2\nz,3\n"])
def test_a_bad_upload_is_refused_by_its_own_name(contents):
    with pytest.raises(br.InputError, match=r"^mine\.csv: "):
        read_upload("mine.csv", contents)


def test_rows_that_are_left_out_are_mentioned_and_names_stay_text():
    table = line_table(MOST_POINTS + 10).rename(columns={"year": "<b>year"})
    table.iloc[:2, 0] = np.nan
    html = panels.board(compute(from_table(table, "<b>year", "level"), Recipe()))
    assert "left out: 2." in html
    assert "1,000 of the 1,008 rows" in html
    assert "<b>" not in html
    assert_inside_the_charts(html)


@pytest.mark.parametrize(("x", "y"), [("same", "level"), ("level", "same"), ("level", "level"), ("gappy", "level")])
def test_columns_that_cannot_be_fitted_are_refused(x, y):
    table = line_table(10).assign(same=1.0, gappy=[1.0, 2.0] + [np.nan] * 8)
    with pytest.raises(br.InputError, match=x if x != "level" else y):
        from_table(table, x, y)


def test_a_wild_fit_stays_on_the_chart():
    results = compute(sample(World(rows=6, noise=1.0), seed=2), Recipe("polynomial", 20, lam=min(settings.LAMS)))
    assert np.abs(results.refits.curves).max() > 100
    assert_inside_the_charts(panels.board(results))


def test_a_squeezed_axis_keeps_order_and_most_of_the_room_for_the_usual_values():
    chart = charts.Chart((0, 1), (-3, 1e6), "x", "y")
    chart.keep_readable((-2, 2))
    chart.dots(np.zeros(6), [-3, -0.5, 2, 10, 1e3, 1e6], charts.Pen("black"))
    down = np.array(re.findall(r",([\d.]+)h0", chart.html("")), dtype=float)
    assert (np.diff(down) < 0).all()
    assert down[[0, 2, 5]].tolist() == [charts.BOTTOM, charts.TOP + charts.SQUEEZED, charts.TOP]
    assert down[1] == pytest.approx((down[0] + down[2]) / 2, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("prior", "basis"), list(itertools.product(settings.PRIORS, settings.BASES)))
def test_every_corner_of_the_controls_is_drawn(prior, basis):
    worlds = [World("flat", 3, 0.01), World("step", 3, 1.0), World("line", 200, 0.01)]
    tables = [
        line_table(4),
        line_table(30, noise=0) * 1e9,
        line_table(30).assign(year=np.arange(30) % 2) * 1e-9,
    ]
    sets = [sample(world, 1) for world in worlds] + [from_table(table, "year", "level") for table in tables]
    lams = [min(settings.LAMS), max(settings.LAMS), None]
    for points, size, lam in itertools.product(sets, [1, settings.MOST_WEIGHTS], lams):
        assert_inside_the_charts(panels.board(compute(points, Recipe(basis, size, prior, lam))))


def test_without_the_extra_one_line_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "marimo", None)
    assert main(["lab"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert 'pip install ".[lab]"' in line


@pytest.mark.slow
def test_a_taken_port_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["lab", "--no-browser", "--port", str(port)]) == 2
    assert f"Port {port} is taken" in capsys.readouterr().err
