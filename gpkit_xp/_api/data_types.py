"""The standard's data type functions."""

import dataclasses
import functools
from typing import Any

import numpy as np

from .._backends import Device, get_backend
from .._core import Array, backend_of, cast
from .._runtime.backend import Backend
from .._spec import dtypes
from .._spec.dtypes import Category, DType
from .._spec.errors import allow_extra
from ._checks import common_backend, refuse_complex_to_real, require_array, require_dtype
from .transfer import move

__all__ = ["astype", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]

_ANY_FLOATING = Category("floating-point", dtypes.FLOATING.mask | dtypes.FP8.mask)
_KINDS = {
    "bool": dtypes.BOOLEAN.mask,
    "signed integer": dtypes.SIGNED.mask,
    "unsigned integer": dtypes.UNSIGNED.mask,
    "integral": dtypes.INTEGER.mask,
    "real floating": dtypes.REAL_FLOATING.mask | dtypes.FP8.mask,
    "complex floating": dtypes.COMPLEX.mask,
    "numeric": dtypes.NUMERIC.mask | dtypes.FP8.mask,
}


@dataclasses.dataclass(frozen=True)
class FloatInfo:
    """The limits of a real floating-point dtype."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclasses.dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer dtype."""

    bits: int
    max: int
    min: int
    dtype: DType


def convert(x: Array, dtype: DType, backend: Backend) -> Array:
    """Return a new array on `backend`, which has `dtype`, with the values of `x`."""
    source = backend_of(x)
    if source is backend:
        return cast(x, dtype)
    cause = f"a conversion to {backend.device}"
    if dtype == x.dtype:
        return move(x, backend, cause)
    # Send the narrower of the two dtypes, if both devices have it.
    if not backend.supports(x.dtype) or (
        dtype.itemsize < x.dtype.itemsize and source.supports(dtype)
    ):
        return move(cast(x, dtype), backend, cause)
    return cast(move(x, backend, cause), dtype)


def astype(
    x: Array, dtype: DType, /, *, copy: bool = True, device: Device | str | None = None
) -> Array:
    """Return `x` converted to `dtype`, whatever the promotion rules say. Floats are truncated.

    With `copy=False`, `x` itself is returned if nothing has to change. A complex array converts
    only to a complex or boolean dtype.

    >>> int(xp.astype(xp.asarray(-2.7), xp.int32))
    -2
    """
    require_array("astype", x)
    if not copy and dtype is x.dtype and device is None:
        return x
    backend = backend_of(x) if device is None else get_backend(device)
    dtype = require_dtype("astype", dtype, backend)
    refuse_complex_to_real("astype", x.dtype, dtype)
    if not copy and dtype == x.dtype and backend is backend_of(x):
        return x
    return convert(x, dtype, backend)


def _dtype_of(name: str, given: DType | Array) -> DType:
    return given.dtype if isinstance(given, Array) else require_dtype(name, given)


def can_cast(from_: DType | Array, to: DType, /) -> bool:
    """Return whether `from_` promotes to `to`; for an array, also whether its device has `to`."""
    source = dtypes.code_of(_dtype_of("can_cast", from_))
    target = dtypes.code_of(require_dtype("can_cast", to))
    if isinstance(from_, Array) and not backend_of(from_).supports(to):
        return False
    return dtypes.PROMOTION[source][target] == target


@functools.cache
def _float_info(dtype: DType) -> FloatInfo:
    info: Any
    if dtype in (dtypes.float16, *dtypes.STANDARD):
        info = np.finfo(dtype)
    else:
        import ml_dtypes

        info = ml_dtypes.finfo(dtype)
    limits = (info.eps, info.max, info.min, info.smallest_normal)
    eps, greatest, least, smallest_normal = map(float, limits)
    return FloatInfo(info.bits, eps, greatest, least, smallest_normal, dtype)


def _require_kind(name: str, given: DType | Array, category: Category, other: str) -> DType:
    dtype = _dtype_of(name, given)
    if dtype not in category:
        cure = "" if dtype == dtypes.bool_ else f"; see xp.{other}"
        raise TypeError(f"{name}: the dtype must be {category.label}, got {dtype}{cure}")
    return dtype


