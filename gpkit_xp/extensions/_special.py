"""The functions of `gpkit_xp.special`. Each is a row of the op table.

SciPy hands over its caller's arguments as they came, so these promote as its own ufuncs do, and not
as the standard does.
"""

from collections.abc import Callable
from functools import lru_cache, partial, reduce
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .._core import Array, BaseArray, backend_of, binary, cast, ternary, unary
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.ops import OP, TABLE
from ._kinds import either_kind

Kind = TypeVar("Kind", bound=BaseArray)
Operand: TypeAlias = Kind | complex

_APPLY: dict[int, Callable[..., Any]] = {1: unary, 2: binary, 3: ternary}


@lru_cache(maxsize=1024, typed=True)
def _result_dtype(name: str, widest: DType, *types: Any) -> DType:
    """Return the dtype of a function of arrays with these dtypes, and of Python's numbers."""
    given = [one for one in types if isinstance(one, np.dtype)]
    numbers = [one for one in types if isinstance(one, type)]
    for number in numbers:
        if number not in (bool, int, float, complex):
            raise TypeError(
                f"{name}: expected a gpkit_xp array or a Python scalar, got {number.__name__}; "
                "convert it with xp.asarray"
            )
    has_float = any(one in dtypes.FLOATING for one in given)
    floats = [dtypes.complex64] * (complex in numbers)
    for dtype in given:
        if dtype in dtypes.INTEGER_OR_BOOLEAN:
            # Python's numbers may widen it first. float32 holds every integer of 16 bits.
            size = np.result_type(
                dtype, *[number() for number in numbers if not has_float]
            ).itemsize
            floats.append(dtypes.float32 if size <= 2 else widest)
        else:
            floats.append(dtype)
    for dtype in floats:
        argument = "x" if len(types) == 1 else "each operand"
        dtypes.require_category(name, dtype, TABLE[OP[name]].accepts, argument)
    return reduce(partial(dtypes.promote, name), floats)


def _converted(x: Any, dtype: DType) -> Any:
    if type(x) is Array:
        return x if x.dtype is dtype else cast(x, dtype)
    return int(x) if type(x) is bool else x


@either_kind
def _promote_and_apply(name: str, *given: Any) -> Any:
    operands = [x.item() if isinstance(x, np.generic) else x for x in given]
    arrays = [x for x in operands if type(x) is Array]
    if not arrays:
        kinds = " and ".join(type(x).__name__ for x in given)
        raise TypeError(
            f"{name}: one operand must be a gpkit_xp array, got {kinds}; convert it with xp.asarray"
        )
    types: list[Any] = [x.dtype if type(x) is Array else type(x) for x in operands]
    dtype = _result_dtype(name, backend_of(arrays[0]).default_float, *types)
    # A parameter such as 70,000 degrees of freedom must not be rounded to 16 bits.
    working = dtypes.float32 if dtype.itemsize == 2 else dtype
    result = _APPLY[len(operands)](OP[name], *[_converted(x, working) for x in operands])
    return _converted(result, dtype)


def _apply(name: str, *operands: Operand[Kind]) -> Kind:
    """Apply the op `name`. Most calls have only arrays of floats, and need nothing converted."""
    result: Kind
    for x in operands:
        if type(x) is not Array or x.dtype.kind != "f":
            result = _promote_and_apply(name, *operands)
            return result
    result = _APPLY[len(operands)](OP[name], *operands)
    return result


def erf(x: Kind, /) -> Kind:
    """Return the error function of each element. `x` may be complex.

    >>> round(float(xp.special.erf(xp.asarray(1.0))), 6)
    0.842701
    """
    return _apply("erf", x)


def erfc(x: Kind, /) -> Kind:
    """Return `1 - erf(x)`, accurately where that is small. `x` may be complex."""
    return _apply("erfc", x)


def erfcx(x: Kind, /) -> Kind:
    """Return `exp(x**2) * erfc(x)`, which does not underflow. `x` may be complex."""
    return _apply("erfcx", x)


def erfinv(y: Kind, /) -> Kind:
    """Return the inverse of `erf`, for `y` from -1 to 1."""
    return _apply("erfinv", y)


def ndtr(x: Kind, /) -> Kind:
    """Return the standard normal distribution function. `x` may be complex."""
    return _apply("ndtr", x)


def log_ndtr(x: Kind, /) -> Kind:
    """Return `log(ndtr(x))`, accurately in both tails. `x` may be complex."""
    return _apply("log_ndtr", x)


def ndtri(p: Kind, /) -> Kind:
    """Return the inverse of `ndtr`, for `p` from 0 to 1."""
    return _apply("ndtri", p)


def expit(x: Kind, /) -> Kind:
    """Return `1 / (1 + exp(-x))`."""
    return _apply("expit", x)


def logit(p: Kind, /) -> Kind:
    """Return `log(p / (1 - p))`, the inverse of `expit`."""
    return _apply("logit", p)


def entr(x: Kind, /) -> Kind:
    """Return `-x * log(x)`, which is 0 at 0 and `-inf` below."""
    return _apply("entr", x)


