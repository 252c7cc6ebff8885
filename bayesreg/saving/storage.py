"""The file itself: ArviZ's groups, and a group "bayesreg" with the rest as JSON and plain arrays. No pickle."""

import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from bayesreg import __version__
from bayesreg.common.errors import InputError
from bayesreg.common.files import staged

FORMAT_VERSION = 2
GROUP = "bayesreg"
# These are there for ArviZ alone, and `load` works them out again in full. Single precision halves their size.
DERIVED = [("posterior", "coef"), ("log_likelihood", "y")]

type Arrays = dict[str, np.ndarray]


class Content(NamedTuple):
    version: int
    record: Any  # JSON, which names the arrays
    arrays: Arrays
    samples: dict[str, Any]  # as a fit holds them


def write(path: str | os.PathLike[str], tree: xr.DataTree, record: Any, arrays: Arrays) -> None:
    # The JSON is stored as bytes, so that it too is under a checksum.
    variables: dict[str, Any] = {"record": ("byte", np.frombuffer(json.dumps(record).encode(), dtype=np.uint8))}
    for name, array in arrays.items():
        variables[name] = ([f"{name}_axis_{axis}" for axis in range(array.ndim)], array)
    tree[GROUP] = xr.Dataset(variables)
    tree.attrs = {"bayesreg_format": FORMAT_VERSION, "bayesreg_version": __version__}

    encoding: dict[str, Any] = {}
    for group, node in tree.children.items():
        checked = [name for name, values in node.data_vars.items() if values.size and values.ndim]
        encoding[f"/{group}"] = {name: {"fletcher32": True} for name in checked}
    for group, name in DERIVED:
        if name in encoding.get(f"/{group}", ()):
            encoding[f"/{group}"][name]["dtype"] = "float32"

    # In memory first, since HDF5 crashes on a full disk. And as bytes, since Python can crash on collecting a view of
    # a BytesIO that a traceback has kept alive.
    # Under a Dask client, xarray would ask the cluster for a lock on that memory, and fail.
    dask = sys.modules.get("dask")
    with dask.config.set(scheduler="synchronous") if dask else nullcontext():
        content = bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding))
    with staged(Path(path).parent) as scratch:
        (scratch / Path(path).name).write_bytes(content)


def read(path: str | os.PathLike[str]) -> Content:
    with xr.open_datatree(path, engine="h5netcdf") as tree:
        version = int(tree.attrs["bayesreg_format"])
        if version > FORMAT_VERSION:
            raise InputError(f"{path} was saved by bayesreg {tree.attrs['bayesreg_version']}: upgrade to open it.")
        arrays = {str(name): array.values for name, array in tree[GROUP].data_vars.items()}
        samples = {
            group: {name: (array.dims, array.values) for name, array in tree[group].data_vars.items()}
            for group in ("posterior", "sample_stats")
        }
    return Content(version, json.loads(arrays.pop("record").tobytes()), arrays, samples)
