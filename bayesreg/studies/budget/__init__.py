"""The error budget of a model on a real table: noise, bias² and variance, and what more rows would do."""

from bayesreg.studies.budget.study import budget_for as budget_for
from bayesreg.studies.budget.study import error_budget as error_budget
