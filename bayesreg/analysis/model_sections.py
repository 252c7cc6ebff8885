"""The sections on what was fitted: data, model, coefficients, and how to repeat it."""

from itertools import batched

import numpy as np
import pandas as pd

from bayesreg.analysis import figures
from bayesreg.analysis.computing import PROB, Analysis
from bayesreg.analysis.figures import LEVEL
from bayesreg.common.words import count, listing, literal, name, number
from bayesreg.pages.page import Report


def data_and_model(page: Report, found: Analysis, source: str) -> None:
    data, design = found.data, found.first.design
    page.section("Data and model")
    columns = listing([name(column.name) for column in data.columns], 20)
    page.text(
        f"{count(len(data.y), 'row')} of {literal(source)}. The target is {name(data.response)}, and the "
        f"{'predictors are' if len(data.columns) > 1 else 'predictor is'} {columns}."
    )
    notes = []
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
    page.text("\n".join(f"- {note}" for note in notes) if notes else "No cell is missing.")

    basis = found.first.estimator.basis
    expanded = f", after `{basis!r}` has expanded each numeric one" if basis else ""
    noise = found.first.estimator.fixed_sigma or (found.first.held.noise if found.first.info["stand_in"] else None)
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
    fits, shown, first, target = found.regressions, found.shown, found.first, found.data.response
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
            f"shaded band on unseen rows, in {literal(found.data.target)}: {widths}.",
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
        f"every prior, the {LEVEL} interval excludes 0 for {clear.sum() or 'none'} of "
        f"{count(len(names), 'weight')}.{''.join(zeros)}",
    )
    hidden = set(names[first.design.plain]) - set(found.shown_names)
    cells = {model: _readable(table.drop(index=list(hidden))) for model, table in tables.items()}
    levels = " Of a category's levels, only the differences count, and those are surer than these intervals suggest."
    levels *= any(len(column.levels) > 2 for column in found.data.columns)
    for pair in batched(cells, 2):  # more would not fit on a printed page
        page.table(
            pd.concat({model: cells[model] for model in pair}, axis=1),
            f"In your units: the change in {name(target)} for one unit of the column, with the others held fixed. "
            f"These are associations, not causes.{levels}",
        )
    if with_path := {model: learned for model, learned in found.strengths.items() if learned.path is not None}:
        learned_at = listing([f"{number(learned.lam[1])} for the {model}" for model, learned in with_path.items()])
        page.figure(
            [figures.path(model, fits[model], learned, target) for model, learned in with_path.items()],
            "The MAP's weights as the penalty grows from left to right. A squared penalty shrinks them smoothly; an "
            f"absolute one sends them to exactly 0, one by one. The dotted line is the learned λ ({learned_at}), in "
            f"its {LEVEL} interval. Each prior has its own λ scale.",
        )


def reproduce(page: Report, found: Analysis, command: str, versions: dict[str, str]) -> None:
    page.section("Reproduce")
    page.code(command, language="text")
    files = listing(["summary.json", "coefficients.csv", *(literal(f"{model}.nc") for model in found.fits)], 20)
    page.text(
        f"Seed {found.seed}, with {', '.join(f'{package} {version}' for package, version in versions.items())}. "
        f"Beside this page are {files}. The file best.nc is a copy of the {literal(found.best)} fit."
    )
