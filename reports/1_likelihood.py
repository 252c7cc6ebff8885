"""Why do we minimise squared error, and when should we not?"""

import logging
import warnings

import numpy as np
import nutpie
import pymc as pm
import xarray as xr
from scipy import stats

import bayesreg as br
from bayesreg.models import heteroscedastic_model, multioutput_model

SIGMA = 0.5
CORRELATION = 0.8
BLUE, ORANGE, INK = br.COLORS["posterior"], br.COLORS["map"], br.COLORS["data"]
logging.getLogger("pymc").setLevel(logging.WARNING)
warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")  # nutpie does not use that backend


def sample(model: pm.Model) -> xr.DataTree:
    compiled = nutpie.compile_pymc_model(model)
    return nutpie.sample(compiled, draws=500, chains=2, seed=1, target_accept=0.95, progress_bar=False)


def squared_error(page: br.Report) -> None:
    x, y = br.Simulation(lambda X: 1.5 * X[:, 0], np.linspace(-1, 1, 15), SIGMA).sample(seed=1)
    x, slopes = x[:, 0], np.linspace(0, 3, 13)
    loss = np.array([np.sum((y - slope * x) ** 2) / (2 * SIGMA**2) for slope in slopes])
    surprise = np.array([-stats.norm(slope * x, SIGMA).logpdf(y).sum() for slope in slopes])

    def draw(slope: float) -> tuple[list, str]:
        at = int(np.searchsorted(slopes, slope))
        left = br.panel("A line and its residuals", "x", "y", ylim=(-3.2, 3.2))
        left.vlines(x, slope * x, y, color=ORANGE, linewidth=1, label="residuals")
        left.plot(x, slope * x, color=BLUE, label="line")
        left.plot(x, y, "o", color=INK, markersize=4, label="data")
        right = br.panel("Two ways to score it", "slope", "score (lower is better)")
        right.plot(slopes, surprise, color=BLUE, label="−log likelihood")
        right.plot(slopes, loss, color=ORANGE, label="RSS / 2σ²")
        right.plot([slope] * 2, [surprise[at], loss[at]], "o:", color=INK, label="this line")
        return [left, right], f"−log likelihood {surprise[at]:.2f}, RSS / 2σ² {loss[at]:.2f}."

    page.slider("slope", slopes, draw, "Tilt the line. The two scores rise and fall together, a fixed distance apart.")
    gaps = surprise - loss
    page.findings(
        f"At every slope the two scores differ by {gaps.mean():.3f}, give or take {np.ptp(gaps):.0e}. "
        f"The formula's constant is {len(x) * np.log(SIGMA * np.sqrt(2 * np.pi)):.3f}.",
        f"So the likeliest slope here, {slopes[surprise.argmin()]:g}, is the least-squares one, "
        f"{slopes[loss.argmin()]:g}.",
    )


def uneven_noise(page: br.Report) -> None:
    problem = br.Simulation(
        truth=lambda X: np.sin(2 * np.pi * X[:, 0]),
        inputs=lambda rng, n: np.sort(rng.uniform(size=(n, 1)), axis=0),
        noise=lambda X: 0.1 * np.exp(2.3 * X[:, 0]),
    )
    (x, y), (x_new, y_new) = problem.sample(200, seed=1), problem.sample(1000, seed=2)
    regression = br.Regression(br.Ridge(), br.Spline(7))
    constant = regression.fit(x, y).predict(x_new)[["lower", "upper"]].to_numpy().T

    model = heteroscedastic_model(x, y, basis=regression.basis)
    idata = sample(model)
    with model:
        pm.set_data({"X": regression.design(x, y).transform(x_new)})
        draws = pm.sample_posterior_predictive(idata, predictions=True, random_seed=1, progressbar=False)
    varying = draws.predictions["y"].quantile([0.05, 0.95], ["chain", "draw"]).values

    panels, findings = [], []
    for title, (lower, upper) in {"One σ for all rows": constant, "σ(x), learned": varying}.items():
        axes = br.panel(title, "x", "y", ylim=(-4, 2.5))
        axes.fill_between(x_new[:, 0], lower, upper, color=BLUE, alpha=0.25, linewidth=0, label="90% predictive band")
        axes.plot(x, y, ".", color=INK, markersize=4, label="data")
        inside = (lower < y_new) & (y_new < upper)
        quiet, noisy = (third.mean() for third in np.array_split(inside, 3)[::2])
        findings.append(
            f"**{title}:** the band holds {quiet:.0%} of new rows in the quiet third, {noisy:.0%} in the noisy."
        )
        panels.append(axes)
    page.figure(
        panels,
        "The same data, with the noise held constant and with it free to vary. A band should hold 90% everywhere.",
    )
    page.findings(*findings)


