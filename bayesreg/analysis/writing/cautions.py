"""What changes how the rest of the report is to be read. Where nothing does, trust takes one line."""

import re

import numpy as np

from bayesreg.analysis.findings import Findings, Model
from bayesreg.analysis.writing.phrases import model_names, names_of, unseen
from bayesreg.common.words import count, literal, name, number, percent
from bayesreg.engines.convergence import MAX_DIVERGENT_SHARE
from bayesreg.fitting.fit import STAND_INS
from bayesreg.tables import choices

FEW_VALUES = 10
FEW_ROWS = 20


def alarms(found: Findings) -> list[str]:
    """What undermines the answers themselves."""
    lines = [_not_converged(model) for model in found.featured if not model.fit.convergence.ok]
    if apart := [model for model in found.priors if model.nuts and model.nuts.agrees is False]:
        lines.append(
            f"**The sampling is in doubt:** for {model_names(apart)}, a second run with NUTS disagrees. "
            "[See the checks](#checks)"
        )
    if stand_in := found.models[0].fit.info.get("stand_in"):
        lines.append(STAND_INS[stand_in])
    if found.useless:
        best = found.best
        how = "hardly" if best.rmse < 0.995 * best.held_out.baseline else "no"
        lines.append(
            f"**The best model predicts {how} better than the mean:** on {unseen(found.data)} it is off by "
            f"{number(best.rmse)}, and the mean alone by {number(best.held_out.baseline)}. These columns say little "
            f"about {name(found.data.target)}."
        )
    return lines


def _not_converged(model: Model) -> str:
    convergence = model.fit.convergence
    advice = "Run it again with more `--draws`."
    if convergence.divergences > MAX_DIVERGENT_SHARE * convergence.draws:
        remedy = (
            "Leave out `--engine nuts`" if model.regression else "Write its scales non-centred, or tighten its priors"
        )
        advice = f"Divergences mean that the sampler cannot follow the posterior's shape. {remedy}."
    return (
        f"**The sampling has not converged for {literal(model.name)}, so do not rely on it:** "
        f"{' and '.join(convergence.faults)}. {advice}"
    )


def remarks(found: Findings) -> list[str]:
    """What was decided about the table, and what kind of target it has."""
    data = found.data
    best = found.best
    lines = [_typeset(choice) for choice in choices.sentences(data, choices.FLAGS)]
    lines += _gaps(found)
    if len(data.y) < FEW_ROWS:
        lines.append(
            f"With only {len(data.y)} rows, the errors on new rows are rough, and the model can hardly be checked."
        )
    if data.binary:
        lines.append(
            f"The target holds only 0 and 1, so the logistic model is fitted. It gives the probability that "
            f"{name(data.target)} is 1, as it is in {percent(data.y.mean())} of the rows."
        )
    elif best.regression and len(data.y) > 5 * FEW_VALUES and (values := len(np.unique(data.y))) <= FEW_VALUES:
        lines.append(f"{name(data.target)} takes only {values} values, and is modelled as if it could take any.")
    if best.fit.ignores_dependence:
        lines.append(
            f"**{literal(best.name)} takes the rows as independent,** so its effects' intervals would be too narrow. "
            f"The effects below are those of {literal(found.explaining.name)}, which does not."
        )
    if len(best.fit.data.y) < len(data.y):
        lines.append(f"To save time, the best model is fitted to {len(best.fit.data.y):,} of the {len(data.y):,} rows.")
    return lines


def _typeset(choice: str) -> str:
    """A plain sentence as Markdown, with the quotes and the flags set as in the rest of the page."""
    text = literal(re.sub(r'(?<!\S)"(.+?)"(?=[\s,.:;]|$)', r"“\1”", choice))
    for flag in choices.FLAGS.values():
        text = text.replace(literal(flag), f"`{flag}`")
    return text


def _gaps(found: Findings) -> list[str]:
    """What is done with missing cells, and how many they are, unless the sentence on codes has counted them all."""
    data = found.data
    gappy = [data.columns[j].name for j in found.models[0].fit.design.expansion.gappy]
    if not gappy:
        return []
    treatment = "Rows with a missing cell are kept, and each gap counts as its column's average."
    if found.missing_cells == sum(coded.cells for coded in data.coded if coded.column in gappy):
        return [treatment]
    return [f"Missing: {count(found.missing_cells, 'cell')} of {names_of(gappy, 4)}. {treatment}"]


def trust(found: Findings) -> list[str]:
    """One line, unless an alarm has said otherwise."""
    verdicts = [model.nuts.agrees for model in found.priors if model.nuts]
    if False in verdicts or not all(model.fit.convergence.ok for model in found.featured):
        return []
    second = ""
    if verdicts and all(verdicts):
        second = ", and a second run with NUTS agrees"
        if not found.best.nuts:
            second += f" for {model_names(found.priors)}"
    return [f"The computation is sound: the sampling converged{second}. [Checks](#checks)"]
