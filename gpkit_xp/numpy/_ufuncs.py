"""The ufuncs. The functions here compute what no single row of the op table does."""

import math
from collections.abc import Callable
from typing import Any

from .._spec import dtypes
from .._spec.ops import OP
from ._arguments import asarray, beside, ndarray
from ._calls import compute
from ._ufunc import ufunc

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_count",
    "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift",
    "bitwise_xor", "cbrt", "ceil", "conj", "conjugate", "copysign", "cos", "cosh", "deg2rad",
    "degrees", "divide", "divmod", "equal", "exp", "exp2", "expm1", "fabs", "float_power", "floor",
    "floor_divide", "fmax", "fmin", "fmod", "frexp", "gcd", "greater", "greater_equal", "heaviside",
    "hypot", "invert", "isfinite", "isinf", "isnan", "lcm", "ldexp", "left_shift", "less",
    "less_equal", "log", "log1p", "log2", "log10", "logaddexp", "logaddexp2", "logical_and",
    "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod", "modf", "multiply",
    "negative", "nextafter", "not_equal", "positive", "pow", "power", "rad2deg", "radians",
    "reciprocal", "remainder", "right_shift", "rint", "sign", "signbit", "sin", "sinh", "spacing",
    "sqrt", "square", "subtract", "tan", "tanh", "true_divide", "trunc",
]  # fmt: skip


def _choose(condition: ndarray, a: ndarray, b: Any) -> ndarray:
    return compute(OP["where"], a.dtype, condition, a, b)


def _comparison(name: str) -> ufunc:
    def otherwise(a: ndarray, b: ndarray) -> ndarray:
        if a.dtype.kind == "c":  # the real parts decide, and if they are equal the imaginary ones
            decided = _choose(a.real == b.real, compare(a.imag, b.imag), compare(a.real, b.real))
            return decided & ~(isnan(a) | isnan(b))
        # No dtype holds both int64 and uint64.
        if a.dtype.kind == "i":
            return _choose(a < 0, compare(a, 0), compare(asarray(a, b.dtype), b))
        return _choose(b < 0, compare(0, b), compare(a, asarray(b, a.dtype)))

    compare = ufunc(name, otherwise)
    return compare


def _extreme(name: str, wins: ufunc, *, keeps_nan: bool) -> ufunc:
    def of_complex(a: ndarray, b: ndarray) -> ndarray:
        return _choose(wins(a, b) | isnan(a if keeps_nan else b), a, b)

    return ufunc(name, of_complex)


def _widened(x: ndarray) -> ndarray:
    return asarray(x, dtypes.float32) if x.dtype in dtypes.HALF else x


def _scaling(factor: float) -> Callable[[ndarray], ndarray]:
    return lambda x: _widened(x) * factor


