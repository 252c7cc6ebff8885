"""What do we lose by keeping only the most probable weights?"""

import logging

import numpy as np
import pandas as pd
import pymc as pm

import bayesreg as br

X, Y = br.load_example("diabetes")
BLUE, ORANGE, INK, GREY = (br.COLORS[name] for name in ("posterior", "map", "truth", "noise"))
logging.getLogger("pymc").setLevel(logging.WARNING)


def peak_and_mass(page: br.Report) -> None:
    x = np.tile([-1.0, 1.0], 2)
    y, scales = 10 + 0.6 * x, [2.0, 1.0, 0.7, 0.5, 0.4, 0.3, 0.2]
    fits = {
        scale: [br.Regression(family(scale=scale), noise=1).fit(x, y, draws=25_000) for family in (br.Ridge, br.Lasso)]
        for scale in scales
    }

    def draw(scale: float) -> tuple[list, str]:
        panels, remarks = [], []
        for fit in fits[scale]:
            name, row = fit.estimator.prior.name, fit.coefficients().loc["x"]
            axes = br.panel(name, "w", "posterior density", ylim=(0, 2.6))
            density, edges = np.histogram(fit.draws("w"), np.linspace(-1.2, 2.2, 69), density=True)
            axes.stairs(density, edges, fill=True, color=BLUE, alpha=0.3, label="posterior")
            axes.axvline(row["map"], color=ORANGE, linewidth=2.5, label="MAP")
            axes.axvline(row["mean"], color=BLUE, linestyle="--", label="posterior mean")
            panels.append(axes)
            remarks.append(f"{name}: MAP {row['map']:.2f}, mean {row['mean']:.2f}")
        return panels, f"{'; '.join(remarks)}."

    page.slider(
        "prior scale",
        scales,
        draw,
        "One weight, whose least-squares estimate is 0.6, as the prior tightens.",
        start=0.4,
    )
    lasso = br.Regression(br.Lasso(lam=2000)).fit(X, Y)
    mode = lasso.estimator.find_map(X, Y)
    ridge = br.Regression(br.Ridge(lam=50), noise=54).fit(X, Y).coefficients()
    page.findings(
        f"On the diabetes data, the ridge's MAP and mean differ by at most "
        f"{((ridge['map'] - ridge['mean']).abs() / ridge['sd']).max():.2f} posterior sds, which is Monte Carlo error.",
        f"At λ = {mode.lam:,.0f}, the lasso's MAP has {(mode.w == 0).sum()} exact zeros among 10 weights. "
        "Its "
        f"{lasso.draws('w').size:,} posterior draws of weights hold {(lasso.draws('w') == 0).sum()}.",
    )


def shrinking_data(page: br.Report) -> None:
    sizes, repeats, regression = [15, 20, 30, 50, 100, 300], 40, br.Regression(br.Ridge())
    orders = [np.random.default_rng(seed).permutation(len(Y)) for seed in range(repeats)]

    def coverage(n: int, order: np.ndarray) -> pd.Series:
        fit, y = regression.fit(X.iloc[order[:n]], Y.iloc[order[:n]]), Y.iloc[order[-60:]]
        new = fit.predict(X.iloc[order[-60:]])
        inside = {
            "MAP plug-in": y.between(new["map_lower"], new["map_upper"]),
            "posterior": y.between(new["lower"], new["upper"]),
        }
        return pd.DataFrame(inside).mean()

    covered = pd.DataFrame({n: sum(coverage(n, order) for order in orders) / repeats for n in sizes}).T

    def draw(n: int) -> tuple[list, str]:
        training, test = orders[0][:n], orders[0][-25:]
        fit = regression.fit(X.iloc[training], Y.iloc[training])
        with fit.model:  # PyMC's own posterior predictive sampling, on rows that the fit has not seen
            pm.set_data({"X": fit.design.transform(X.iloc[test])})
            draws = pm.sample_posterior_predictive(fit.idata, predictions=True, random_seed=1, progressbar=False)
        lower, upper = draws.predictions["y"].quantile([0.05, 0.95], ["chain", "draw"]).values
        plug_in, place = fit.predict(X.iloc[test]), Y.iloc[test].rank(method="first")
        left = br.panel(
            "90% intervals for 25 new patients", "patient, in order of outcome", "progression", ylim=(-100, 450)
        )
        left.vlines(place, lower, upper, color=BLUE, linewidth=6, alpha=0.3, label="posterior")
        left.vlines(place, plug_in["map_lower"], plug_in["map_upper"], color=ORANGE, label="MAP plug-in")
        left.plot(place, Y.iloc[test], "o", color=INK, markersize=3.5, label="outcome")
        right = br.panel(
            f"Coverage, over {repeats} training sets", "training rows", "share covered", xscale="log", ylim=(0.5, 1)
        )
        for method, colour in zip(covered, (ORANGE, BLUE), strict=True):
            right.plot(covered[method], "o-", color=colour, markersize=3, label=method)
        right.axhline(0.9, color=INK, linestyle="--", linewidth=0.8, label="promised")
        right.axvline(n, color=GREY, linewidth=5, alpha=0.4)
        return [left, right], "With {} rows, the plug-in covers {:.0%} and the posterior {:.0%}.".format(
            n, *covered.loc[n]
        )

    page.slider(
        "training rows",
        sizes,
        draw,
        "A ridge on the diabetes data of Efron and others (2004), trained on fewer and fewer rows.",
        start=20,
    )
    page.findings(
        *(
            "At {} rows, 90% intervals cover {:.0%} (plug-in) against {:.0%} (posterior).".format(n, *covered.loc[n])
            for n in (20, 300)
        )
    )


