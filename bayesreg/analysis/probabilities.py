"""The report on a target of 0 and 1, for which no Gaussian regression is fitted."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesreg.analysis import figures, verdict
from bayesreg.analysis.computing import PROB, Analysis
from bayesreg.analysis.figures import LEVEL
from bayesreg.common.words import count, listing, literal, name, number, percent
from bayesreg.pages.page import Report
from bayesreg.pages.style import COLORS, GREY, panel

SHOWN_COEFFICIENTS = 20
ROWS_IN_A_BIN = 20


def sentences(found: Analysis) -> tuple[bool, list[str]]:
    """Whether all is well, and the verdict."""
    data = found.data
    trusted, trust = verdict.trust(found)
    kind = (
        f"**The target holds only 0 and 1, so the logistic model is fitted** in place of the Gaussian ones. It gives "
        f"the probability that {name(data.target)} is 1, as it is in {percent(data.y.mean())} of the rows."
    )
    if data.groups is not None or data.time is not None:
        kind += " It takes the rows as independent, which they are not: its intervals are too narrow."
    lines = [kind, *map(literal, data.choices)]
    lines.insert(len(lines) if trusted else 0, trust)
    lines.append(verdict.prediction(found))
    return trusted and not data.suspects, lines


def sections(page: Report, found: Analysis, source: str) -> None:
    data = found.data
    page.section("Data and model")
    predictors = listing([name(column.name) for column in data.predictors], 20)
    page.text(
        rf"""
        {count(len(data.y), "row")} of {literal(source)}. The target is {name(data.target)}, and it is predicted from
        {predictors}. The logistic model is a ridge on the log odds, whose scale $s$ is learned:

        $$y_i \sim \mathrm{{Bernoulli}}(p_i), \qquad \log \frac{{p_i}}{{1 - p_i}} = b + \phi(x_i) \cdot w, \qquad
        w_j \sim \mathrm{{Normal}}(0, s)$$
        """
    )

    page.section("Coefficients")
    for model, fit in found.with_coefficients.items():
        table = fit.coefficients(PROB)
        surest = (table["mean"] / table["sd"]).abs().nlargest(SHOWN_COEFFICIENTS).index
        shown = table[table.index.isin(surest)]
        interval = shown["lower"].map(number) + " to " + shown["upper"].map(number)
        scale = "the log odds of a 1" if model == "logistic" else "the model's linear predictor"
        rest = f" These are the {len(shown)} surest; coefficients.csv has them all." if len(shown) < len(table) else ""
        page.table(
            pd.DataFrame({"mean": shown["mean"].map(number), f"{LEVEL} interval": interval}).rename_axis(model),
            f"The change in {scale} for one unit of the column, with the others held fixed. These are associations, "
            f"not causes.{rest}",
        )

    page.section("Unseen rows")
    page.figure(
        [_reliability(found, model) for model in found.fits],
        "The probabilities that were given to rows held out of the fit, sorted into bins, against the share of those "
        "rows that are 1. Honest probabilities lie on the diagonal; a bar is two standard errors each way.",
    )
    scores = {
        model: {
            "error (RMSE)": held_out.table.loc["posterior", "rmse"],
            "log score": held_out.table.loc["posterior", "log_score"],
            "ensemble variance": found.ensembles[model]["variance"].item(),
            "posterior variance": found.ensembles[model]["posterior_variance"].item(),
        }
        for model, held_out in found.held_out.items()
    }
    page.table(
        pd.DataFrame(scores).T,
        "The error is that of the probability against the 0 or 1, and the log score is the mean log probability given "
        "to what happened. The ensemble's variance is how much a probability changes between resamples of the table, "
        "and the posterior's is the doubt that one fit leaves about it.",
    )

    page.section("Checks")
    page.figure(
        [figures.ranks(model, fit) for model, fit in found.fits.items()],
        "Rank plots of the prediction that mixes most slowly. Chains that explore the same posterior stay near 0.",
    )


def _reliability(found: Analysis, model: str) -> Axes:
    errors = found.held_out[model].rows["posterior"]["error"].to_numpy()
    outcomes = (errors > 0).astype(float)  # an error is the 0 or 1, less a probability
    predicted = outcomes - errors
    bins = np.array_split(np.argsort(predicted), np.clip(len(errors) // ROWS_IN_A_BIN, 2, 10))
    promised = np.array([predicted[rows].mean() for rows in bins])
    happened = np.array([outcomes[rows].mean() for rows in bins])
    margin = 2 * np.sqrt(promised * (1 - promised) / [len(rows) for rows in bins])

    axes = panel(model, "predicted probability", "share of rows that are 1")
    top = max(promised.max(), happened.max())
    axes.plot([0, top], [0, top], "--", color=GREY, label="perfect calibration")
    axes.vlines(promised, np.maximum(happened - margin, 0), np.minimum(happened + margin, 1), color=COLORS["posterior"])
    axes.plot(promised, happened, "o", color=COLORS["posterior"], label="unseen rows")
    return axes
