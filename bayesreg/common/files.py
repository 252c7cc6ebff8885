"""Writing so that a failure leaves what was there before."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from bayesreg.common.errors import InputError


@contextmanager
def staged(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch folder whose files are renamed into `folder` once the block has finished without an error."""
    folder, scratch = Path(folder), None
    created = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".writing-", dir=folder))
        yield scratch
        moves = {file: folder / file.name for file in scratch.iterdir()}
        for target in filter(Path.is_dir, moves.values()):
            raise InputError(f"Cannot write {target}: a folder has that name. Move it, or write elsewhere.")
        for file, target in moves.items():
            file.replace(target)
        created = []
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}. Choose another folder.") from error
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
            for path in created:
                if not any(path.iterdir()):
                    path.rmdir()


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which no label can run as a spreadsheet formula: a leading apostrophe marks such a one as text."""

    def inert(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    words = table.select_dtypes(exclude="number")
    return table.assign(**{name: words[name].map(inert) for name in words}).to_csv(index=False, lineterminator="\n")
