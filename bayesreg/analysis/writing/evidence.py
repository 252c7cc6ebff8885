"""The open sections: the evidence for each of the first screen's answers."""

import pandas as pd

from bayesreg.analysis.columns import Interval
from bayesreg.analysis.errors import Budget
from bayesreg.analysis.findings import Addition, Findings, Model
from bayesreg.analysis.options import PROB
from bayesreg.analysis.writing import effect_figures, score_figures
from bayesreg.analysis.writing.phrases import (
    FEATURES,
    LEVEL,
    PART_NAMES,
    described,
    effect_of,
    names_of,
    unseen,
    with_interval,
)
from bayesreg.analysis.writing.sheet import Sheet
from bayesreg.common.words import count, listing, literal, name, number, percent

MOST_PANELS = 12
FEWEST_PANELS = 2
SHOWN_PICKS = 10
FAR_BEHIND = 1e6  # in log score


def effects(page: Sheet, found: Findings) -> None:
    model = found.explaining
    page.section("What each column does", anchor="effects")
    shown = found.important[:MOST_PANELS] or found.influences[:FEWEST_PANELS]
    if len(found.data.predictors) > MOST_PANELS * 3:  # neighbours in a spectrum would give a dozen like panels
        shown = shown[: MOST_PANELS // 2]
    which = "that has a clear effect" if found.important else "among the largest, though none has a clear effect"
    if len(shown) < len(found.important):
        which = f"among the {len(shown)} largest"
    levels = ""
    if any(influence.column.kind == "category" for influence in shown):
        levels = " A level's share of the rows stands beside its name."
    page.panels(
        {f"effect: {one.column.name}": effect_figures.effect(one, model.fit.data) for one in shown},
        f"A panel for each column {which}. It shows how far the {literal(model.name)} model's prediction moves from "
        f"the average row's, with the other columns held at their averages. The band holds {LEVEL} of the posterior, "
        f"the range of fits that the data leave plausible. The grey bars show where the data lie.{levels}",
    )
    page.text("\n".join(f"- **{literal(one.column.name)}:** {effect_of(one, found)}." for one in shown))
    if found.curve is None:
        of_categories = ""
        if any(one.shape == "levels" and len(one.effect) > 2 for one in found.influences):
            of_categories = (
                " A category's levels must also differ by more than chance would make them. Where they do not, its "
                "typical effect shows only the doubt about them."
            )
        page.text(
            "In the chart at the top of the page, a column's *typical effect* is how far a row's prediction would "
            "move, as a root mean square, if that column were at its average. An effect is *clear* if its "
            f"{LEVEL} interval excludes 0, which by chance alone can happen to one column in ten.{of_categories} "
            "The file coefficients.csv has every column."
        )


def prediction(page: Sheet, found: Findings) -> None:
    best = found.best
    page.section("The models", anchor="prediction")
    page.text(f"{_how_scored(found)} {_how_chosen(found)}")
    page.text("\n".join(f"- **{literal(model.name)}:** {_one_line(model)}." for model in found.models))
    if found.priors:
        page.text(
            "A *prior* is what a model assumes before it sees the data. Here it pulls weakly supported effects "
            "towards 0, which keeps the model from fitting noise."
        )
    table = pd.DataFrame({model.name: _scores(model, found) for model in found.models}).T
    caption = (
        f"The error is a root mean square, in the units of {name(found.data.target)}; the mean alone is off by "
        f"{number(best.held_out.baseline)}."
    )
    if len(found.models) > 1:
        caption += (
            " The log score adds up the log probability that a model gave to what happened, so it also punishes being "
            "too sure. It is shown as the gap to the highest, ± one standard error."
        )
    page.table(table, caption)
    if found.too_slow:
        skipped = listing([FEATURES[addition] for addition in Addition if addition in found.too_slow])
        page.text(f"The search would have taken too long on this table with {skipped}.")
    _map_against_posterior(page, found)


def _how_scored(found: Findings) -> str:
    data = found.data
    folds = found.best.held_out.folds
    how = f"the rows were dealt into {folds} folds, and each was predicted from the others"
    if folds == len(found.studied.y):
        how = "each row was predicted from all the others"
    elif data.groups is not None:
        how = f"whole groups were dealt into {folds} folds, and each was predicted from the others"
    elif data.time is not None:
        how = f"the later rows were forecast in {folds} stretches, each from all that came before it"
    text = f"To see how a model does on {unseen(data)}, {how}."
    if len(found.studied.y) < len(data.y):
        text += f" That used {len(found.studied.y):,} of the {len(data.y):,} rows."
    return text


def _how_chosen(found: Findings) -> str:
    if len(found.models) == 1:
        return ""
    text = (
        "All the models had the same folds. The best is the simplest that no other clearly beats, by twice the "
        "standard error in log score or in squared error."
    )
    if Addition.SLOPES in found.best.additions:
        text += " Slopes that clearly differ by group are kept unless they do harm, since they widen the intervals."
    if found.best is not found.models[0]:
        text += " The winner of such a contest tends to have had some luck, so expect its error to be a little higher."
    return text


def _one_line(model: Model) -> str:
    if model.regression and not model.additions:
        return f"{described(model)}, under the {model.regression.estimator.prior.name} prior"
    return described(model)


def _scores(model: Model, found: Findings) -> dict[str, str]:
    held_out = model.held_out
    behind = model.behind
    assert behind is not None
    scores = {f"error on {unseen(found.data)}": number(model.rmse)}
    if held_out.known_group:
        scores["error in a known group"] = number(held_out.table.loc["posterior", "rmse_known_group"])
    if not found.data.binary:
        scores[f"held by {LEVEL} intervals"] = percent(held_out.coverage("posterior", PROB))
    if len(found.models) == 1:
        return scores
    scores["log score"] = "highest" if behind.total == 0 else f"−{behind.total:,.1f} ± {behind.error:,.1f}"
    if behind.total > FAR_BEHIND:
        scores["log score"] = "far behind"
    scores["verdict"] = f"beaten by {model.beaten_by[0]}" if model.beaten_by else "not beaten"
    if not model.fit.converged:
        scores["verdict"] = "not converged"
    if model is found.best:
        scores["verdict"] = "best"
    return scores


def _map_against_posterior(page: Sheet, found: Findings) -> None:
    if found.data.binary:
        page.heading("Do the probabilities come true?", anchor="map")
        page.panels(
            {f"calibration: {model.name}": score_figures.reliability(model) for model in found.featured},
            "The probabilities that were given to held-out rows, sorted into bins, against the share of those rows "
            "that are 1. Honest probabilities lie on the diagonal; a bar is two standard errors each way.",
        )
        return
    page.heading("The MAP against the posterior", anchor="map")
    page.text(
        "The **MAP** is the single most probable fit, the one that an ordinary ridge or lasso gives. Its intervals "
        "take that fit as the truth. The **posterior** averages over every plausible fit, and so is wider where the "
        "data leave doubt."
    )
    shown = found.featured[:4]
    held = [
        f"{literal(model.name)}, {percent(model.held_out.coverage('map', PROB))} against "
        f"{percent(model.held_out.coverage('posterior', PROB))}"
        for model in shown
        if "map" in model.held_out.rows
    ]
    at_level = f" At {LEVEL}, the MAP against the posterior: {'; '.join(held)}." if held else ""
    page.panels(
        {f"calibration: {model.name}": score_figures.coverage(model) for model in shown[:2]},
        "How often intervals held the target, against how often they promised to. A line in the grey band keeps its "
        f"promise; below it, the intervals are too narrow.{at_level}",
    )


def budget(page: Sheet, found: Findings) -> None:
    best = found.best
    page.section("The error budget", anchor="budget")
    if best.budget is None:
        page.text("The columns fit the target exactly, so there is no error to account for.")
        return
    if not best.budget.complete:
        page.text(
            f"Refitting {literal(best.name)} to many simulated tables would take too long, so its error is split by "
            "its own posterior: into the noise that it expects, and its doubt about the fit. **Whatever the model "
            "misses counts as noise.** More rows could remove only the doubt."
        )
        page.table(pd.DataFrame({best.name: _parts(best.budget)}), f"In squared units, with {LEVEL} intervals.")
        return
    truth = f"the {literal(best.budget.truth)} model"
    page.text(
        f"""
        Squared error is noise + bias² + variance. One table cannot show the three apart, because the truth is unknown.
        So plausible truths were drawn from the posterior of {truth}, new tables were simulated from each, and each
        model was refitted to them. Any pattern that is left in that model's residuals along the five most important
        columns counts as bias. **What is too faint for these rows to show counts as noise.**
        """
    )
    comparable = [model for model in found.featured if _comparable(model, best)]
    page.panels(
        {
            "error budget": score_figures.budgets(comparable),
            "learning curve": score_figures.learning_curve(best.budget, f"{best.name} with more rows"),
        },
        "First, what makes up each model's squared error: a richer model cuts bias, more rows cut variance, and "
        "neither cuts noise. Second, the best model's error on tables from a quarter to four times this one's size, "
        f"with its {LEVEL} interval.",
    )
    page.table(
        pd.DataFrame({model.name: _parts(model.budget) for model in comparable if model.budget}),
        f"In squared units of {name(best.fit.data.response)}, with {LEVEL} intervals.",
    )
    page.text(
        """
        The last two lines are two answers to “how sure?”. The **ensemble's variance** is how much a prediction would
        change from one table to the next. The **posterior's variance** is the doubt that this one table leaves. With
        many rows they agree. Where the prior matters, it holds the fit steady without making it right: the ensemble's
        variance is then the smaller, and the posterior's also takes in the bias that the prior causes.
        Neither allows for a bend that the model cannot follow.
        """
    )


def _comparable(model: Model, best: Model) -> bool:
    """A straight model that is its own truth shows no bias, which would mislead beside a model that bends."""
    if not (model.budget and model.budget.complete) or model.fit.data.logged != best.fit.data.logged:
        return False
    return model is best or model.budget.truth != model.name or Addition.FLEXIBLE not in best.additions


def _parts(budget: Budget) -> dict[str, str]:
    return {
        label: with_interval(Interval(budget[part], budget[f"{part}_lower"], budget[f"{part}_upper"]))
        for part, label in PART_NAMES.items()
        if part in budget.table
    }


def small_model(page: Sheet, found: Findings) -> None:
    small = found.small
    if small is None:
        return
    selection = small.selection
    total = len(found.data.predictors)
    page.section("A small model", anchor="small")
    chosen = f"**{count(selection.size, 'column')}** ({names_of(selection.columns, 12)})"
    if not selection.matched:
        verdict = f"No model of up to {len(selection.order)} columns predicts as well. The nearest has {chosen}."
    elif selection.size == total:
        verdict = "Every column is needed to predict as well."
    elif selection.size:
        verdict = f"A model of {chosen} predicts as well as all {total:,}, to within one standard error."
    else:
        verdict = "The mean alone predicts as well."
    page.text(
        f"Columns were added one by one, each time the one that brings a small model closest to the predictions of "
        f"the whole {literal(small.of)} model. {verdict}{' It is saved as small.nc.' if small.fit else ''}"
    )
    page.panels(
        {"small model": score_figures.error_by_size(small)},
        "The error on held-out rows. Each fold made its own search, so the search does not flatter it. A bar is one "
        "standard error of the gap to the whole model.",
    )
    picks = selection.table[selection.table.index > 0].head(max(SHOWN_PICKS, selection.size))
    table = pd.DataFrame(
        {
            "size": picks.index,
            "error": picks["rmse"].map(number),
            "picked by then, in folds": picks["stability"].map(percent),
            "small model": ["in" if size <= selection.size else "out" for size in picks.index],
        }
    ).set_axis(pd.Index(picks["column"], name="column added"))
    notes = ["A column that few folds pick has stand-ins that would do as well."]
    for model in found.priors:
        penalty = model.regression.estimator.prior.penalty if model.regression else None
        if model.strength and penalty and penalty.l1:
            zeros = model.strength.zeros
            table[f"{model.name} MAP"] = ["0" if column in zeros else "in" for column in table.index]
            dropped = f"sets {names_of(zeros, 5)} to exactly 0" if zeros else "sets no column to 0"
            if len(zeros) > 10:
                dropped = f"keeps {total - len(zeros):,} columns, and sets {len(zeros):,} to exactly 0"
            notes.append(f"The {literal(model.name)}'s MAP {dropped}.")
    page.table(table, f"{' '.join(notes)} A column that is left out may still have an effect.")
