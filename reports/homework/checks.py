"""The homework's checks. Each prints that an answer is correct, or the first thing that is wrong with it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import arviz as az
import numpy as np
import pymc as pm
import pytensor
from scipy import stats

INTERCEPT_MEAN = 150
INTERCEPT_SD = 100
WIDTH_OF_S = 30


class Mistake(Exception):
    """What to tell the student."""


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise Mistake(otherwise)


def close(given: Any, wanted: Any) -> bool:
    """Answers that were rounded to three digits pass."""
    return bool(np.allclose(given, wanted, rtol=5e-3, atol=1e-9))


def reported(check: Callable[..., str]) -> Callable[..., None]:
    """Print a check's verdict. A traceback would only bury it."""

    @wraps(check)
    def report(*answers: Any) -> None:
        try:
            require(all(answer is not ... for answer in answers), "There is still a gap (...) to fill in.")
            print(f"Correct. {check(*answers)}")
        except Mistake as mistake:
            print(f"Not yet. {mistake}")

    return report


def numbers(name: str, answer: Any, shape: tuple[int, ...] = ()) -> Any:
    try:
        values = np.asarray(answer, dtype=float)
    except (TypeError, ValueError):
        raise Mistake(f"{name} should hold numbers, but it is a {type(answer).__name__}.") from None
    wanted = f"have the shape {shape}" if shape else "be a single number"
    require(values.shape == shape, f"{name} should {wanted}, but its shape is {values.shape}.")
    return values


def draws_of(tree: Any, group: str, name: str, maker: str) -> Any:
    require(group in getattr(tree, "children", ()), f"There are no {group} draws in your result: use pm.{maker}.")
    require(name in tree[group], f'There are no draws of "{name}": get the model right, and run this cell again.')
    return tree[group][name]


def require_share(name: str, answer: Any, hits: Any) -> float:
    """`answer` should be the share of `hits` that are true."""
    given = numbers(name, answer)
    share = float(np.mean(hits))
    if not abs(given - share) < 0.002:
        require(given != np.sum(hits), f"{name} is a count: divide it by how many there are in all.")
        require(given <= 1, f"{name} should be a share between 0 and 1, not a percentage or a count.")
        require(not close(given, 1 - share), f"{name} is the share of the opposite: turn the comparison round.")
        raise Mistake(f"{name} is not the share that was asked for. Compare every value, then average the results.")
    return share


def parameters(model: pm.Model, name: str, family: str, at: dict[str, Any]) -> list[Any]:
    """The centre and width of a variable's distribution, when the unknowns have the values in `at`."""
    variable = model[name]
    require(variable in model.basic_RVs, f'"{name}" should have a distribution of its own.')
    operation = variable.owner.op
    found = operation.name or type(operation).__name__
    require(found == family, f'"{name}" has a {found} distribution, but the formula gives it a {family} one.')
    unknowns = [model[unknown] for unknown in at]
    outputs = list(operation.dist_params(variable.owner))
    return pytensor.function(unknowns, outputs, mode="FAST_COMPILE", on_unused_input="ignore")(*at.values())


def require_width(name: str, given: Any, wanted: float) -> None:
    if close(given, wanted):
        return
    start = f'The width of "{name}" is {np.ravel(given)[0]:.4g}'
    require(not close(given, wanted**2), f"{start}, the square of what it should be. PyMC takes an sd, not a variance.")
    require(not close(given, wanted**0.5), f"{start}, the square root of what it should be.")
    inverted = close(given, 1 / wanted) or close(given, wanted**-2)
    require(not inverted, f"{start}, which is upside down. PyMC takes a width, not a precision or a rate.")
    require(not close(given, 1), f"{start}, which is PyMC's default: give it the formula's.")
    raise Mistake(f"{start}, which is not the formula's. Have you taken another variable's?")


def require_lam(answer: Any, sigma: float, prior: Any, penalty_at_1: float) -> None:
    """As a weight goes from 0 to 1, the penalty must rise as minus the log prior does, in the loss's units."""
    given = numbers("λ", answer)
    rise = (prior.logpdf(0) - prior.logpdf(1)) / penalty_at_1
    wanted = sigma**2 * rise
    if close(given, wanted):
        return
    require(not close(given, 1 / wanted), "λ is upside down: a wider prior should mean a weaker penalty.")
    require(not close(given, rise), "λ leaves out the noise: remember that everything was multiplied by σ².")
    require(not (close(given, wanted / 2) or close(given, wanted * 2)), "λ is off by a factor of 2: follow each ½.")
    raise Mistake("λ is not right. Write out minus the log of each density, and see which widths are squared in it.")


