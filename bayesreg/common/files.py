"""Writing so that a failure leaves what was there before."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from bayesreg.common.errors import InputError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def staged(
    folder: str | os.PathLike[str], outdated: Callable[[Path], Iterable[Path]] = lambda folder: ()
) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once the block has finished: all of them, or none.

    `outdated(folder)` names files that are to go in the same step.
    """
    folder = Path(folder)
    with _scratch_in(folder) as scratch:
        yield scratch
        _swap(scratch, folder, outdated(folder))


def require_writable(folder: str | os.PathLike[str]) -> None:
    """Refuse a folder now that `staged` would refuse after long work. Nothing is left in it."""
    with _scratch_in(Path(folder)):
        pass


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """Not `mkdtemp`'s: on Windows, files that are made in such a folder stay their owner's alone."""
    scratch = folder / f".writing-{secrets.token_hex(6)}"
    created = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        scratch.mkdir(parents=True)
        yield scratch
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}. Choose another folder.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        for path in created:
            with suppress(OSError):  # only a folder that is still empty goes
                path.rmdir()


def _swap(scratch: Path, folder: Path, outdated: Iterable[Path]) -> None:
    """Set the earlier files aside and move the new ones in. If a move fails, those before it are undone."""
    arrivals = [(file, folder / file.name) for file in sorted(scratch.iterdir())]
    leaving = {target for _, target in arrivals if os.path.lexists(target)} | set(outdated)
    for target in leaving:
        if target.is_dir():
            raise InputError(f"Cannot write {target}: a folder has that name. Move it, or write elsewhere.")
    if len(arrivals) == 1:  # one file replaces another in a single step
        leaving.discard(arrivals[0][1])
    aside = scratch / ".earlier"
    aside.mkdir()
    departures = [(file, aside / file.name) for file in sorted(leaving)]

    begun = []
    try:
        for source, target in departures + arrivals:
            begun.append((source, target))
            _move(source, target, folder)
    except BaseException:  # Ctrl-C too
        if len(departures + arrivals) > 1:
            for source, target in reversed(begun):
                if not os.path.lexists(source):
                    target.replace(source)
        raise


def _move(source: Path, target: Path, folder: Path) -> None:
    try:
        source.replace(target)
    except PermissionError as error:
        raise InputError(
            f"Cannot replace {folder / target.name}: {error.strerror}. "
            "Close any program that has it open, or write elsewhere."
        ) from error


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which no label can run as a spreadsheet formula: a leading apostrophe marks such a one as text."""

    def inert(value: object) -> object:
        if isinstance(value, str) and value.startswith(FORMULA_STARTS):
            return f"'{value}"
        return value

    words = table.select_dtypes(exclude="number")
    safe = table.assign(**{name: words[name].map(inert) for name in words})
    return safe.to_csv(index=False, lineterminator="\n")
