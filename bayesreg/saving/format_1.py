"""Reading format 1, by translating its record into today's.

There every container is an object whose one key names its kind, and objects go by their classes' names in version 0.1.
Their fields are today's keys.
"""

from typing import Any

from bayesreg.saving.schema import OWN
from bayesreg.saving.tagging import descendants

TAGS = {
    "Regression": "regression",
    "Ridge": "ridge",
    "Lasso": "lasso",
    "ElasticNet": "elastic-net",
    "Horseshoe": "horseshoe",
    "Dropout": "dropout",
    "GradientPenalty": "gradient-penalty",
    "Polynomial": "polynomial",
    "Spline": "spline",
    "GaussianBasis": "gaussian-basis",
    "Data": "table-with-rows",
    "Column": "column",
    "Design": "design",
    "Expansion": "expansion",
    "Levels": "levels",
    "Mode": "map",
}


def translate(record: Any) -> dict[str, Any]:
    old = {key: _translated(value) for key, value in record["dict"]}
    old["info"]["items"].append(["log_spread", "sd"])  # how it gave the mean of a log target
    shared = {"table": old["data"], "design": old["design"], "info": old["info"], "profile": None}
    if "estimator" in old:
        return shared | {"regression": old["estimator"], "map": old["mode"], "gaps": None}
    return shared | {"custom": old["options"], "shipped": None, "fingerprint": old["fingerprint"], "digest": None}


def _translated(value: Any) -> Any:
    match value:
        case {"class": [name, members]} if name in TAGS:
            kept = {key: item for key, item in members.items() if (name, key) != ("Mode", "design")}
            return {"tag": TAGS[name]} | {key: _translated(item) for key, item in kept.items()}
        case {"class": [name, members]}:
            is_basis = name in [cls.__name__ for cls in descendants(OWN["own-basis"])]
            fields = _translated({"dict": members.items()})
            return {"tag": "own-basis" if is_basis else "own-prior", "class": name, "module": None, "fields": fields}
        case {"range": ends}:
            return {"tag": "labels", "labels": list(range(*ends))}
        case {"index": labels}:
            return {"tag": "labels", "labels": _translated(labels)}
        case {"array": name}:
            return {"tag": "array", "name": name}
        case {"dict": pairs}:
            return {"tag": "mapping", "items": [[key, _translated(item)] for key, item in pairs]}
        case {"tuple": items}:
            return [_translated(item) for item in items]
    return value
