"""Reductions and scans. The usual calls go straight to the core, the others through a ufunc."""

import math
from typing import Any

from .._core import reduce
from .._spec import dtypes
from .._spec.folds import FOLD
from .._spec.shapes import normalize_axis
from . import _ufuncs as ufuncs
from ._arguments import (
    ArrayLike,
    Axes,
    DTypeLike,
    as_axes,
    as_dtype,
    as_inexact,
    as_mask,
    as_result,
    asarray,
    beside,
    finish,
    ndarray,
)
from ._calls import left_to_wrappers
from ._joining import concatenate
from ._ndarray import to_operand
from ._shaping import broadcast_to, ravel
from ._ufunc import ufunc

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum",
    "cumulative_prod", "cumulative_sum", "diff", "ediff1d", "max", "mean", "min", "prod", "std",
    "sum", "var",
]  # fmt: skip

_ALL, _ANY, _COUNT, _MAX, _MEAN, _MIN, _PROD, _SUM = (
    FOLD[name] for name in ("all", "any", "count_nonzero", "max", "mean", "min", "prod", "sum")
)


@left_to_wrappers
def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """Return the sum along `axis`. By default booleans and integers widen to 64 bits.

    >>> gnp.sum(gnp.arange(6).reshape(2, 3), 1).tolist()
    [3, 12]
    """
    x = to_operand(a)
    if dtype is None and out is None and initial is None and where is True and x.ndim:
        return as_result(reduce(_COUNT if x.dtype is dtypes.bool_ else _SUM, x, axis, keepdims))
    return ufuncs.add.reduce(x, axis, dtype, out, keepdims, initial, where)


@left_to_wrappers
def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """Return the product along `axis`. By default booleans and integers widen to 64 bits."""
    x = to_operand(a)
    if dtype is None and out is None and initial is None and where is True and _is_numeric(x):
        return as_result(reduce(_PROD, x, axis, keepdims))
    return ufuncs.multiply.reduce(x, axis, dtype, out, keepdims, initial, where)


def _is_numeric(x: Any) -> bool:
    return x.ndim > 0 and x.dtype is not dtypes.bool_


def _is_real(x: Any) -> bool:
    return x.ndim > 0 and x.dtype.kind not in "bc"


