"""The command's options. Nothing heavy is imported here, so that mistakes and --help are answered at once."""

import argparse
from collections.abc import Callable
from typing import NoReturn

from bayesreg import __version__

PRIORS = "ridge, lasso, elastic-net, horseshoe, dropout, gradient-penalty"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"must be a whole number of at least {least}, not {text!r}")
        return int(text)

    return whole_number


def _noise(text: str) -> float | str:
    if (kind := text.lower().replace("_", "-")) in ("student-t", "varying"):
        return kind
    try:
        return float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be a number, student-t or varying, not {text!r}") from None


def parser() -> Parser:
    root = Parser(prog="bayesreg", description="Ridge or lasso, how strong, how sure? Bayesian regression on a table.")
    root.add_argument("--version", action="version", version=f"bayesreg {__version__}")
    commands = root.add_subparsers(dest="command", required=True)

    report = commands.add_parser("report", help="fit a table and write a report")
    source = report.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", metavar="FILE", help="a CSV, TSV, Excel or Parquet table")
    source.add_argument("--example", choices=["diabetes", "sensors"], help="a built-in table instead")
    add = report.add_argument
    add("--target", metavar="COLUMN", help="the column to predict")
    add("--features", nargs="+", action="extend", metavar="COLUMN", help="use just these, whatever they look like")
    add("--drop", nargs="+", action="extend", default=[], metavar="COLUMN", help="leave these out")
    add("--prior", default="ridge,lasso", metavar="NAMES", help=f"any of {PRIORS} (default: ridge,lasso)")
    add("--basis", metavar="KIND:SIZE", help="expand numeric columns: spline:12 or polynomial:3")
    add("--smooth", nargs="*", action="extend", metavar="COLUMN", help="fit curves to these; with none named, to all")
    add("--interact", nargs="*", action="extend", metavar="A:B", help="fit these products; with none named, all")
    add("--unpenalized", nargs="+", action="extend", default=[], metavar="COLUMN", help="never shrink these")
    add("--model", action="append", default=[], metavar="NAME|FILE.py", help="add a PyMC model; may be repeated")
    add("--log-target", action="store_true", help="model the logarithm of the target")
    add("--noise", type=_noise, metavar="SD|student-t|varying", help="the noise's known sd, or its kind")
    add("--groups", default="auto", metavar="COLUMN|none", help="which rows belong together (default: look for it)")
    add("--time", default="auto", metavar="COLUMN|none", help="the rows' order in time (default: look for it)")
    add("--weights", metavar="COLUMN", help="each row's known precision")
    add("--categorical", nargs="+", action="extend", default=[], metavar="COLUMN", help="take these as labels")
    add("--missing", nargs="+", action="extend", metavar="VALUE", help="codes for a missing cell, or none")
    add("--copies", choices=["drop", "weigh"], default="drop", help="exact copies of a row (default: drop)")
    add("--keep-rows", action="store_true", help="store the training rows in the saved fits")
    add("--engine", choices=["auto", "exact", "gibbs", "nuts"], default="auto", help="the sampler (default: auto)")
    add("--draws", type=_at_least(20), default=1000, metavar="N", help="draws in each of 4 chains (default: 1000)")
    add("--no-search", action="store_true", help="fit just the models asked for, and try no richer ones")
    add("--no-nuts-check", action="store_true", help="do not sample the PyMC models again with NUTS")
    add("--scheduler", metavar="ADDRESS", help="run folds and resamples on this Dask cluster")
    add("--seed", type=_at_least(0), default=0, metavar="N", help="default: 0")
    add("--out", default="bayesreg-report", metavar="DIR", help="default: bayesreg-report")

    predict = commands.add_parser("predict", help="predict new rows from a saved fit, as CSV on standard output")
    predict.add_argument("fit", metavar="DIR|FIT.nc", help="a report's folder, for its best fit, or a saved fit")
    predict.add_argument("file", metavar="FILE", help="a table with the fit's columns")
    predict.add_argument("--prob", type=float, default=0.9, help="the intervals' level (default: 0.9)")
    predict.add_argument("--model", metavar="FILE.py", help="the model's file, for a fit of your own model")

    lab = commands.add_parser("lab", help="open the live lab in your browser")
    lab.add_argument("--port", type=_at_least(0), default=0, metavar="N", help="default: any that is free")
    lab.add_argument("--no-browser", action="store_true", help="only print the lab's address")

    for command in (report, predict):
        add = command.add_argument_group("reading the table", "Each is worked out unless it is given.").add_argument
        add("--sheet", help="a workbook's sheet, by name or number from 1")
        add("--header", type=_at_least(0), metavar="LINE", help="the line of the column names; 0 for none")
        add("--separator", metavar="CHARACTER", help="between cells")
        add("--decimal", choices=[".", ","], metavar="MARK", help='"." or ","')
        add("--encoding", help="such as utf-8, cp1252 or cp949")
        add("--dayfirst", action=argparse.BooleanOptionalAction, help="whether 01/02/2024 is the 1st of February")
    return root
