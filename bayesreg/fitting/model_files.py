"""A model in a Python file: the user's own, or one of those that come with bayesreg."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType

import pymc as pm

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import InputError
from bayesreg.common.words import listing

PACKAGE = Path(__file__).parents[1]


def shipped_folder() -> Path:
    """The folder models/, which a wheel holds inside the package, and a checkout beside it."""
    installed = PACKAGE / "plain_models"
    return installed if installed.is_dir() else PACKAGE.parent / "models"


def shipped_file(name: str) -> Path:
    files = {file.stem: file for file in sorted(shipped_folder().glob("*.py"))}
    try:
        return files[name.lower().replace("-", "_")]
    except KeyError:
        known = listing(list(files), most=len(files))
        raise InputError(f'There is no model "{name}": give a .py file, or one of {known}.') from None


@contextmanager
def blaming(what: str, file: str | None = None) -> Iterator[None]:
    """An error in the user's code becomes one line that says where in `file` it arose."""
    try:
        yield
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        where = f" at line {lines[-1]}" if lines else ""
        message = str(error).strip().partition("\n")[0]
        raise InputError(f"{what}{where} ({type(error).__name__}: {message}).") from error


@dataclass(frozen=True)
class ModelFile:
    """A file's `build`. It carries the file's text, so that it can be pickled, and run where the file is not."""

    path: str
    source: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        if not (path.is_file() and path.suffix == ".py"):
            raise InputError(f"There is no Python file at {path}: check the name.")
        with blaming(f"{path.name} failed to load", str(path)):
            file = cls(str(path), path.read_bytes())
            module = _run(file)
        if not callable(getattr(module, "build", None)):
            raise InputError(f"{path.name} has no function build(X, y): add one that returns a pm.Model.")
        return file

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(_run(self).build)

    def __call__(self, X: Array, y: Array, **grouped: Indices) -> pm.Model:
        return _run(self).build(X, y, **grouped)


@cache
def _run(file: ModelFile) -> ModuleType:
    version = hashlib.sha256(file.path.encode() + file.source).hexdigest()[:16]
    module = ModuleType(f"model_file_{version}")
    module.__file__ = file.path
    sys.modules[module.__name__] = module  # where a dataclass looks for the names in its annotations
    exec(compile(file.source, file.path, "exec"), vars(module))
    return module
