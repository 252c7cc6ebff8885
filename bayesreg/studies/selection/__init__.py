"""A small model that predicts as well as the full one."""

from bayesreg.studies.selection.choice import Selection as Selection
from bayesreg.studies.selection.choice import select as select
