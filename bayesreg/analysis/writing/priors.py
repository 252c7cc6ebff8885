"""The folded section on the priors that were asked for: their weights, their penalties, and what others would do."""

from itertools import batched

import pandas as pd

from bayesreg.analysis.columns import Interval
from bayesreg.analysis.findings import Findings, Model
from bayesreg.analysis.writing import effect_figures
from bayesreg.analysis.writing.phrases import LEVEL, PART_NAMES, ends
from bayesreg.analysis.writing.sheet import Sheet
from bayesreg.common.words import count, literal, name, number
from bayesreg.pages.style import LONGEST_TICK_LABEL, letters

MOST_SHOWN = 20
NAMED_PATHS = 4
# The share of the degrees of freedom that a penalty must leave, to be called so.
LIGHT = 0.75
MODERATE = 0.4
KINDS_SHOWN = ("intercept", "slope", "level", "gap", "product", "power")


def coefficients(page: Sheet, found: Findings) -> None:
    models = [model for model in found.asked if model.coefficients is not None]
    if not models:
        return
    page.section("Coefficients and penalties" if found.priors else "Coefficients", anchor="coefficients", folded=True)
    learned = [model for model in found.priors if model.strength]
    if learned:
        page.text(" ".join(map(_strength, learned)))
        _weights(page, learned)
    for pair in batched([model for model in models if model.regression], 2):  # more would not fit on a printed page
        _table(page, pair, found, f"the change in {name(found.data.response)}")
    for model in models:
        if not model.regression:
            scale = "the log odds of a 1" if model.is_logistic else "the model's linear predictor"
            _table(page, (model,), found, f"the change in {scale}")
    _other_penalties(page, learned)


def _strength(model: Model) -> str:
    strength = model.strength
    assert strength is not None
    lower, median, upper = map(number, strength.lam)
    share = strength.effective_parameters / max(strength.directions, 1)
    word = "strong"
    if share > LIGHT:
        word = "light"
    elif share > MODERATE:
        word = "moderate"
    return (
        f"The **{literal(model.name)}** has a {word} penalty, λ = {median} ({LEVEL} interval {lower} to {upper}), "
        f"which leaves {strength.effective_parameters:.1f} of {strength.directions:,} degrees of freedom."
    )


def _weights(page: Sheet, models: list[Model]) -> None:
    if models[0].fit.estimator.basis is not None:  # a basis's weights mean nothing one by one
        return
    tables = [model.strength.weights for model in models if model.strength]
    sizes = pd.concat([table["mean"].abs() for table in tables], axis=1).max(axis=1)
    features = sizes.nlargest(MOST_SHOWN).index.tolist()
    if max(map(letters, features)) > LONGEST_TICK_LABEL:  # each then takes several lines
        features = features[: MOST_SHOWN // 2]
    marks = pd.concat([table.loc[features, ["lower", "map", "upper"]] for table in tables])
    low = min(0, marks.min(axis=None))
    high = max(0, marks.max(axis=None))
    margin = 0.05 * (high - low) + 1e-300
    limits = (low - margin, high + margin)
    caption = (
        f"Each circle is a posterior mean, with its 50% (thick) and {LEVEL} (thin) intervals. Columns are on one "
        "scale, so lengths compare. A MAP can be exactly 0 where the posterior is not."
    )
    if len(features) < len(sizes):
        caption += f" These are the {len(features)} largest effects of {len(sizes):,}."
    page.panels({f"weights: {one.name}": effect_figures.weights(one, features, limits) for one in models}, caption)

    with_path = [model for model in models if model.strength and model.strength.path is not None]
    if with_path:
        page.panels(
            {f"path: {model.name}": effect_figures.path(model, features[:NAMED_PATHS]) for model in with_path},
            "The MAP's weights as the penalty grows from left to right. A squared penalty shrinks them smoothly; "
            "an absolute one sends them to exactly 0, one by one. Each prior has its own scale of λ.",
        )


def _table(page: Sheet, models: tuple[Model, ...], found: Findings, meaning: str) -> None:
    tables = {model.name: model.coefficients for model in models if model.coefficients is not None}
    first = next(iter(tables.values()))
    rows = first[first["kind"].isin(KINDS_SHOWN) & first["mean"].notna()]
    rank = rows["column"].map({"": -1} | {column: place for place, column in enumerate(found.importance.index)})
    shown = rows.index[rank.rank(method="first") <= MOST_SHOWN + 1]
    if len(shown) < 2:
        return
    more = f" The file coefficients.csv has all {count(len(first), 'row')}." if len(shown) < len(first) else ""
    levels = " A category's level is set against the average row." if "level" in set(rows["kind"]) else ""
    page.table(
        pd.concat({model: _readable(table.loc[shown]) for model, table in tables.items()}, axis=1),
        f"In your units: {meaning} for one unit of the column, with the others held fixed.{levels}{more}",
    )


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    cells = {}
    for feature, row in table.iterrows():
        mean, lower, upper = ends(Interval(row["mean"], row["lower"], row["upper"]))
        mode = ends(Interval(row["map"], row["lower"], row["upper"]))[0]
        cells[feature] = {"MAP": mode, "mean": mean, f"{LEVEL} interval": f"{lower} to {upper}"}
    readable = pd.DataFrame(cells).T
    return readable if table["map"].notna().any() else readable.drop(columns="MAP")


def _other_penalties(page: Sheet, models: list[Model]) -> None:
    titles = {"lam": "λ"} | {part: title for part, title in PART_NAMES.items() if part != "noise"}
    traded = {}
    picks = {}
    for model in models:
        if model.along_lam is not None:
            for place, word in enumerate(("weaker", "as learned", "stronger")):
                at = model.along_lam.isel(lam=place)
                traded[f"{model.name}, {word}"] = {title: float(at[key]) for key, title in titles.items()}
        if model.strength and model.strength.picks is not None:
            table = model.strength.picks.rename(index={"ensemble": "resampling"})
            picks[model.name, "λ"] = table["lam"]
            picks[model.name, "extra error"] = table["excess"].map("{:.1%}".format)
    if traded:
        page.table(
            pd.DataFrame(traded).T,
            "The error budget with a penalty ten times weaker, and ten times stronger. A stronger penalty steadies "
            "the fit, and in the end pays for that in bias.",
        )
    if picks:
        page.table(
            pd.DataFrame(picks).rename_axis("λ picked by"),
            "Ways to pick λ from this one table, and how much each adds to the MAP's squared error on resamples of "
            "it. Picks that lie far apart cost little where the error hardly changes with λ.",
        )
