"""The elementwise functions that are not ufuncs."""

import math
from typing import Any

import numpy as np

from .._api.data_types import finfo
from .._api.elementwise import range_of
from .._core import unwrap
from .._spec import dtypes
from .._spec.ops import OP
from . import _ufuncs as ufuncs
from ._arguments import (
    ArrayLike,
    as_arrays,
    as_inexact,
    as_operands,
    as_result,
    asarray,
    beside,
    device_of,
    finish,
    ndarray,
    promoted_dtype,
)
from ._calls import compute, left_to_wrappers, quick_where
from ._data_types import isscalar
from ._ndarray import forbid_writing, from_view

__all__ = [
    "allclose", "angle", "around", "array_equal", "array_equiv", "clip", "fix", "imag", "isclose",
    "iscomplex", "isneginf", "isposinf", "isreal", "nan_to_num", "real", "real_if_close", "round",
    "sinc", "where",
]  # fmt: skip


def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None, /) -> Any:
    """Return `x` where `condition` holds and `y` elsewhere. Alone, it is `nonzero`."""
    if (chosen := quick_where(condition, x, y)) is not None:
        return chosen
    if x is None and y is None:
        return asarray(condition).nonzero()
    if x is None or y is None:
        raise ValueError("where: either both or neither of x and y must be given")
    condition, x, y = as_operands(np.bool_(condition) if _is_number(condition) else condition, x, y)
    condition = asarray(condition, dtypes.bool_)
    if _is_number(x) and _is_number(y):
        x = beside(condition, x, promoted_dtype(condition, x, y))
    return compute(OP["where"], promoted_dtype(x, y), condition, x, y)[...]


def _is_number(value: object) -> bool:
    return type(value) in (int, float, complex)


@left_to_wrappers
def clip(
    a: ArrayLike,
    min: ArrayLike = None,
    max: ArrayLike = None,
    out: ndarray | None = None,
    *,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
    **options: Any,
) -> ndarray:
    """Return `a` limited to a range. A bound of None is no bound; where they cross, `max` wins."""
    if (min is not None or max is not None) and (a_min is not None or a_max is not None):
        raise ValueError("clip: the bounds are either a_min and a_max, or min and max")
    low, high = a_min if min is None else min, a_max if max is None else max
    x = a if type(a) is ndarray else asarray(a, device=device_of((a, low, high)))
    if x.dtype.kind in "iu":
        least, greatest = range_of(x.dtype)
        low = None if type(low) is int and low <= least else low
        high = None if type(high) is int and high >= greatest else high
        x = as_inexact(x) if type(high) is float else x
    if out is not None:
        options["out"] = out
    if high is None:
        return ufuncs.maximum(x, x if low is None else low, **options)
    return ufuncs.minimum(x if low is None else ufuncs.maximum(x, low), high, **options)


@left_to_wrappers
def round(a: ArrayLike, decimals: int = 0, out: ndarray | None = None) -> ndarray:
    """Round to so many `decimals`, halves to even. A negative number rounds to tens and so on."""
    x = asarray(a)
    is_integer = x.dtype.kind in "iu"
    if is_integer and decimals >= 0:
        return finish("round", x.__copy__(), out)
    if decimals == 0:
        return finish("round", ufuncs.rint(x), out)
    if x.dtype.kind == "c":
        result = x.__copy__()
        result.real, result.imag = round(x.real, decimals), round(x.imag, decimals)
    else:
        factor = float(f"1e{abs(decimals)}")
        scaled = ufuncs.rint(x * factor if decimals > 0 else x / factor)
        result = scaled / factor if decimals > 0 else scaled * factor
    return finish("round", asarray(result, x.dtype) if is_integer else result, out)


around = round


