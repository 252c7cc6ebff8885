"""The two contrasts: MAP against posterior, and ensemble against posterior."""

import numpy as np
import pandas as pd

from bayesreg.analysis import figures
from bayesreg.analysis.computing import PROB, Analysis
from bayesreg.analysis.figures import LEVEL
from bayesreg.common.words import listing, literal, name, number, percent
from bayesreg.pages.page import Report


def _sampled(found: Analysis) -> str:
    total = len(found.data.y)
    if found.study_rows == total:
        return ""
    how = "picked at random" if found.data.time is None else "the latest"
    return f" This study uses {found.study_rows:,} of the {total:,} rows, {how}."


def held_out(page: Report, found: Analysis) -> None:
    page.section("MAP against posterior")
    folds = next(iter(found.held_out.values())).folds
    page.text(
        f"""
        A plug-in prediction treats the MAP as the truth, and its training residuals as the noise. The posterior
        predictive averages over every plausible set of weights and noise level. Both are scored here by {folds}-fold
        cross-validation, with scaling, fills and λ learned anew in each fold.{_sampled(found)}
        """
    )
    labels = {"map": "MAP plug-in", "posterior": "posterior predictive"}
    table = pd.concat({model: held.table for model, held in found.held_out.items()})
    table.index = pd.Index([f"{model}, {labels[method]}" for model, method in table.index])
    table["coverage"] = table["coverage"].map("{:.1%}".format)
    table["log_score"] = table["log_score"].map(lambda score: number(score, 4))
    titles = {
        "rmse": "error (RMSE)",
        "log_score": "log score",
        "width": f"{LEVEL} width",
        "coverage": f"{LEVEL} coverage",
        "rmse_known_group": "RMSE in a known group",
    }
    discrete = any(fit.predictive.discrete for fit in found.fits.values())
    page.table(
        table.rename(columns=titles),
        f"In the units of {name(found.data.target)}. The log score is the mean log "
        f"{'probability' if discrete else 'density'} given to an unseen target: higher is better, and it punishes "
        "overconfidence.",
    )
    short = []
    for model, held in found.held_out.items():
        floor = held.chance_band(np.array(PROB))[0]
        short += [
            f"the {literal(model)} {labels[method]}" for method in held.rows if held.coverage(method, PROB) < floor
        ]
    page.figure(
        [figures.calibration(model, held) for model, held in found.held_out.items()],
        "How often intervals held the unseen target, against how often they promised to. A line in the grey band "
        f"keeps its promise, up to chance; below it, the intervals are too narrow. At {LEVEL}, "
        f"{f'these fall short: {listing(short)}' if short else 'none falls short'}.",
    )


def ensemble(page: Report, found: Analysis) -> None:
    target, learned = found.data.response, next(iter(found.strengths.values()))
    page.section("Ensemble against posterior")
    page.text(
        f"""
        "How sure?" has two answers. The **ensemble's variance** is how much a prediction changes from one data set to
        the next; {learned.along_lam.attrs["datasets"]} bootstrap resamples stand in for those data sets, each scored
        on the rows that it left out. The **posterior's variance** is the doubt that one data set leaves about the
        regression function.{_sampled(found)}

        Test error is bias² + noise + variance. **A real table cannot separate bias from noise**, because the true
        function is unknown, so they are shown as one sum. A resample holds only about 63% of the distinct rows, so
        its errors run higher than the cross-validated ones above.
        """
    )
    for model, strength in found.strengths.items():
        study = strength.along_lam
        same = " Under a Gaussian prior the MAP is the posterior mean, so their lines coincide."
        same *= found.regressions[model].estimator.prior.gaussian
        ends = study["variance"].values[0]
        if ends[-1] > 1.5 * ends.min():
            same += " The variance rises again on the right, where a fit is little more than its resample's mean."
        near = study.isel(lam=int(np.abs(np.log(study["lam"].values / strength.lam[1])).argmin()), estimator=0)
        page.figure(
            [figures.variances(model, strength, target), figures.errors(model, strength, target)],
            f"The {model} along λ; ribbons are ± 1 Monte Carlo standard error. A stronger penalty tends to steady the "
            "fits "
            "(first panel) at a cost in bias (second panel, where the gap between the lines is the variance). At λ = "
            f"{number(near['lam'])}, the nearest to the learned value, the ensemble's variance is "
            f"{number(near['variance'])}, the posterior's is {number(near['posterior_variance'])}, and bias² + noise "
            f"is {number(near['bias2_plus_noise'])}.{same}",
        )
    titles = {
        "bias2_plus_noise": "bias² + noise",
        "variance": "ensemble variance",
        "test_error": "test error",
        "posterior_variance": "posterior variance",
    }
    table = pd.DataFrame(
        {
            title: {
                model: f"{number(study[key])} ± {number(study[f'{key}_se'], 2)}"
                for model, study in found.ensembles.items()
            }
            for key, title in titles.items()
        }
    )
    table[f"{LEVEL} coverage"] = [percent(study["coverage"]) for study in found.ensembles.values()]
    table["resamples"] = [study.attrs["datasets"] for study in found.ensembles.values()]
    page.table(
        table,
        "The posterior mean, with the strength learned anew on each resample, ± 1 Monte Carlo standard error. "
        "Coverage is of the rows left out, by the posterior predictive.",
    )

    cells = {}
    for model, strength in found.strengths.items():
        if strength.choice and strength.map_errors is not None:
            picks = strength.choice.against(strength.map_errors).rename(index={"ensemble": "the ensemble's best"})
            cells[model, "λ"], cells[model, "extra test error"] = picks["lam"], picks["excess"].map("{:.1%}".format)
    if cells:
        page.text("### What one data set can tell")
        page.table(
            pd.DataFrame(cells).rename_axis("picked by"),
            "Four ways to pick λ from this one table, and how much test error each pick adds, by the ensemble, over "
            "its best. Picks far apart cost little where the error curve is flat.",
        )

    page.text(
        """
        ### Posterior sd beside frequentist standard error

        The standard error says how far a posterior mean would move between data sets; it comes from this one fit, by
        the infinitesimal jackknife. Where it is **smaller** than the posterior sd, the prior is holding the estimate
        steady, which does not make it right, or the rows that bear on it are few or quiet. Where it is **larger**, the
        likelihood is missing something, such as uneven noise, and the posterior interval is too narrow.
        """
    )
    rows = found.shown_names
    ratios = pd.DataFrame(
        {model: table["frequentist_se"] / table["posterior_sd"] for model, table in found.errors.items()}
    ).loc[rows]
    above = [name(label) for label in ratios.index[ratios.max(axis=1) > 1.25]]
    page.figure(
        figures.error_ratios(found),
        "Left of the line the estimate is steadier than the posterior is sure; right of it the posterior is "
        "overconfident. The ratios "
        f"run from {ratios.min().min():.2f} to {ratios.max().max():.2f}, and "
        f"{f'exceed 1.25 for {listing(above)}' if above else 'none exceeds 1.25'}.",
    )
    named = {"posterior_sd": "posterior sd", "frequentist_se": "standard error"}
    page.table(
        pd.concat({model: table.loc[rows].rename(columns=named) for model, table in found.errors.items()}, axis=1),
        "In your units, as the coefficients are.",
    )