def finfo(type: DType | Array, /) -> FloatInfo:
    """Return the limits of a floating-point dtype, or of the parts of a complex one.

    The result has `bits`, `eps`, `max`, `min`, `smallest_normal` and `dtype`.

    >>> xp.finfo(xp.complex64).bits
    32
    """
    return _float_info(dtypes.real_of(_require_kind("finfo", type, _ANY_FLOATING, "iinfo")))


def iinfo(type: DType | Array, /) -> IntegerInfo:
    """Return the limits of an integer dtype. The result has `bits`, `max`, `min` and `dtype`."""
    dtype = _require_kind("iinfo", type, dtypes.INTEGER, "finfo")
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def kind_mask(name: str, kind: object) -> int:
    """Return a bit for the code of each dtype that `kind` covers, on behalf of function `name`."""
    mask = 0
    for one in kind if isinstance(kind, tuple) else (kind,):
        if isinstance(one, str):
            if one not in _KINDS:
                raise ValueError(f"{name}: a kind must be one of {tuple(_KINDS)}, got {one!r}")
            mask |= _KINDS[one]
        elif (code := dtypes.code_of(one)) >= 0:
            mask |= 1 << code
        else:
            raise TypeError(f"{name}: a kind must be a dtype or the name of a kind, got {one!r}")
    return mask


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Return whether `dtype` is of `kind`: a dtype, the name of a kind, or a tuple of those.

    The kinds are "bool", "signed integer", "unsigned integer", "integral", "real floating",
    "complex floating" and "numeric". The dtypes of `extensions` are real floating.

    >>> xp.isdtype(xp.uint8, ("bool", "integral"))
    True
    """
    return bool(kind_mask("isdtype", kind) >> dtypes.code_of(require_dtype("isdtype", dtype)) & 1)


def _with_scalar(dtype: DType, scalar: complex) -> DType:
    """Return the dtype of an operation between an array of `dtype` and a Python scalar."""
    if isinstance(scalar, bool):
        if dtype in dtypes.BOOLEAN:
            return dtype
    elif dtype in dtypes.FLOATING:
        return dtypes.complex_of(dtype) if isinstance(scalar, complex) else dtype
    elif isinstance(scalar, int) and dtype in dtypes.INTEGER:
        if not np.iinfo(dtype).min <= scalar <= np.iinfo(dtype).max:
            raise OverflowError(f"result_type: {scalar} does not fit in {dtype}")
        return dtype
    raise TypeError(
        f"result_type: the standard defines no promotion between {dtype} and a Python "
        f"{type(scalar).__name__}; convert the array with xp.astype(x, dtype)"
    )


def _named_dtype(name: str) -> DType:
    allow_extra(TypeError, "result_type", "the name of a dtype", "pass a dtype such as xp.float32")
    try:
        return dtypes.from_name(name) if name in dtypes.NAMES else require_dtype("", np.dtype(name))
    except TypeError:
        raise TypeError(f"result_type: {name!r} is not the name of a supported dtype") from None


def result_type(*arrays_and_dtypes: Array | complex | DType) -> DType:
    """Return the dtype that arrays, dtypes and Python scalars promote to together.

    >>> xp.result_type(xp.uint8, xp.int8, 5)
    dtype('int16')
    """
    result = None
    arrays, scalars = [], []
    for given in arrays_and_dtypes:
        if isinstance(given, int | float | complex):
            scalars.append(given)
            continue
        if isinstance(given, Array):
            arrays.append(given)
        dtype = _named_dtype(given) if isinstance(given, str) else _dtype_of("result_type", given)
        result = dtype if result is None else dtypes.promote("result_type", result, dtype)
    if result is None:
        raise ValueError("result_type: at least one argument must be an array or a dtype")
    for scalar in scalars:
        result = _with_scalar(result, scalar)
    if arrays:
        require_dtype("result_type", result, common_backend("result_type", *arrays))
    return result
