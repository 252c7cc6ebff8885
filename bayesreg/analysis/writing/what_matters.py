"""The first screen's first answer, as Markdown: which columns matter, in the user's units."""

from bayesreg.analysis.columns import Influence, Unshrunk
from bayesreg.analysis.findings import Findings, Model
from bayesreg.analysis.writing.phrases import (
    LEVEL,
    effect_of,
    higher_or_lower,
    in_user_terms,
    names_of,
    sentences,
    with_interval,
)
from bayesreg.common.words import literal, name, number
from bayesreg.tables.data import Column, Data

MOST_EFFECTS = 4
UNSURE = 0.7  # an effect's size is unsure if its interval reaches below this share of it


def columns_that_matter(found: Findings) -> list[str]:
    lines = [line for model in found.priors[:1] for line in _unpenalized(model, found)]
    already = {unshrunk.column for unshrunk in found.explaining.unshrunk} if lines else set()
    clear = [influence for influence in found.important if influence.column not in already]
    shown = clear[:MOST_EFFECTS]
    lines += [f"**{literal(influence.column.name)}:** {effect_of(influence, found)}." for influence in shown]
    rest = [_the_rest(found, clear), _twins(shown or found.influences[:1]), _maybe_labels(shown), _small_model(found)]
    held = "the other columns held fixed, and " if len(found.data.predictors) > 1 else ""
    reading = f"These are associations, not causes, with {held}{LEVEL} intervals in brackets." if lines else ""
    return [*lines, sentences(*rest, reading, "[Effects](#effects)")]


def _the_rest(found: Findings, clear: list[Influence]) -> str:
    total = len(found.data.predictors)
    if not found.important:
        if found.useless or total == 1:
            return "**No column has a clear effect.**"
        largest = names_of([influence.column.name for influence in found.influences[:3]])
        return f"**No single column has a clear effect,** though together they predict. The largest are {largest}."
    smaller = [influence.column.name for influence in clear[MOST_EFFECTS:]]
    told = []
    if smaller:
        told.append(f"Smaller but clear: {names_of(smaller, 4)}.")
    others = total - len({*(one.column for one in found.important), *(one.column for one in found.explaining.unshrunk)})
    if others and total == len(found.influences):
        which = "The other column has" if others == 1 else f"The other {others:,} columns have"
        told.append(f"{which} no clear effect.")
    return sentences(*told)


def _twins(shown: list[Influence]) -> str:
    unsure = [one for one in shown if one.twins and one.importance.lower < UNSURE * one.importance.mean]
    if not unsure:
        return ""
    influence = unsure[0]
    return (
        f"{name(influence.column.name)} moves almost in step with {names_of(influence.twins, 2)}, so the data can "
        "hardly tell their effects apart."
    )


def _maybe_labels(shown: list[Influence]) -> str:
    """Nothing in a table tells the codes 1, 2, 3 from a count."""
    codes = ([1, 2, 3], [1, 2, 3, 4], [1, 2, 3, 4, 5])
    coded = [one.column.name for one in shown if one.column.kind == "number" and one.effect.index.tolist() in codes]
    return f"If the numbers in {names_of(coded)} are only labels, say so with `--categorical`." if coded else ""


def _small_model(found: Findings) -> str:
    small = found.small
    total = len(found.data.predictors)
    if not small or small.of != found.best.name or found.useless:
        return ""
    if not small.selection.matched or not 0 < small.selection.size < total:
        return ""
    return f"A small model, with {small.selection.size} of the {total:,} columns, predicts about as well."


def _unpenalized(model: Model, found: Findings) -> list[str]:
    """By the first model that was asked for, since that is the estimate which the user set up."""
    lines = []
    as_explained = {unshrunk.name: unshrunk for unshrunk in found.explaining.unshrunk}
    for unshrunk in model.unshrunk[:MOST_EFFECTS]:
        line = (
            f"**{literal(unshrunk.name)}** (unpenalized): by {literal(model.name)}, {name(found.data.target)} is "
            f"{higher_or_lower(unshrunk.estimate, model.fit.data)} {_one_more(unshrunk.column, found)}."
        )
        if model.fit.design.plain.stop:
            line += f" {_pull_of_the_others(unshrunk, model.fit.data)}"
        if found.explaining is not model and unshrunk.name in as_explained:
            estimate = with_interval(*in_user_terms(as_explained[unshrunk.name].estimate, found.explaining.fit.data))
            line += f" By {literal(found.explaining.name)}, it is {estimate}."
        lines.append(line)
    return lines


def _pull_of_the_others(unshrunk: Unshrunk, data: Data) -> str:
    if unshrunk.without_penalty is None:
        return "Shrinking the other columns still moves it, and there are too few rows to say how far."
    pair = unshrunk.estimate._replace(lower=unshrunk.map, upper=unshrunk.without_penalty)
    (_, shrunk, free), unit = in_user_terms(pair, data)
    return (
        f"Shrinking the other columns still moves it {'down' if shrunk < free else 'up'} by "
        f"{number(abs(shrunk - free), 2)}{unit}: its most probable value is {number(shrunk)}{unit}, and "
        f"{number(free)}{unit} with no penalty at all."
    )


def _one_more(column: Column, found: Findings) -> str:
    if column.kind == "category":
        return "than in the average row" if len(column.levels) > 2 else "than otherwise"
    ranges = {(one.start, one.end) for one in found.influences if one.column == column and one.shape == "switch"}
    return "at 1 than at 0" if ranges == {(0, 1)} else "for each extra 1"
