"""New arrays: filled, counted and spaced."""

import operator
from typing import Any

import numpy as np

from .. import _core
from .._api import creation
from .._api._checks import require_dtype
from .._backends import get_backend
from .._core import BaseArray
from .._core.indices import iota
from .._runtime.backend import Backend
from .._spec import dtypes
from .._spec.dtypes import DType
from . import _ufuncs as ufuncs
from ._arguments import (
    ArrayLike,
    DeviceLike,
    DTypeLike,
    Shape,
    as_dtype,
    as_integers,
    asarray,
    beside,
    device_of,
    from_strict,
    ndarray,
    promoted_dtype,
)
from ._conversion import read_order
from ._elementwise import where
from ._promotion import available, common_dtype, native
from ._shaping import broadcast_to, moveaxis, ndim

__all__ = [
    "arange", "empty", "empty_like", "full", "full_like", "geomspace", "linspace", "logspace",
    "ones", "ones_like", "zeros", "zeros_like",
]  # fmt: skip


def backend_for(device: DeviceLike, like: ArrayLike = None) -> Backend:
    """Return the backend of `device`, or else that of the array `like`, or else the default."""
    return get_backend(like.device if device is None and isinstance(like, BaseArray) else device)


def new_dtype(dtype: DTypeLike, backend: Backend) -> DType:
    """Return the dtype of a new array. None and `float` stand for the device's default float."""
    return backend.default_float if dtype is None or dtype is float else as_dtype(dtype)


def _new(
    name: str, value: Any, shape: Shape, dtype: DTypeLike, order: str | None, backend: Backend
) -> ndarray:
    """Return a new array full of `value`, or uninitialized if that is None."""
    dtype, extents = new_dtype(dtype, backend), as_integers(shape)
    if not backend.has_float64:
        require_dtype(name, dtype, backend)
    if order != "C" and read_order(order) == "F":
        return _new(name, value, extents[::-1], dtype, "C", backend).T
    if value is None:
        return from_strict(_core.empty(extents, dtype, backend))
    if type(value) in (bool, int, float):
        return from_strict(_core.full(extents, value, dtype, backend))
    return broadcast_to(asarray(value, dtype, device=backend.device), extents).__copy__()


def _new_like(
    name: str, value: Any, a: ArrayLike, dtype: DTypeLike, order: Any, shape: Any, device: Any
) -> ndarray:
    x = a if isinstance(a, (BaseArray, np.ndarray)) else asarray(a, device=device)
    dtype = native(x.dtype) if dtype is None else dtype
    shape = x.shape if shape is None else shape
    return _new(name, value, shape, dtype, order, backend_for(device, x))


def empty(
    shape: Shape,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: DeviceLike = None,
    like: ArrayLike = None,
) -> ndarray:
    """Return a new array whose elements are not initialized."""
    return _new("empty", None, shape, dtype, order, backend_for(device, like))


def zeros(
    shape: Shape,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: DeviceLike = None,
    like: ArrayLike = None,
) -> ndarray:
    """Return a new array of zeros."""
    return _new("zeros", 0, shape, dtype, order, backend_for(device, like))


def ones(
    shape: Shape,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: DeviceLike = None,
    like: ArrayLike = None,
) -> ndarray:
    """Return a new array of ones."""
    return _new("ones", 1, shape, dtype, order, backend_for(device, like))


def _require_value(name: str, value: Any) -> None:
    if value is None:
        raise TypeError(f"{name}: fill_value must be a number or an array, got None")


def full(
    shape: Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: DeviceLike = None,
    like: ArrayLike = None,
) -> ndarray:
    """Return a new array over which `fill_value` is broadcast, by default with its dtype."""
    _require_value("full", fill_value)
    backend = backend_for(device, fill_value if like is None else like)
    if dtype is None:
        fill_value = asarray(fill_value, device=backend.device)
        dtype = fill_value.dtype
    return _new("full", fill_value, shape, dtype, order, backend)