def rel_entr(x: Operand[Kind], y: Operand[Kind], /) -> Kind:
    """Return `x * log(x / y)` for positive operands, 0 where `x == 0 <= y`, and else `inf`."""
    return _apply("rel_entr", x, y)


def kl_div(x: Operand[Kind], y: Operand[Kind], /) -> Kind:
    """Return `rel_entr(x, y) - x + y`, accurately where `x` is near `y`."""
    return _apply("kl_div", x, y)


def xlogy(x: Operand[Kind], y: Operand[Kind], /) -> Kind:
    """Return `x * log(y)`, which is 0 where `x` is, unless `y` is NaN. Both may be complex."""
    return _apply("xlogy", x, y)


def xlog1py(x: Operand[Kind], y: Operand[Kind], /) -> Kind:
    """Return `x * log1p(y)`, which is 0 where `x` is, unless `y` is NaN. Both may be complex."""
    return _apply("xlog1py", x, y)


def exprel(x: Kind, /) -> Kind:
    """Return `(exp(x) - 1) / x`, which is 1 at 0."""
    return _apply("exprel", x)


def boxcox(x: Operand[Kind], lmbda: Operand[Kind], /) -> Kind:
    """Return `(x**lmbda - 1) / lmbda`, which is `log(x)` where `lmbda` is 0."""
    return _apply("boxcox", x, lmbda)


def gamma(x: Kind, /) -> Kind:
    """Return the gamma function, which is NaN at negative integers. `x` may be complex."""
    return _apply("gamma", x)


def gammaln(x: Kind, /) -> Kind:
    """Return `log(abs(gamma(x)))`."""
    return _apply("gammaln", x)


def psi(x: Kind, /) -> Kind:
    """Return the digamma function, the derivative of `gammaln`. `x` may be complex."""
    return _apply("psi", x)


def betaln(a: Operand[Kind], b: Operand[Kind], /) -> Kind:
    """Return `gammaln(a) + gammaln(b) - gammaln(a + b)`, accurately for large operands too."""
    return _apply("betaln", a, b)


def gammainc(a: Operand[Kind], x: Operand[Kind], /) -> Kind:
    """Return the regularized lower incomplete gamma function."""
    return _apply("gammainc", a, x)


def gammaincc(a: Operand[Kind], x: Operand[Kind], /) -> Kind:
    """Return `1 - gammainc(a, x)`, accurately where that is small."""
    return _apply("gammaincc", a, x)


def chdtr(df: Operand[Kind], x: Operand[Kind], /) -> Kind:
    """Return the distribution function of chi-square with `df` degrees of freedom."""
    return _apply("chdtr", df, x)


def chdtrc(df: Operand[Kind], x: Operand[Kind], /) -> Kind:
    """Return `1 - chdtr(df, x)`, accurately where that is small.

    >>> round(float(xp.special.chdtrc(3, xp.asarray(7.81))), 3)
    0.05
    """
    return _apply("chdtrc", df, x)


def betainc(a: Operand[Kind], b: Operand[Kind], x: Operand[Kind], /) -> Kind:
    """Return the regularized incomplete beta function, for `x` from 0 to 1."""
    return _apply("betainc", a, b, x)


def betaincc(a: Operand[Kind], b: Operand[Kind], x: Operand[Kind], /) -> Kind:
    """Return `1 - betainc(a, b, x)`, accurately where that is small."""
    return _apply("betaincc", a, b, x)


def fdtr(dfn: Operand[Kind], dfd: Operand[Kind], x: Operand[Kind], /) -> Kind:
    """Return the distribution function of F with `dfn` and `dfd` degrees of freedom."""
    return _apply("fdtr", dfn, dfd, x)


def fdtrc(dfn: Operand[Kind], dfd: Operand[Kind], x: Operand[Kind], /) -> Kind:
    """Return `1 - fdtr(dfn, dfd, x)`, accurately where that is small."""
    return _apply("fdtrc", dfn, dfd, x)


def stdtr(df: Operand[Kind], t: Operand[Kind], /) -> Kind:
    """Return the distribution function of Student's t with `df` degrees of freedom."""
    return _apply("stdtr", df, t)


def stdtrit(df: Operand[Kind], p: Operand[Kind], /) -> Kind:
    """Return the `t` for which `stdtr(df, t)` is `p`."""
    return _apply("stdtrit", df, p)


def i0(x: Kind, /) -> Kind:
    """Return the modified Bessel function of the first kind, of order 0."""
    return _apply("i0", x)


def i0e(x: Kind, /) -> Kind:
    """Return `exp(-abs(x)) * i0(x)`, which does not overflow."""
    return _apply("i0e", x)


def i1(x: Kind, /) -> Kind:
    """Return the modified Bessel function of the first kind, of order 1."""
    return _apply("i1", x)


def i1e(x: Kind, /) -> Kind:
    """Return `exp(-abs(x)) * i1(x)`, which does not overflow."""
    return _apply("i1e", x)


def j0(x: Kind, /) -> Kind:
    """Return the Bessel function of the first kind, of order 0."""
    return _apply("j0", x)


def j1(x: Kind, /) -> Kind:
    """Return the Bessel function of the first kind, of order 1."""
    return _apply("j1", x)
