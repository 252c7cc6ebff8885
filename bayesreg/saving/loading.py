"""Opening a saved fit."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesreg.common.errors import InputError
from bayesreg.fitting.fit import Fit, Stored
from bayesreg.saving import format_1, storage, tagging

if TYPE_CHECKING:
    from bayesreg.fitting.custom import CustomModel
    from bayesreg.fitting.custom_fit import CustomFit


def load(path: str | os.PathLike[str], model: "CustomModel | None" = None) -> "Fit | CustomFit":
    """Open a fit that `fit.save(path)` wrote, in this release or an earlier one.

    Args:
        path: The saved file.
        model: For a fit of your own model, that `CustomModel` again, since a file holds no code.

    Returns:
        The fit. Unless it was saved with `rows=True`, it predicts and explains, but cannot be compared or refitted.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> fit = br.Regression().fit(X, y)
        >>> fit.save("ridge.nc")
        >>> br.load("ridge.nc").predict(X[:3]).equals(fit.predict(X[:3]))
        True
    """
    if not Path(path).is_file():
        raise InputError(f"There is no saved fit at {path}: check the name.")
    try:
        content = storage.read(path)
        encoded = format_1.translate(content.record) if content.version == 1 else content.record
        record = {key: tagging.decode(value, content.arrays) for key, value in encoded.items()}
    except InputError:
        raise
    except Exception as error:  # HDF5 reports damage through nearly every exception class
        raise InputError(f"{path} is damaged or is not a fit saved by bayesreg: fit and save it again.") from error
    if "custom" in record:
        return _custom_fit(record, content.samples, model, path)

    content.samples["posterior"].pop("coef", None)
    mode = record["map"] and replace(record["map"], design=record["design"])
    stored = Stored(mode, record["gaps"], record["profile"])
    return Fit(record["regression"], record["table"], record["design"], content.samples, record["info"], stored=stored)


def _custom_fit(
    record: dict[str, Any], samples: dict[str, Any], model: "CustomModel | None", path: str | os.PathLike[str]
) -> "CustomFit":
    from bayesreg.fitting.custom import CustomModel  # which loads PyMC
    from bayesreg.fitting.custom_fit import CustomFit, Digest

    name = record["custom"]["name"]
    if model is None and record["shipped"]:
        model = CustomModel.named(record["shipped"])
    if not isinstance(model, CustomModel):
        raise InputError(f'{path} is a fit of your own model "{name}": give that too, with --model FILE.py.')
    digest = None
    if saved := record["digest"]:
        digest = Digest(saved["numbers"], saved["target_range"], saved["peak"], saved["convergence"], record["profile"])
    estimator = replace(model, **record["custom"])
    fit = CustomFit(estimator, record["table"], record["design"], samples, record["info"], digest)
    if record["shipped"] == "logistic" and not fit.matches(record["fingerprint"]):
        fit = replace(fit, samples=_with_z_in_scales(samples))
    if not fit.matches(record["fingerprint"]):
        raise InputError(f'The model given is not the "{name}" that {path} was fitted with: fit it again.')
    return fit


def _with_z_in_scales(samples: dict[str, Any]) -> dict[str, Any]:
    """On few rows for its columns, the logistic model's z is w / scale. Some files hold it in another unit."""
    posterior = samples["posterior"]
    dims, w = posterior["w"]
    _, scale = posterior["scale"]
    return samples | {"posterior": posterior | {"z": (dims, w / scale[..., None])}}
