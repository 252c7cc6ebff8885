"""Is doubt after one data set the same as variation across many?"""

import numpy as np
import pandas as pd

import bayesreg as br

ROWS, NOISE, DATASETS = 25, 0.3, 300
LOGS = [-3.2, -2.4, -1.7, -1.0, -0.31, 0.4, 1.1, 1.8, 2.6]
SINE = br.Simulation(lambda X: np.sin(2 * np.pi * X[:, 0]), lambda rng, n: rng.uniform(size=(n, 1)), NOISE)
BASIS = br.GaussianBasis(24, 0.05, domain=(0, 1), constant=True)
BLUE, PINK, GREEN, INK, GREY = (br.COLORS[name] for name in ("posterior", "variance", "bias", "truth", "noise"))


def bumps(prior: br.Prior) -> br.Regression:
    return br.Regression(prior, BASIS, noise=NOISE, intercept=False, standardize=False)


def side_by_side(page: br.Report) -> None:
    result = br.decompose(bumps(br.Ridge()), SINE, lam=np.exp(LOGS), n=ROWS, datasets=DATASETS, test_points=400)
    x, y = SINE.sample(ROWS)

    def draw(log_lam: float) -> tuple[list, str]:
        here, fit = result.isel(lam=LOGS.index(log_lam)), bumps(br.Ridge(lam=np.exp(log_lam))).fit(x, y)
        grid = here["x"].values
        ensemble = br.panel("20 data sets, one fit each", "x", "y", ylim=(-2, 2))
        ensemble.plot(grid, here["member_fit"].T, color=PINK, label="MAP fits", alpha=0.35, linewidth=0.8)
        posterior = br.panel("One data set, 20 posterior draws", "x", "y", ylim=(-2, 2))
        posterior.plot(
            grid,
            fit.design.transform(grid) @ fit.draws("w")[0, :20].T,
            color=BLUE,
            label="draws",
            alpha=0.35,
            linewidth=0.8,
        )
        posterior.plot(x, y, "o", color=INK, markersize=3, label="data")
        for axes in (ensemble, posterior):
            axes.plot(grid, here["truth"], "--", color=INK, label="truth")

        spreads = br.panel("Along λ", "ln λ", "squared error", yscale="log")
        spreads.plot(LOGS, result["variance"], color=PINK, label="ensemble variance")
        spreads.plot(LOGS, result["variance"] + result["bias2"], color=GREEN, label="variance + bias²")
        spreads.plot(LOGS, result["posterior_variance"], color=BLUE, label="posterior variance")
        spreads.axvline(log_lam, color=GREY, linewidth=5, alpha=0.4)
        covering = br.panel("Does the 90% band hold the truth?", "x", "share of data sets", ylim=(-0.02, 1.02))
        covering.plot(grid, here["pointwise_coverage"], color=BLUE, label="coverage")
        covering.axhline(0.9, color=INK, linestyle="--", linewidth=0.8, label="promised")
        remark = (
            f"Ensemble variance {here['variance']:.3f}, posterior variance {here['posterior_variance']:.3f}, bias² "
            f"{here['bias2']:.3f}."
        )
        return [
            ensemble,
            posterior,
            spreads,
            covering,
        ], f"{remark} The band covers {here['coverage']:.0%} of the truth."

    page.slider(
        "ln λ",
        LOGS,
        draw,
        f"The two kinds of spread for one fixed truth. The last two panels average over {DATASETS} data sets.",
        start=-0.31,
    )
    axes = br.panel("Coverage along λ", "ln λ", "share covered", ylim=(0, 1))
    axes.plot(LOGS, result["coverage"], color=BLUE, label="band holds the truth")
    axes.plot(LOGS, result["predictive_coverage"], "--", color=BLUE, label="predictive holds new y")
    axes.plot(LOGS, result["plugin_coverage"], "--", color=PINK, label="plug-in holds new y")
    axes.axhline(0.9, color=INK, linestyle=":", label="promised")
    page.figure(
        axes,
        "A prior that is too tight is confidently wrong. Noise widens the predictive intervals, which hides part of "
        "the failure.",
    )
    weak, strong = result.isel(lam=0), result.isel(lam=-1)
    worst = strong["x"].values[strong["pointwise_bias2"].values.argmax()]
    page.findings(
        f"Under the weakest prior the posterior's variance is {weak['posterior_variance'] / weak['variance']:.1f} "
        "times the "
        "ensemble's: it also counts what no data set of this size would settle.",
        f"Under the strongest, bias² is {strong['bias2'] / strong['posterior_variance']:.0f} times the posterior's "
        "variance, "
        f"and the band covers {strong['coverage']:.0%}. The bias is worst near x = {worst:.2f}.",
    )


