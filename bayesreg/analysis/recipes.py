"""The models that the options name."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesreg.analysis.folder import BEST
from bayesreg.analysis.options import Options
from bayesreg.common.errors import InputError
from bayesreg.fitting.estimator import Estimator
from bayesreg.fitting.regression import Regression, choose_engine
from bayesreg.fitting.training import plain_engines
from bayesreg.noise.student_t import StudentT
from bayesreg.noise.varying import Varying
from bayesreg.priors.base import Prior
from bayesreg.tables.data import Data
from bayesreg.terms.bases import Basis, Polynomial, Spline

type Recipes = dict[str, Estimator[Any]]

SMALL = "small"  # the name of the small model's saved fit
FEWEST_ROWS = 4  # a fold must have rows left to fit
NOISES = {"student-t": StudentT(), "varying": Varying()}
BASES: dict[str, Any] = {"spline": Spline, "poly": Polynomial, "polynomial": Polynomial}


def custom_model(name_or_file: str | os.PathLike[str], **options: Any) -> Any:
    """A bare name is one of the models that come with bayesreg."""
    from bayesreg.fitting.custom import CustomModel

    if Path(name_or_file).stem == name_or_file:
        return CustomModel.named(str(name_or_file), **options)
    return CustomModel.from_file(name_or_file, **options)


def chosen_models(options: Options) -> Recipes:
    """A regression for each prior, then the PyMC models. The names are those of their saved fits."""
    basis = _basis(options.basis)
    noise = options.noise
    if isinstance(noise, str):
        noise = NOISES.get(noise.lower().replace("_", "-"), noise)
    models: Recipes = {}
    for prior in _priors(options.prior):
        choose_engine(prior, plain_engines(prior), options.engine)
        models[prior.name] = Regression(prior, basis, noise)
    for given in _several(options.model):
        model = custom_model(given, basis=basis) if isinstance(given, str | os.PathLike) else given
        if isinstance(model, Regression) or not isinstance(model, Estimator):
            raise InputError(f"model must be a name, a Python file or a br.CustomModel, not {model!r}.")
        models |= _named(model, taken={name.casefold() for name in (BEST, SMALL, *models)})
    return models


def suited_to(data: Data, models: Recipes, options: Options) -> Recipes:
    """`models`, as they are to be fitted to this table."""
    if len(data.y) < FEWEST_ROWS:
        raise InputError(f"too few rows: {len(data.y)} have a target, and a report needs {FEWEST_ROWS}.")
    if data.binary:
        return _for_0_and_1(data, models, options)
    terms = {"smooth": options.smooth, "interactions": options.interact, "unpenalized": options.unpenalized}
    return {
        name: replace(model, **terms).for_target(data.y) if isinstance(model, Regression) else model
        for name, model in models.items()
    }


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _priors(given: Any) -> list[Prior]:
    listed = given.split(",") if isinstance(given, str) else _several(given)
    priors = [prior if isinstance(prior, Prior) else Prior.named(str(prior)) for prior in listed]
    if not priors or len({prior.name for prior in priors}) < len(set(priors)):
        raise InputError('prior must name at least one prior, and one of each kind, such as "ridge,lasso".')
    return priors


def _basis(given: Any) -> Basis | None:
    if not isinstance(given, str):
        return given
    kind, _, size = given.lower().partition(":")
    if kind not in BASES or not size.isdecimal():
        raise InputError(f"the basis must be like spline:12 or polynomial:3, not {given!r}.")
    return BASES[kind](int(size))


def _named(model: Any, taken: set[str]) -> Recipes:
    """`taken` is in lower case, as some file systems ignore the difference."""
    name = f"{model.name}.py" if model.name.casefold() in taken else model.name
    if name.casefold() in taken:
        raise InputError(f"Two models are named {name}: rename one file.")
    if Path(name).name != name:
        raise InputError(f'A model cannot be named "{name}": its fit is saved in a file of that name.')
    return {name: replace(model, name=name)}


def _for_0_and_1(data: Data, models: Recipes, options: Options) -> Recipes:
    """The logistic model takes the place of the Gaussian regressions."""
    given = {name: getattr(options, name) for name in ("smooth", "interact", "unpenalized", "noise")}
    for option, value in (given | {"weights": data.weights is not None}).items():
        if value:
            raise InputError(
                f'"{data.target}" holds only 0 and 1, so the logistic model is fitted, which takes no --{option}.'
            )
    recipes: Recipes = {"logistic": custom_model("logistic", basis=_basis(options.basis))}
    for name, model in models.items():
        if getattr(model, "shipped_as", None) == name == "logistic":
            recipes[name] = model
        elif not isinstance(model, Regression):
            recipes |= _named(model, taken={name.casefold() for name in recipes})
    return recipes
