"""Why does a model that fits the data better predict worse?"""

import numpy as np
import xarray as xr
from numpy.polynomial.legendre import legvander

import bayesreg as br

ROWS, NOISE, DATASETS = 15, 0.3, 60
DEGREES = [1, 2, 3, 5, 7, 9, 11, 14, 18, 25, 40, 80]
LEAST_SQUARES = br.Regression(br.Ridge(lam=0), standardize=False)
WITH_PRIOR = br.Regression(br.Ridge(scale=0.5), noise=NOISE, standardize=False)
BLUE, ORANGE, INK, GREY = (br.COLORS[name] for name in ("posterior", "map", "truth", "noise"))


def polynomials(degree: int) -> br.Simulation:
    """The inputs are Legendre polynomials of x, which stay well behaved at any degree. The first is x itself."""
    return br.Simulation(
        truth=lambda X: np.sin(np.pi * X[:, 0]),
        inputs=lambda rng, n: legvander(rng.uniform(-1, 1, n), degree)[:, 1:],
        noise=NOISE,
    )


def study(regression: br.Regression, degree: int, n: int = ROWS) -> xr.Dataset:
    """Errors are medians over data sets: near interpolation, a few wild fits would swamp a mean."""
    problem = polynomials(degree)
    result = br.decompose(regression, problem, n=n, datasets=DATASETS, posterior=False, test_points=300)
    samples = (problem.sample(n, seed) for seed in range(DATASETS))
    training = [np.mean((regression.find_map(X, y).predict(X) - y) ** 2) for X, y in samples]
    x = result["x"] if degree == 1 else result["x"].isel(input=0)
    return result.assign(x=x, training=np.median(training), test=result["member_test_error"].median())


def rising_degree(page: br.Report, studies: dict[int, xr.Dataset]) -> None:
    degrees = [degree for degree in DEGREES if degree < ROWS]
    training, test = ([float(studies[degree][name]) for degree in degrees] for name in ("training", "test"))
    X, y = polynomials(1).sample(ROWS)

    def draw(degree: int) -> tuple[list, str]:
        result, at = studies[degree], degrees.index(degree)
        left = br.panel("Fits to 10 data sets", "x", "y", ylim=(-2.2, 2.2))
        left.plot(result["x"], result["member_fit"][1:10].T, color=GREY, linewidth=0.7, label="other data sets")
        left.plot(result["x"], result["member_fit"][0], color=ORANGE, label="fit to the dots")
        left.plot(result["x"], result["truth"], "--", color=INK, label="truth")
        left.plot(X, y, "o", color=ORANGE, markeredgecolor=INK, markersize=4)
        right = br.panel("Training and test error", "degree", "mean squared error", yscale="log", ylim=(3e-3, 300))
        right.plot(degrees, np.maximum(training, 1e-4), "o-", color=BLUE, markersize=3, label="training")
        right.plot(degrees, test, "o-", color=ORANGE, markersize=3, label="test")
        right.axhline(NOISE**2, color=INK, linestyle="--", linewidth=0.8, label="noise")
        right.axvline(degree, color=GREY, linewidth=5, alpha=0.4)
        return [left, right], f"Degree {degree}: training error {training[at]:.3f}, test error {test[at]:,.3f}."

    page.slider(
        "degree",
        degrees,
        draw,
        f"Least squares on {ROWS} points. Errors are medians over {DATASETS} data sets.",
        start=7,
    )
    page.findings(
        f"Test error is lowest at degree {degrees[np.argmin(test)]}: {min(test):.3f}, against a noise floor of "
        f"{NOISE**2:.2f}.",
        f"At degree {degrees[-1]} the training error is {training[-1]:.3f}, and the test error is {test[-1]:,.0f}.",
    )


def more_data(page: br.Report) -> None:
    sizes = [12, 15, 20, 30, 50, 100, 300, 1000]
    axes = br.panel("Learning curves", "rows", "test error", xscale="log", yscale="log", ylim=(0.07, 10))
    errors = {}
    for degree in (1, 3, 9):
        result = br.decompose(LEAST_SQUARES, polynomials(degree), n=sizes, datasets=DATASETS, posterior=False)
        errors[degree] = result["member_test_error"].median("dataset").values
        axes.plot(sizes, errors[degree], "o-", markersize=3, label=f"degree {degree}")
    axes.axhline(NOISE**2, color=INK, linestyle="--", linewidth=0.8, label="noise")
    page.figure(axes, "Median test error as the data grow. A model that is too simple levels off above the noise.")
    best = [min(errors, key=lambda degree: errors[degree][end]) for end in (0, -1)]
    page.findings(
        f"With {sizes[0]} rows, degree {best[0]} is the best of the three; with {sizes[-1]:,}, degree {best[1]}.",
        f"At {sizes[-1]:,} rows degree 1 still errs by {errors[1][-1]:.3f}, and degree 9 by {errors[9][-1]:.3f}.",
    )


