"""Pickling arrays.

A pickle is a call of `gpkit_xp._load_array(version, dtype name, shape, device name, bytes)`, with
the elements in row-major order. Stored pickles rely on that path and on every version ever written.
"""

import math
import pickle
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._backends import get_backend
from .._core import Array, backend_of, for_read
from .._runtime.backend import Backend
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.errors import DeviceError
from ._checks import require_shape
from .transfer import upload

_VERSION = 1


def _home_for(device: str, dtype: DType) -> Backend:
    """Return the backend of `device`, or with a warning another one that can hold `dtype`."""
    try:
        backend = get_backend(device)
        if backend.supports(dtype):
            return backend
        reason = f"it has no {dtype}"
    except DeviceError as error:
        reason = str(error)
    backend = get_backend(None)
    if not backend.supports(dtype):
        backend = get_backend("cpu")
    warnings.warn(
        f"an array that was pickled on {device} is loaded on {backend.device}, "
        f"because {device} cannot be used here: {reason}",
        stacklevel=3,
    )
    return backend


def _load_array(version: int, *fields: Any) -> Array:
    """Rebuild an array from what `reduce_array` wrote."""
    if version != _VERSION:
        raise pickle.UnpicklingError(
            f"this array was pickled in format {version!r}, and this release reads format "
            f"{_VERSION}; upgrade gpkit-xp"
        )
    name, shape, device, data = fields
    if name not in dtypes.NAMES:
        raise pickle.UnpicklingError(f"the pickled array has the unknown dtype {name!r}")
    dtype = dtypes.from_name(name)
    raw = np.frombuffer(data, np.uint8)
    expected = math.prod(require_shape("pickle", shape)) * dtype.itemsize
    if raw.size != expected:
        raise pickle.UnpicklingError(
            f"a pickled {name} array of shape {shape} needs {expected} bytes, got {raw.size}"
        )
    return upload(raw.view(dtype).reshape(shape), _home_for(device, dtype))


_load_array.__module__ = "gpkit_xp"


def reduce_array(x: Array, protocol: int) -> tuple[Callable[..., Array], tuple[Any, ...]]:
    raw = backend_of(x).to_numpy_for("pickling", for_read(x)).reshape(-1).view(np.uint8)
    data = pickle.PickleBuffer(raw.data) if protocol >= 5 else raw.tobytes()
    return _load_array, (_VERSION, x.dtype.name, x.shape, str(x.device), data)
