"""The op table: the one definition of each elementwise operation.

Dtype checks, the NumPy backend and every generated kernel read these rows. A C expression sees its
operands as `a`, `b` and `c`, already converted to the promoted type `T`. For integers `U` is an
unsigned type of 32 bits or more, because signed overflow is undefined in C. The `gk_` functions
are in csrc/portable/maths/.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import host_maths as host
from .dtypes import (
    ALL,
    BOOLEAN,
    COMPLEX,
    FLOATING,
    INTEGER,
    INTEGER_OR_BOOLEAN,
    NUMERIC,
    REAL,
    REAL_FLOATING,
    STORABLE,
    Category,
)

# How the dtype of the result follows from the promoted dtype of the operands.
PROMOTED = 0
BOOL = 1
COMPONENT = 2  # the real dtype of the same precision


class Op(NamedTuple):
    """One elementwise operation, with a C expression for each kind of dtype that it accepts."""

    name: str
    arity: int
    accepts: Category
    result: int
    numpy: Callable[..., Any]
    real: str = ""
    integer: str = ""
    complex: str = ""
    boolean: str = ""
    # The first operand is a bool, and takes no part in promotion.
    has_condition: bool = False
    # If set, a negative integer as second operand is a ValueError, and this names that operand.
    refuses_negative: str = ""
    # If set, 16-bit floats are not widened to float32, here or for `numpy`: this sees their bits.
    half: str = ""
    # If set, this replaces `real` where `b` is a Python scalar. It must give the same bits.
    real_by_scalar: str = ""
    # About how many instructions it takes. The compiler weighs that against storing a result.
    slots: int = 1
    # Whether the interpreting kernel has this op. A long one would slow its build and every run.
    interpreted: bool = True


DIVISION, FUNCTION, LOOP = 10, 24, 300  # usual values of `slots`


def _everywhere(expression: str) -> dict[str, Any]:
    return dict.fromkeys(("real", "integer", "complex", "boolean", "half"), expression)


def _arithmetic(name: str, numpy: Callable[..., Any], symbol: str) -> Op:
    return Op(
        name, 2, NUMERIC, PROMOTED, numpy,
        real=f"a {symbol} b", integer=f"(U)a {symbol} (U)b", complex=f"gk_c{name}(a, b)",
    )  # fmt: skip


def _function(name: str, numpy: Callable[..., Any], slots: int = FUNCTION) -> Op:
    """A function that C has for real numbers, and that maths/complex.h has for complex ones."""
    return Op(
        name, 1, FLOATING, PROMOTED, numpy,
        real=f"{name}(a)", complex=f"gk_c{name}(a)", slots=slots,
    )  # fmt: skip


def _rounding(name: str, numpy: Callable[..., Any]) -> Op:
    return Op(name, 1, REAL, PROMOTED, numpy, real=f"{name}(a)", integer="a")


def _ordered(name: str, result: int, numpy: Callable[..., Any], expression: str) -> Op:
    return Op(name, 2, REAL, result, numpy, real=expression, integer=expression)


def _bitwise(name: str, numpy: Callable[..., Any], expression: str) -> Op:
    return Op(name, 2, INTEGER_OR_BOOLEAN, PROMOTED, numpy, integer=expression, boolean=expression)


def _special(
    name: str, arity: int, real: str, slots: int, complex: str = "", short: bool = False
) -> Op:
    """A function of `scipy.special`."""
    return Op(
        name, arity, FLOATING if complex else REAL_FLOATING, PROMOTED, host.from_scipy(name),
        real=real, complex=complex, slots=slots, interpreted=short,
    )  # fmt: skip


# Their C is in csrc/portable/maths/special/.
SPECIAL = (
    _special("erf", 1, "erf(a)", FUNCTION, "gk_cerf(a)", short=True),
    _special("erfc", 1, "erfc(a)", 2 * FUNCTION, "gk_cerfc(a)", short=True),
    _special("erfcx", 1, "gk_erfcx(a)", 2 * FUNCTION, "gk_cerfcx(a)"),
    _special("erfinv", 1, "gk_erfinv(a)", FUNCTION),
    _special("ndtr", 1, "gk_ndtr(a)", 2 * FUNCTION, "gk_cndtr(a)", short=True),
    _special("log_ndtr", 1, "gk_log_ndtr(a)", 4 * FUNCTION, "gk_clog_ndtr(a)"),
    _special("ndtri", 1, "gk_ndtri(a)", 2 * FUNCTION),

    _special("expit", 1, "gk_sigmoid(a)", FUNCTION, short=True),
    _special("logit", 1, "gk_logit(a)", 2 * FUNCTION, short=True),
    _special("entr", 1, "gk_entr(a)", FUNCTION, short=True),
    _special("rel_entr", 2, "gk_rel_entr(a, b)", 2 * FUNCTION, short=True),
    _special("kl_div", 2, "gk_kl_div(a, b)", 3 * FUNCTION),
    _special("xlogy", 2, "gk_xlogy(a, b)", FUNCTION, "gk_cxlogy(a, b)", short=True),
    _special("xlog1py", 2, "gk_xlog1py(a, b)", FUNCTION, "gk_cxlog1py(a, b)", short=True),
    _special("exprel", 1, "gk_exprel(a)", 2 * FUNCTION, short=True),
    _special("boxcox", 2, "gk_boxcox(a, b)", 3 * FUNCTION),

    _special("gamma", 1, "gk_gamma(a)", 4 * FUNCTION, "gk_cgamma(a)"),
    _special("gammaln", 1, "gk_gammaln(a)", 4 * FUNCTION),
    _special("psi", 1, "gk_psi(a)", 3 * FUNCTION, "gk_cpsi(a)"),
    _special("betaln", 2, "gk_betaln(a, b)", LOOP),

    _special("gammainc", 2, "gk_gamma_tail(a, b, false)", LOOP),
    _special("gammaincc", 2, "gk_gamma_tail(a, b, true)", LOOP),
    _special("chdtr", 2, "gk_gamma_tail(0.5 * a, 0.5 * b, false)", LOOP),
    _special("chdtrc", 2, "gk_gamma_tail(0.5 * a, 0.5 * b, true)", LOOP),
    _special("betainc", 3, "gk_betainc(a, b, c, false)", 3 * LOOP),
    _special("betaincc", 3, "gk_betainc(a, b, c, true)", 3 * LOOP),
    _special("fdtr", 3, "gk_fdtr(a, b, c, false)", 3 * LOOP),
    _special("fdtrc", 3, "gk_fdtr(a, b, c, true)", 3 * LOOP),
    _special("stdtr", 2, "gk_stdtr(a, b)", 3 * LOOP),
    _special("stdtrit", 2, "gk_stdtrit(a, b)", 12 * LOOP),

    _special("i0", 1, "gk_i0(a)", 2 * FUNCTION),
    _special("i0e", 1, "gk_i0e(a)", 2 * FUNCTION),
    _special("i1", 1, "gk_i1(a)", 2 * FUNCTION),
    _special("i1e", 1, "gk_i1e(a)", 2 * FUNCTION),
    _special("j0", 1, "gk_j0(a)", 3 * FUNCTION),
    _special("j1", 1, "gk_j1(a)", 3 * FUNCTION),
)  # fmt: skip

TABLE = (
    # Casts, copies and fills: converting the operand to T is all the work.
    Op("cast", 1, STORABLE, PROMOTED, np.asarray, **_everywhere("a")),
    Op("where", 3, ALL, PROMOTED, np.where, has_condition=True, **_everywhere("a ? b : c")),

    # Arithmetic.
    _arithmetic("add", np.add, "+"),
    _arithmetic("subtract", np.subtract, "-"),
    _arithmetic("multiply", np.multiply, "*"),
    Op(
        "divide", 2, FLOATING, PROMOTED, host.divide, slots=DIVISION,
        real="a / b", real_by_scalar="gk_divide_by_scalar(a, b)", complex="gk_cdivide(a, b)",
    ),
    Op(
        "floor_divide", 2, REAL, PROMOTED, host.floor_divide, slots=FUNCTION,
        real="gk_floor_divide(a, b)", integer="gk_floor_divide(a, b)",
    ),
    Op(
        "remainder", 2, REAL, PROMOTED, np.remainder, slots=FUNCTION,
        real="gk_remainder(a, b)", integer="gk_remainder(a, b)",
    ),
    Op(
        "pow", 2, NUMERIC, PROMOTED, host.power, refuses_negative="exponent", slots=FUNCTION,
        real="gk_pow(a, b)", integer="gk_pow(a, b)", complex="gk_cpow(a, b)",
    ),
    Op("positive", 1, NUMERIC, PROMOTED, np.positive, **_everywhere("a")),
    Op(
        "negative", 1, NUMERIC, PROMOTED, np.negative,
        real="-a", integer="(U)0 - (U)a", complex="gk_complex(-a.re, -a.im)", half="a ^ 0x8000",
    ),
    Op(
        "abs", 1, NUMERIC, COMPONENT, np.abs,
        real="fabs(a)", integer="gk_magnitude(a)",
        complex="gk_hypot(a.re, a.im)", half="a & 0x7fff",
    ),
    Op(
        "square", 1, NUMERIC, PROMOTED, np.square,
        real="a * a", integer="(U)a * (U)a", complex="gk_cmultiply(a, a)",
    ),
    Op(
        "reciprocal", 1, FLOATING, PROMOTED, host.reciprocal, slots=DIVISION,
        real="1.0 / a", complex="gk_cdivide(gk_complex(1.0, 0.0), a)",
    ),
    Op(
        "sign", 1, NUMERIC, PROMOTED, host.sign,
        real="a > 0.0 ? 1.0 : a < 0.0 ? -1.0 : fabs(a)", integer="gk_negative(a) ? -1 : a != 0",
        complex="gk_csign(a)",
    ),
    Op(
        "conj", 1, NUMERIC, PROMOTED, np.conj,
        real="a", integer="a", complex="gk_complex(a.re, -a.im)",
    ),
    Op("real", 1, NUMERIC, COMPONENT, np.real, real="a", integer="a", complex="a.re"),
    Op("imag", 1, COMPLEX, COMPONENT, np.imag, complex="a.im"),

    # Powers, logarithms and angles.
    _function("sqrt", np.sqrt, DIVISION),
    _function("exp", np.exp),
    _function("expm1", host.expm1),
    _function("log", np.log),
    _function("log1p", host.log1p),
    _function("log2", np.log2),
    _function("log10", np.log10),
    Op(
        "sin", 1, FLOATING, PROMOTED, np.sin,
        real="gk_sin(a)", complex="gk_csin(a)", slots=FUNCTION,
    ),
    Op(
        "cos", 1, FLOATING, PROMOTED, np.cos,
        real="gk_cos(a)", complex="gk_ccos(a)", slots=FUNCTION,
    ),
    _function("tan", host.tan),
    _function("asin", np.arcsin),
    _function("acos", np.arccos),
    _function("atan", np.arctan),
    _function("sinh", np.sinh),
    _function("cosh", np.cosh),
    _function("tanh", host.tanh),
    _function("asinh", np.arcsinh),
    _function("acosh", np.arccosh),
    _function("atanh", np.arctanh),
    Op("atan2", 2, REAL_FLOATING, PROMOTED, np.arctan2, real="atan2(a, b)", slots=FUNCTION),
    Op("hypot", 2, REAL_FLOATING, PROMOTED, np.hypot, real="gk_hypot(a, b)", slots=FUNCTION),
    Op(
        "logaddexp", 2, REAL_FLOATING, PROMOTED, np.logaddexp,
        real="gk_logaddexp(a, b)", slots=FUNCTION,
    ),

    # Rounding, and the parts of a float.
    _rounding("ceil", np.ceil),
    _rounding("floor", np.floor),
    _rounding("trunc", np.trunc),
    Op(
        "round", 1, NUMERIC, PROMOTED, np.round,
        real="rint(a)", integer="a", complex="gk_complex(rint(a.re), rint(a.im))",
    ),
    Op(
        "copysign", 2, REAL_FLOATING, PROMOTED, np.copysign,
        real="copysign(a, b)", half="(a & 0x7fff) | (b & 0x8000)",
    ),
    Op(
        "nextafter", 2, REAL_FLOATING, PROMOTED, host.nextafter,
        real="gk_nextafter(a, b)", half="gk_nextafter(a, b)",
    ),
    Op("signbit", 1, REAL_FLOATING, BOOL, np.signbit, real="gk_signbit(a)", half="a >> 15"),
    Op(
        "isnan", 1, NUMERIC, BOOL, np.isnan,
        real="a != a", integer="0", complex="a.re != a.re || a.im != a.im",
    ),
    Op(
        "isinf", 1, NUMERIC, BOOL, np.isinf,
        real="gk_isinf(a)", integer="0", complex="gk_isinf(a.re) || gk_isinf(a.im)",
    ),
    Op(
        "isfinite", 1, NUMERIC, BOOL, np.isfinite,
        real="gk_isfinite(a)", integer="1", complex="gk_isfinite(a.re) && gk_isfinite(a.im)",
    ),

    # Comparisons.
    Op(
        "equal", 2, ALL, BOOL, np.equal,
        real="a == b", integer="a == b", boolean="a == b", complex="a.re == b.re && a.im == b.im",
    ),
    Op(
        "not_equal", 2, ALL, BOOL, np.not_equal,
        real="a != b", integer="a != b", boolean="a != b", complex="a.re != b.re || a.im != b.im",
    ),
    _ordered("less", BOOL, np.less, "a < b"),
    _ordered("less_equal", BOOL, np.less_equal, "a <= b"),
    _ordered("greater", BOOL, np.greater, "a > b"),
    _ordered("greater_equal", BOOL, np.greater_equal, "a >= b"),
    _ordered("maximum", PROMOTED, np.maximum, "gk_maximum(a, b)"),
    _ordered("minimum", PROMOTED, np.minimum, "gk_minimum(a, b)"),
    Op(
        "clip", 3, REAL, PROMOTED, host.clip,
        real="gk_maximum(b, gk_minimum(c, a))", integer="gk_maximum(b, gk_minimum(c, a))",
    ),

    # Bits and truth values. A bool operand is 0 or 1.
    _bitwise("bitwise_and", np.bitwise_and, "a & b"),
    _bitwise("bitwise_or", np.bitwise_or, "a | b"),
    _bitwise("bitwise_xor", np.bitwise_xor, "a ^ b"),
    Op("bitwise_invert", 1, INTEGER_OR_BOOLEAN, PROMOTED, np.invert, integer="~a", boolean="!a"),
    Op(
        "bitwise_left_shift", 2, INTEGER, PROMOTED, np.left_shift,
        integer="gk_left_shift(a, b)", refuses_negative="shift count",
    ),
    Op(
        "bitwise_right_shift", 2, INTEGER, PROMOTED, np.right_shift,
        integer="gk_right_shift(a, b)", refuses_negative="shift count",
    ),
    Op("logical_and", 2, BOOLEAN, BOOL, np.logical_and, boolean="a & b"),
    Op("logical_or", 2, BOOLEAN, BOOL, np.logical_or, boolean="a | b"),
    Op("logical_xor", 2, BOOLEAN, BOOL, np.logical_xor, boolean="a ^ b"),
    Op("logical_not", 1, BOOLEAN, BOOL, np.logical_not, boolean="!a"),

    # NumPy's functions that the standard lacks.
    Op(
        "fmod", 2, REAL, PROMOTED, np.fmod,
        real="fmod(a, b)", integer="gk_fmod(a, b)", slots=FUNCTION,
    ),
    Op("fmax", 2, REAL, PROMOTED, host.fmax, real="gk_fmax(a, b)", integer="gk_maximum(a, b)"),
    Op("fmin", 2, REAL, PROMOTED, host.fmin, real="gk_fmin(a, b)", integer="gk_minimum(a, b)"),
    Op("cbrt", 1, REAL_FLOATING, PROMOTED, np.cbrt, real="cbrt(a)", slots=FUNCTION),
    _function("exp2", np.exp2),
    Op(
        "logaddexp2", 2, REAL_FLOATING, PROMOTED, np.logaddexp2,
        real="gk_logaddexp2(a, b)", slots=FUNCTION,
    ),
    Op(
        "heaviside", 2, REAL_FLOATING, PROMOTED, np.heaviside,
        real="a == 0.0 ? b : a > 0.0 ? 1.0 : a < 0.0 ? 0.0 : a",
    ),
    Op("gcd", 2, INTEGER, PROMOTED, np.gcd, integer="gk_gcd(a, b)", slots=LOOP),
    Op("lcm", 2, INTEGER, PROMOTED, np.lcm, integer="gk_lcm(a, b)", slots=LOOP),
    # An op has one dtype, so these hold the exponent as a float, which the caller converts.
    Op("ldexp", 2, REAL_FLOATING, PROMOTED, host.ldexp, real="gk_ldexp(a, b)", slots=DIVISION),
    Op(
        "frexp_mantissa", 1, REAL_FLOATING, PROMOTED, host.frexp_mantissa,
        real="gk_frexp_mantissa(a)", slots=DIVISION,
    ),
    Op(
        "frexp_exponent", 1, REAL_FLOATING, PROMOTED, host.frexp_exponent,
        real="gk_frexp_exponent(a)", slots=DIVISION,
    ),

    # The activations of `extensions`.
    Op("gelu", 1, REAL_FLOATING, PROMOTED, host.gelu, real="gk_gelu(a)", slots=FUNCTION),
    Op(
        "gelu_exact", 1, REAL_FLOATING, PROMOTED, host.gelu_exact,
        real="gk_gelu_exact(a)", slots=2 * FUNCTION,
    ),
    Op("relu", 1, REAL, PROMOTED, host.relu, real="a <= 0.0 ? 0.0 : a", integer="a > 0 ? a : 0"),
    Op("sigmoid", 1, REAL_FLOATING, PROMOTED, host.sigmoid, real="gk_sigmoid(a)", slots=FUNCTION),
    Op("rsqrt", 1, REAL_FLOATING, PROMOTED, host.rsqrt, real="rsqrt(a)"),

    *SPECIAL,
)  # fmt: skip

# The core names an op by its position in the table.
OP = {op.name: index for index, op in enumerate(TABLE)}