@left_to_wrappers
def max(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """Return the greatest element along `axis`, or NaN if there is one."""
    x = to_operand(a)
    if out is None and initial is None and where is True and _is_real(x):
        return as_result(reduce(_MAX, x, axis, keepdims))
    return ufuncs.maximum.reduce(x, axis, None, out, keepdims, initial, where)


@left_to_wrappers
def min(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """Return the least element along `axis`, or NaN if there is one."""
    x = to_operand(a)
    if out is None and initial is None and where is True and _is_real(x):
        return as_result(reduce(_MIN, x, axis, keepdims))
    return ufuncs.minimum.reduce(x, axis, None, out, keepdims, initial, where)


amax, amin = max, min


@left_to_wrappers
def all(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Return whether every element along `axis` is nonzero."""
    x = to_operand(a)
    if out is None and where is True and x.ndim:
        return as_result(reduce(_ALL, x, axis, keepdims))
    return ufuncs.logical_and.reduce(x, axis, bool, out, keepdims, None, where)


@left_to_wrappers
def any(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Return whether some element along `axis` is nonzero."""
    x = to_operand(a)
    if out is None and where is True and x.ndim:
        return as_result(reduce(_ANY, x, axis, keepdims))
    return ufuncs.logical_or.reduce(x, axis, bool, out, keepdims, None, where)


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """Count the elements that are not zero along `axis`."""
    return as_result(reduce(_COUNT, to_operand(a), axis, keepdims))


def _count(name: str, x: ndarray, axis: Axes, keepdims: bool, where: ArrayLike) -> Any:
    """Return how many elements a reduction of `x` takes in."""
    if where is True:
        return math.prod(x.shape[one] for one in as_axes(name, axis, x.ndim))
    return count_nonzero(broadcast_to(as_mask(name, x, where), x.shape), axis, keepdims=keepdims)


def _widened(x: ndarray) -> ndarray:
    return asarray(x, dtypes.float32) if x.dtype in dtypes.HALF else x


@left_to_wrappers
def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Return the mean along `axis`; NaN over an empty one. Integers give float64."""
    x = as_inexact(a) if dtype is None else asarray(a, dtype)
    if where is True and x.dtype.kind not in "biu":
        return finish("mean", reduce(_MEAN, to_operand(x), axis, keepdims), out)
    total = as_inexact(sum(_widened(x), axis, keepdims=keepdims, where=where))
    count = beside(x, _count("mean", x, axis, keepdims, where), total.dtype)
    return finish("mean", asarray(total / count, x.dtype), out)


def _spread(
    name: str,
    x: ndarray,
    axis: Axes,
    out: ndarray | None,
    ddof: float,
    keepdims: bool,
    where: ArrayLike,
    center: ArrayLike,
) -> ndarray:
    if where is True and center is None and x.dtype.kind not in "biuc":
        return finish(name, reduce(FOLD[name], to_operand(x), axis, keepdims, None, ddof), out)
    wide = _widened(as_inexact(x))
    deviations = wide - (mean(wide, axis, keepdims=True, where=where) if center is None else center)
    squares = deviations.real**2 + deviations.imag**2 if x.dtype.kind == "c" else deviations**2
    total = sum(squares, axis, keepdims=keepdims, where=where)
    freedom = beside(x, _count(name, x, axis, keepdims, where) - ddof, total.dtype)
    variance = total / ufuncs.maximum(freedom, 0)
    result = ufuncs.sqrt(variance) if name == "std" else variance
    return finish(name, asarray(result, dtypes.real_of(x.dtype)), out)


def _spread_operands(
    name: str, a: ArrayLike, dtype: DTypeLike, ddof: float, correction: float | None
) -> tuple[ndarray, float]:
    if correction is not None and ddof != 0:
        raise ValueError(f"{name}: ddof and correction mean the same, so give only one")
    x = as_inexact(a) if dtype is None else asarray(a)
    if dtype is not None:
        dtype = as_dtype(dtype)
        x = asarray(x, dtypes.complex_of(dtype) if x.dtype.kind == "c" else dtype)
    return x, ddof if correction is None else correction


@left_to_wrappers
def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> ndarray:
    """Return the variance along `axis`, with `count - ddof` as the divisor."""
    x, ddof = _spread_operands("var", a, dtype, ddof, correction)
    return _spread("var", x, axis, out, ddof, keepdims, where, mean)


@left_to_wrappers
def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> ndarray:
    """Return the standard deviation along `axis`: the square root of `var`."""
    x, ddof = _spread_operands("std", a, dtype, ddof, correction)
    return _spread("std", x, axis, out, ddof, keepdims, where, mean)


def _position(name: str, a: ArrayLike, axis: int | None, out: Any, keepdims: bool) -> ndarray:
    x = asarray(a)
    if x.dtype.kind == "c":
        extreme = (max if name == "argmax" else min)(x, axis, keepdims=True)
        name, x = "argmax", (x == extreme) | ufuncs.isnan(x)
    if x.dtype is dtypes.bool_:
        x = asarray(x, dtypes.uint8)
    axis = None if x.ndim == 0 and axis in (0, -1) else axis
    return finish(name, reduce(FOLD[name], to_operand(x), axis, keepdims), out)


@left_to_wrappers
def argmax(
    a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """Return the index of the first largest element along `axis`, or in flattened `a`."""
    return _position("argmax", a, axis, out, keepdims)


@left_to_wrappers
def argmin(
    a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """Return the index of the first smallest element along `axis`, or in flattened `a`."""
    return _position("argmin", a, axis, out, keepdims)


def _running(function: ufunc, a: ArrayLike, axis: int | None, dtype: Any, out: Any) -> ndarray:
    x = asarray(a)
    x = ravel(x) if axis is None or x.ndim == 0 else x
    return function.accumulate(x, 0 if axis is None else axis, dtype, out)


@left_to_wrappers
def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: ndarray | None = None
) -> ndarray:
    """Return the running sum along `axis`, or of flattened `a`."""
    return _running(ufuncs.add, a, axis, dtype, out)


@left_to_wrappers
def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: ndarray | None = None
) -> ndarray:
    """Return the running product along `axis`, or of flattened `a`."""
    return _running(ufuncs.multiply, a, axis, dtype, out)


def _cumulative(
    name: str, function: ufunc, x: ndarray, axis: int | None, dtype: Any, include_initial: bool
) -> ndarray:
    if axis is None and x.ndim > 1:
        raise ValueError(f"{name}: axis is required unless x is a vector, got shape {x.shape}")
    result = _running(function, x, axis, dtype, None)
    if not include_initial:
        return result
    axis = normalize_axis(name, axis or 0, result.ndim)
    initial = beside(x, function.identity, result.dtype)
    return concatenate([_as_layer(initial, result, axis), result], axis)


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: ndarray | None = None,
    include_initial: bool = False,
) -> ndarray:
    """Return the running sum along `axis`, which starts with 0 if `include_initial`."""
    name = "cumulative_sum"
    return finish(
        name, _cumulative(name, ufuncs.add, asarray(x), axis, dtype, include_initial), out
    )


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: ndarray | None = None,
    include_initial: bool = False,
) -> ndarray:
    """Return the running product along `axis`, which starts with 1 if `include_initial`."""
    name = "cumulative_prod"
    result = _cumulative(name, ufuncs.multiply, asarray(x), axis, dtype, include_initial)
    return finish(name, result, out)


def _as_layer(value: ndarray, x: ndarray, axis: int) -> ndarray:
    """Return a 0-D `value` in a shape that can be joined to `x` along `axis`."""
    return broadcast_to(value, (*x.shape[:axis], 1, *x.shape[axis + 1 :]))


def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> ndarray:
    """Return the `n`-th forward difference along `axis` of `prepend`, `a` and `append`, joined."""
    x = asarray(a)
    if n < 0:
        raise ValueError(f"diff: n must not be negative, got {n}")
    if n == 0:
        return x
    axis = normalize_axis("diff", axis, x.ndim)
    if prepend is not None or append is not None:
        parts = [beside(x, part) for part in (prepend, x, append) if part is not None]
        x = concatenate([part if part.ndim else _as_layer(part, x, axis) for part in parts], axis)
    step = ufuncs.not_equal if x.dtype == dtypes.bool_ else ufuncs.subtract
    before = (slice(None),) * axis
    for _ in range(n if n <= x.shape[axis] else x.shape[axis] + 1):
        x = step(x[*before, 1:], x[*before, :-1])
    return x


def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> ndarray:
    """Return the differences of flattened `ary`, between `to_begin` and `to_end`."""
    x = ravel(ary)
    parts = [beside(x, part) for part in (to_begin, x[1:] - x[:-1], to_end) if part is not None]
    return concatenate(parts, None, dtype=x.dtype)
