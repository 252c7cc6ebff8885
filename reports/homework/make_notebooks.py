"""Make the homework's two notebooks from homework.md: the student's, with gaps, and the teacher's, with the answers.

In homework.md, each Python block is a cell. A line `name = value  # answer` becomes `name = ...` for the student, and
a quotation that starts with `**Answer.**` becomes a place to write.
"""

import argparse
import json
import re
import shutil
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
CODE_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CODE_ANSWER = re.compile(r"^( *\w+ = ).*# answer *$", re.MULTILINE)
PROSE_ANSWER = re.compile(r"^> \*\*Answer\.\*\*.*(\n.+)*", re.MULTILINE)
# An exercise's heading and a written answer each start a cell.
CELL_START = re.compile(r"^(?=## |> \*\*Answer|\*Your answer)", re.MULTILINE)


def without_answers(source: str) -> str:
    source = CODE_ANSWER.sub(r"\1...", source)
    source = PROSE_ANSWER.sub("*Your answer:*", source)
    if stray := re.search(r"^.*(# *answer|\*\*answer).*$", source, re.MULTILINE | re.IGNORECASE):
        raise SystemExit(f"This answer would reach the students, as it is not marked in the usual way: {stray[0]}")
    return source


def notebook(source: str) -> dict[str, Any]:
    cells: list[dict[str, Any]] = []
    for position, part in enumerate(CODE_BLOCK.split(source)):
        if position % 2:  # prose and code take turns
            cells.append({"cell_type": "code", "source": part.strip(), "execution_count": None, "outputs": []})
        else:
            cells += [{"cell_type": "markdown", "source": text.strip()} for text in CELL_START.split(part)]
    filled = [cell for cell in cells if cell["source"]]
    return {
        "cells": [cell | {"id": f"cell-{number}", "metadata": {}} for number, cell in enumerate(filled)],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the homework: a folder for students, and one for the teacher.")
    parser.add_argument("--out", type=Path, default=Path("homework"), metavar="DIR", help="default: homework")
    parser.add_argument("--replace", action="store_true", help="overwrite notebooks that are there already")
    arguments = parser.parse_args()

    source = (HERE / "homework.md").read_text("utf-8")
    copies = {
        arguments.out / "student" / "homework.ipynb": without_answers(source),
        arguments.out / "teacher" / "homework_answers.ipynb": source,
    }
    for path in copies:
        if path.exists() and not arguments.replace:
            raise SystemExit(f"{path} may hold someone's work: choose another --out, or add --replace.")
    for path, text in copies.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(notebook(text), indent=1, ensure_ascii=False), "utf-8")
            shutil.copyfile(HERE / "checks.py", path.with_name("checks.py"))
        except OSError as error:
            raise SystemExit(f"{path} cannot be written ({error.strerror}): choose another --out.") from None
        print(path)


if __name__ == "__main__":
    main()
