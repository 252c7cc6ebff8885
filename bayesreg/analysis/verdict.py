"""The findings in plain sentences, as Markdown. Each follows from the numbers of this run."""

from bayesreg.analysis.computing import PROB, Analysis
from bayesreg.common.words import count, listing, literal, name, number, percent
from bayesreg.fitting.fit import STAND_INS
from bayesreg.studies.checks import SENSITIVE, Misfit, agrees

ADVICE = {
    "curve": "The residuals bend along {where}, which the model misses: the bend explains {share} of them. "
    "Try `--basis spline:8`, or a larger one.",
    "uneven": "The noise is uneven: its sd varies {size}-fold along {where}, so intervals are too wide for some "
    "rows and too narrow for others. Try {log}`--model heteroscedastic`.",
    "skew": "The residuals are skewed (skewness {size}), which a Gaussian likelihood cannot follow. Try "
    "{log}`--model student_t`.",
    "tails": "The residuals have heavy tails (excess kurtosis {size}): a few rows pull hard on the fit. Try "
    "`--model student_t`.",
}


def trust(found: Analysis) -> tuple[bool, str]:
    failed = [
        f"{literal(model)}: {' and '.join(fit.convergence.faults)}"
        for model, fit in found.fits.items()
        if not fit.convergence.ok
    ]
    if failed:
        return (
            False,
            f"**The sampling has not converged, so do not rely on this report.** For {'; for '.join(failed)}. Run it "
            "again with more `--draws`.",
        )
    checked = {model: agrees(*result) for model, result in found.nuts.items()}
    if False in checked.values():
        apart = listing([literal(model) for model, agreed in checked.items() if agreed is False])
        return (
            False,
            f"**The sampling is in doubt:** the chains converged, but for {apart} a second run with NUTS disagrees.",
        )
    diagnostics = [fit.convergence for fit in found.fits.values()]
    r_hat, ess = max(d.r_hat for d in diagnostics), min(min(d.ess_bulk, d.ess_tail) for d in diagnostics)
    second = ", and a second run with NUTS agrees" if checked and all(checked.values()) else ""
    return (
        True,
        f"**The sampling can be trusted:** R-hat is at most {r_hat:.3f}, the effective sample size at least "
        f"{ess:,.0f}{second}.",
    )


def prediction(found: Analysis) -> str:
    headline, _, rest = found.comparison.verdict.partition(": ")
    sentence = f"**{literal(headline)}:** {literal(rest)}" if rest else literal(headline)
    best = found.comparison.table.index[0]
    held = found.held_out[best]
    errors = held.table.loc["posterior"]
    unseen = {"row": "unseen rows", "group": "new groups", "block": "later rows"}[found.comparison.ranking.unit]
    sentence += (
        f" On {unseen}, {literal(best)} is off by {number(errors['rmse'])} (root mean square), where the mean "
        f"alone is off by {number(held.baseline)}."
    )
    if held.known_group:
        sentence += f" In a group that it has seen, it is off by {number(errors['rmse_known_group'])}."
    return sentence


def strength(found: Analysis) -> str:
    shares, parts = [], []
    for model, learned in found.strengths.items():
        mode, (low, median, high) = found.regressions[model].map, map(number, learned.lam)
        shares.append(learned.effective_parameters / max(learned.directions, 1))
        part = (
            f"The {model} learned λ = {median} ({percent(PROB)} interval {low} to {high}), which leaves "
            f"{learned.effective_parameters:.1f} of {learned.directions:,} degrees of freedom"
        )
        if mode and found.regressions[model].estimator.prior.penalty.l1:
            zeros = int((mode.w == 0).sum())
            part += f"; its MAP sets {count(zeros, 'weight') if zeros else 'no weight'} to exactly 0"
        parts.append(f"{part}.")
    words = dict.fromkeys(
        "light" if share > 0.75 else "moderate" if share > 0.4 else "strong" for share in sorted(shares, reverse=True)
    )
    return f"**The learned penalty is {' to '.join(words)}.** {' '.join(parts)}"