def fix(x: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Round towards zero."""
    return ufuncs.trunc(x, out=out)


def _part(x: ndarray, which: int) -> ndarray:
    view = unwrap(x)
    pairs = view.strided((*view.shape, 1), (*view.strides, 1)).reinterpret(dtypes.real_of(x.dtype))
    return from_view(pairs)[..., which]


def _like(given: ArrayLike, part: ndarray) -> ndarray:
    """Return `part` as a scalar if `given` is one."""
    return as_result(part) if part.ndim == 0 and isscalar(given) else part


def real(val: ArrayLike) -> ndarray:
    """Return a view of the real parts."""
    x = asarray(val)
    return _like(val, _part(x, 0) if x.dtype.kind == "c" else x)


def imag(val: ArrayLike) -> ndarray:
    """Return a view of the imaginary parts; of a real array, read-only zeros."""
    x = asarray(val)
    if x.dtype.kind == "c":
        return _like(val, _part(x, 1))
    zeros = from_view(unwrap(beside(x, 0, x.dtype)).broadcast(x.shape)).__copy__()
    forbid_writing(zeros)
    return _like(val, zeros)


def angle(z: ArrayLike, deg: bool = False) -> ndarray:
    """Return the argument of each complex number, in radians unless `deg`."""
    x = asarray(z)
    radians = ufuncs.arctan2(imag(x) if x.dtype.kind == "c" else 0, real(x))
    return radians * (180 / math.pi) if deg else radians


def iscomplex(x: ArrayLike) -> ndarray:
    """Return whether each element has an imaginary part other than zero."""
    return imag(x) != 0


def isreal(x: ArrayLike) -> ndarray:
    """Return whether the imaginary part of each element is zero."""
    return imag(x) == 0


def real_if_close(a: ArrayLike, tol: float = 100) -> ndarray:
    """Return the real parts if every imaginary one is below `tol`; above 1, in epsilons."""
    x = asarray(a)
    if x.dtype.kind != "c":
        return x
    bound = finfo(x.dtype).eps * tol if tol > 1 else tol
    return real(x) if (abs(imag(x)) < bound).all() else x


def isposinf(x: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Return whether each element is positive infinity."""
    return ufuncs.logical_and(ufuncs.isinf(x), ~ufuncs.signbit(x), out=out)


def isneginf(x: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Return whether each element is negative infinity."""
    return ufuncs.logical_and(ufuncs.isinf(x), ufuncs.signbit(x), out=out)


def sinc(x: ArrayLike) -> ndarray:
    """Return `sin(pi * x) / (pi * x)`, which is 1 at 0."""
    y = math.pi * asarray(x)
    return as_result(where(y == 0, 1, ufuncs.sin(y) / y))


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike = None,
    neginf: ArrayLike = None,
) -> ndarray:
    """Replace NaN, and the infinities; by default with 0, and the largest finite values."""
    result = asarray(x, copy=True if copy else None)
    if result.dtype.kind in "biu":
        return result if result.ndim else result[()]
    largest = finfo(result.dtype).max
    above, below = largest if posinf is None else posinf, -largest if neginf is None else neginf
    for part in (real(result), imag(result)) if result.dtype.kind == "c" else (result,):
        bounded = where(part == math.inf, above, where(part == -math.inf, below, part))
        part[...] = where(ufuncs.isnan(part), nan, bounded)
    return result if result.ndim else result[()]


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> ndarray:
    """Return whether `abs(a - b) <= atol + rtol * abs(b)`, or the two are the same infinity."""
    a, b = as_operands(a, b)
    b = as_inexact(b) if type(b) is ndarray else b + 0.0
    near = abs(a - b) <= atol + rtol * abs(b)
    result = near & ufuncs.isfinite(beside(near, b)) | (a == b)
    if equal_nan:
        result = result | ufuncs.isnan(beside(near, a)) & ufuncs.isnan(beside(near, b))
    return as_result(result)


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> bool:
    """Return whether `isclose` holds everywhere. The call waits for the device."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Return whether the shapes and the elements are equal. The call waits for the device."""
    if a1 is None or a2 is None:
        return a1 is a2
    a, b = as_arrays(a1, a2)
    if a.shape != b.shape:
        return False
    return bool(((a == b) | ufuncs.isnan(a) & ufuncs.isnan(b) if equal_nan else a == b).all())


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Return whether the arrays broadcast together, and are then equal."""
    a, b = as_arrays(a1, a2)
    fits = all(m == n or 1 in (m, n) for m, n in zip(a.shape[::-1], b.shape[::-1], strict=False))
    return fits and bool((a == b).all())
