"""From anything that NumPy takes for an array to an `ndarray`, and from one dtype to another."""

import math
import warnings
from collections import deque
from typing import Any, TypeAlias

import numpy as np
from numpy.exceptions import ComplexWarning

from .._api import conversion, exchange
from .._api.data_types import astype as strict_astype
from .._backends import Device, get_backend
from .._core import BaseArray, joining, unary, unwrap
from .._runtime.view import View
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.ops import OP
from .._spec.shapes import MAX_NDIM
from ._ndarray import from_strict, ndarray, to_strict
from ._promotion import UnsupportedDataError, as_dtype, available, common_dtype

__all__ = [
    "array", "asanyarray", "asarray", "asarray_chkfinite", "ascontiguousarray", "asfortranarray",
    "astype", "copy", "from_dlpack",
]  # fmt: skip

ArrayLike: TypeAlias = Any
DTypeLike: TypeAlias = Any
DeviceLike: TypeAlias = Device | str | None

_NUMBERS = {bool, int, float, complex}
_PLAIN = (BaseArray, np.ndarray, np.generic, list, tuple, *_NUMBERS)


def asarray(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
    like: ArrayLike = None,
) -> ndarray:
    """Return `a` as an `ndarray`, without a copy if it is already an array on that device.

    Without `device`, host data goes to the default device. A strict array converts at no cost.

    >>> gnp.asarray([[1, 2], [3, 4]], float, device="cpu")
    array([[1., 2.],
           [3., 4.]], dtype=float64, device='cpu')
    """
    if type(a) is ndarray and dtype is None and order is None and device is None and not copy:
        return a
    dtype = None if dtype is None else as_dtype(dtype)
    if not isinstance(a, _PLAIN):
        a = _unwrapped(a)
    if device is None and isinstance(like, BaseArray) and not isinstance(a, BaseArray):
        device = like.device
    if type(a) is ndarray and dtype is a.dtype and device is None and not copy:
        x = a
    elif isinstance(a, BaseArray):
        given = to_strict(a if dtype is None else without_lost_part(a, dtype))
        converted = conversion.asarray(given, dtype=dtype, device=device, copy=copy)
        x = a if type(a) is ndarray and unwrap(converted) is unwrap(a) else from_strict(converted)
    elif isinstance(a, list | tuple) and (inner := first_array_in(a)) is not None:
        if copy is False:
            raise ValueError("asarray: copy=False forbids a copy, but a sequence has to be joined")
        x = _stacked(a, dtype, inner.device if device is None else device)
    else:
        values = _as_numbers(a, dtype, copy)
        if dtype is None and values is not a and values.dtype in dtypes.DOUBLE:
            dtype = available(values.dtype, get_backend(device))
        if isinstance(a, np.generic) and values is not a and _is_exact_number(values, dtype):
            values, dtype = values.item(), as_dtype(values.dtype)  # a fill needs no upload
        try:
            x = from_strict(conversion.asarray(values, dtype=dtype, device=device, copy=copy))
        except TypeError as error:
            raise UnsupportedDataError(*error.args) from None
        except ValueError:
            # NumPy refuses a class whose `__array__`, written for NumPy, now returns one of ours.
            if not (hasattr(a, "__array__") and isinstance(held := a.__array__(), BaseArray)):
                raise
            x = asarray(held, dtype, device=device, copy=copy)
    return x if order is None else _in_order(x, order, copy)


asarray.__module__ = "gpkit_xp.numpy"  # stored pickles name it there


def _unwrapped(a: Any) -> Any:
    """Return what a wrapper such as xarray's holds, if NumPy would download it."""
    if isinstance(a, deque):
        return list(a)
    held = getattr(a, "data", None)
    return held if isinstance(held, BaseArray) else a


def first_array_in(sequence: list[Any] | tuple[Any, ...], depth: int = 1) -> BaseArray | None:
    """Return the first array of ours in a nested sequence."""
    if depth > MAX_NDIM:
        raise ValueError(f"asarray: an array has at most {MAX_NDIM} axes, but this nests deeper")
    if _NUMBERS.issuperset(map(type, sequence)):
        return None
    for entry in sequence:
        if isinstance(entry, list | tuple):
            entry = first_array_in(entry, depth + 1)
        if isinstance(entry, BaseArray):
            return entry
    return None


def _stacked(entries: Any, dtype: DType | None, device: DeviceLike) -> ndarray:
    parts = [asarray(entry, dtype, device=device) for entry in entries]
    if len({part.shape for part in parts}) > 1:
        shapes = " and ".join(map(str, dict.fromkeys(part.shape for part in parts)))
        raise ValueError(f"asarray: the entries of a sequence must have one shape, got {shapes}")
    common = common_dtype(*dict.fromkeys(part.dtype for part in parts))
    return from_strict(joining.stack([to_strict(asarray(part, common)) for part in parts]))


