"""Statistical reductions. The core's `reduce` validates the arguments and picks the dtype."""

from .._core import Array, reduce
from .._spec.dtypes import DType
from .._spec.folds import FOLD

__all__ = ["max", "mean", "min", "prod", "std", "sum", "var"]

_MAX, _MEAN, _MIN, _PROD, _STD, _SUM, _VAR = (
    FOLD[name] for name in ("max", "mean", "min", "prod", "std", "sum", "var")
)


def _correction(name: str, correction: float) -> float:
    if not hasattr(correction, "__float__"):
        raise TypeError(f"{name}: correction must be a real number, got {correction!r}")
    return correction


def max(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return the greatest element along `axis`, or NaN if there is one. An empty axis raises."""
    return reduce(_MAX, x, axis, keepdims)


def mean(
    x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> Array:
    """Return the mean of the floating-point array `x` along `axis`; NaN over an empty axis."""
    return reduce(_MEAN, x, axis, keepdims)


def min(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return the least element along `axis`, or NaN if there is one. An empty axis raises."""
    return reduce(_MIN, x, axis, keepdims)


def prod(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
) -> Array:
    """Return the product along `axis`, computed in `dtype`; by default integers widen."""
    return reduce(_PROD, x, axis, keepdims, dtype)


def std(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    correction: int | float = 0.0,
    keepdims: bool = False,
) -> Array:
    """Return the standard deviation along `axis`: the square root of `var`."""
    return reduce(_STD, x, axis, keepdims, None, _correction("std", correction))


def sum(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
) -> Array:
    """Return the sum along `axis`, computed in `dtype`. By default integers widen to 64 bits.

    The same input gives the same bits on every run on one device.

    >>> int(xp.sum(xp.full(3, 100, dtype=xp.int8)))
    300
    """
    return reduce(_SUM, x, axis, keepdims, dtype)


def var(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    correction: int | float = 0.0,
    keepdims: bool = False,
) -> Array:
    """Return the variance along `axis`, with `count - correction` as the divisor.

    `correction=1` gives the sample variance. A divisor of zero or less gives NaN.

    >>> float(xp.var(xp.asarray([1.0, 3.0]), correction=1))
    2.0
    """
    return reduce(_VAR, x, axis, keepdims, None, _correction("var", correction))