def the_bridge(page: br.Report) -> None:
    panels, findings = [], []
    for prior in (br.Ridge(scale=0.25), br.Lasso(scale=0.18)):
        result = br.bridge(bumps(prior), np.linspace(0, 1, ROWS), truths=150, datasets=8)
        errors = result["truth_bias2"] + result["truth_variance"]
        axes = br.panel(prior.name, "variance + bias², for one truth", "truths")
        axes.hist(errors, bins=25, color=GREEN, alpha=0.4, label="truths from the prior")
        axes.axvline(float(errors.mean()), color=GREEN, linewidth=3, label="their average")
        axes.axvline(float(result["posterior_variance"]), color=BLUE, linestyle="--", label="posterior variance")
        panels.append(axes)
        findings.append(
            f"**{prior.name.capitalize()}:** variance {result['variance']:.4f} + bias² {result['bias2']:.4f}, against "
            "a posterior "
            f"variance of {result['posterior_variance']:.4f}; the gap is {result['gap']:.4f} ± {result['gap_se']:.4f}. "
            f"90% bands cover {result['coverage']:.1%} ± {result['coverage_se']:.1%}."
        )
    page.figure(
        panels,
        "Single truths scatter on both sides of the posterior's variance, partly because each has only 8 data sets. "
        "The identity is about their average.",
    )
    page.findings(*findings)


def learning_lam(page: br.Report) -> None:
    regression, lams = bumps(br.Ridge()), np.exp(np.linspace(-5, 3, 41))
    ensemble = br.decompose(regression, SINE, lam=lams, n=ROWS, datasets=DATASETS, posterior=False)
    choices = [br.choose_lam(regression, *SINE.sample(ROWS, seed), lam=lams).against(ensemble) for seed in range(40)]
    picks, excess = (pd.concat([choice[name] for choice in choices], axis=1).T for name in ("lam", "excess"))
    best, methods = picks.pop("ensemble").iloc[0], list(picks)
    axes = br.panel("40 data sets, four ways to pick", "ln λ", "method")
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(picks))
    for row, method in enumerate(methods):
        axes.plot(
            np.log(picks[method]), row + jitter, "o", color=BLUE, markersize=3.5, alpha=0.6, label="one data set's pick"
        )
    axes.axvline(np.log(best), color=INK, linestyle="--", label="the ensemble's best")
    axes.set_yticks(range(len(methods)), methods)
    page.figure(axes, "Each dot had one data set to go on. The dashed line needed hundreds, and the truth.")
    page.findings(
        *(
            f"**{method[0].upper()}{method[1:]}:** the picks of ln λ have sd {np.log(picks[method]).std():.2f}, and "
            "the ensemble's "
            f"test error at them is {excess[method].mean():.1%} above its best, on average."
            for method in methods
        )
    )


def build() -> br.Report:
    page = br.Report("The ensemble against the posterior", __doc__)
    page.section("Two kinds of spread").text(
        r"""
        The frequentist holds the truth fixed and varies the data. The Bayesian holds the data fixed and varies the
        truth. For the ridge's weights at fixed inputs, with $G = \Phi^\top \Phi$ and $A = G + \lambda I$,

        $$\text{ensemble: } \sigma^2 A^{-1} G A^{-1}, \qquad \text{posterior: } \sigma^2 A^{-1}$$

        They meet as $\lambda \to 0$, if the data see every direction. Otherwise the posterior's is the larger, by
        $\lambda \sigma^2 A^{-2}$. Below, the inputs are redrawn too, which adds a little to the ensemble's.
        """
    )
    side_by_side(page)
    page.code(bumps, side_by_side)
    page.section("The bridge").text(
        r"""
        That excess is the bias that the prior expects. Draw the truth $h$ from the prior and then the data, and let
        $m$ be the posterior mean. Average $(m - h)^2$ with the data held fixed first, or with the truth held fixed
        first; the result must be the same:

        $$\mathbb{E}[\text{posterior variance}] = \mathbb{E}[(m - h)^2] = \mathbb{E}[\text{variance} + \text{bias}^2]$$

        By the same argument, bands cover at their nominal rate. Both hold for any prior, on average over its own
        truths. For one fixed truth, such as the sine above, neither need hold.
        """
    )
    the_bridge(page)
    page.code(the_bridge)
    page.section("Learning λ from one data set").text(
        r"""
        In practice there is no ensemble. Cross-validation and leave-one-out (LOO) imitate one by holding rows out. The
        evidence $p(y \mid \lambda)$ asks which prior would most likely have produced the data, and the posterior
        weighs that against a prior on $\lambda$.
        """
    )
    learning_lam(page)
    page.code(learning_lam)
    return page.exercises(
        r"Show that the ridge's bias is $-\lambda A^{-1} w$, and that its square averages to $\lambda \sigma^2 "
        r"A^{-2}$ under the prior.",
        "Multiply the sine by 3. At which λ do the bands start to fail now?",
        "Call `br.decompose` without `lam`, so that each data set learns its own. What is the coverage?",
    )


if __name__ == "__main__":
    br.Report.publish(build)
