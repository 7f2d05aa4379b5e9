"""The standard's elementwise functions.

The core validates, promotes and broadcasts, from the function's row in the op table. One operand
of a binary function may be a Python scalar.
"""

import math
from functools import cache

import numpy as np

from .._core import Array, binary, cast, ternary, unary
from .._spec import dtypes
from .._spec.ops import OP
from ._checks import require_array

__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "ceil", "clip", "conj", "copysign", "cos", "cosh", "divide", "equal", "exp", "expm1", "floor",
    "floor_divide", "greater", "greater_equal", "hypot", "imag", "isfinite", "isinf", "isnan",
    "less", "less_equal", "log", "log1p", "log2", "log10", "logaddexp", "logical_and",
    "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative",
    "nextafter", "not_equal", "positive", "pow", "real", "reciprocal", "remainder", "round", "sign",
    "signbit", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "trunc",
]  # fmt: skip


@cache
def range_of(dtype: dtypes.DType) -> tuple[float, float]:
    """Return the least and the greatest value of a real dtype."""
    if dtype in dtypes.INTEGER:
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return -math.inf, math.inf


def abs(x: Array, /) -> Array:
    """Return the absolute value of each element; a complex array gives a real one.

    The most negative value of a signed integer dtype wraps to itself.
    """
    return unary(OP["abs"], x)


def acos(x: Array, /) -> Array:
    """Return the inverse cosine of each element, in radians.

    The complex branch cuts lie on the real axis outside [-1, 1].
    """
    return unary(OP["acos"], x)


def acosh(x: Array, /) -> Array:
    """Return the inverse hyperbolic cosine of each element.

    The complex branch cut lies on the real axis below 1.
    """
    return unary(OP["acosh"], x)


