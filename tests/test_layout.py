"""Imports run one way."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT

import bayesreg as br

# A module may import from its own layer and from those below it.
LAYERS = [
    "__main__ cli",
    "lab",
    "analysis",
    "pages",
    "studies",
    "models",
    "saving fitting",  # a fit saves itself, and loading builds one
    "engines.nuts",
    "graphs",
    "engines",
    "predictions",
    "priors noise",
    "terms",
    "tables",
    "common",
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}
MODULES = {
    ".".join(path.relative_to(ROOT / "bayesreg").with_suffix("").parts): path
    for path in (ROOT / "bayesreg").rglob("*.py")
    if path.name != "__init__.py"
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def depth(name):
    parts = name.split(".")
    return DEPTH.get(".".join(parts[:2]), DEPTH.get(parts[0]))


@pytest.mark.parametrize("module", MODULES)
def test_imports_run_down_the_layers(module):
    inside = [name.removeprefix("bayesreg.") for name in imports(MODULES[module]) if name.startswith("bayesreg.")]
    assert [name for name in inside if name != "__version__" and depth(name) < depth(module)] == []
    if depth(module) == DEPTH["engines"]:
        assert not {"pymc", "pandas", "matplotlib"} & {name.split(".")[0] for name in imports(MODULES[module])}


def test_plain_models_stand_alone_and_lessons_use_public_names():
    assert not [name for path in (ROOT / "models").glob("*.py") for name in imports(path) if "bayesreg" in name]
    used = {name for path in (ROOT / "reports").glob("*.py") for name in imports(path) if "bayesreg" in name}
    assert all(name == "bayesreg" or name.startswith("bayesreg.models.") for name in used)


def test_every_public_name_loads():
    assert [name for name in br.__all__ if getattr(br, name) is None] == []


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = chain(project["dependencies"], *project["optional-dependencies"].values())
    declared = {canonicalize_name(Requirement(requirement).name) for requirement in requirements}
    paths = [*MODULES.values(), *(ROOT / "models").glob("*.py"), *(ROOT / "reports").glob("*.py")]
    imported = {name.split(".")[0] for path in paths for name in imports(path)}
    providers = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"bayesreg", "course"}
    assert [name for name in outside if declared.isdisjoint(map(canonicalize_name, providers[name]))] == []


def test_the_exact_engine_loads_nothing_heavy():
    script = "import sys, bayesreg.engines.exact; print(*{'pandas', 'numba', 'pymc'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
