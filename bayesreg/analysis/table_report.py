"""The report on a table, and the files beside it."""

import json
import platform
import re
import shutil
from importlib.metadata import version
from pathlib import Path

from bayesreg import __version__
from bayesreg.analysis import check_sections, model_sections, probabilities, study_sections, summary, verdict
from bayesreg.analysis.computing import Analysis
from bayesreg.analysis.folder import BEST
from bayesreg.analysis.nuts_check import NutsCheck
from bayesreg.common.files import csv_text
from bayesreg.common.words import count, listing, literal
from bayesreg.pages.page import Report

PACKAGES = ("pymc", "arviz", "nutpie", "numpy", "numba")


def write(found: Analysis, folder: Path, *, source: str, command: str, check: NutsCheck | None, keep_rows: bool) -> str:
    """Returns the verdict as plain text. All that can be drawn is drawn before the NUTS check is waited for."""
    versions = {"bayesreg": __version__, "Python": platform.python_version()} | {
        name: version(name) for name in PACKAGES
    }
    data, models = found.data, listing(list(map(literal, found.fits)))
    page = Report(
        f"What predicts {data.response}, and how surely?",
        f"Bayesian {models} on {count(len(data.y), 'row')} and {count(len(data.columns), 'predictor')}",
    )
    page.section("Verdict")
    if found.regressions:
        model_sections.data_and_model(page, found, source)
        model_sections.coefficients(page, found)
        study_sections.held_out(page, found)
        study_sections.ensemble(page, found)
        check_sections.checks(page, found)
    else:
        probabilities.sections(page, found, source)
    for name, fit in found.fits.items():
        fit.save(folder / f"{name}.nc", rows=keep_rows)
    shutil.copyfile(folder / f"{found.best}.nc", folder / f"{BEST}.nc")

    found.add_nuts(check)
    if found.regressions:
        check_sections.nuts(page, found)
    model_sections.reproduce(page, found, command, versions)
    well, sentences = verdict.sentences(found) if found.regressions else probabilities.sentences(found)
    page.blocks.insert(1, page.findings(*sentences, warning=not well).blocks.pop())
    plain = "\n".join(re.sub(r"\\(.)|\*\*|`", lambda mark: mark[1] or "", sentence) for sentence in sentences)
    texts = {
        "report.html": page.html(),
        "summary.json": json.dumps(summary.summary(found, plain, command, versions), indent=1, ensure_ascii=False),
        "coefficients.csv": csv_text(summary.coefficients(found)),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return plain
