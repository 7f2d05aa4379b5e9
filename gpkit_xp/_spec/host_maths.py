"""Conversions and elementwise functions on the host, where NumPy's own miss the standard.

Each mirrors a function of csrc/portable/maths/*.h. Operands are NumPy arrays or scalars of one
dtype, and the caller of an elementwise function has silenced floating-point warnings.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import dtypes
from .dtypes import DType

Values: TypeAlias = Any  # an array, or the scalar that a ufunc returns for 0-d operands

_FP8_LARGEST = {"float8_e4m3fn": 448.0, "float8_e5m2": 57344.0}


def convert(x: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """Return `x` as `dtype`, by the rules of maths/convert.h; `x` itself if it has that dtype."""
    x = np.asarray(x)
    if x.dtype == dtype:
        return x
    with np.errstate(all="ignore"):
        if x.dtype.kind == "c" and dtype.kind not in "cb":
            x = x.real
        elif _is_stored_as_bits(x.dtype):
            x = x.astype(np.float32)
        if x.dtype.kind == "f" and dtype.kind in "iu":
            return _to_integer(x, dtype)
        if _is_stored_as_bits(dtype):
            return _to_small_float(x, dtype)
        return x.astype(dtype)


def _is_stored_as_bits(dtype: DType) -> bool:
    return dtype.itemsize <= 2 and (dtype in dtypes.HALF or dtype in dtypes.FP8)


def _to_integer(x: NDArray[Any], dtype: DType) -> NDArray[Any]:
    limits = np.iinfo(dtype)
    low, beyond = float(limits.min), float(limits.max + 1)
    result = x.astype(dtype)
    if x.size and not (x.min() >= low and x.max() < beyond):
        result[x < low] = limits.min
        result[x >= beyond] = limits.max
        result[np.isnan(x)] = 0
    return result


def _to_small_float(x: NDArray[Any], dtype: DType) -> NDArray[Any]:
    single = _round_to_odd(x)
    if dtype.itemsize == 1:
        largest = _FP8_LARGEST[dtype.name]
        saturated = np.clip(single, -largest, largest)
        if dtype.name == "float8_e5m2":
            saturated = np.where(np.isinf(single), single, saturated)
        single = np.asarray(saturated)
    return single.astype(dtype)


def _round_to_odd(x: NDArray[Any]) -> NDArray[Any]:
    """Return `x` as float32, rounded so that rounding it again to fewer bits is not an error."""
    if x.dtype.kind in "iu" and x.dtype.itemsize == 8:
        # Fold the bits that float64 cannot hold into one.
        folded = np.where(x & 2047, x & ~x.dtype.type(4095) | 2048, x)
        x = np.where(np.abs(x.astype(np.float64)) < 2.0**53, x, folded).astype(np.float64)
    nearest = x.astype(np.float32)
    if np.can_cast(x.dtype, np.float32):
        return nearest
    exact = x.astype(np.float64, copy=False)
    bits = nearest.view(np.uint32)
    inexact = (nearest < exact) | (nearest > exact)
    bits -= np.abs(nearest) > np.abs(exact)
    bits |= inexact
    return nearest


def _complex(real: Values, imag: Values) -> Values:
    """Join components without arithmetic, which would spread NaN and lose the sign of zero."""
    result = np.empty(np.shape(real), dtypes.complex_of(real.dtype))
    result.real, result.imag = real, imag
    return result


def _exponent(z: Values) -> Values:
    return np.frexp(np.maximum(np.abs(z.real), np.abs(z.imag)))[1]


def _scaled(z: Values, exponent: Values) -> Values:
    return _complex(np.ldexp(z.real, exponent), np.ldexp(z.imag, exponent))


def divide(a: Values, b: Values) -> Values:
    """NumPy's complex quotient overflows on the way for operands near the ends of the range."""
    quotient = np.divide(a, b)
    if quotient.dtype.kind != "c":
        return quotient
    suspect = ~np.isfinite(quotient) | ((quotient == 0) & (a != 0))
    if not suspect.any():
        return quotient
    up, down = _exponent(a), _exponent(b)
    rescaled = _scaled(_scaled(a, -up) / _scaled(b, -down), up - down)
    return np.where(suspect & np.isfinite(a) & np.isfinite(b), rescaled, quotient)


def reciprocal(a: Values) -> Values:
    return divide(np.ones((), a.dtype), a)


def floor_divide(a: Values, b: Values) -> Values:
    """With an infinite operand the standard prefers the plain quotient to Python's result."""
    quotient = np.floor_divide(a, b)
    if quotient.dtype.kind != "f":
        return quotient
    infinite = np.isinf(a) | np.isinf(b)
    return np.where(infinite, a / b, quotient) if infinite.any() else quotient