def empty_like(
    prototype: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str | None = "C",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """Return an uninitialized array, by default with the shape, dtype and device of `prototype`."""
    return _new_like("empty_like", None, prototype, dtype, order, shape, device)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "C",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """Return zeros, by default with the shape, dtype and device of `a`."""
    return _new_like("zeros_like", 0, a, dtype, order, shape, device)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "C",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """Return ones, by default with the shape, dtype and device of `a`."""
    return _new_like("ones_like", 1, a, dtype, order, shape, device)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "C",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """Return `fill_value` broadcast, by default to the shape, dtype and device of `a`."""
    _require_value("full_like", fill_value)
    return _new_like("full_like", fill_value, a, dtype, order, shape, device)


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike = None,
    *,
    device: DeviceLike = None,
    like: ArrayLike = None,
) -> ndarray:
    """Return `start`, `start + step` and so on, short of `stop`. One bound alone is the stop."""
    if start is None and stop is None:
        raise TypeError("arange: stop must be given")
    if stop is None:
        start, stop = 0, start
    given = (0 if start is None else start, stop, 1 if step is None else step)
    backend = backend_for(device, next((x for x in given if type(x) is ndarray), like))
    first, bound, stride = [x.item() if hasattr(x, "item") else x for x in given]
    if stride == 0:
        raise ZeroDivisionError("arange: step must not be zero")
    dtype = None if dtype is None else as_dtype(dtype)
    if all(isinstance(x, int) for x in (first, bound, stride)) and dtype != dtypes.bool_:
        exact = creation.arange(first, bound, stride, dtype=dtype, device=backend.device)
        return from_strict(exact)
    # NumPy finds the first two values in `dtype`, and repeats the difference between those.
    dtype = backend.default_float if dtype is None else require_dtype("arange", dtype, backend)
    count = creation.arange(first, bound, stride, device=backend.device).size
    one, two = np.array([first, first + stride if count > 1 else first]).astype(dtype).tolist()
    steps = from_strict(iota(count, backend))
    if dtype in dtypes.FLOATING:
        steps = asarray(steps, common_dtype(dtype, dtypes.float32))
    return asarray(one + steps * (two - one), dtype)


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Any:
    """Return `num` evenly spaced values from `start` to `stop`, which `endpoint` includes."""
    num = operator.index(num)
    if num < 0:
        raise ValueError(f"linspace: num must not be negative, got {num}")
    intervals = num - 1 if endpoint else num
    if type(start) in (int, float) and type(stop) in (int, float):
        points = from_strict(creation.linspace(start, stop, num, device=device, endpoint=endpoint))
        step: Any = (stop - start) / intervals if intervals > 0 else np.nan
    else:
        first, last = _ends(start, stop, device)
        step = (last - first) / intervals if intervals > 0 else np.nan
        index = _counted(num, first, last)
        along = asarray(index, first.dtype)
        points = along * (step if intervals > 0 else last - first) + first
        points = where(index == intervals, last, points) if endpoint and num > 1 else points
    if dtype is not None:
        points = asarray(ufuncs.floor(points) if as_dtype(dtype).kind in "iu" else points, dtype)
    points = moveaxis(points, 0, axis) if axis else points
    return (points, beside(points, step)[()]) if retstep else points


def _ends(start: ArrayLike, stop: ArrayLike, device: DeviceLike) -> tuple[ndarray, ndarray]:
    """Return both as arrays of one floating-point dtype."""
    device = device or device_of((start, stop))
    ends = [
        x if type(x) in (int, float, complex) else asarray(x, device=device) for x in (start, stop)
    ]
    nothing = asarray(False, device=device)
    dtype = promoted_dtype(nothing, *ends, 0.0)
    return beside(nothing, ends[0], dtype), beside(nothing, ends[1], dtype)


def _counted(count: int, *ends: ndarray) -> ndarray:
    """Return 0, 1, ... along an axis before those of `ends`."""
    index = from_strict(iota(count, _core.backend_of(ends[0])))
    return index[(slice(None), *[None] * max(end.ndim for end in ends))]


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """Return `base` to the power of each value of `linspace`."""
    if ndim(base):  # its axes broadcast with those of the ends
        base = asarray(base, device=device)
        start = beside(base, start) + zeros(base.shape, bool, like=base)
    powers = ufuncs.power(base, linspace(start, stop, num, endpoint, device=device))
    return asarray(moveaxis(powers, 0, axis), dtype)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """Return `num` values from `start` to `stop`, each a constant multiple of the one before."""
    first, last = _ends(start, stop, device)
    if ((first == 0) | (last == 0)).any():
        raise ValueError("geomspace: a geometric sequence cannot include zero")
    least = np.complex128 if dtype is not None and as_dtype(dtype).kind == "c" else np.float64
    wide = available(np.result_type(first.dtype, least), _core.backend_of(first))
    first, last = asarray(first, wide), asarray(last, wide)
    # Turning `start` onto the positive axis keeps the path clear of the logarithm's branch cut.
    sign = ufuncs.sign(first)
    points = sign * logspace(ufuncs.log10(first / sign), ufuncs.log10(last / sign), num, endpoint)
    index = _counted(num, first, last)
    points = where(index == num - 1, last, points) if endpoint else points
    return asarray(moveaxis(where(index == 0, first, points), 0, axis), dtype)
