"""The whole page, in the order in which it is read."""

from collections.abc import Callable

from bayesreg.analysis.findings import Findings
from bayesreg.analysis.options import Origin
from bayesreg.analysis.writing import cautions, diagnostics, effect_figures, evidence, method, priors
from bayesreg.analysis.writing.how_well import how_well
from bayesreg.analysis.writing.phrases import plain_text
from bayesreg.analysis.writing.sheet import Sheet
from bayesreg.analysis.writing.what_matters import columns_that_matter
from bayesreg.analysis.writing.where_from import where_from
from bayesreg.common.words import count, literal


def write(
    found: Findings, origin: Origin, versions: dict[str, str], wait_for_nuts: Callable[[], None]
) -> tuple[Sheet, str]:
    """The page, and its first screen as plain text. The figures are drawn before the NUTS check is waited for."""
    size = f"{count(len(found.data.y), 'row')} and {count(len(found.data.predictors), 'predictor')}"
    page = Sheet(f"What predicts {found.data.target}?", f"{size} of {literal(origin.source)}")
    columns = columns_that_matter(found)
    prediction = [*how_well(found), *diagnostics.remaining_faults(found)]
    error = where_from(found)
    if found.curve is None:
        picture = {"importance": effect_figures.importance(found)}
    else:
        picture = {"data and fit": effect_figures.data_and_fit(found)}
    page.answer("Which columns matter", *columns, picture=page.keep(picture))
    page.answer("How well it predicts", *prediction)
    page.answer("Where the error comes from", *error)

    evidence.effects(page, found)
    evidence.prediction(page, found)
    evidence.budget(page, found)
    evidence.small_model(page, found)
    priors.coefficients(page, found)
    diagnostics.checks(page, found)
    wait_for_nuts()
    diagnostics.nuts(page, found)
    method.data_and_model(page, found, origin)
    method.reproduce(page, found, origin, versions)

    alarms = cautions.alarms(found)
    opening = [*alarms, *cautions.remarks(found), *cautions.trust(found)]
    page.findings(*opening, warning=bool(alarms or found.data.suspects))
    page.blocks.insert(0, page.blocks.pop())  # it had to wait for NUTS, but is read first
    paragraphs = ["\n".join(map(plain_text, lines)) for lines in (opening, columns, prediction, error)]
    return page, "\n\n".join(paragraphs)
