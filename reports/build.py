"""Build every lesson in this folder, and an index of them."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jinja2
from course.contents import FOLDER, lessons

import bayesreg as br


def index() -> br.Report:
    title, subtitle, body = (FOLDER / "index.md").read_text(encoding="utf-8").split("\n\n", maxsplit=2)
    page = br.Report(title.removeprefix("# "), subtitle)
    return page.text(jinja2.Template(body).render(lessons=lessons()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("lessons"), metavar="DIR", help="default: lessons")
    folder = parser.parse_args().out
    scripts = [lesson.script for lesson in lessons()]

    def succeeds(script: Path) -> bool:
        return subprocess.run([sys.executable, script, "--out", folder], check=False).returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = zip(scripts, pool.map(succeeds, scripts), strict=True)
        failed = [script.name for script, succeeded in outcomes if not succeeded]
    if failed:
        print(f"These lessons failed: {', '.join(failed)}", file=sys.stderr)
        return 1
    print(index().save(folder / "index.html"))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
