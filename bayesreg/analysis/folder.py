"""A report's folder, which holds the files of one run beside whatever the user keeps there."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesreg.common.files import staged

SUMMARY = "summary.json"
BEST = "best"  # the name of the fit that a folder stands for


@contextmanager
def report_folder(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch folder to write a report in. Its files then take the place of the earlier report's.

    summary.json gains `saved_fits`, each fit's checksum, by which the next run tells them from the user's own.
    """
    with staged(folder, outdated=_fits_of_report) as scratch:
        yield scratch
        summary = json.loads((scratch / SUMMARY).read_bytes())
        summary["saved_fits"] = {file.name: _checksum(file) for file in sorted(scratch.glob("*.nc"))}
        (scratch / SUMMARY).write_text(json.dumps(summary, indent=1, ensure_ascii=False), encoding="utf-8")


def _fits_of_report(folder: Path) -> list[Path]:
    """The fits that the report in `folder` saved, less any that the user has since saved over."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
    except (OSError, ValueError):
        return []
    fits = [file for file in folder.glob("*.nc") if file.is_file()]
    match summary:
        case {"saved_fits": dict(checksums)}:
            return [file for file in fits if file.name in checksums and checksums[file.name] == _checksum(file)]
        case {"versions": {"bayesreg": _}, "models": dict(models)}:  # version 0.1 kept no checksums
            return [file for file in fits if file.stem in models]
    return []


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
