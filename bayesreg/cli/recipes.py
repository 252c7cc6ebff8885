"""The models that the arguments name."""

import re
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesreg.analysis.folder import BEST
from bayesreg.cli.table import named_columns
from bayesreg.common.errors import InputError
from bayesreg.fitting.base import Estimator
from bayesreg.fitting.regression import Regression, choose_engine
from bayesreg.fitting.training import plain_engines
from bayesreg.noise.student_t import StudentT
from bayesreg.noise.varying import Varying
from bayesreg.priors.base import Prior
from bayesreg.tables.data import Data
from bayesreg.terms import bases

type Models = dict[str, Estimator[Any]]

NOISES = {"student-t": StudentT(), "varying": Varying()}
GAUSSIAN_OPTIONS = ("smooth", "interact", "unpenalized", "noise", "weights")


def custom_model(name_or_file: str, **options: Any) -> Any:
    """A bare name is one of the models that come with bayesreg."""
    from bayesreg.fitting.custom import CustomModel

    if Path(name_or_file).stem == name_or_file:
        return CustomModel.named(name_or_file, **options)
    return CustomModel.from_file(name_or_file, **options)


def _basis(arguments: Namespace) -> bases.Basis | None:
    if not arguments.basis:
        return None
    kind, size = arguments.basis
    return getattr(bases, kind)(size)


def chosen_models(arguments: Namespace) -> Models:
    """A regression for each prior, then the PyMC models. The names are those of their saved fits."""
    models: Models = {}
    for prior in map(Prior.named, arguments.prior.split(",")):
        choose_engine(prior, plain_engines(prior), arguments.engine)
        models[prior.name] = Regression(prior, _basis(arguments), NOISES.get(arguments.noise, arguments.noise))
    for given in arguments.model:
        model = custom_model(given, basis=_basis(arguments))
        taken = {name.casefold() for name in (BEST, *models)}  # some file systems ignore case
        name = f"{model.name}.py" if model.name.casefold() in taken else model.name
        if name.casefold() in taken:
            raise InputError(f"Two models are named {name}: rename one file.")
        models[name] = replace(model, name=name)
    return models


def suited_to(data: Data, models: Models, arguments: Namespace) -> Models:
    """`models`, as they are to be fitted to this table."""
    if data.binary:
        return _for_0_and_1(data, models, arguments)
    terms = _terms(arguments, names=[*(column.name for column in data.columns), *data.left_out])
    return {name: replace(model, **terms) if isinstance(model, Regression) else model for name, model in models.items()}


def _terms(arguments: Namespace, names: list[str]) -> dict[str, Any]:
    """As `Regression` takes them. A bare --smooth or --interact means every column that suits."""
    pairs = [pair for text in arguments.interact or [] for pair in _pairs(text, names)]
    return {
        "smooth": arguments.smooth == [] or named_columns(names, arguments.smooth or []),
        "interactions": arguments.interact == [] or pairs,
        "unpenalized": named_columns(names, arguments.unpenalized),
    }


def _pairs(text: str, names: list[str]) -> list[tuple[str, ...]]:
    """A:B, or several of those with commas between. A column's own name may hold either mark."""
    for colon in re.finditer(":", text):
        pair = (text[: colon.start()], text[colon.end() :])
        if set(pair) <= set(names):
            return [pair]
    pairs = [tuple(part.split(":")) for part in text.split(",") if part]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f'--interact takes pairs of columns, such as dose:age, not "{text}".')
    return pairs


def _for_0_and_1(data: Data, models: Models, arguments: Namespace) -> Models:
    """The logistic model takes the place of the Gaussian regressions."""
    for option in GAUSSIAN_OPTIONS:
        given = getattr(arguments, option)
        if given or (given == [] and option != "unpenalized"):  # a bare --smooth or --interact means every column
            raise InputError(
                f'"{data.target}" holds only 0 and 1, so the logistic model is fitted, which takes no --{option}.'
            )
    own = {name: model for name, model in models.items() if not isinstance(model, Regression)}
    return {"logistic": custom_model("logistic", basis=_basis(arguments)), **own}
