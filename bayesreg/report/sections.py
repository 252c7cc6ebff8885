"""The report on a table, section by section."""

from itertools import batched

import numpy as np
import pandas as pd

from bayesreg.report import figures, verdict
from bayesreg.report.page import Report
from bayesreg.studies.analysis import PROB, Analysis
from bayesreg.studies.checks import agrees
from bayesreg.words import count, listing, literal, name, number, percent

LEVEL = percent(PROB)


def _sampled(found: Analysis) -> str:
    total = len(found.data.y)
    return f" This study uses {found.study_rows:,} of the {total:,} rows, picked at random." * (
        found.study_rows < total
    )


def data_and_model(page: Report, found: Analysis, source: str) -> None:
    data, design = found.data, found.first.design
    page.section("Data and model")
    columns = listing([name(column.name) for column in data.columns], 20)
    page.text(
        f"{count(len(data.y), 'row')} of {literal(source)}. The target is {name(data.target)}, and the "
        f"{'predictors are' if len(data.columns) > 1 else 'predictor is'} {columns}."
    )
    notes = [f"Left out: {count(data.rows_dropped, 'row')} without a target."] * bool(data.rows_dropped)
    for reason in dict.fromkeys(data.left_out.values()):
        notes.append(
            f"Left out: {listing([name(column) for column, why in data.left_out.items() if why == reason])} "
            f"because {literal(reason)}."
        )
    if gappy := [name(data.columns[index].name) for index in design.expansion.gappy]:
        notes.append(
            f"Missing: {count(int(np.isnan(data.values).sum()), 'cell')} of {listing(gappy)}. No row is lost: each "
            "gap is filled with its column's training mean, and flagged by an indicator column."
        )
    kinds = {
        "category": "Categories, with an indicator for each level (one for two levels), so no level is a baseline",
        "date": "Dates, counted in days",
    }
    for kind, text in kinds.items():
        if named := [name(column.name) for column in data.columns if column.kind == kind]:
            notes.append(f"{text}: {listing(named)}.")
    notes += [literal(f"{note[0].upper()}{note[1:].rstrip('.')}.") for note in data.notes[:12]]
    page.text(
        "\n".join(f"- {note}" for note in notes) if notes else "No row or column was left out, and no cell is missing."
    )

    basis = found.first.estimator.basis
    expanded = f", after `{basis!r}` has expanded each numeric one" if basis else ""
    noise = found.trainings[next(iter(found.regressions))].noise
    sigma = r"\sim \mathrm{HalfNormal}(\mathrm{sd}(y))" if noise is None else rf"= \text{{{number(noise)}}}"
    page.text(
        rf"""
        The design $\phi(x)$ has {count(len(design.kept), "column")}{expanded}, each centred and scaled to sd 1. The
        prior's scale $s$ is learned with the weights $w$, {"as is" if noise is None else "given"} the noise $\sigma$:

        $$y_i \sim \mathrm{{Normal}}(b + \phi(x_i) \cdot w,\ \sigma), \qquad
        b \sim \mathrm{{Normal}}(\bar y,\ 10\,\mathrm{{sd}}(y))$$

        $$\sigma {sigma}, \qquad
        s \sim \mathrm{{HalfCauchy}}(\sigma / \sqrt{{V}})$$

        Here $V$ is the columns' total variance. Given $\sigma$ and $s$, the most probable weights, the MAP, minimise
        $\mathrm{{RSS}}/2 + \lambda \cdot \mathrm{{penalty}}(w)$. With $s$ learned there is no joint MAP, so each MAP
        here is conditional on the posterior median of $\lambda$.
        """
    )
    calls = []
    for model, fit in found.fits.items():
        if model not in found.regressions:
            page.text(f"**{literal(model)}** is your own PyMC model, given the same design and sampled with NUTS.")
            continue
        prior = fit.estimator.prior
        distribution, penalty, lam = prior.formulas
        ratio = f" with $a = {prior.penalty.l1:g}$" if prior.penalty and prior.penalty.l1 and prior.penalty.l2 else ""
        rest = (
            rf"has the penalty ${penalty}$, and $\lambda = {lam}$"
            if fit.map
            else f"has no penalty and no MAP: {fit.no_map_reason}. Its $\\lambda$ stands for ${lam}$"
        )
        page.text(f"**The {model}**, ${distribution}${ratio}, {rest}.")
        if fit.map and (call := prior.scikit_learn(fit.map.lam, len(data.y))):
            calls.append(call)
    if calls:
        plain = design.names == [column.name for column in data.columns]
        first = next(iter(found.regressions))
        design_line = (
            "StandardScaler().fit_transform(X)" if plain else f'bayesreg.load("{first}.nc").design.transform(X)'
        )
        page.text("These scikit-learn calls give the same MAP, on the rows and columns used:")
        page.code(
            "\n".join(
                [f"Z = {design_line}", *(f"{call}.fit(Z, {'np.log(y)' if data.logged else 'y'})" for call in calls)]
            )
        )


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Each row gets as many digits as it takes to tell its interval's ends apart."""
    digits = np.clip(np.log10((table["mean"] / table["sd"]).abs() + 1) + 2.5, 3, 10).astype(int)
    mode, mean, lower, upper = (table[column].combine(digits, number) for column in ("map", "mean", "lower", "upper"))
    return pd.DataFrame({"MAP": mode.replace("–", "none"), "mean": mean, f"{LEVEL} interval": lower + " to " + upper})


