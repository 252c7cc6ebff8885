"""The report's numbers for programs: summary.json and coefficients.csv."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesreg.analysis.computing import PROB, Analysis
from bayesreg.studies.checks import agrees


def _plain(value: Any) -> Any:
    """Strict JSON: tables by row label, and null for what is not a finite number."""
    if isinstance(value, xr.Dataset):
        small = {name: array for name, array in value.variables.items() if not {"point", "dataset"} & set(array.dims)}
        return _plain({name: array.values for name, array in small.items()} | value.attrs)
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("index"))
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _model(found: Analysis, name: str) -> dict[str, Any]:
    fit, loo, held_out = found.fits[name], found.comparison.loo[name], found.held_out[name]
    entry = {
        "engine": fit.engine,
        "convergence": asdict(fit.convergence) | {"converged": fit.convergence.ok},
        "no_map_reason": fit.no_map_reason,
        "loo": found.comparison.table.loc[name].to_dict()
        | {"unreliable_rows": (found.data.labels[loo.unreliable] + 1).tolist(), "pit_p_value": loo.uniformity},
        "held_out": _plain(held_out.table) | {"folds": held_out.folds, "map_misleads": held_out.map_misleads},
        "ensemble": found.ensembles[name],
    }
    if name in found.with_coefficients:
        entry["coefficients"] = _coefficients(found, name)
    if strength := found.strengths.get(name):
        entry |= {
            "lam": dict(zip(("lower", "median", "upper"), strength.lam, strict=True)),
            "effective_parameters": strength.effective_parameters,
            "design_rank": strength.directions,
            "ensemble_along_lam": strength.along_lam,
            "prior_sensitivity": found.sensitivity[name],
        }
        if strength.choice and strength.map_errors is not None:
            entry |= {"map_errors": strength.map_errors, "lam_picks": strength.choice.against(strength.map_errors)}
    if name in found.nuts:
        table, convergence = found.nuts[name]
        entry["nuts_check"] = {
            "agrees": agrees(table, convergence),
            "convergence": asdict(convergence),
            "variables": table,
        }
    return entry


def _coefficients(found: Analysis, name: str) -> pd.DataFrame:
    table = found.with_coefficients[name].coefficients(PROB)
    return table.join(found.errors[name]["frequentist_se"]) if name in found.errors else table


def coefficients(found: Analysis) -> pd.DataFrame:
    tables = {name: _coefficients(found, name) for name in found.with_coefficients}
    return pd.concat(tables, names=["prior", "feature"]).reset_index()


def summary(found: Analysis, verdict: str, command: str, versions: dict[str, str]) -> dict[str, Any]:
    data = found.data
    return _plain(
        {
            "verdict": verdict,
            "winner": found.comparison.winner,
            "best": found.best,
            "target": data.response,
            "target_sd": found.target_sd,
            "rows_used": len(data.y),
            "rows_dropped": data.rows_dropped,
            "rows_in_studies": found.study_rows,
            "features": [column.name for column in data.columns],
            "left_out": data.left_out,
            "missing_cells": np.isnan(data.values).sum(),
            "notes": data.notes,
            "choices": data.choices,
            "prob": PROB,
            "models": {name: _model(found, name) for name in found.fits},
            "misfits": [asdict(misfit) for misfit in found.misfits],
            "nuts_check_skipped": found.nuts_skipped,
            "command": command,
            "seed": found.seed,
            "versions": versions,
        }
    )