def map_alone(found: Analysis) -> str:
    scored = {model: held for model, held in found.held_out.items() if "map" in held.rows}
    without = [
        f" The {literal(model)} model has no MAP: {fit.no_map_reason}."
        for model, fit in found.fits.items()
        if not fit.map
    ]
    if not scored:
        return f"**There is no MAP to compare with.**{''.join(without)}"
    misled = [model for model, held in scored.items() if held.map_misleads]
    model = min(misled or scored, key=lambda model: scored[model].coverage("map", PROB))
    table = scored[model].table
    plug_in, posterior = (percent(table.loc[method, "coverage"]) for method in ("map", "posterior"))
    figures = (
        f"The {literal(model)} MAP's {percent(PROB)} intervals cover {plug_in} of unseen rows, and the posterior's "
        f"{posterior}"
    )
    if misled:
        scores = " against ".join(number(table.loc[method, "log_score"]) for method in ("map", "posterior"))
        text = f"**The MAP alone would mislead here.** {figures}; the log score per row is {scores}."
    elif table.loc["map", "coverage"] < PROB - 0.1:
        text = f"**The MAP alone may mislead here,** though the rows are too few to be sure. {figures}."
    else:
        text = f"**For prediction, the MAP alone is not clearly worse here.** {figures}."
    if any(fit.map and (fit.map.w == 0).any() for fit in found.regressions.values()):
        text += " A zero in a MAP does not show that an effect is absent: read its interval."
    return text + "".join(without)


def misfit(found: Analysis, fault: Misfit) -> str:
    loggable = found.data.y.min() > 0 and not found.data.logged and (fault.kind != "skew" or fault.size > 0)
    where = "the fitted values" if fault.column is None else name(fault.column)
    return ADVICE[fault.kind].format(
        where=where, size=number(fault.size, 2), share=percent(fault.size), log="`--log-target` or " * int(loggable)
    )


def sensitivity(found: Analysis) -> str:
    parts = []
    for model, table in found.sensitivity.items():
        weights = table[table.index.str.startswith("w[")]
        moved = [name(label[2:-1]) for label in weights.index[weights["prior"] > SENSITIVE]]
        others = [
            {"scale": "the prior's scale", "sigma": "the noise sd"}.get(label, label)
            for label in table.index[table["prior"] > SENSITIVE]
            if label not in weights.index
        ]
        text = (
            f"for the {model}, {f'the weights of {listing(moved, 4)} move' if moved else 'no weight moves'} "
            f"noticeably (largest {weights['prior'].max():.3f})"
        )
        parts.append(
            text
            + (
                f", {'and so' if moved else 'but'} {listing(others)} {'does' if len(others) == 1 else 'do'}"
                if others
                else ""
            )
        )
    return (
        "**How much the prior drives the result.** When the top-level priors are strengthened or weakened "
        f"(power-scaling; above {SENSITIVE} is noticeable), {'; '.join(parts)}."
    )


def unreliable_rows(found: Analysis) -> str:
    score = next(iter(found.comparison.loo.values()))
    if found.comparison.ranking.unit != "row":
        how = "whole groups were left out" if found.data.groups is not None else "later rows were forecast"
        return f"**The rows are not independent,** so to compare the models {how}."
    if not score.refits:
        return "**LOO is reliable for every row scored:** no Pareto k is too high."
    exact = score.refits == len(score.unreliable)
    how = (
        "exactly, by refitting without each"
        if exact
        else f"by refitting without them, in {score.refits} groups to save time"
    )
    return (
        f"**LOO's shortcut is unreliable for {count(len(score.unreliable), 'row')}** with much sway over the fit: "
        f"{found.comparison.refitted}. Such rows were scored {how}."
    )


def sentences(found: Analysis) -> tuple[bool, list[str]]:
    """Whether all is well, and the verdict. Anything that undermines the rest comes first."""
    trusted, first = trust(found)
    lines = [first, prediction(found), strength(found), map_alone(found)]
    if stand_in := found.first.info["stand_in"]:
        lines.insert(int(not trusted), "**{}:** {}".format(*STAND_INS[stand_in].split(": ", 1)))
    if found.misfits:
        kinds = {"curve": "a bend in the trend", "uneven": "uneven noise", "skew": "skew", "tails": "heavy tails"}
        missed = listing([kinds[fault.kind] for fault in found.misfits])
        lines.append(
            f"**The {next(iter(found.regressions))}'s residuals show {missed}.** The checks below say what to try."
        )
    choices = [literal(choice) for choice in found.data.choices]
    lines = choices + lines if trusted else [lines[0], *choices, *lines[1:]]
    return trusted and not stand_in and not found.data.suspects, lines