def add(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 + x2`. Integers wrap.

    >>> int(xp.add(xp.asarray(2), 3))
    5
    """
    return binary(OP["add"], x1, x2)


def asin(x: Array, /) -> Array:
    """Return the inverse sine of each element, in radians.

    The complex branch cuts lie on the real axis outside [-1, 1].
    """
    return unary(OP["asin"], x)


def asinh(x: Array, /) -> Array:
    """Return the inverse hyperbolic sine of each element.

    The complex branch cuts lie on the imaginary axis outside [-1j, 1j].
    """
    return unary(OP["asinh"], x)


def atan(x: Array, /) -> Array:
    """Return the inverse tangent of each element, in radians.

    The complex branch cuts lie on the imaginary axis outside [-1j, 1j].
    """
    return unary(OP["atan"], x)


def atan2(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the angle in [-pi, pi] of each point with ordinate `x1` and abscissa `x2`."""
    return binary(OP["atan2"], x1, x2)


def atanh(x: Array, /) -> Array:
    """Return the inverse hyperbolic tangent of each element.

    The complex branch cuts lie on the real axis outside [-1, 1].
    """
    return unary(OP["atanh"], x)


def bitwise_and(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 & x2`, for integers or bools."""
    return binary(OP["bitwise_and"], x1, x2)


def bitwise_invert(x: Array, /) -> Array:
    """Return `~x`: each integer with its bits flipped, or each bool negated."""
    return unary(OP["bitwise_invert"], x)


def bitwise_left_shift(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 << x2`. A count of the dtype's width or more gives 0.

    A negative count raises `ValueError`.
    """
    return binary(OP["bitwise_left_shift"], x1, x2)


def bitwise_or(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 | x2`, for integers or bools."""
    return binary(OP["bitwise_or"], x1, x2)


def bitwise_right_shift(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 >> x2`, keeping the sign. A count of the dtype's width or more gives 0 or -1.

    A negative count raises `ValueError`.
    """
    return binary(OP["bitwise_right_shift"], x1, x2)


def bitwise_xor(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 ^ x2`, for integers or bools."""
    return binary(OP["bitwise_xor"], x1, x2)


def ceil(x: Array, /) -> Array:
    """Round each element toward positive infinity, keeping the dtype."""
    return unary(OP["ceil"], x)


def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """Return `x` limited to the range from `min` to `max`, in the dtype of `x`.

    A bound of `None` is no bound. NaN in any operand gives NaN. Two scalar bounds in the wrong
    order raise `ValueError`; where array bounds cross, the result is `min`.

    >>> int(xp.clip(xp.asarray(7), 0, 5))
    5
    """
    require_array("clip", x, dtypes.REAL)
    lowest, highest = range_of(x.dtype)
    if isinstance(min, (int, float)) and isinstance(max, (int, float)) and min > max:
        raise ValueError(f"clip: min must not exceed max, got min={min} and max={max}")
    if min is None or (type(min) is int and min < lowest):
        min = lowest
    if max is None or (type(max) is int and max > highest):
        max = highest
    result = ternary(OP["clip"], x, min, max)
    return result if result.dtype == x.dtype else cast(result, x.dtype)


def conj(x: Array, /) -> Array:
    """Return the complex conjugate of each element; real values are copied."""
    return unary(OP["conj"], x)


def copysign(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the magnitude of `x1` with the sign bit of `x2`."""
    return binary(OP["copysign"], x1, x2)


def cos(x: Array, /) -> Array:
    """Return the cosine of each element, an angle in radians."""
    return unary(OP["cos"], x)


def cosh(x: Array, /) -> Array:
    """Return the hyperbolic cosine of each element."""
    return unary(OP["cosh"], x)


def divide(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 / x2`.

    An integer array on either side gives NumPy's floating-point dtype. The standard leaves that
    case open, so `GPKIT_STRICT=1` refuses it.
    """
    return binary(OP["divide"], x1, x2)


def equal(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 == x2`. NaN equals nothing, and the two zeros are equal."""
    return binary(OP["equal"], x1, x2)


def exp(x: Array, /) -> Array:
    """Return e raised to each element."""
    return unary(OP["exp"], x)


def expm1(x: Array, /) -> Array:
    """Return `exp(x) - 1`, accurately where `x` is near zero."""
    return unary(OP["expm1"], x)


def floor(x: Array, /) -> Array:
    """Round each element toward negative infinity, keeping the dtype."""
    return unary(OP["floor"], x)


def floor_divide(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 // x2`, the quotient rounded toward negative infinity.

    An integer divided by zero gives 0. If either operand is infinite the result is `x1 / x2`.

    >>> int(xp.floor_divide(xp.asarray(-7), 2))
    -4
    """
    return binary(OP["floor_divide"], x1, x2)


def greater(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 > x2`, for real values."""
    return binary(OP["greater"], x1, x2)


def greater_equal(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 >= x2`, for real values."""
    return binary(OP["greater_equal"], x1, x2)


def hypot(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `sqrt(x1**2 + x2**2)`, without overflow or underflow in the squares."""
    return binary(OP["hypot"], x1, x2)


def imag(x: Array, /) -> Array:
    """Return a new real array with the imaginary part of each element of a complex array."""
    return unary(OP["imag"], x)


def isfinite(x: Array, /) -> Array:
    """Return whether each element is neither infinite nor NaN, in both parts if it is complex."""
    return unary(OP["isfinite"], x)


def isinf(x: Array, /) -> Array:
    """Return whether each element is infinite, in either part if it is complex."""
    return unary(OP["isinf"], x)


def isnan(x: Array, /) -> Array:
    """Return whether each element is NaN, in either part if it is complex."""
    return unary(OP["isnan"], x)


def less(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 < x2`, for real values."""
    return binary(OP["less"], x1, x2)


def less_equal(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 <= x2`, for real values."""
    return binary(OP["less_equal"], x1, x2)


def log(x: Array, /) -> Array:
    """Return the natural logarithm of each element.

    The complex branch cut lies on the negative real axis.
    """
    return unary(OP["log"], x)


def log1p(x: Array, /) -> Array:
    """Return `log(1 + x)`, accurately where `x` is near zero."""
    return unary(OP["log1p"], x)


def log2(x: Array, /) -> Array:
    """Return the base-2 logarithm of each element."""
    return unary(OP["log2"], x)


def log10(x: Array, /) -> Array:
    """Return the base-10 logarithm of each element."""
    return unary(OP["log10"], x)


def logaddexp(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `log(exp(x1) + exp(x2))`, without overflow in the exponentials."""
    return binary(OP["logaddexp"], x1, x2)


def logical_and(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return whether both of two boolean operands are true."""
    return binary(OP["logical_and"], x1, x2)


def logical_not(x: Array, /) -> Array:
    """Return the negation of each element of a boolean array."""
    return unary(OP["logical_not"], x)


def logical_or(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return whether either of two boolean operands is true."""
    return binary(OP["logical_or"], x1, x2)


def logical_xor(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return whether exactly one of two boolean operands is true."""
    return binary(OP["logical_xor"], x1, x2)


def maximum(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the larger of each pair of elements, or NaN if either is NaN."""
    return binary(OP["maximum"], x1, x2)


def minimum(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the smaller of each pair of elements, or NaN if either is NaN."""
    return binary(OP["minimum"], x1, x2)


def multiply(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 * x2`. Integers wrap."""
    return binary(OP["multiply"], x1, x2)


def negative(x: Array, /) -> Array:
    """Return `-x`. Integers wrap."""
    return unary(OP["negative"], x)


def nextafter(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the next representable value after `x1` in the direction of `x2`."""
    return binary(OP["nextafter"], x1, x2)


def not_equal(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 != x2`, which is true wherever either is NaN."""
    return binary(OP["not_equal"], x1, x2)


def positive(x: Array, /) -> Array:
    """Return `+x`, which is a copy."""
    return unary(OP["positive"], x)


def pow(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 ** x2`. Integer powers are exact, and wrap.

    A negative integer exponent of an integer raises `ValueError`.

    >>> int(xp.pow(xp.asarray(3), 39))
    4052555153018976267
    """
    return binary(OP["pow"], x1, x2)


def real(x: Array, /) -> Array:
    """Return a new array with the real part of each element."""
    return unary(OP["real"], x)


def reciprocal(x: Array, /) -> Array:
    """Return `1 / x` for a floating-point array."""
    return unary(OP["reciprocal"], x)


def remainder(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 % x2`, which has the sign of `x2` as in Python.

    A zero divisor gives 0 for integers and NaN for floats.

    >>> int(xp.remainder(xp.asarray(-7), 2))
    1
    """
    return binary(OP["remainder"], x1, x2)


def round(x: Array, /) -> Array:
    """Round each element to the nearest integer, ties to even, keeping the dtype.

    >>> float(xp.round(xp.asarray(2.5)))
    2.0
    """
    return unary(OP["round"], x)


def sign(x: Array, /) -> Array:
    """Return -1, 0 or 1 for each real element, and `x / abs(x)` for a nonzero complex one.

    NaN gives NaN.
    """
    return unary(OP["sign"], x)


def signbit(x: Array, /) -> Array:
    """Return whether the sign bit of each element is set, as it is in `-0.0`."""
    return unary(OP["signbit"], x)


def sin(x: Array, /) -> Array:
    """Return the sine of each element, an angle in radians."""
    return unary(OP["sin"], x)


def sinh(x: Array, /) -> Array:
    """Return the hyperbolic sine of each element."""
    return unary(OP["sinh"], x)


def sqrt(x: Array, /) -> Array:
    """Return the principal square root of each element.

    On the complex branch cut, the negative real axis, the sign of the zero picks the side.

    >>> complex(xp.sqrt(xp.asarray(complex(-4.0, -0.0)))).imag
    -2.0
    """
    return unary(OP["sqrt"], x)


def square(x: Array, /) -> Array:
    """Return `x * x`. Integers wrap."""
    return unary(OP["square"], x)


def subtract(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 - x2`. Integers wrap."""
    return binary(OP["subtract"], x1, x2)


def tan(x: Array, /) -> Array:
    """Return the tangent of each element, an angle in radians."""
    return unary(OP["tan"], x)


def tanh(x: Array, /) -> Array:
    """Return the hyperbolic tangent of each element."""
    return unary(OP["tanh"], x)


def trunc(x: Array, /) -> Array:
    """Round each element toward zero, keeping the dtype."""
    return unary(OP["trunc"], x)
