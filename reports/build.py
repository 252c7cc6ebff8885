"""Build every lesson in this folder, and an index of them."""

import argparse
import ast
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bayesreg as br

LESSONS = sorted(Path(__file__).parent.glob("[0-9]*.py"))


def index() -> br.Report:
    page = br.Report(
        "Regularization, the Bayesian way", "A short course. Every number in it was computed by its script."
    )
    entries = []
    for lesson in LESSONS:
        number, _, name = lesson.stem.partition("_")
        title = name.replace("_", " ").capitalize().replace("Map vs", "MAP vs").replace(" vs ", " against ")
        title = title.replace("Bias variance", "Bias and variance")
        question = ast.get_docstring(ast.parse(lesson.read_text(encoding="utf-8")))
        entries.append(f"**[{number}. {title}]({lesson.stem}.html).** {question}")
    page.findings(*entries)
    return page.text(
        "The course covers the ground of lecture 3 of Berkeley's CS182 and section 3.2 of Bishop's *Pattern "
        "Recognition "
        "and Machine Learning*. Each page works offline, and its sliders answer to the arrow keys."
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("lessons"), metavar="DIR", help="default: lessons")
    folder = parser.parse_args().out

    def run(lesson: Path) -> int:
        return subprocess.run([sys.executable, lesson, "--out", folder], check=False).returncode

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = [lesson.name for lesson, code in zip(LESSONS, pool.map(run, LESSONS), strict=True) if code]
    if failed:
        print(f"These lessons failed: {', '.join(failed)}", file=sys.stderr)
        return 1
    print(index().save(folder / "index.html"))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
