"""Argument checks that several chapters share. `name` is always the public function's."""

import math
import operator
from typing import Any

import numpy as np

from .._core import Array, backend_of
from .._runtime.backend import Backend
from .._spec import dtypes
from .._spec.dtypes import Category, DType
from .._spec.errors import allow_extra
from .._spec.shapes import MAX_NDIM


def require_array(
    name: str, x: object, category: Category | None = None, argument: str = "x"
) -> None:
    """Raise unless `x` is one of our arrays, with a dtype in `category` if one is given."""
    if not isinstance(x, Array):
        raise TypeError(
            f"{name}: {argument} must be a gpkit_xp array, got {type(x).__name__}; "
            "convert it with xp.asarray"
        )
    if category is not None:
        dtypes.require_category(name, x.dtype, category, argument)


def require_dtype(name: str, dtype: object, backend: Backend | None = None) -> DType:
    """Return `dtype` if it is one of our dtype objects and `backend`, if given, supports it."""
    code = dtypes.code_of(dtype)
    if code < 0:
        raise TypeError(f"{name}: dtype must be a dtype object such as xp.float32, got {dtype!r}")
    known = dtypes.from_code(code)
    if backend is not None and not backend.supports(known):
        raise TypeError(f"{name}: {backend.device} has no {known}; use single precision there")
    return known


def require_int(name: str, value: Any, argument: str) -> int:
    """Return `value` as an int, if it is an integer and not a bool."""
    if type(value) is int:
        return value
    if not isinstance(value, bool) and hasattr(type(value), "__index__"):
        refuse_masked(name, value)
        try:
            return operator.index(value)
        except TypeError:
            pass  # an array that is not a 0-d integer
    raise TypeError(f"{name}: {argument} must be an integer, got {value!r}")


def common_backend(name: str, first: Array, *others: Array) -> Backend:
    """Return the backend of the arrays, which must all be on one device."""
    backend = backend_of(first)
    for x in others:
        if backend_of(x) is not backend:
            raise ValueError(
                f"{name}: the arrays are on different devices, {first.device} and {x.device}; "
                "move one with x.to_device(device)"
            )
    return backend


def as_tuple(name: str, value: Any, argument: str) -> Any:
    """Return a list as a tuple, which is one of the extras, and anything else as it is."""
    if isinstance(value, list):
        allow_extra(TypeError, name, f"a list as {argument}", "pass a tuple")
        return tuple(value)
    return value


def require_ints(name: str, value: Any, argument: str) -> tuple[int, ...]:
    """Return `value` if it is a tuple of integers."""
    value = as_tuple(name, value, argument)
    if not isinstance(value, tuple):
        raise TypeError(f"{name}: {argument} must be a tuple of integers, got {value!r}")
    return tuple([require_int(name, one, f"each entry of {argument}") for one in value])


def require_shape(name: str, shape: Any, itemsize: int = 1) -> tuple[int, ...]:
    """Return `shape` if an array whose elements take `itemsize` bytes can have it."""
    extents = require_ints(name, shape, "shape")
    if len(extents) > MAX_NDIM:
        raise ValueError(f"{name}: an array has at most {MAX_NDIM} axes, got {len(extents)}")
    if extents and min(extents) < 0:
        raise ValueError(f"{name}: a size must not be negative, got shape {extents}")
    if math.prod(filter(None, extents)) * itemsize >> 63:
        raise ValueError(f"{name}: an array of shape {extents} would take 2**63 bytes or more")
    return extents


def refuse_complex_to_real(name: str, source: DType, target: DType) -> None:
    """Raise if converting `source` to `target` would drop an imaginary part."""
    if source.kind == "c" and target.kind not in "cb":
        raise TypeError(
            f"{name}: converting {source} to {target} would drop the imaginary part; "
            "choose a part with xp.real or xp.imag first"
        )


def refuse_masked(name: str, value: object) -> None:
    """Raise if `value` is a NumPy array with masked elements, whose memory holds stand-ins."""
    is_subclass = type(value) is not np.ndarray and isinstance(value, np.ndarray)
    if is_subclass and np.any(getattr(value, "mask", False)):
        raise ValueError(
            f"{name}: masked elements have no value; replace them with numpy.ma.filled(a, value)"
        )