def power(a: Values, b: Values) -> Values:
    """NumPy takes a square root for a uniform exponent of 0.5, which is wrong at -0 and -inf."""
    result = np.power(a, b)
    if result.dtype.kind == "f" and np.any(b == 0.5):
        return np.where((b == 0.5) & ((a == 0) | np.isinf(a)), np.abs(a), result)
    return result


def sign(a: Values) -> Values:
    if a.dtype.kind != "c":
        return np.sign(a)
    larger = np.maximum(np.abs(a.real), np.abs(a.imag))
    x, y = a.real / larger, a.imag / larger
    length = np.hypot(x, y)
    return np.where(a == 0, 0, _complex(x / length, y / length))


def expm1(a: Values) -> Values:
    if a.dtype.kind != "c":
        return np.expm1(a)
    x, y = a.real, a.imag
    whole = np.exp(a)
    near_zero = np.expm1(x) * np.cos(y) - 2 * np.sin(y / 2) ** 2 + 0
    return _complex(np.where(np.abs(x) < 1, near_zero, whole.real - 1), whole.imag)


def log1p(a: Values) -> Values:
    if a.dtype.kind != "c":
        return np.log1p(a)
    whole = np.log(_complex(a.real + 1, a.imag))
    x, y = a.real.astype(np.longdouble), a.imag.astype(np.longdouble)
    near_zero = (np.log1p(2 * x + y * y + x * x) / 2).astype(a.real.dtype)
    is_near = (x > -0.5) & (x < 1) & (np.abs(y) < 1)
    return _complex(np.where(is_near, near_zero, whole.real), whole.imag)


def tanh(a: Values) -> Values:
    result = np.tanh(a)
    if a.dtype.kind != "c":
        return result
    x, y = a.real, a.imag
    return _complex(
        np.where(x == 0, x, result.real), np.where(np.isinf(x), np.copysign(0, y), result.imag)
    )


def tan(a: Values) -> Values:
    if a.dtype.kind != "c":
        return np.tan(a)
    swapped = tanh(_complex(a.imag, a.real))
    return _complex(swapped.imag, swapped.real)


def nextafter(a: Values, b: Values) -> Values:
    """Between the two zeros NumPy's float16 returns `a`."""
    return np.where(a == b, b, np.nextafter(a, b))


def clip(a: Values, low: Values, high: Values) -> Values:
    return np.maximum(low, np.minimum(high, a))


def fmax(a: Values, b: Values) -> Values:
    """NumPy's own may return a signalling NaN, depending on the processor and the layout."""
    return np.where((a > b) | np.isnan(b), a, b)


def fmin(a: Values, b: Values) -> Values:
    return np.where((a < b) | np.isnan(b), a, b)


def ldexp(a: Values, b: Values) -> Values:
    return np.ldexp(a, convert(b, dtypes.int32))


def frexp_mantissa(a: Values) -> Values:
    return np.frexp(a)[0]


def frexp_exponent(a: Values) -> Values:
    return np.where(np.isfinite(a), np.frexp(a)[1], 0).astype(a.dtype)


def relu(a: Values) -> Values:
    return np.where(a <= 0, 0, a)


def sigmoid(a: Values) -> Values:
    small = np.exp(-np.abs(a))
    return np.where(a < 0, small, 1) / (1 + small)


def gelu(a: Values) -> Values:
    scale = 2 * math.sqrt(2 / math.pi)
    return np.maximum(a, -100) * sigmoid(a * (scale + scale * 0.044715 * (a * a)))


def gelu_exact(a: Values) -> Values:
    """NumPy has no erfc, and an activation should not need SciPy."""
    x = np.maximum(a, -100, dtype=np.float64)
    twice = np.fromiter(map(math.erfc, (x * -math.sqrt(0.5)).flat), np.float64, x.size)
    return (x * (twice.reshape(x.shape) / 2)).astype(a.dtype)


def rsqrt(a: Values) -> Values:
    return 1 / np.sqrt(a)


def from_scipy(name: str) -> Callable[..., Values]:
    """Return a function that calls `scipy.special`'s of this name, and imports it only then."""

    def call(*operands: Values) -> Values:
        try:
            import scipy.special
        except ImportError as error:
            raise ImportError(
                f"{name}: on cpu the special functions need SciPy: pip install 'gpkit-xp[special]'"
            ) from error
        return getattr(scipy.special, name)(*operands)

    return call