def _as_numbers(a: Any, dtype: DType | None, copy: bool | None) -> Any:
    """Let NumPy convert the host data that the strict `asarray` would refuse."""
    if isinstance(a, list | tuple | str | bytes | np.generic) and copy is not False:
        if isinstance(a, list | tuple) and _holds_columns(a):
            return a
        return np.asarray(a, dtype if dtype is None or dtype.isbuiltin == 1 else None)
    if a is None and dtype in dtypes.FLOATING:
        return math.nan
    if type(a) is int and dtype is None and a >> 63 == 1:
        return np.asarray(a)
    if type(a) is np.ndarray and dtype is not None and copy is not False:
        drops_part = a.dtype.kind == "c" and dtype.kind not in "cb"
        return a.astype(dtype) if drops_part or a.dtype.kind in "OSU" else a
    return a


def _is_exact_number(value: Any, dtype: DType | None) -> bool:
    """Whether a Python number can stand for this 0-D host array, which is wanted as `dtype`."""
    return value.dtype in dtypes.STANDARD and (dtype is None or dtype == value.dtype)


def _holds_columns(sequence: list[Any] | tuple[Any, ...]) -> bool:
    """Whether it holds a masked array or a table's column, whose missing values must be seen."""
    if _NUMBERS.issuperset(map(type, sequence)):
        return False
    return any(
        _holds_columns(entry) if isinstance(entry, list | tuple) else _is_column(entry)
        for entry in sequence
    )


def _is_column(entry: object) -> bool:
    is_plain = type(entry) is np.ndarray or isinstance(entry, np.generic)
    return not is_plain and hasattr(entry, "__array__")


def without_lost_part(x: BaseArray, dtype: DType) -> BaseArray:
    """Return `x`, or with NumPy's warning its real part if that is all that `dtype` holds."""
    if x.dtype.kind != "c" or dtype.kind in "cb":
        return x
    message = "Casting complex values to real discards the imaginary part"
    warnings.warn(message, ComplexWarning, stacklevel=3)
    return unary(OP["real"], to_strict(x))


def is_fortran(view: View) -> bool:
    """Whether `view` is contiguous with its first axis innermost."""
    return view.permute(range(view.ndim)[::-1]).is_contiguous


def read_order(order: str | None, x: ndarray | None = None) -> str:
    """Return "C", "F" or "K" for NumPy's `order`, where "A" asks `x`."""
    if order is None:
        return "C"
    if not isinstance(order, str) or order.upper() not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K', got {order!r}")
    if order.upper() != "A":
        return order.upper()
    return "F" if x is not None and is_fortran(unwrap(x)) and not unwrap(x).is_contiguous else "C"


def _in_order(x: ndarray, order: str, copy: bool | None) -> ndarray:
    order = read_order(order, x)
    upright = x.T if order == "F" else x
    if order == "K" or unwrap(upright).is_contiguous:
        return x
    if copy is False:
        raise ValueError(f"asarray: copy=False forbids the copy that order={order!r} needs")
    return upright.__copy__().T if order == "F" else x.__copy__()


def array(
    object: ArrayLike,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    like: ArrayLike = None,
    device: DeviceLike = None,
) -> ndarray:
    """Return a new array with the values of `object`, and at least `ndmin` axes."""
    order = None if order == "K" else order
    x = asarray(object, dtype, order, device=device, copy=copy, like=like)
    return x if x.ndim >= ndmin else x[(None,) * (ndmin - x.ndim)]


asanyarray = asarray


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None, *, like: ArrayLike = None) -> ndarray:
    """Return `a` in row-major memory, with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1, like=like)


def asfortranarray(a: ArrayLike, dtype: DTypeLike = None, *, like: ArrayLike = None) -> ndarray:
    """Return `a` in column-major memory, with at least one axis."""
    return array(a, dtype, copy=None, order="F", ndmin=1, like=like)


def asarray_chkfinite(a: ArrayLike, dtype: DTypeLike = None, order: str | None = None) -> ndarray:
    """Do what `asarray` does, and raise `ValueError` for NaN or an infinity. It waits."""
    x = asarray(a, dtype, order)
    if x.dtype in dtypes.FLOATING and not from_strict(unary(OP["isfinite"], to_strict(x))).all():
        raise ValueError("array must not contain infs or NaNs")
    return x


def copy(a: ArrayLike, order: str | None = "K", subok: bool = False) -> ndarray:
    """Return a copy of `a`. It is row-major unless `order` asks for another layout by name."""
    return array(a, order=order)


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike = None
) -> ndarray:
    """Return `x` converted to `dtype`. Floats are truncated, and saturate at the integer's ends."""
    array, dtype = asarray(x), as_dtype(dtype)
    if not copy and dtype is array.dtype and device is None:
        return array
    given = to_strict(without_lost_part(array, dtype))
    return from_strict(strict_astype(given, dtype, copy=copy, device=device))


def from_dlpack(x: object, /, *, device: DeviceLike = None, copy: bool | None = None) -> ndarray:
    """Return an array over the memory of `x`, which is any object with a `__dlpack__` method."""
    return from_strict(exchange.from_dlpack(x, device=device, copy=copy))
