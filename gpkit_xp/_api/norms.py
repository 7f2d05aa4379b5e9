"""The norms of `linalg`. No intermediate overflows or underflows where the result fits."""

import math
from typing import Literal

from .._core import Array, backend_of, cast, full, reduce, reshape
from .._spec import dtypes
from .._spec.folds import FOLD
from . import elementwise
from ._checks import require_array, require_axes
from ._matrices import FULL_PRECISION, require_matrices
from .factorizations import singular_values
from .searching import where

Axes = tuple[int, ...]


def _converted(x: Array, dtype: dtypes.DType) -> Array:
    return x if x.dtype == dtype else cast(x, dtype)


def _widened(x: Array) -> Array:
    """Return real `x` in the widest dtype that its device is quick at, if that is wider."""
    backend = backend_of(x)
    if backend.tuning.has_fast_float64 or x.dtype == dtypes.float64:
        return _converted(x, backend.default_float)
    return _converted(x, dtypes.float32)


def _sum(x: Array, axes: Axes) -> Array:
    return reduce(FOLD["sum"], x, axes, True)


def _extreme(name: str, x: Array, axes: Axes, largest: bool) -> Array:
    """Return the largest or the least of the magnitudes `x`. The largest of none is 0."""
    if all(x.shape[axis] for axis in axes):
        return reduce(FOLD["max" if largest else "min"], x, axes, True)
    if not largest:
        raise ValueError(f"{name}: a negative ord takes a minimum, which an empty axis lacks")
    shape = tuple(1 if axis in axes else n for axis, n in enumerate(x.shape))
    return full(shape, 0, x.dtype, backend_of(x))


def _euclidean(x: Array, axes: Axes, keepdims: bool) -> Array:
    if x.dtype.kind != "c":
        return reduce(FOLD["norm"], x, axes, keepdims)
    parts = elementwise.real(x), elementwise.imag(x)
    real, imaginary = (_euclidean(part, axes, keepdims) for part in parts)
    # Unlike in `hypot`, NaN wins over infinity.
    total = real + imaginary
    return where(elementwise.isnan(total), total, elementwise.hypot(real, imaginary))


def _power_norm(name: str, x: Array, axes: Axes, power: float) -> Array:
    size = _widened(elementwise.abs(x))
    if -1 < power < 1 or not x.size:
        return _sum(size**power, axes) ** (1 / power)
    # Relative to the element that dominates the sum, every term is at most 1.
    unit = _extreme(name, size, axes, power > 0)
    unit = where((unit > 0) & (unit < math.inf), unit, 1.0)
    return _sum((size / unit) ** power, axes) ** (1 / power) * unit


def _finished(norm: Array, x: Array, axes: Axes, keepdims: bool) -> Array:
    norm = _converted(norm, dtypes.real_of(x.dtype))
    if keepdims:
        return norm
    return reshape(norm, tuple(n for axis, n in enumerate(norm.shape) if axis not in axes))


def vector_norm(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: int | float = 2,
) -> Array:
    """Return the norm `sum(abs(x) ** ord) ** (1 / ord)` of the vectors along `axis`.

    `ord=0` counts the elements that are not zero; plus or minus infinity gives the largest or the
    least magnitude.

    >>> float(xp.linalg.vector_norm(xp.asarray([3.0, 4.0])))
    5.0
    """
    name = "vector_norm"
    require_array(name, x, dtypes.FLOATING)
    axes = require_axes(name, axis, x.ndim)
    if not isinstance(ord, (int, float)):
        raise TypeError(f"{name}: ord must be an int or a float, got {ord!r}")
    if ord == 2:
        return _euclidean(x, axes, keepdims)
    if ord == 1:
        norm = _sum(elementwise.abs(x), axes)
    elif ord == 0:
        norm = reduce(FOLD["count_nonzero"], x, axes, True)
    elif math.isinf(ord):
        norm = _extreme(name, elementwise.abs(x), axes, ord > 0)
    else:
        norm = _power_norm(name, x, axes, float(ord))
    return _finished(norm, x, axes, keepdims)


def matrix_norm(
    x: Array,
    /,
    *,
    keepdims: bool = False,
    ord: int | float | Literal["fro", "nuc"] | None = "fro",
) -> Array:
    """Return the norm of each matrix in `x`.

    `ord` is "fro" (or None) for the Frobenius norm, "nuc" for the sum of the singular values, 2
    for the largest of them, 1 for the largest sum of magnitudes in a column, or infinity for that
    in a row. -2, -1 and minus infinity take the least instead.
    """
    name = "matrix_norm"
    require_matrices(name, x, dtypes.FLOATING)
    down, across = axes = (x.ndim - 2, x.ndim - 1)
    if ord is None or ord == "fro":
        return _euclidean(x, axes, keepdims)
    if ord in ("nuc", 2, -2):
        dtypes.require_category(name, x.dtype, FULL_PRECISION)
        values = singular_values(name, x)[..., None]
        norm = _sum(values, axes) if ord == "nuc" else _extreme(name, values, axes, ord == 2)
    elif ord in (1, -1, math.inf, -math.inf):
        sums = _sum(elementwise.abs(x), (down if ord in (1, -1) else across,))
        norm = _extreme(name, sums, axes, ord in (1, math.inf))
    else:
        raise ValueError(
            f"{name}: ord must be 'fro', 'nuc', 1, 2, inf, -1, -2 or -inf, got {ord!r}"
        )
    return _finished(norm, x, axes, keepdims)