def coefficients(page: Report, found: Analysis) -> None:
    fits, shown, first, target = found.regressions, found.shown, found.first, found.data.target
    page.section("Coefficients")
    names, tables = first.design.names, {model: fit.coefficients(PROB) for model, fit in fits.items()}
    if len(shown) < len(names):
        page.text(f"These are the {len(shown)} largest effects of {len(names):,}; coefficients.csv has them all.")
    if len(found.data.columns) == 1 and found.data.columns[0].kind != "category":
        widths = "; ".join(
            f"{literal(model)}, {number(held.table.loc['posterior', 'width'])}"
            for model, held in found.held_out.items()
        )
        page.figure(
            [figures.curve(model, fit) for model, fit in found.fits.items()],
            f"The data and each fit. The shaded band should hold {LEVEL} of new rows; it counts both the noise and "
            "the doubt about the curve. The dashed plug-in band takes the MAP curve as certain. Mean width of the "
            f"shaded band on unseen rows, in {literal(target)}: {widths}.",
        )
    clear = np.all([(table["lower"] * table["upper"] > 0).to_numpy()[1:] for table in tables.values()], axis=0)
    largest = names[int(np.abs(first.predictive.w.mean(axis=0)).argmax())]
    zeros = [
        f" The {model}'s MAP is exactly 0 for {listing([name(names[j]) for j in shown if fit.map.w[j] == 0], 5)}, "
        "though the posterior is not."
        for model, fit in fits.items()
        if fit.map and (fit.map.w[shown] == 0).any()
    ]
    page.figure(
        figures.forest(found),
        f"Each circle is a posterior mean, with its 50% (thick) and {LEVEL} (thin) intervals; the black mark is the "
        f"MAP. Columns are on one scale, so lengths compare. The largest effect is that of {name(largest)}. Under "
        f"every prior, the {LEVEL} interval excludes 0 for {clear.sum():,} of "
        f"{count(len(names), 'weight')}.{''.join(zeros)}",
    )
    cells = {model: _readable(table.iloc[[0, *(j + 1 for j in shown)]]) for model, table in tables.items()}
    for pair in batched(cells, 2):  # more would not fit on a printed page
        page.table(
            pd.concat({model: cells[model] for model in pair}, axis=1),
            f"In your units: the change in {name(target)} for one unit of the column, with the others held fixed. "
            "These are associations, not causes.",
        )
    if with_path := {model: learned for model, learned in found.strengths.items() if learned.path is not None}:
        learned_at = listing([f"{number(learned.lam[1])} for the {model}" for model, learned in with_path.items()])
        page.figure(
            [figures.path(model, fits[model], learned, target) for model, learned in with_path.items()],
            "The MAP's weights as the penalty grows from left to right. A squared penalty shrinks them smoothly; an "
            f"absolute one sends them to exactly 0, one by one. The dotted line is the learned λ ({learned_at}), in "
            f"its {LEVEL} interval. Each prior has its own λ scale.",
        )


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
    table.columns = pd.Index(["error (RMSE)", "log score", f"{LEVEL} width", f"{LEVEL} coverage"])
    page.table(
        table,
        "The log score is the mean log density given to an unseen target: higher is better, and it punishes "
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
    target, learned = found.data.target, next(iter(found.strengths.values()))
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
    table["resamples"] = [study.attrs["datasets"] for study in found.ensembles.values()]
    page.table(
        table, "The posterior mean, with the strength learned anew on each resample, ± 1 Monte Carlo standard error."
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
    rows = [j + 1 for j in found.shown]
    ratios = pd.DataFrame(
        {model: table["frequentist_se"] / table["posterior_sd"] for model, table in found.errors.items()}
    ).iloc[rows]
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
        pd.concat({model: table.iloc[rows].rename(columns=named) for model, table in found.errors.items()}, axis=1),
        "In your units, as the coefficients are.",
    )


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
        [figures.loo_pit(model, score.pit, colour[model]) for model, score in scores.items()],
        "LOO-PIT: where each target falls in its own leave-one-out prediction. A calibrated model stays near 0; a "
        "dip then a rise means that most intervals are too wide, and the reverse too narrow. ArviZ's test of "
        f"uniformity gives {p_values}: {f'a clear departure for {listing(off)}' if off else 'no clear departure'}.",
    )
    if len(found.fits) > 1:
        page.figure(
            figures.comparison(found),
            "Each model's leave-one-out log score (elpd), measured from the best. A gap counts only if it passes "
            f"both 4 and twice its standard error. {literal(found.comparison.verdict)}",
        )
    slow = [literal(model) for model, fit in found.fits.items() if not fit.convergence.ok]
    page.figure(
        [figures.ranks(model, fit) for model, fit in found.fits.items()],
        "Rank plots of each model's slowest-mixing variable. Chains that explore the same posterior stay near 0, "
        "and a p-value far below α says that they differ. By R-hat and ESS, "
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


def reproduce(page: Report, found: Analysis, command: str, versions: dict[str, str]) -> None:
    page.section("Reproduce")
    page.code(command, language="text")
    files = listing(["summary.json", "coefficients.csv", *(literal(f"{model}.nc") for model in found.fits)], 20)
    page.text(
        f"Seed {found.seed}, with {', '.join(f'{package} {version}' for package, version in versions.items())}. "
        f"Beside this page are {files}."
    )
