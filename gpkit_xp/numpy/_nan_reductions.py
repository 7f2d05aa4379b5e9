"""The reductions that skip NaN. Each fuses into one pass, and a variance into two.

A slice with nothing but NaN gives what NumPy's do, without the warning, which would need a wait.
"""

import math
from typing import Any

from .._spec import dtypes
from . import _reductions as plain
from . import _ufuncs as ufuncs
from ._arguments import ArrayLike, Axes, DTypeLike, as_mask, asarray, finish, ndarray
from ._elementwise import where as choose
from ._promotion import as_dtype

__all__ = [
    "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod",
    "nanstd", "nansum", "nanvar",
]  # fmt: skip


def _is_exact(x: ndarray) -> bool:
    return x.dtype.kind in "biu"


def _filled(a: ArrayLike, value: float) -> ndarray:
    x = asarray(a)
    return x if _is_exact(x) else asarray(choose(ufuncs.isnan(x), value, x))


def _counted(name: str, x: ndarray, where: ArrayLike) -> ArrayLike:
    """Return `where`, less the places of NaN."""
    if _is_exact(x):
        return where
    return x == x if where is True else (x == x) & as_mask(name, x, where)


def _require_inexact(name: str, x: ndarray, dtype: DTypeLike, out: ndarray | None) -> None:
    """Refuse to average floats in a dtype that has no NaN."""
    for given in (dtype, getattr(out, "dtype", None)):
        if given is not None and as_dtype(given).kind in "biu" and not _is_exact(x):
            raise TypeError(f"{name}: the result for {x.dtype} must be inexact, got {given}")


def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """Do what `sum` does, with 0 in place of NaN.

    >>> float(gnp.nansum([1, gnp.nan, 2]))
    3.0
    """
    return plain.sum(_filled(a, 0), axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """Do what `prod` does, with 1 in place of NaN."""
    return plain.prod(_filled(a, 1), axis, dtype, out, keepdims, initial, where)


def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: ndarray | None = None
) -> ndarray:
    """Do what `cumsum` does, with 0 in place of NaN."""
    return plain.cumsum(_filled(a, 0), axis, dtype, out)


def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: ndarray | None = None
) -> ndarray:
    """Do what `cumprod` does, with 1 in place of NaN."""
    return plain.cumprod(_filled(a, 1), axis, dtype, out)


def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Return the mean along `axis` of the elements that are not NaN."""
    x = asarray(a)
    _require_inexact("nanmean", x, dtype, out)
    if where is True and dtype is None and x.dtype in (dtypes.float32, dtypes.float64):
        count = plain.count_nonzero(x == x, axis, keepdims=keepdims)
        total = plain.sum(_filled(x, 0), axis, keepdims=keepdims)
        return finish("nanmean", total / asarray(count, x.dtype), out)
    return plain.mean(x, axis, dtype, out, keepdims, where=_counted("nanmean", x, where))


def _spread(
    name: str,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike,
    out: Any,
    ddof: float,
    keepdims: bool,
    where: ArrayLike,
    mean: ArrayLike,
    correction: float | None,
) -> ndarray:
    x = asarray(a)
    _require_inexact(name, x, dtype, out)
    function, counted = plain.var if name == "nanvar" else plain.std, _counted(name, x, where)
    result = function(
        x, axis, dtype, None, ddof, keepdims, where=counted, mean=mean, correction=correction
    )
    if not _is_exact(x) and (ddof or correction):  # too few elements give NaN, not infinity
        count = plain.count_nonzero(counted, axis, keepdims=keepdims)
        result = choose(count > (ddof or correction), result, math.nan)
    return finish(name, result, out)


def nanvar(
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
    """Return the variance along `axis` of the elements that are not NaN."""
    return _spread("nanvar", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def nanstd(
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
    """Return the standard deviation along `axis` of the elements that are not NaN."""
    return _spread("nanstd", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def _extreme(
    name: str, a: ArrayLike, axis: Axes, out: Any, keepdims: bool, initial: Any, where: ArrayLike
) -> ndarray:
    x = asarray(a)
    function, loser = (plain.max, -math.inf) if name == "nanmax" else (plain.min, math.inf)
    result = function(_filled(x, loser), axis, None, keepdims, initial, where)
    if not _is_exact(x) and initial is None:
        result = choose(plain.any(x == x, axis, keepdims=keepdims), result, math.nan)
    return finish(name, result, out)


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """Return the greatest element along `axis` that is not NaN."""
    return _extreme("nanmax", a, axis, out, keepdims, initial, where)


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """Return the least element along `axis` that is not NaN."""
    return _extreme("nanmin", a, axis, out, keepdims, initial, where)


def _position(name: str, a: ArrayLike, axis: int | None, out: Any, keepdims: bool) -> ndarray:
    x = asarray(a)
    function, loser = (plain.argmax, -math.inf) if name == "nanargmax" else (plain.argmin, math.inf)
    result = function(_filled(x, loser), axis, keepdims=keepdims)
    if not _is_exact(x) and not plain.any(x == x, axis, keepdims=keepdims).all():
        raise ValueError(f"{name}: All-NaN slice encountered")
    return finish(name, result, out)


def nanargmax(
    a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """Do what `argmax` does, skipping NaN. It waits, because a slice of only NaN is an error."""
    return _position("nanargmax", a, axis, out, keepdims)


def nanargmin(
    a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """Do what `argmin` does, skipping NaN. It waits, because a slice of only NaN is an error."""
    return _position("nanargmin", a, axis, out, keepdims)
