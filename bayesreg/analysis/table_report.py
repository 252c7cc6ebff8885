"""The report on a table, and the files beside it."""

import json
import os
import platform
import shutil
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesreg import __version__
from bayesreg.analysis import nuts_check, summary
from bayesreg.analysis.computing import add_nuts, analyse
from bayesreg.analysis.findings import Findings
from bayesreg.analysis.folder import BEST, SUMMARY, report_folder
from bayesreg.analysis.options import Options, Origin
from bayesreg.analysis.recipes import SMALL, Recipes, chosen_models, suited_to
from bayesreg.common.errors import InputError, require_count
from bayesreg.common.files import csv_text
from bayesreg.common.parallel import on_cluster
from bayesreg.common.words import listing
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.estimator import resolve_seed
from bayesreg.tables.data import Data

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayesreg.pages.page import Report

PACKAGES = ("pymc", "arviz", "nutpie", "numpy", "numba")
TABLE_OPTIONS = ("features", "drop", "log_target", "groups", "time", "weights", "categorical", "missing", "copies")
MODEL_OPTIONS = tuple(field.name for field in fields(Options))
FEWEST_DRAWS = 20


@dataclass(frozen=True, eq=False, repr=False)
class TableReport:
    """What `report` returns. It shows as the whole page in a notebook, and prints as its first screen.

    Attributes:
        summary: What summary.json holds.
        fits: Each model's fit by name, as in `summary["models"]`. So the best is `fits[summary["best"]]`.
        figures: The page's matplotlib figures by name, such as "importance" and "learning curve".
        best: The best model's fit.
        small: The small model's fit, or None where there is none.
        page: The `br.Report`, to which you can add before saving.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> report = br.report(X, y, prior="ridge", no_search=True, no_nuts_check=True)
        >>> report.best is report.fits["ridge"]
        True
        >>> report.figures["importance"].savefig("importance.png")
    """

    summary: dict[str, Any]
    fits: dict[str, BaseFit]
    figures: dict[str, "Figure"]
    page: "Report"
    findings: Findings
    keep_rows: bool

    @property
    def best(self) -> BaseFit:
        return self.findings.best.fit

    @property
    def small(self) -> BaseFit | None:
        return self.findings.small.fit if self.findings.small else None

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write what the command writes: all of it, or on any failure none.

        Args:
            folder: It is made if need be. An earlier report in it is replaced, and other files are left alone.

        Returns:
            The path of report.html.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> report = br.report(X, y, prior="ridge", no_search=True, no_nuts_check=True)
            >>> report.save("diabetes").name
            'report.html'
        """
        texts = {
            "report.html": self.page.html(),
            SUMMARY: json.dumps(self.summary, indent=1, ensure_ascii=False),
            "coefficients.csv": csv_text(summary.coefficients(self.findings)),
        }
        fits = dict(self.fits)
        if self.small:
            fits[SMALL] = self.small
        with report_folder(folder) as scratch:
            for name, text in texts.items():
                (scratch / name).write_text(text, encoding="utf-8")
            for name, fit in fits.items():
                fit.save(scratch / f"{name}.nc", rows=self.keep_rows)
            shutil.copyfile(scratch / f"{self.findings.best.name}.nc", scratch / f"{BEST}.nc")
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        return str(self.summary["verdict"])

    def _repr_html_(self) -> str:
        return self.page._repr_html_()


def report(X: Any, y: Any, *, scheduler: str | None = None, **options: Any) -> TableReport:
    """The whole of `bayesreg report`: what matters, how well it can be predicted, and what would cut the error.

    Args:
        X, y: The table, as for `fit`.
        scheduler: The address of a Dask cluster to run folds on.
        options: Those below, which are the command's flags with underscores. Besides, features, log_target, groups,
            time, weights, categorical, missing and copies are as for `fit`.
        drop: Columns to leave out.
        prior: The priors to fit: names, as in the default "ridge,lasso", or `Prior`s.
        basis: A basis for every numeric column, or its name and size, as in "spline:12".
        smooth, interact, unpenalized: As `smooth`, `interactions` and `unpenalized` are for `Regression`.
        noise: A known sd, a noise model, "student-t" or "varying".
        model: One or more PyMC models to add, each a name, a Python file or a `CustomModel`.
        engine, draws, seed: As for `fit`. There are four chains.
        no_search: True fits only the models that were asked for.
        no_nuts_check: True skips the second run with NUTS.
        keep_rows: True stores the training rows in the saved fits.

    Returns:
        A `TableReport`, with `save(folder)`, `summary`, `fits` and `figures`. It shows in a notebook.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> report = br.report(X, y, prior="ridge", no_search=True, no_nuts_check=True)
        >>> sorted(report.summary["important"][:2])
        ['bmi', 's5']
    """
    origin = Origin("your table", _as_call(options), language="python")
    if "interactions" in options:  # as `Regression` spells it
        options["interact"] = options.pop("interactions")
    if unknown := [name for name in options if name not in (*MODEL_OPTIONS, *TABLE_OPTIONS)]:
        known = listing([*MODEL_OPTIONS, *TABLE_OPTIONS], most=30)
        raise InputError(f'report has no option "{unknown[0]}": the options are {known}.')
    asked = Options(**{name: value for name, value in options.items() if name in MODEL_OPTIONS})
    asked = replace(asked, seed=resolve_seed(asked.seed))
    require_count("draws", asked.draws, least=FEWEST_DRAWS)
    recipes = chosen_models(asked)
    table_options = {name: value for name, value in options.items() if name in TABLE_OPTIONS}
    data = next(iter(recipes.values())).prepare(X, y, **table_options)
    with nuts_check.started() if asked.checks_by_nuts else nullcontext() as check:
        return report_on(data, recipes, asked, origin, check, scheduler)


def report_on(
    data: Data,
    recipes: Recipes,
    options: Options,
    origin: Origin,
    check: nuts_check.NutsCheck | None,
    scheduler: str | None,
    announce: Callable[[str], None] = lambda step: None,
) -> TableReport:
    """`report`, for a table that is already typed."""
    recipes = suited_to(data, recipes, options)
    with on_cluster(scheduler) if scheduler else nullcontext():
        found = analyse(recipes, data, options, check, announce)

    announce("Drawing the report")
    from bayesreg.analysis.writing.page import write

    if origin.predict:
        origin = replace(origin, predict=[*origin.predict, *_model_flag(found)])
    versions = {"bayesreg": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in PACKAGES}
    page, verdict = write(found, origin, versions, wait_for_nuts=lambda: add_nuts(found, check))
    numbers = summary.summary(found, verdict, origin.command, versions)
    fits = {model.name: model.fit for model in found.models}
    return TableReport(numbers, fits, page.figures, page, found, options.keep_rows)


def _model_flag(found: Findings) -> Sequence[str]:
    """A fit of the user's own file needs that file again."""
    recipe: Any = found.best.fit.estimator  # naming its class would load PyMC
    if found.best.regression or recipe.shipped_as:
        return []
    return ["--model", os.path.relpath(recipe.file)]


def _as_call(options: dict[str, Any]) -> str:
    arguments = ["X", "y"]
    for name, value in options.items():
        too_long_to_show = name in ("weights", "model") and not isinstance(value, str | None)
        arguments.append(f"{name}={name}" if too_long_to_show else f"{name}={value!r}")
    return f"br.report({', '.join(arguments)})"
