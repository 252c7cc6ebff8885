"""The folded section of checks: on the best model's assumptions, and on the sampling."""

from typing import NamedTuple

import pandas as pd

from bayesreg.analysis.findings import Addition, Findings, Model
from bayesreg.analysis.writing import score_figures
from bayesreg.analysis.writing.phrases import FEATURES, names_of
from bayesreg.analysis.writing.sheet import Sheet
from bayesreg.common.words import listing, literal, name, number, percent
from bayesreg.studies.checks import SENSITIVE
from bayesreg.studies.misfits import Misfit, can_check


class Fault(NamedTuple):
    """How a kind of misfit is told, and what would mend it."""

    short: str
    sentence: str
    remedy: Addition
    flag: str


FAULTS = {
    "curve": Fault(
        "a bend", "The residuals bend along {where}, which explains {share} of them.", Addition.FLEXIBLE, "--smooth"
    ),
    "slopes": Fault(
        "slopes that differ by group",
        "The slope of {where} differs between groups, which explains {share} of the residuals.",
        Addition.SLOPES,
        "--interact GROUP:COLUMN",
    ),
    "uneven": Fault(
        "uneven noise",
        "The noise is uneven: its sd varies {size}-fold along {where}.",
        Addition.VARYING,
        "--noise varying",
    ),
    "skew": Fault("skew", "The residuals are skewed (skewness {size}).", Addition.LOG, "--log-target"),
    "tails": Fault(
        "heavy tails",
        "The residuals have heavy tails (excess kurtosis {size}).",
        Addition.STUDENT_T,
        "--noise student-t",
    ),
}
OVERCONFIDENT = 1.25


def remaining_faults(found: Findings) -> list[str]:
    """A line for the first screen, where the best model still misses something."""
    kinds = dict.fromkeys(FAULTS[fault.kind].short for fault in found.best.misfits or [])
    if not kinds:
        return []
    faults = listing(list(kinds))
    return [f"The best model's errors still show {faults}, so take a single row's interval as rough. [Checks](#checks)"]


def checks(page: Sheet, found: Findings) -> None:
    best = found.best
    calibration = found.calibration
    page.section("Checks", anchor="checks", folded=True)
    faults = " ".join(_fault(fault, found) for fault in best.misfits or [])
    if not faults:
        faults = "No clear bend, skew, heavy tail or uneven noise."
        if not can_check(best.fit):
            faults = "There are too few rows, or too little noise, to check them."
    lines = [f"**The residuals of {literal(best.name)}.** {faults}", _sensitivity(best), _standard_errors(found)]
    page.findings(*filter(None, [*lines, _loo(found)]))

    p_value = calibration.pit_p_value
    uniform = "p < 0.01: a clear departure" if p_value < 0.01 else f"p = {p_value:.2f}: no clear departure"
    simulated = score_figures.simulated_targets(calibration, best.fit.data.response, best.fit.predictive.discrete)
    page.panels(
        {"simulated targets": simulated, "pit": score_figures.pit(calibration)},
        f"First, the target among targets simulated from {literal(best.name)}: where the black line leaves the bundle, "
        "the model misses something. Second, where each held-out target fell in its own prediction. A calibrated model "
        "stays near 0; a dip and then a rise means that intervals are too wide, and the reverse too narrow. ArviZ's "
        f"test gives {uniform}.",
    )
    page.heading("The sampling")
    page.panels(
        {"ranks": score_figures.ranks(calibration)},
        f"The variable of {literal(best.name)} that mixes most slowly. Chains that explore the same posterior stay "
        "near 0.",
    )
    page.table(
        pd.DataFrame({model.name: _sampling(model) for model in found.models}).T,
        "The worst value over each model's variables. R-hat compares the chains, and should be below 1.01. The "
        "effective sample size (ESS) is what the draws are worth in independent ones, and should be above 400.",
    )


