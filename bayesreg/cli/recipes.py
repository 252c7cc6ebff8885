"""The models that the arguments name."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesreg.common.errors import InputError
from bayesreg.fitting.base import Estimator
from bayesreg.fitting.regression import Regression, choose_engine
from bayesreg.fitting.training import plain_engines
from bayesreg.priors.base import Prior
from bayesreg.terms import bases


def custom_model(file: str, **options: Any) -> Any:
    from bayesreg.fitting.custom import CustomModel

    return CustomModel.from_file(file, **options)


def chosen_models(arguments: Namespace) -> dict[str, Estimator[Any]]:
    basis = arguments.basis and getattr(bases, arguments.basis[0])(arguments.basis[1])
    models: dict[str, Estimator[Any]] = {}
    for prior in map(Prior.named, arguments.prior.split(",")):
        choose_engine(prior, plain_engines(prior), arguments.engine)
        models[prior.name] = Regression(prior, basis, arguments.noise)
    for file in arguments.model:
        model = custom_model(file, basis=basis)
        name = Path(file).name if model.name in models else model.name
        if name in models:
            raise InputError(f"Two models are named {name}: rename one file.")
        models[name] = replace(model, name=name)
    return models
