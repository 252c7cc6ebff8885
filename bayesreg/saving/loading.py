"""Opening a saved fit."""

import os
from dataclasses import replace
from typing import Any

from bayesreg.common.errors import InputError
from bayesreg.fitting.fit import Fit, Stored
from bayesreg.fitting.map_estimate import Mode
from bayesreg.fitting.regression import Regression
from bayesreg.noise.base import Noise
from bayesreg.predictions.unknowns import Gaps
from bayesreg.priors.base import Prior
from bayesreg.saving import storage
from bayesreg.tables.choices import Coded, Suspect
from bayesreg.tables.data import Column, Data
from bayesreg.terms.bases import Basis
from bayesreg.terms.design import Design
from bayesreg.terms.expansion import Expansion
from bayesreg.terms.levels import Levels


def load(path: str | os.PathLike[str], model: Any = None) -> Any:
    """The fit that `fit.save(path)` wrote. A saved file holds no code, so a `CustomModel`'s needs `model` again."""
    classes = [Coded, Suspect, Column, Data, Design, Expansion, Levels, Mode, Regression, *Basis.__subclasses__()]
    record = storage.read(path, [*classes, Gaps, Noise, *Prior.families.values()])
    if "estimator" in record:
        record["samples"]["posterior"].pop("coef", None)
        stored = Stored(record.pop("mode"), record.pop("gaps", None))
        return Fit(**record, stored=stored)
    options, fingerprint = record.pop("options"), record.pop("fingerprint")
    from bayesreg.fitting.custom import CustomFit, CustomModel

    shipped = record.pop("shipped", None)
    if model is None and shipped:
        model = CustomModel.named(shipped)
    if model is None:
        raise InputError(f'{path} is a fit of your own model "{options["name"]}": give that too, with --model FILE.py.')
    fit = CustomFit(replace(model, **options), **record)
    if not fit.matches(fingerprint):
        raise InputError(f'The model given is not the "{options["name"]}" that {path} was fitted with: fit it again.')
    return fit