@dataclass
class Checker:
    """Holds the homework's data and settings. It has a method for each exercise."""

    X: Any
    y: Any
    X_new: Any
    y_new: Any
    sigma: float
    s: float
    b: float

    def _require_model(self, model: Any, priors: dict[str, tuple[str, float]]) -> None:
        """`priors` has the family and width of each unknown besides the intercept. Their product is the weights."""
        columns = self.X.shape[1]
        for name in ("intercept", *priors, "y"):
            require(name in model.named_vars, f'The model has no variable "{name}": fill its gap, or check its name.')
        require(model["y"] in model.observed_RVs, '"y" is not tied to the data: it needs observed=.')
        observed = model.rvs_to_values[model["y"]].eval(mode="FAST_COMPILE")
        require(np.array_equal(observed, self.y), "What is observed should be y, the training targets, as they are.")
        extra = {variable.name for variable in model.free_RVs} - {"intercept", *priors}
        require(not extra, f"The formula has no unknown called {', '.join(sorted(extra))}.")

        # Any values will do for trying the model out, as long as no two are alike.
        at: dict[str, Any] = {"intercept": 7.0}
        weights = np.ones(columns)
        for name in priors:
            at[name] = 3.0 if name == "s" else np.linspace(1.0, 2.0, columns)
            weights = weights * at[name]
        for name, value in at.items():
            shape = tuple(model[name].shape.eval(mode="FAST_COMPILE"))
            wanted = 'have an entry for each column: use dims="column"' if np.ndim(value) else "be a single number"
            require(shape == np.shape(value), f'"{name}" should {wanted}.')

        for name, (family, width) in ({"intercept": ("normal", INTERCEPT_SD)} | priors).items():
            centre, given = parameters(model, name, family, at)
            wanted_centre = INTERCEPT_MEAN if name == "intercept" else 0
            require(close(centre, wanted_centre), f'"{name}" should be centred on {wanted_centre}.')
            require_width(name, given, width)

        mean, given = parameters(model, "y", "normal", at)
        require(np.shape(mean) == self.y.shape, 'The mean of "y" needs one value a row: is it a matrix product (@)?')
        added = mean - self.X @ weights
        require(not close(added, 0), 'The mean of "y" leaves out the intercept.')
        if "s" in priors:
            require(not close(mean, at["intercept"] + self.X @ at["z"]), "The weights are z alone: s is never used.")
        require(close(added, at["intercept"]), 'The mean of "y" is not the formula\'s μ.')
        require_width("y", given, self.sigma)

    def _distance_from_map(self, w: Any) -> float:
        """How steep the ridge's log posterior is at `w`, as a share of how steep it is at zero."""
        slope = self.X.T @ (self.y - self.X @ w) / self.sigma**2 - w / self.s**2
        return float(np.linalg.norm(slope) / np.linalg.norm(self.X.T @ self.y / self.sigma**2))

    @reported
    def ridge(self, model: Any) -> str:
        self._require_model(model, {"w": ("normal", self.s)})
        return "That is the ridge."

    @reported
    def prior_predictive(self, prior: Any, share_negative: Any) -> str:
        invented = draws_of(prior, "prior_predictive", "y", "sample_prior_predictive").to_numpy()
        require(invented.size >= 1000 * len(self.y), "Take 1,000 draws.")
        share = require_share("share_negative", share_negative, invented < 0)
        return f"{share:.0%} of the invented values are negative."

    @reported
    def posterior(self, posterior: Any, chance_positive: Any) -> str:
        w = draws_of(posterior, "posterior", "w", "sample")
        require(w.sizes["chain"] >= 4, "Run 4 chains: comparing them is how a failed run is noticed.")
        require(w.sizes["draw"] >= 1000, "Take 1,000 draws in each chain.")
        require(az.rhat(w).max() < 1.02, "The chains disagree (r_hat is too high): give them more tuning steps.")
        require(
            self._distance_from_map(w.mean(("chain", "draw")).to_numpy()) < 0.1,
            "These draws are not from the ridge of exercise 1: get that right, and run this cell again.",
        )
        chance = require_share("chance_positive", chance_positive, w.sel(column="bmi").to_numpy() > 0)
        return f"The weight of bmi is positive with probability {chance:.2f}."

    @reported
    def ridge_map(self, lam: Any, w: Any) -> str:
        require_lam(lam, self.sigma, stats.norm(0, self.s), penalty_at_1=1 / 2)
        w = numbers("ridge_map", w, self.X.shape[1:])
        require(not close(w, np.linalg.lstsq(self.X, self.y)[0]), "Those weights are least squares: λ is not used.")
        require(
            self._distance_from_map(w) < 0.005,
            "λ is right, but the loss's gradient is not zero at those weights. Is λ added to the diagonal alone?",
        )
        return f"The ridge with λ = {float(lam):.3g} is the MAP."

    @reported
    def lasso(self, model: Any, lam: Any) -> str:
        self._require_model(model, {"w": ("laplace", self.b)})
        require_lam(lam, self.sigma, stats.laplace(0, self.b), penalty_at_1=1)
        return f"That is the lasso, with λ = {float(lam):.3g}."

    @reported
    def prediction(self, predicted: Any, ends: Any, coverage: Any) -> str:
        drawn = draws_of(predicted, "posterior_predictive", "y", "sample_posterior_predictive").to_numpy()
        require(drawn.shape[-1] == len(self.y_new), "Those are draws for the training rows: use the new ones.")
        lower, upper = numbers("ends", ends, (2, len(self.y_new)))
        below = np.mean(drawn < lower)
        above = np.mean(drawn > upper)
        require(
            abs(below - 0.05) < 0.005 and abs(above - 0.05) < 0.005,
            f"A 90% interval leaves 5% of the draws on each side. Yours leave {below:.1%} and {above:.1%}.",
        )
        share = require_share("coverage", coverage, (self.y_new >= lower) & (self.y_new <= upper))
        return f"The intervals catch {share:.0%} of the new patients."

    @reported
    def learned(self, model: Any) -> str:
        self._require_model(model, {"s": ("halfnormal", WIDTH_OF_S), "z": ("normal", 1)})
        return "This ridge learns its own strength."