def correlated_outputs(page: br.Report) -> None:
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, (150, 1))
    Y = x * [2, -1] + rng.multivariate_normal([0, 0], SIGMA**2 * np.array([[1, CORRELATION], [CORRELATION, 1]]), len(x))
    posterior = sample(multioutput_model(x, Y)).posterior
    residuals = Y - posterior["mu"].mean(["chain", "draw"]).values
    draws = posterior["corr"].values[..., 0, 1].ravel()
    sds, correlation = posterior["sigma"].mean(["chain", "draw"]).values, draws.mean()

    left = br.panel("Each row's two residuals", "residual of output 1", "residual of output 2")
    left.plot(*residuals.T, ".", color=INK, markersize=4, label="rows")
    angle, scores = np.linspace(0, 2 * np.pi, 100), []
    for rho, colour, label in ((0, ORANGE, "diagonal Σ"), (correlation, BLUE, "learned Σ")):
        covariance = np.outer(sds, sds) * [[1, rho], [rho, 1]]
        circle = np.sqrt(stats.chi2(2).ppf(0.9)) * np.array([np.cos(angle), np.sin(angle)])
        left.plot(*(np.linalg.cholesky(covariance) @ circle), color=colour, label=label)
        scores.append(stats.multivariate_normal(cov=covariance).logpdf(residuals).mean())
    right = br.panel("Their correlation", "correlation", "posterior density")
    right.hist(draws, bins=30, density=True, color=BLUE, alpha=0.6, label="posterior")
    right.axvline(CORRELATION, color=INK, linestyle="--", label="truth")
    page.figure([left, right], "Each ellipse should hold 90% of rows. The diagonal one wastes room where no row falls.")
    low, high = np.quantile(draws, [0.05, 0.95])
    page.findings(
        f"The posterior puts the correlation between {low:.2f} and {high:.2f} (90%); the truth is {CORRELATION}.",
        f"Using it changes the log likelihood by {scores[1] - scores[0]:+.2f} a row.",
    )


def build() -> br.Report:
    page = br.Report("The likelihood", __doc__)
    page.section("Squared error is a Gaussian in disguise").text(
        r"""
        Say that each target is the function's value plus Gaussian noise, and that rows are independent. The
        probability of the data is a product over rows, so its negative log is a sum:

        $$y_i \sim \mathrm{Normal}(f(x_i), \sigma)$$

        $$-\log p(y \mid f) = \frac{1}{2\sigma^2} \sum_i (y_i - f(x_i))^2 + n \log(\sigma \sqrt{2\pi})$$

        The last term does not involve $f$. Making the data likely therefore means making the loss $+\mathrm{RSS}/2$
        small, where RSS is the residual sum of squares. Choosing that loss is choosing this model of the noise.
        """
    )
    squared_error(page)
    page.code(squared_error)
    page.section("Noise that varies with x").text(
        r"""
        Independent rows need not be equally noisy. In general a row is $y \sim \mathrm{Normal}(f(x), \Sigma(x))$, and
        with one output its negative log is, up to a constant,

        $$\frac{(y - f(x))^2}{2\sigma(x)^2} + \log \sigma(x)$$

        Noisy rows now count for less. The second term stops the model from calling every row noisy.
        """
    )
    uneven_noise(page)
    page.code(uneven_noise, sample)
    page.section("Outputs that err together").text(
        r"""
        With several outputs, $\Sigma$ is a matrix, and a row with residual vector $r$ costs

        $$\tfrac{1}{2}\, r^\top \Sigma^{-1} r + \tfrac{1}{2} \log \det \Sigma$$

        Adding up each output's squared error assumes that $\Sigma$ is a multiple of $I$. **Independent rows do not
        imply that**: independence is between rows, and $\Sigma$ is about the outputs within one. Here $\Sigma$ is
        learned, with an LKJ prior on its correlations.
        """
    )
    correlated_outputs(page)
    page.code(correlated_outputs)
    return page.exercises(
        "Double `SIGMA`. Which moves: the best slope, or the sharpness of the minimum? What does that say about "
        "certainty?",
        "Work out the negative log likelihood for Laplace noise. Which loss is it, and why do outliers trouble it "
        "less?",
        "Set `CORRELATION` to 0. Predict the gain in log likelihood before you run it.",
    )


if __name__ == "__main__":
    br.Report.publish(build)
