"""Build every lesson in this folder, and an index of them."""

import argparse
import gc
import runpy
import sys
import traceback
from pathlib import Path

import jinja2
import joblib
from course.contents import FOLDER, lessons

import bayesreg as br


def index() -> br.Report:
    title, subtitle, body = (FOLDER / "index.md").read_text(encoding="utf-8").split("\n\n", maxsplit=2)
    page = br.Report(title.removeprefix("# "), subtitle)
    return page.text(jinja2.Template(body).render(lessons=lessons()))


def succeeds(script: Path, folder: Path) -> bool:
    """Run a lesson as its own command would. A process runs several, so that PyMC and numba start only once in it."""
    gc.set_threshold(100_000)  # those libraries' millions of objects would be searched for garbage again and again
    sys.argv = [str(script), "--out", str(folder)]
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as stop:
        return not stop.code
    except Exception:
        traceback.print_exc()
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("lessons"), metavar="DIR", help="default: lessons")
    folder = parser.parse_args().out
    scripts = [lesson.script for lesson in lessons()]
    outcomes = joblib.Parallel(n_jobs=-1, batch_size=1)(joblib.delayed(succeeds)(script, folder) for script in scripts)
    failed = [script.name for script, succeeded in zip(scripts, outcomes, strict=True) if not succeeded]
    if failed:
        print(f"These lessons failed: {', '.join(failed)}", file=sys.stderr)
        return 1
    print(index().save(folder / "index.html"))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
