"""Where does test error come from, and which part can a prior remove?"""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

import bayesreg as br

ROWS, NOISE, DATASETS = 25, 0.3, 100
WIDTH = 0.05  # PRML gives none; this one is calibrated to the book's minimum
SINE = br.Simulation(lambda X: np.sin(2 * np.pi * X[:, 0]), lambda rng, n: rng.uniform(size=(n, 1)), NOISE)
PARTS = {"bias2": ("bias²", "bias"), "variance": ("variance", "variance"), "test_error": ("test error", "error")}


def bumps(size: int = 24, width: float = WIDTH, lam: float | None = None) -> br.Regression:
    basis = br.GaussianBasis(size, width, domain=(0, 1), constant=True)
    return br.Regression(br.Ridge(lam=lam), basis, noise=NOISE, intercept=False, standardize=False)


def plot_parts(axes: Axes, along: np.ndarray | list[int], result: xr.Dataset) -> Axes:
    for name, (label, colour) in PARTS.items():
        axes.plot(along, result[name].where(result[name] > 0), color=br.COLORS[colour], label=label)
    axes.plot(along, result["bias2"] + result["variance"] + result["noise"], "k:", label="bias² + variance + noise")
    axes.axhline(NOISE**2, color=br.COLORS["noise"], linestyle="--", label="noise")
    return axes


def along_lam(page: br.Report) -> None:
    shown = [-3.2, -2.4, -1.7, -1.0, -0.31, 0.4, 1.1, 1.8, 2.6]
    logs = np.union1d(np.round(np.arange(-3.2, 2.65, 0.1), 1), shown)
    result = br.decompose(bumps(), SINE, lam=np.exp(logs), n=ROWS, datasets=DATASETS, posterior=False)

    def draw(log_lam: float) -> tuple[list, str]:
        here = result.sel(lam=np.exp(log_lam), method="nearest")
        left = br.panel("20 fits, and the average of all", "x", "y", ylim=(-1.6, 1.6))
        left.plot(here["x"], here["member_fit"].T, color=br.COLORS["variance"], alpha=0.3, linewidth=0.8, label="fits")
        left.plot(here["x"], here["mean_fit"], color=br.COLORS["bias"], linewidth=2.4, label="average fit")
        left.plot(here["x"], here["truth"], "--", color=br.COLORS["truth"], label="truth")
        right = plot_parts(br.panel("The decomposition", "ln λ", "squared error", ylim=(0, 0.33)), logs, result)
        right.axvline(log_lam, color=br.COLORS["noise"], linewidth=5, alpha=0.4)
        terms = " + ".join(f"{name.replace('2', '²')} {here[name]:.3f}" for name in ("bias2", "variance", "noise"))
        return [left, right], f"{terms}; measured test error {here['test_error']:.3f}."

    caption = (
        "After figures 3.5 and 3.6 of Bishop's PRML. The fits' scatter is the variance; the gap between their average "
        "and the truth is the bias."
    )
    page.slider("ln λ", shown, draw, caption, start=-0.31)
    best = result.isel(lam=int(np.argmin(result["test_error"].values)))
    gap = abs(result["test_error"] - result["bias2"] - result["variance"] - result["noise"]).max()
    page.findings(
        f"Test error is lowest near ln λ = {np.log(best['lam']):.1f}; the book's minimum is near −0.31.",
        f"There, noise is {best['noise'] / best['test_error']:.0%} of the error. Measuring bias against noisy targets, "
        f"not the truth, would report {best['bias2'] + best['noise']:.3f} where bias² is {best['bias2']:.3f}.",
        f"Test error is measured on fresh targets, yet it stays within {gap:.4f} of the three terms' sum.",
    )


def learning_curves(page: br.Report) -> None:
    rows, sizes = [10, 15, 25, 50, 100, 200, 400], [2, 3, 4, 6, 9, 14, 24]
    by_rows = br.decompose(bumps(lam=2), SINE, n=rows, datasets=10 * DATASETS, posterior=False)
    models = {size: bumps(size, width=1.2 / size, lam=0.05) for size in sizes}
    by_size = br.decompose(models, SINE, n=ROWS, datasets=10 * DATASETS, posterior=False)
    logs = {"xscale": "log", "yscale": "log", "ylim": (1e-4, 1)}
    left = plot_parts(br.panel("More data, the same prior", "rows", "squared error", **logs), rows, by_rows)
    right = plot_parts(br.panel("A larger model, the same data", "bumps", "squared error", **logs), sizes, by_size)
    page.figure(
        [left, right],
        "First, λ = 2 as the rows grow. Then a weak prior, λ = 0.05, as the bumps grow in number and narrow.",
    )
    few, many = by_rows.isel(n=0), by_rows.isel(n=-1)
    page.findings(
        f"From {rows[0]} rows to {rows[-1]}, variance goes from {few['variance']:.3f} to {many['variance']:.4f}, and "
        f"**bias² from {few['bias2']:.3f} to {many['bias2']:.4f}**.",
        f"Along model size, test error is lowest at {sizes[by_size['test_error'].values.argmin()]} bumps.",
    )


def build() -> br.Report:
    page = br.Report("Bias and variance", __doc__)
    page.section("Three terms, not two").text(
        r"""
        Imagine drawing the training set again and again. At one input, let $h$ be the truth, $f$ the fit,
        $\overline{f}$ the fit's average over training sets, and $y = h + \varepsilon$ a new target. Split the error:

        $$f - y = (\overline{f} - h) + (f - \overline{f}) - \varepsilon$$

        The first piece is a constant. The other two average to 0 and are independent, so on squaring every cross
        term drops out:

        $$\mathbb{E}[(f - y)^2] = \underbrace{(\overline{f} - h)^2}_{\text{bias}^2}
        + \underbrace{\mathbb{E}[(f - \overline{f})^2]}_{\text{variance}} + \underbrace{\sigma^2}_{\text{noise}}$$

        No model removes the noise. A prior trades the other two against each other.
        """
    )
    page.section("The trade, along λ").text(
        f"We draw {DATASETS} data sets of {ROWS} points from a sine, and fit each with 24 Gaussian bumps and a "
        "constant "
        f"under a ridge penalty λ. The bumps' width, {WIDTH}, is calibrated to the book's minimum."
    )
    along_lam(page)
    page.code(bumps, along_lam)
    page.section("Along rows, and along model size").text(
        r"""
        It is often said that data cure variance and leave bias alone. That holds for the bias of a model that cannot
        express the truth. A prior's bias is different: with standardised, uncorrelated columns the ridge keeps a share
        $n / (n + \lambda)$ of each weight, so **under a fixed prior, more data shrinks the bias too**.
        """
    )
    learning_curves(page)
    page.code(learning_curves, plot_parts)
    return page.exercises(
        "Set `WIDTH` to 0.1. Which way does the best λ move, and why would wider bumps want that?",
        "Double `NOISE`. One of bias² and variance barely changes at a given λ. Which, and why?",
        "Swap `br.Ridge` for `br.Lasso`. Does the sine suit a sparse prior on these bumps?",
    )


if __name__ == "__main__":
    br.Report.publish(build)