def past_the_threshold(page: br.Report, plain: dict[int, xr.Dataset]) -> None:
    fits = {"no prior": plain, "Gaussian prior": {degree: study(WITH_PRIOR, degree) for degree in DEGREES}}
    errors = {name: [float(by_degree[degree]["test"]) for degree in DEGREES] for name, by_degree in fits.items()}
    X, y = polynomials(1).sample(ROWS)

    def draw(degree: int) -> tuple[list, str]:
        left = br.panel("One data set", "x", "y", ylim=(-2.2, 2.2))
        right = br.panel("Double descent", "degree", "test error", xscale="log", yscale="log")
        for name, colour in zip(fits, (ORANGE, BLUE), strict=True):
            result = fits[name][degree]
            left.plot(result["x"], result["member_fit"][0], color=colour, label=name)
            right.plot(DEGREES, errors[name], "o-", color=colour, markersize=3, label=name)
        left.plot(X, y, "o", color=INK, markersize=4, label="data")
        right.axvline(ROWS - 1, color=INK, linestyle=":", label="interpolation")
        right.axvline(degree, color=GREY, linewidth=5, alpha=0.4)
        without, with_prior = (values[DEGREES.index(degree)] for values in errors.values())
        return [left, right], f"Degree {degree}: test error {without:,.2f} without a prior, {with_prior:.2f} with one."

    page.slider("degree", DEGREES, draw, "Beyond the dotted line there are more weights than rows.", start=25)
    without, with_prior = errors.values()
    page.findings(
        f"Without a prior, test error peaks at degree {DEGREES[np.argmax(without)]} and is {without[-1]:.2f} at degree "
        f"{DEGREES[-1]}. The best small model reached {min(without):.2f}.",
        f"With a prior it never passes {max(with_prior):.2f}, at any degree.",
    )


def build() -> br.Report:
    page = br.Report("Overfitting", __doc__)
    plain = {degree: study(LEAST_SQUARES, degree) for degree in DEGREES}
    page.section("A better fit, a worse prediction").text(
        r"""
        We fit polynomials to a few noisy points from a sine. Each added degree gives the fit one more way to chase
        the noise. For least squares with $p$ weights that are enough to express the truth, at the training inputs,

        $$\mathbb{E}[\text{training error}] = \sigma^2 \left(1 - \frac{p}{n}\right), \qquad
        \mathbb{E}[\text{test error}] = \sigma^2 \left(1 + \frac{p}{n}\right)$$

        Every weight flatters the one by as much as it harms the other. Between the training inputs the harm is worse.
        """
    )
    rising_degree(page, plain)
    page.code(polynomials, study, rising_degree)
    page.section("More data, or a simpler model").text(
        "The damage goes with $p / n$, so there are two cures. A simpler model works at once, but it may never be able "
        "to express the truth. More data keeps the flexible model and tames it."
    )
    more_data(page)
    page.code(more_data)
    page.section("Past the interpolation threshold").text(
        r"""
        With as many weights as rows, exactly one curve passes through every point, and it is usually wild. With more,
        many curves do, and the solver picks the one with the smallest weights. That choice is itself a faint prior:

        $$w = \lim_{\lambda \to 0} \, (\Phi^\top \Phi + \lambda I)^{-1} \Phi^\top y$$

        A real Gaussian prior keeps $\lambda$ above 0.
        """
    )
    past_the_threshold(page, plain)
    page.code(past_the_threshold)
    return page.exercises(
        "Set `ROWS` to 26. Where do you expect the peak now?",
        "Set `NOISE` to 0.01. Does the best degree rise or fall, and why?",
        "Replace the prior's `scale=0.5` with 50. How much of the peak comes back?",
    )


if __name__ == "__main__":
    br.Report.publish(build)
