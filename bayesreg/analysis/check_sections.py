"""The checks: residuals, ArviZ's plots, and the second run with NUTS."""

import pandas as pd

from bayesreg.analysis import figures, verdict
from bayesreg.analysis.computing import Analysis
from bayesreg.common.words import listing, literal, number
from bayesreg.pages.page import Report
from bayesreg.studies.checks import agrees


def checks(page: Report, found: Analysis) -> None:
    colour, first = figures.colours(found), next(iter(found.regressions))
    page.section("Checks")
    faults = [verdict.misfit(found, fault) for fault in found.misfits]
    none = (
        "There are too few rows, or too little noise, to check the residuals."
        if len(found.data.y) < 20 or found.first.noiseless
        else "No clear bend, skew, heavy tail or uneven noise."
    )
    page.findings(
        f"**The {first}'s residuals.** {' '.join(faults) or none}",
        verdict.unreliable_rows(found),
        verdict.sensitivity(found),
    )
    rows = f" It shows {figures.PLOTTED_ROWS:,} rows, picked at random." * (len(found.data.y) > figures.PLOTTED_ROWS)
    shapes = [fault.kind for fault in found.misfits if fault.kind in ("skew", "tails")]
    shape = (
        f"show {'skew' if shapes == ['skew'] else 'heavy tails'}, which its simulations cannot have"
        if shapes
        else "show no clear skew or heavy tail, so a gap in shape points to the trend or to the noise's spread"
    )
    page.figure(
        [figures.predictive_check(model, fit, colour[model]) for model, fit in found.fits.items()],
        "Posterior predictive check: the target's distribution among those of data sets simulated from the fit. "
        f"Where the black line leaves the bundle, the model misses something. The {first}'s residuals {shape}.{rows}",
    )
    scores = found.comparison.loo
    p_values = listing(
        [
            f"p {f'= {score.uniformity:.2f}' if score.uniformity >= 0.01 else '< 0.01'} for {literal(model)}"
            for model, score in scores.items()
        ]
    )
    off = [literal(model) for model, score in scores.items() if score.uniformity < 0.01]
    page.figure(
        [figures.loo_pit(model, score.independent_pit, colour[model]) for model, score in scores.items()],
        "LOO-PIT: where each target falls in its own leave-one-out prediction. A calibrated model stays near 0; a "
        "dip then a rise means that most intervals are too wide, and the reverse too narrow. ArviZ's test of "
        f"uniformity gives {p_values}: {f'a clear departure for {listing(off)}' if off else 'no clear departure'}.",
    )
    if len(found.fits) > 1:
        page.figure(
            figures.comparison(found),
            "Each model's leave-one-out log score (elpd), measured from the best. A gap counts only if it passes "
            f"4, and also {found.comparison.ranking.errors_to_lead} times its standard error. "
            f"{literal(found.comparison.verdict)}",
        )
    slow = [literal(model) for model, fit in found.fits.items() if not fit.convergence.ok]
    page.figure(
        [figures.ranks(model, fit) for model, fit in found.fits.items()],
        "Rank plots of each model's slowest-mixing variable. Chains that explore the same posterior stay near 0, "
        "and a p-value far below α says that they differ; picking the worst variable lowers it somewhat. By R-hat and "
        "ESS, "
        f"{f'{listing(slow)} did not converge' if slow else 'every model converged'}.",
    )
    table = pd.DataFrame.from_dict(
        {
            model: [
                fit.engine,
                f"{fit.convergence.r_hat:.3f}",
                f"{fit.convergence.ess_bulk:,.0f}",
                f"{fit.convergence.ess_tail:,.0f}",
                fit.convergence.divergences,
                f"{number(found.comparison.table.loc[model, 'elpd'], 4)} ± "
                f"{number(found.comparison.table.loc[model, 'se'], 2)}",
            ]
            for model, fit in found.fits.items()
        },
        orient="index",
        columns=["engine", "R-hat", "bulk ESS", "tail ESS", "divergences", "LOO elpd"],
    )
    own = " Your own model is judged on its predictions." * (len(found.fits) > len(found.regressions))
    page.table(
        table,
        "The worst value over the weights, noise and scale. R-hat should be below 1.01, and the effective sample "
        f"size (ESS) above 400.{own}",
    )


def nuts(page: Report, found: Analysis) -> None:
    page.text("### The same posterior from NUTS")
    if not found.nuts:
        page.text(f"The second run with NUTS is not shown: {literal(found.nuts_skipped)}.")
        return
    rows = {
        model: [
            f"{table['gap_in_sds'].abs().max():.3f}",
            f"{table['z'].abs().max():.1f}",
            f"{table['sd_ratio'].min():.2f} to {table['sd_ratio'].max():.2f}",
            {True: "agrees", False: "disagrees", None: "NUTS did not converge"}[agrees(table, convergence)],
        ]
        for model, (table, convergence) in found.nuts.items()
    }
    columns = ["largest gap in means, in sds", "in Monte Carlo errors", "ratio of sds", "verdict"]
    page.table(
        pd.DataFrame.from_dict(rows, orient="index", columns=columns),
        "The fits above come from engines that use the model's structure. The PyMC models were sampled again with "
        "nutpie's NUTS, and every weight, the noise and the scale compared.",
    )
