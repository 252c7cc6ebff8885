"""Objects to JSON and back, by the schema. Anything but a number, a string or a list becomes {"tag": ..., ...}."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.common.errors import InputError
from bayesreg.saving.schema import OWN, SCHEMA
from bayesreg.saving.storage import Arrays

TAGS = {entry.cls: tag for tag, entry in SCHEMA.items()}


def encode(value: object, arrays: Arrays) -> Any:
    """`value` as JSON. Its arrays are put in `arrays`, and named."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, tuple | list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"tag": "mapping", "items": encode(list(value.items()), arrays)}
    if isinstance(value, np.ndarray):
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {"tag": "array", "name": name}
    if isinstance(value, pd.Index):
        labels = value.to_numpy() if value.dtype.kind in "iu" else [str(label) for label in value]
        return {"tag": "labels", "labels": encode(labels, arrays)}
    if tag := TAGS.get(type(value)):
        attributes = SCHEMA[tag].attributes
        return {"tag": tag} | {key: encode(getattr(value, name), arrays) for key, name in attributes.items()}
    return _encode_own(value, arrays)


def _encode_own(value: object, arrays: Arrays) -> Any:
    cls = type(value)
    for tag, base in OWN.items():
        if isinstance(value, base) and is_dataclass(value):
            settings = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
            return {"tag": tag, "class": cls.__name__, "module": cls.__module__, "fields": encode(settings, arrays)}
    raise InputError(
        f"A {cls.__name__} cannot be saved. A prior, basis or noise model of your own must be a dataclass, with fields "
        "that are numbers, strings, tuples or arrays."
    )


def decode(value: Any, arrays: Arrays) -> Any:
    """The inverse of `encode`, but that every list is a tuple."""
    match value:
        case list():
            return tuple(decode(item, arrays) for item in value)
        case {"tag": "mapping", "items": items}:
            return dict(decode(items, arrays))
        case {"tag": "array", "name": name}:
            return arrays[name]
        case {"tag": "labels", "labels": labels}:
            return pd.Index(decode(labels, arrays))
        case {"tag": tag, "class": name, "module": module, "fields": settings}:
            return _own_class(OWN[tag], name, module)(**decode(settings, arrays))
        case {"tag": tag}:
            entry = SCHEMA[tag]
            saved = {key: item for key, item in value.items() if key != "tag"}
            attributes = {entry.attributes[key]: decode(item, arrays) for key, item in saved.items()}
            return entry.cls(**attributes, **dict.fromkeys(entry.unsaved))
    return value


def descendants(cls: type[object]) -> list[type]:
    return [found for child in cls.__subclasses__() for found in (child, *descendants(child))]


def _own_class(base: type, name: str, module: str | None) -> type:
    """Among the classes that are already defined: nothing is ever imported on a file's word."""
    named = [cls for cls in descendants(base) if cls.__name__ == name and cls not in TAGS]
    by_module = {cls.__module__: cls for cls in named}  # a class that was defined again counts as the later one
    if module in by_module:
        return by_module[module]
    if not named:
        raise InputError(f"The saved fit uses {name}, which is not part of bayesreg: define or import it first.")
    if len(by_module) > 1:
        raise InputError(f"The saved fit uses {name}, which {' and '.join(by_module)} both define: import only one.")
    return named[-1]