def _bitwise_count(x: ndarray) -> ndarray:
    """Add up neighbouring groups of bits, of twice the width at each step."""
    bits = asarray(asarray(absolute(x), f"u{x.itemsize}"), dtypes.uint64)
    bits = bits - (bits >> 1 & 0x5555555555555555)
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333)
    return (bits + (bits >> 4) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56


def _frexp(x: ndarray) -> tuple[ndarray, ndarray]:
    return compute(OP["frexp_mantissa"], x.dtype, x), compute(OP["frexp_exponent"], x.dtype, x)


def _ldexp(x: ndarray, exponent: ndarray) -> ndarray:
    return compute(OP["ldexp"], _widened(x).dtype, x, exponent)


def _modf(x: ndarray) -> tuple[ndarray, ndarray]:
    whole = trunc(x)
    return copysign(_choose(~isinf(x), x - whole, 0), x), whole


def _spacing(x: ndarray) -> ndarray:
    if x.dtype == dtypes.float16:  # NumPy looks upwards for this dtype, and outwards for others
        return nextafter(x, math.inf) - x
    outward = _choose(x < 0, beside(x, -math.inf, x.dtype), math.inf)
    return nextafter(x, outward) - x


equal, not_equal = _comparison("equal"), _comparison("not_equal")
less, less_equal = _comparison("less"), _comparison("less_equal")
greater, greater_equal = _comparison("greater"), _comparison("greater_equal")
maximum = _extreme("maximum", greater_equal, keeps_nan=True)
minimum = _extreme("minimum", less_equal, keeps_nan=True)
fmax = _extreme("fmax", greater_equal, keeps_nan=False)
fmin = _extreme("fmin", less_equal, keeps_nan=False)

add, subtract, multiply = ufunc("add"), ufunc("subtract"), ufunc("multiply")
divide = true_divide = ufunc("divide")
floor_divide, fmod = ufunc("floor_divide"), ufunc("fmod")
remainder = mod = ufunc("remainder")
divmod: Any = ufunc("divmod", lambda a, b: (a // b, a % b))
power = pow = ufunc("power")
float_power, square = ufunc("float_power"), ufunc("square")
reciprocal = ufunc("reciprocal", lambda integers: _choose(abs(integers) == 1, integers, 0))
positive, negative, sign = ufunc("positive"), ufunc("negative"), ufunc("sign")
absolute = abs = ufunc("absolute")
conjugate = conj = ufunc("conjugate")
fabs, heaviside, gcd, lcm = ufunc("fabs"), ufunc("heaviside"), ufunc("gcd"), ufunc("lcm")

sqrt, cbrt, hypot = ufunc("sqrt"), ufunc("cbrt"), ufunc("hypot")
exp, exp2, expm1 = ufunc("exp"), ufunc("exp2"), ufunc("expm1")
log, log2, log10, log1p = ufunc("log"), ufunc("log2"), ufunc("log10"), ufunc("log1p")
logaddexp, logaddexp2 = ufunc("logaddexp"), ufunc("logaddexp2")

sin, cos, tan = ufunc("sin"), ufunc("cos"), ufunc("tan")
sinh, cosh, tanh = ufunc("sinh"), ufunc("cosh"), ufunc("tanh")
arcsin = asin = ufunc("arcsin")
arccos = acos = ufunc("arccos")
arctan = atan = ufunc("arctan")
arctan2 = atan2 = ufunc("arctan2")
arcsinh = asinh = ufunc("arcsinh")
arccosh = acosh = ufunc("arccosh")
arctanh = atanh = ufunc("arctanh")
deg2rad = ufunc("deg2rad", _scaling(math.pi / 180))
radians = ufunc("radians", _scaling(math.pi / 180))
rad2deg = ufunc("rad2deg", _scaling(180 / math.pi))
degrees = ufunc("degrees", _scaling(180 / math.pi))

ceil, floor, trunc, rint = ufunc("ceil"), ufunc("floor"), ufunc("trunc"), ufunc("rint")
isnan, isinf, isfinite = ufunc("isnan"), ufunc("isinf"), ufunc("isfinite")
signbit, copysign, nextafter = ufunc("signbit"), ufunc("copysign"), ufunc("nextafter")
spacing, ldexp = ufunc("spacing", _spacing), ufunc("ldexp", _ldexp)
frexp: Any = ufunc("frexp", _frexp)
modf: Any = ufunc("modf", _modf)

logical_and, logical_or = ufunc("logical_and"), ufunc("logical_or")
logical_xor, logical_not = ufunc("logical_xor"), ufunc("logical_not")
bitwise_and, bitwise_or = ufunc("bitwise_and"), ufunc("bitwise_or")
bitwise_xor, bitwise_count = ufunc("bitwise_xor"), ufunc("bitwise_count", _bitwise_count)
invert = bitwise_not = bitwise_invert = ufunc("invert")
left_shift = bitwise_left_shift = ufunc("left_shift")
right_shift = bitwise_right_shift = ufunc("right_shift")
