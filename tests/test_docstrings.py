"""Every public name has an example in its docstring, every example runs, and the reference is made from them all."""

import doctest
import importlib
import inspect
import re

import make_reference as reference
import pytest
from support import ROOT

import bayesreg as br

# An example that samples a PyMC model, or makes a whole report, takes seconds.
SLOW = re.compile(r"CustomModel|pm\.sample|\"nuts\"\)|br\.report\(")
ENTRIES = [entry for entries in reference.entries_by_task().values() for entry in entries]
# By the class that first defines them: methods that only the package calls, or that a subclass fills in.
NOT_FOR_USERS = {
    "Estimator": "fit_data refit prepare learn_design check_basis",
    "Regression": "for_target is_plain train maps fit_training",
    "CustomModel": "pymc_model",
    "BaseFit": "judged without_rows slowest cautions log_likelihood derived encode predict_encoded",
    "Fit": "coefficient_draws",
    "CustomFit": "coefficient_draws fingerprint matches",
    "Mode": "of",
    "Data": "row_name with_log_target take without",
    "Design": "learn in_user_units matrix rows rows_of clusters extrapolates",
    "Prior": "distribution column_factors root scikit_learn for_target with_lam lam_from scale_from",
    "Penalty": "of_each",
    "Noise": "observe sampler spread log_density cdf draw variance expected_precision",
    "Basis": "learn standardised slopes names",
    "Polynomial": "in_powers_of_x",
    "HeldOut": "chance_band",
    "Simulation": "ensemble",
    "Resampling": "ensemble",
    "Sampler": "parameters",
    "BayesianRegressor": "set_fit_request set_predict_request set_score_request",  # scikit-learn adds these
}


def find_examples():
    for path in sorted((ROOT / "bayesreg").rglob("*.py")):
        if ">>>" not in path.read_text("utf-8"):
            continue
        module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
        for example in doctest.DocTestFinder().find(module, globs={}):
            if example.examples:
                marks = [pytest.mark.slow] if SLOW.search(example.docstring) else []
                yield pytest.param(example, id=example.name.removeprefix("bayesreg."), marks=marks)


@pytest.mark.parametrize("example", list(find_examples()))
def test_the_example_runs(example, tmp_path, monkeypatch):
    """As it stands, in an empty folder. A FitWarning is an error here, as in every test."""
    monkeypatch.chdir(tmp_path)
    complaints = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert runner.run(example, out=complaints.append).failed == 0, "".join(complaints)


def test_the_reference_has_every_public_name():
    builders = [f"models.{name}" for name in vars(br.models) if name.endswith("_model") and not name.startswith("_")]
    assert {*br.__all__, *builders} - {entry.title for entry in ENTRIES} == {"models"}


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.title)
def test_a_public_name_and_its_methods_have_examples(entry):
    assert entry.value.__doc__, "It has no docstring of its own."
    assert "Example" in reference.sections(entry.value)
    if not inspect.isclass(entry.value):
        return
    exempt = {name for cls in entry.value.__mro__ for name in NOT_FOR_USERS.get(cls.__name__, "").split()}
    members = {name: getattr(entry.value, name) for name in reference.own_members(entry.value) if name not in exempt}
    methods = {name: member for name, member in members.items() if inspect.isroutine(member) and callable(member)}
    bare = [name for name, method in methods.items() if "Example" not in reference.sections(method)]
    assert bare == [], "Give each of these an example, or list it in NOT_FOR_USERS."


def test_the_reference_is_current():
    is_current = reference.PAGE.read_text("utf-8") == reference.page()
    assert is_current, "A docstring or a signature has changed: run ./run python docs/make_reference.py"
