"""`bayesreg report`."""

import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from bayesreg.analysis.folder import report_folder
from bayesreg.analysis.nuts_check import NutsCheck
from bayesreg.cli.recipes import chosen_models, suited_to
from bayesreg.cli.table import training_data
from bayesreg.cli.terminal import say
from bayesreg.common.files import require_writable
from bayesreg.common.parallel import on_cluster
from bayesreg.tables.examples import CREDITS


def report(arguments: Namespace, command: str, check: NutsCheck | None) -> None:
    from bayesreg.analysis.computing import analyse

    models = chosen_models(arguments)
    require_writable(arguments.out)
    data = training_data(arguments, next(iter(models.values())))
    models = suited_to(data, models, arguments)
    with on_cluster(arguments.scheduler) if arguments.scheduler else nullcontext():
        found = analyse(
            models, data, engine=arguments.engine, draws=arguments.draws, seed=arguments.seed, check=check, announce=say
        )

    say("Drawing the report")
    from bayesreg.analysis.table_report import write

    source = CREDITS[arguments.example] if arguments.example else Path(arguments.file).name
    with report_folder(arguments.out) as scratch:
        verdict = write(found, scratch, source=source, command=command, check=check, keep_rows=arguments.keep_rows)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    print(f"{verdict}\n\nWrote {Path(arguments.out) / 'report.html'}")