def general_optimiser(page: br.Report) -> None:
    def optimise(regression: br.Regression, **options: dict) -> dict:
        with regression.to_pymc(X, Y):
            found = pm.find_MAP(return_inferencedata=True, jitter=False, progressbar=False, **options)
        return {name: values.values[0, 0] for name, values in found.posterior.items()}

    lasso, ridge = br.Regression(br.Lasso(lam=2000), noise=54), br.Regression(br.Ridge())
    exact, kinked = lasso.find_map(X, Y).w, optimise(lasso)["w"]
    left = br.panel("At a Laplace kink", "column", "size of the weight", yscale="log", ylim=(3e-9, 100))
    left.plot(
        list(X), np.maximum(np.abs(exact), 1e-8), "o", color=BLUE, markersize=8, label="exact (0 is drawn at 1e−8)"
    )
    left.plot(list(X), np.maximum(np.abs(kinked), 1e-8), "x", color=ORANGE, label="pm.find_MAP")

    fit, collapsed = ridge.fit(X, Y), optimise(ridge, initvals={"scale": 0.1})
    right = br.panel("Under a hyperprior", "column", "weight per sd of the column")
    right.plot(list(X), ridge.find_map(X, Y).w, "o", color=BLUE, markersize=8, label="MAP at the median λ")
    right.plot(list(X), collapsed["w"], "x", color=ORANGE, label="pm.find_MAP")
    page.figure(
        [left, right],
        "A gradient-based optimiser against the exact solution. The second search starts from a scale of 0.1.",
    )
    page.findings(
        f"At the kink, `pm.find_MAP` returns {(kinked == 0).sum()} exact zeros where there are {(exact == 0).sum()}, "
        "and "
        f"misses a weight by up to {np.abs(kinked - exact).max():.2g}.",
        f"Under the hyperprior it ends at a scale of {collapsed['scale']:.1g}, with a largest weight of "
        f"{np.abs(collapsed['w']).max():.1g}. The posterior's median scale is {np.median(fit.draws('scale')):.1f}.",
    )


def build() -> br.Report:
    page = br.Report("The MAP against the posterior", __doc__)
    page.section("The peak is not the mass").text(
        r"""
        With a Gaussian prior and known noise the posterior is Gaussian, so its peak is its mean:

        $$w \mid y \sim \mathrm{Normal}\left(A^{-1} \Phi^\top y,\ \sigma^2 A^{-1}\right), \qquad
        A = \Phi^\top \Phi + \lambda I$$

        A Laplace prior puts a kink at 0, and the peak can stick there. But a single point has no probability, so
        **the lasso's MAP is sparse and its posterior is not**.
        """
    )
    peak_and_mass(page)
    page.code(peak_and_mass)
    page.section("Intervals, as the data run out").text(
        r"""
        A plug-in prediction takes the MAP as true, and its training residuals as the noise. The posterior predictive
        averages over all that is still in doubt:

        $$p(y_{\mathrm{new}} \mid y) = \int p(y_{\mathrm{new}} \mid w, \sigma)\, p(w, \sigma \mid y)\, dw\, d\sigma$$

        Its variance is the noise plus the variance of $f(x)$. The plug-in drops the second term, and underrates the
        first, because the fit has already chased some of the noise.
        """
    )
    shrinking_data(page)
    page.code(shrinking_data)
    page.section("Why not just call an optimiser?").text(
        r"""
        Two things go wrong. At a kink the gradient jumps, so a smooth optimiser dithers around 0 and stops short. And
        when the scale $s$ is learned, the prior's density at $w = 0$ is proportional to $s^{-p}$, which grows without
        bound as $s \to 0$. The joint peak is then a model that predicts nothing. bayesreg solves for the MAP exactly,
        at the posterior median of $\lambda$.
        """
    )
    general_optimiser(page)
    page.code(general_optimiser)
    return page.exercises(
        r"For the one-weight lasso, the MAP is 0 once $\lambda \ge |x^\top y|$. Find the scale where that starts, and "
        r"check it on the slider.",
        "Give the ridge `noise=54` in the second study. How much of the plug-in's shortfall remains?",
        "Start the last search from a scale of 15. Is the peak that it finds the highest one?",
    )


if __name__ == "__main__":
    br.Report.publish(build)
