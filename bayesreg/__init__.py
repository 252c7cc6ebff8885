"""Regularization seen the Bayesian way. Names load on first use, so that `bayesreg --help` need not wait for them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from bayesreg.bases import GaussianBasis as GaussianBasis
    from bayesreg.bases import Polynomial as Polynomial
    from bayesreg.bases import Spline as Spline
    from bayesreg.custom import CustomModel as CustomModel
    from bayesreg.data.examples import load_example as load_example
    from bayesreg.data.tables import read_table as read_table
    from bayesreg.errors import FitWarning as FitWarning
    from bayesreg.errors import InputError as InputError
    from bayesreg.fit import Fit as Fit
    from bayesreg.loading import load as load
    from bayesreg.priors.base import Mixture as Mixture
    from bayesreg.priors.base import Penalty as Penalty
    from bayesreg.priors.base import Prior as Prior
    from bayesreg.priors.dropout import Dropout as Dropout
    from bayesreg.priors.elastic_net import ElasticNet as ElasticNet
    from bayesreg.priors.gradient_penalty import GradientPenalty as GradientPenalty
    from bayesreg.priors.horseshoe import Horseshoe as Horseshoe
    from bayesreg.priors.lasso import Lasso as Lasso
    from bayesreg.priors.ridge import Ridge as Ridge
    from bayesreg.regression import Regression as Regression
    from bayesreg.regressor import BayesianRegressor as BayesianRegressor
    from bayesreg.report.page import Report as Report
    from bayesreg.report.style import COLORS as COLORS
    from bayesreg.report.style import panel as panel
    from bayesreg.studies.bridge import bridge as bridge
    from bayesreg.studies.compare import compare as compare
    from bayesreg.studies.decompose import decompose as decompose
    from bayesreg.studies.holdout import cross_validate as cross_validate
    from bayesreg.studies.problems import Resampling as Resampling
    from bayesreg.studies.problems import Simulation as Simulation
    from bayesreg.studies.standard_errors import standard_errors as standard_errors
    from bayesreg.studies.strength import choose_lam as choose_lam
    from bayesreg.studies.workflow import workflow as workflow

_MODULES = {
    "bases": "GaussianBasis Polynomial Spline",
    "custom": "CustomModel",
    "data.examples": "load_example",
    "data.tables": "read_table",
    "errors": "FitWarning InputError",
    "fit": "Fit",
    "loading": "load",
    "priors.base": "Mixture Penalty Prior",
    "priors.dropout": "Dropout",
    "priors.elastic_net": "ElasticNet",
    "priors.gradient_penalty": "GradientPenalty",
    "priors.horseshoe": "Horseshoe",
    "priors.lasso": "Lasso",
    "priors.ridge": "Ridge",
    "regression": "Regression",
    "regressor": "BayesianRegressor",
    "report.page": "Report",
    "report.style": "COLORS panel",
    "studies.bridge": "bridge",
    "studies.compare": "compare",
    "studies.decompose": "decompose",
    "studies.holdout": "cross_validate",
    "studies.problems": "Resampling Simulation",
    "studies.standard_errors": "standard_errors",
    "studies.strength": "choose_lam",
    "studies.workflow": "workflow",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "models":
        return import_module(f"{__name__}.models")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "models"])
