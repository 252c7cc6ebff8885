"""The report's numbers for programs: summary.json and coefficients.csv."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesreg.analysis.errors import PARTS, Budget
from bayesreg.analysis.findings import Findings, Model
from bayesreg.analysis.options import PROB
from bayesreg.predictions.log_target import in_own_units
from bayesreg.tables import choices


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


def _budget(budget: Budget | None) -> dict[str, Any] | None:
    return None if budget is None else dict.fromkeys(PARTS) | _plain(budget.table) | {"truth": budget.truth}


def _ensemble(budget: Budget | None) -> dict[str, Any] | None:
    """The budget at the table's own size."""
    if budget is None:
        return None
    at_size = _plain(budget.table.drop_dims("n", errors="ignore"))
    bias2_plus_noise = budget["bias2"] + budget["noise"] if budget.complete else None
    return {**dict.fromkeys(PARTS), **at_size, "bias2_plus_noise": bias2_plus_noise, "test_error": budget.total}


def _loo(model: Model, found: Findings) -> dict[str, Any] | None:
    if not found.comparison or model.name not in found.comparison.loo:
        return None
    loo = found.comparison.loo[model.name]
    scored = found.data if len(loo.rows) == len(found.data.y) else found.studied
    labels = scored.labels[loo.unreliable]
    rows = (labels + 1 if found.data.numbered else labels.map(str)).tolist()
    return found.comparison.table.loc[model.name].to_dict() | {"unreliable_rows": rows, "pit_p_value": loo.uniformity}


def _model(model: Model, found: Findings) -> dict[str, Any]:
    fit = model.fit
    held_out = model.held_out
    assert model.behind is not None
    facts = {"folds": held_out.folds, "map_misleads": held_out.map_misleads, "baseline": held_out.baseline}
    entry = {
        "additions": sorted(map(str, model.additions)),
        "rows_fitted": len(fit.data.y),
        "engine": fit.engine,
        "convergence": asdict(fit.convergence) | {"converged": fit.convergence.ok},
        "no_map_reason": fit.no_map_reason,
        "held_out": _plain(held_out.table) | facts,
        "log_score_behind": {"total": model.behind.total, "se": model.behind.error},
        "beaten_by": model.beaten_by,
        "loo": _loo(model, found),
        "ensemble": _ensemble(model.budget),
        "error_budget": _budget(model.budget),
    }
    if model.coefficients is not None:
        entry["coefficients"] = model.coefficients.drop(columns=["column", "kind", "at"])
    if model.unshrunk:
        entry["unpenalized"] = {
            one.name: one.estimate._asdict() | {"map": one.map, "without_penalty": one.without_penalty}
            for one in model.unshrunk
        }
    if strength := model.strength:
        entry |= {
            "lam": dict(zip(("lower", "median", "upper"), strength.lam, strict=True)),
            "effective_parameters": strength.effective_parameters,
            "design_rank": strength.directions,
            "map_zeros": strength.zeros,
            "ensemble_along_lam": model.along_lam,
            "prior_sensitivity": None if model.sensitivity is None else model.sensitivity.drop(columns="feature"),
            "map_errors": strength.map_errors,
            "lam_picks": strength.picks,
        }
    if model.nuts:
        entry["nuts_check"] = {
            "agrees": model.nuts.agrees,
            "convergence": asdict(model.nuts.convergence),
            "variables": model.nuts.variables,
        }
    return entry


def _small(found: Findings) -> dict[str, Any] | None:
    if found.small is None:
        return None
    selection = found.small.selection
    facts = {name: getattr(selection, name) for name in ("columns", "order", "size", "matched", "full_rmse", "table")}
    return {"of": found.small.of} | facts


def coefficients(found: Findings) -> pd.DataFrame:
    tables = {model.name: model.coefficients for model in found.models if model.coefficients is not None}
    return pd.concat(tables, names=["prior", "feature"]).reset_index()


def summary(found: Findings, verdict: str, command: str, versions: dict[str, str]) -> dict[str, Any]:
    data = found.data
    important = found.important or ([] if found.useless else found.influences[:3])
    return _plain(
        {
            "verdict": verdict,
            "best": found.best.name,
            "winner": found.winner,
            "important": [influence.column.name for influence in important],
            "importance": found.importance,
            "error_budget": _budget(found.best.budget),
            "small_model": _small(found),
            "target": data.response,
            "target_sd": in_own_units(data.y, data.logged).std(),
            "groups": None if data.groups is None else data.columns[data.groups].name,
            "time": None if data.time is None else data.columns[data.time].name,
            "rows_used": len(data.y),
            "rows_dropped": data.rows_dropped,
            "rows_in_studies": len(found.studied.y),
            "features": [column.name for column in data.predictors],
            "left_out": data.left_out,
            "missing_cells": found.missing_cells,
            "notes": data.notes,
            "choices": choices.sentences(data, choices.FLAGS),
            "prob": PROB,
            "models": {model.name: _model(model, found) for model in found.models},
            "misfits": [asdict(misfit) for misfit in found.best.misfits or []],
            "nuts_check_skipped": found.nuts_skipped,
            "command": command,
            "seed": found.seed,
            "versions": versions,
        }
    )
