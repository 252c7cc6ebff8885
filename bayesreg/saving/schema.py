"""What a saved fit can hold: a tag for each kind of object, and its keys.

Tags and keys are the file format, and never change. Classes and their attributes can: when an attribute is renamed,
its key here becomes "key=attribute". A key that is added needs a default in its class, for the files that lack it.
"""

from typing import NamedTuple

from bayesreg.engines.convergence import Convergence
from bayesreg.fitting.effects import Profile
from bayesreg.fitting.map_estimate import Mode
from bayesreg.fitting.regression import Regression
from bayesreg.noise.base import Noise
from bayesreg.noise.student_t import StudentT
from bayesreg.noise.varying import Varying
from bayesreg.predictions.unknowns import Gaps
from bayesreg.priors.base import Prior
from bayesreg.priors.dropout import Dropout
from bayesreg.priors.elastic_net import ElasticNet
from bayesreg.priors.gradient_penalty import GradientPenalty
from bayesreg.priors.horseshoe import Horseshoe
from bayesreg.priors.lasso import Lasso
from bayesreg.priors.ridge import Ridge
from bayesreg.tables.choices import Coded, Suspect
from bayesreg.tables.data import Column, Data
from bayesreg.tables.without_rows import DataWithoutRows
from bayesreg.terms.bases import Basis, GaussianBasis, Polynomial, Spline
from bayesreg.terms.dependence import Grouping, Series
from bayesreg.terms.design import Block, Design
from bayesreg.terms.expansion import Expansion
from bayesreg.terms.levels import Levels
from bayesreg.terms.products import Factor, Products
from bayesreg.terms.smooths import Smooth


class Entry(NamedTuple):
    cls: type
    keys: str
    unsaved: tuple[str, ...] = ()  # attributes that are None when the object is read

    @property
    def attributes(self) -> dict[str, str]:
        """By key."""
        return {key.partition("=")[0]: key.rpartition("=")[2] for key in self.keys.split()}


_TABLE = (
    "columns target left_out rows_dropped notes logged weights groups time found numbered why_dropped coded suspects"
    " weight_column"
)

SCHEMA = {
    # The recipe.
    "regression": Entry(Regression, "prior basis noise intercept standardize smooth interactions unpenalized"),
    "ridge": Entry(Ridge, "scale lam"),
    "lasso": Entry(Lasso, "scale lam"),
    "elastic-net": Entry(ElasticNet, "scale lam l1_ratio unit"),
    "horseshoe": Entry(Horseshoe, "scale lam"),
    "dropout": Entry(Dropout, "scale lam rate"),
    "gradient-penalty": Entry(GradientPenalty, "scale lam"),
    "polynomial": Entry(Polynomial, "degree origin unit"),
    "spline": Entry(Spline, "size knots"),
    "gaussian-basis": Entry(GaussianBasis, "size width domain constant"),
    "gaussian-noise": Entry(Noise, ""),
    "student-t-noise": Entry(StudentT, ""),
    "varying-noise": Entry(Varying, ""),
    # The table.
    "table": Entry(DataWithoutRows, f"{_TABLE} row_count", unsaved=("values", "y", "labels")),
    "table-with-rows": Entry(Data, f"{_TABLE} values y labels"),
    "column": Entry(Column, "name kind levels position width predictor missing duration"),
    "missing-code": Entry(Coded, "column codes cells"),
    "suspect-cell": Entry(Suspect, "row column value low high with_row without_row date"),
    # The design.
    "design": Entry(
        Design, "expansion kept fill centre spread low high standardized free_count blocks grouping series"
    ),
    "expansion": Entry(Expansion, "columns terms gappy extras"),
    "levels": Entry(Levels, "codes seen"),
    "smooth": Entry(Smooth, "column spline curves"),
    "products": Entry(Products, "factors pairs named"),
    "factor": Entry(Factor, "column level clip mean"),
    "block": Entry(Block, "name kind size"),
    "grouping": Entry(Grouping, "column seen slopes"),
    "series": Entry(Series, "column step end"),
    # What was worked out from the rows.
    "map": Entry(Mode, "intercept w lam sigma conditional logged noise others", unsaved=("design",)),
    "gaps": Entry(Gaps, "covariance noise_share"),
    "profile": Entry(Profile, "importance few_values"),
    "convergence": Entry(Convergence, "r_hat ess_bulk ess_tail divergences draws", unsaved=("independent",)),
}

# The tags of classes that users write themselves. Such an object is saved as its class's name and its fields.
OWN: dict[str, type] = {"own-prior": Prior, "own-basis": Basis, "own-noise": Noise}