def _fault(fault: Misfit, found: Findings) -> str:
    kind = FAULTS[fault.kind]
    where = "the fitted values" if fault.column is None else name(fault.column)
    text = kind.sentence.format(where=where, size=number(fault.size, 2), share=percent(fault.size))
    remedy = kind.remedy
    best = found.best
    if found.data.binary or remedy in best.additions:
        return text
    if remedy is Addition.LOG and (fault.size < 0 or best.fit.data.logged or found.data.y.min() <= 0):
        return text
    if any(remedy in model.additions for model in found.models):
        return f"{text} A model with {FEATURES[remedy]} was tried, and was not clearly better."
    return text if _has(best, remedy) else f"{text} Try `{kind.flag}`."


def _has(model: Model, addition: Addition) -> bool:
    """Whether the user's own options have already given it to the model."""
    if model.regression is None:
        return False
    recipe = model.regression.estimator
    return recipe.smooth is True if addition is Addition.FLEXIBLE else recipe.noise_model.name == addition


def _sensitivity(model: Model) -> str:
    table = model.sensitivity
    if table is None:
        return ""
    weights = table[table["feature"] != ""]
    moved = weights["feature"][weights["prior"] > SENSITIVE].tolist()
    what = f"the weights of {names_of(moved, 4)} move" if moved else "no weight moves"
    return (
        f"**The prior's sway.** When the priors on the scales are strengthened or weakened, {what} noticeably "
        f"(by power-scaling, at most {weights['prior'].max():.3f}, where {SENSITIVE} is noticeable)."
    )


def _standard_errors(found: Findings) -> str:
    table = found.best.coefficients
    if table is None:
        return ""
    largest = table[table["column"].isin(found.importance.index[:20]) & table["kind"].isin(["slope", "level"])]
    ratios = (largest["frequentist_se"] / largest["sd"]).dropna()
    if ratios.empty:
        return ""
    above = ratios.index[ratios > OVERCONFIDENT].tolist()
    verdict = f"So the intervals of {names_of(above, 4)} may be too narrow." if above else "None is clearly too narrow."
    return (
        "**The coefficients' intervals.** Frequentist standard errors, which trust neither the prior nor the noise "
        f"model, are {ratios.min():.2f} to {ratios.max():.2f} times the posterior sds. {verdict}"
    )


def _loo(found: Findings) -> str:
    comparison = found.comparison
    if comparison is None:
        return ""
    other_splits = found.best.held_out.folds < len(found.studied.y)
    second_opinion = literal(comparison.verdict) if len(comparison.loo) > 1 and other_splits else ""
    refitted = ""
    if comparison.refitted and comparison.ranking.unit == "row":
        refitted = f"Rows with much sway over the fit were scored by refitting: {literal(comparison.refitted)}."
    if second_opinion:
        return f"**A second opinion, from other splits of the rows.** {second_opinion} {refitted}"
    return f"**Leaving out one row at a time.** {refitted}" if refitted else ""


def _sampling(model: Model) -> dict[str, str]:
    convergence = model.fit.convergence
    return {
        "engine": model.fit.engine,
        "R-hat": f"{convergence.r_hat:.3f}",
        "bulk ESS": f"{convergence.ess_bulk:,.0f}",
        "tail ESS": f"{convergence.ess_tail:,.0f}",
        "divergences": f"{convergence.divergences:,}",
    }


def nuts(page: Sheet, found: Findings) -> None:
    rows = {}
    for model in found.priors:
        if model.nuts:
            table = model.nuts.variables
            rows[model.name] = {
                "largest gap in means, in sds": f"{table['gap_in_sds'].abs().max():.3f}",
                "in Monte Carlo errors": f"{table['z'].abs().max():.1f}",
                "ratio of sds": f"{table['sd_ratio'].min():.2f} to {table['sd_ratio'].max():.2f}",
                "verdict": {True: "agrees", False: "disagrees", None: "NUTS did not converge"}[model.nuts.agrees],
            }
    if not rows:
        page.text(f"There was no second run with NUTS: {literal(found.nuts_skipped)}.")
        return
    page.table(
        pd.DataFrame(rows).T,
        "The fits come from samplers that use the model's structure. The PyMC models were sampled again with NUTS, a "
        "general sampler, and every weight, the noise and the scale were compared.",
    )
