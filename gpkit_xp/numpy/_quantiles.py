"""Medians and quantiles. They find the few elements that they need, and do not sort.

Ranks are worked out on the host where the count of elements is known there, and else on the device.
NumPy's functions serve both cases, as they hand our arrays back to ours.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from .._api.ranking import at_ranks, columns_at
from .._core import backend_of, unwrap
from .._spec import dtypes
from . import _ufuncs as ufuncs
from ._arguments import (
    ArrayLike,
    Axes,
    as_axes,
    asarray,
    beside,
    finish,
    from_strict,
    ndarray,
    on_host,
    to_strict,
)
from ._elementwise import where
from ._indexing import take_along_axis
from ._making import full
from ._ndarray import from_view
from ._promotion import available, common_dtype
from ._reductions import count_nonzero
from ._shaping import broadcast_to
from ._sorting import argsort, sort
from ._statistics import weights_for

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

_FEW = 128  # quantiles whose places are remembered

# The place of quantile `q` among `n` sorted elements, counted from 0.
Place = Callable[[Any, Any], Any]


def _hyndman_fan(alpha: float, beta: float) -> Place:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _closest_observation(n: Any, q: Any) -> Any:
    return np.rint(n * q) - 1


def _averaged_inverted_cdf(n: Any, q: Any) -> Any:
    return (np.ceil(n * q - 1) + np.floor(n * q - 1) + 1) / 2


_PICKING: dict[str, Place] = {
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": _closest_observation,
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
}
_INTERPOLATING: dict[str, Place] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": _averaged_inverted_cdf,
    "interpolated_inverted_cdf": _hyndman_fan(0, 1),
    "hazen": _hyndman_fan(0.5, 0.5),
    "weibull": _hyndman_fan(0, 0),
    "median_unbiased": _hyndman_fan(1 / 3, 1 / 3),
    "normal_unbiased": _hyndman_fan(3 / 8, 3 / 8),
}


def _as_rows(x: ndarray, axes: tuple[int, ...]) -> ndarray:
    """Return a matrix with a row for each result."""
    if x.ndim == 2 and axes == (1,):
        return x
    moved = from_view(unwrap(x).permute(sorted(range(x.ndim), key=axes.__contains__)))
    split = x.ndim - len(axes)
    return moved.reshape(math.prod(moved.shape[:split]), math.prod(moved.shape[split:]))


def _result_shape(x: ndarray, axes: tuple[int, ...], keepdims: bool) -> list[int]:
    return [1 if at in axes else n for at, n in enumerate(x.shape) if keepdims or at not in axes]


def _neighbours(rows: ndarray, ranks: list[Any], skips_nan: bool) -> list[ndarray]:
    """Return the elements at each matrix of `ranks`; NaN in a row with one, unless skipped."""
    width = ranks[0].shape[1]
    spreads_nan = not skips_nan and rows.dtype.kind not in "biu"
    last = [[[rows.shape[1] - 1]]] if spreads_nan else []  # where a sort puts NaN
    wanted = beside(rows, np.concatenate([*ranks, *last], 1, dtype=np.int64, casting="unsafe"))
    if rows.dtype.kind == "c":
        found = take_along_axis(sort(rows), wanted)
    else:
        found = from_strict(at_ranks(to_strict(rows), to_strict(wanted)))
    parts = [found[:, at * width : (at + 1) * width] for at in range(len(ranks))]
    if spreads_nan:
        return [where(ufuncs.isnan(found[:, -1:]), found[:, -1:], part) for part in parts]
    return parts


def _counts(rows: ndarray, skips_nan: bool) -> Any:
    """Return a column with the number of elements that count in each row, or in all; at least 1."""
    if not skips_nan:
        return np.array([[rows.shape[1]]])
    return ufuncs.maximum(count_nonzero(rows == rows, 1, keepdims=True), 1)


def _middles(rows: ndarray, skips_nan: bool) -> list[ndarray]:
    """Return a column with the middle element of each row, or two if there may be two."""
    if skips_nan or rows.dtype.kind == "c":
        count = _counts(rows, skips_nan)
        return _neighbours(rows, [(count - 1) // 2, count // 2], skips_nan)
    n = rows.shape[1]
    ranks = [n // 2] if n % 2 else [n // 2 - 1, n // 2]
    if rows.dtype.kind in "biu":
        return list(map(from_strict, columns_at(to_strict(rows), ranks)))
    *middles, last = map(from_strict, columns_at(to_strict(rows), [*ranks, n - 1]))
    return [where(last == last, middle, last) for middle in middles]  # a sort puts NaN last


def _median(name: str, a: ArrayLike, axis: Axes, out: Any, keepdims: bool) -> ndarray:
    x = asarray(a)
    axes = as_axes(name, axis, x.ndim)
    shape = _result_shape(x, axes, keepdims)
    dtype = backend_of(x).default_float if x.dtype.kind in "biu" else x.dtype
    if x.size == 0:
        return finish(name, full(shape, math.nan, dtype, like=x), out)
    rows, skips_nan = _as_rows(x, axes), name == "nanmedian" and x.dtype.kind not in "biu"
    wide = dtypes.float32 if dtype in dtypes.HALF else dtype
    result, *upper = [asarray(one, wide) for one in _middles(rows, skips_nan)]
    for high in upper:
        result = where(result == high, result, (result + high) / 2)
    return finish(name, asarray(result, dtype).reshape(shape), out)


def median(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """Return the median along `axis`, or NaN if there is one. `a` is never overwritten.

    >>> gnp.median([[1, 7, 3], [2, 2, 9]], axis=1).tolist()
    [3.0, 2.0]
    """
    return _median("median", a, axis, out, keepdims)


def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """Return the median along `axis` of the elements that are not NaN."""
    return _median("nanmedian", a, axis, out, keepdims)


def _fractions(name: str, q: ArrayLike) -> Any:
    """Return `q` on the host, from 0 to 1. It is checked, so one on the device is waited for."""
    given = on_host(q)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"{name}: q must be real, got {given.dtype}")
    whole = 100 if name.endswith("percentile") else 1
    if not all(0 <= fraction <= whole for fraction in given.ravel().tolist()):
        raise ValueError(f"{name}: q must lie from 0 to {whole}, got {q}")
    return np.asarray(given / whole) if whole != 1 else given


def _places(method: str, count: Any, q: Any) -> tuple[list[Any], Any]:
    """Return the ranks that the quantiles lie at or between, and how far along from the lower."""
    place = np.clip((_PICKING.get(method) or _INTERPOLATING[method])(count, q), 0, count - 1)
    if method in _PICKING:
        return [place], None
    below = np.floor(place)
    return [below, np.minimum(below + 1, count - 1)], place - below


@lru_cache(maxsize=64)
def _few_places(method: str, count: int, q: tuple[float, ...]) -> tuple[list[Any], Any]:
    return _places(method, np.array([[count]]), np.array(q))


def _unweighted(rows: ndarray, q: Any, method: str, dtype: Any, skips_nan: bool) -> ndarray:
    if skips_nan or len(q) > _FEW:
        ranks, share = _places(method, _counts(rows, skips_nan), q)
    else:
        ranks, share = _few_places(method, rows.shape[1], tuple(q.tolist()))
    found = _neighbours(rows, ranks, skips_nan)
    if share is None:
        return found[0]
    low, high = (asarray(one, dtype) for one in found)
    share = beside(rows, share if skips_nan else share.astype(dtype), dtype)
    # Starting from the nearer end keeps the result monotonic, and exact at both.
    rise = high - low
    return asarray(where(share < 0.5, low + rise * share, high - rise * (1 - share)))


def _weighted(name: str, rows: ndarray, weights: ndarray, q: Any, skips_nan: bool) -> ndarray:
    weights = asarray(weights, backend_of(rows).default_float)
    totals = weights.sum(1)
    if not (weights >= 0).all() & ((totals > 0) & ufuncs.isfinite(totals)).all():
        raise ValueError(f"{name}: weights must not be negative, and need a finite sum above zero")
    order = argsort(rows)
    ordered = take_along_axis(rows, order)
    running = take_along_axis(where(rows == rows, weights, 0), order).cumsum(1)
    shares = (running / running[:, -1:])[:, None]
    ranks = count_nonzero((shares < beside(rows, q)[:, None]) | (shares == 0), 2)
    found = take_along_axis(ordered, ranks.clip(0, rows.shape[1] - 1))
    return found if skips_nan else where(ufuncs.isnan(ordered[:, -1:]), ordered[:, -1:], found)


def _quantile(
    name: str,
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes,
    out: Any,
    method: str,
    keepdims: bool,
    weights: ArrayLike,
) -> ndarray:
    x, fractions = beside(q, a), _fractions(name, q)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: a must be real, got {x.dtype}")
    if method not in _PICKING and method not in _INTERPOLATING:
        known = ", ".join((*_INTERPOLATING, *_PICKING))
        raise ValueError(f"{name}: method must be one of {known}, got {method!r}")
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"{name}: only method='inverted_cdf' takes weights, got {method!r}")
    if method == "linear" and fractions.dtype.kind in "biu":
        method = "lower"  # the least or the greatest element, which keeps its dtype
    axes = as_axes(name, axis, x.ndim)
    shape = (*fractions.shape, *_result_shape(x, axes, keepdims))
    dtype = _interpolated_dtype(x, q, fractions)
    if x.size == 0 or fractions.size == 0:
        return finish(name, full(shape, math.nan, dtype, like=x), out)
    rows, skips_nan = _as_rows(x, axes), name.startswith("nan") and x.dtype.kind not in "biu"
    fractions = fractions.astype(np.float64).reshape(-1)
    if skips_nan or weights is not None:
        fractions = beside(x, fractions, backend_of(x).default_float)
    if weights is None:
        found = _unweighted(rows, fractions, method, dtype, skips_nan)
    else:
        spread = broadcast_to(weights_for(name, x, weights, axis), x.shape)
        found = _weighted(name, rows, _as_rows(spread, axes), fractions, skips_nan)
    return finish(name, found.T.reshape(shape), out)


def _interpolated_dtype(x: ndarray, q: ArrayLike, fractions: Any) -> dtypes.DType:
    of_q = float if type(q) in (int, float) else np.result_type(fractions, 0.0)
    return available(common_dtype(x.dtype, of_q), backend_of(x))


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> ndarray:
    """Return the quantiles `q`, from 0 to 1, along `axis`, by any of NumPy's methods.

    The axes of `q` come first. `a` is never overwritten.

    >>> gnp.quantile(gnp.arange(5), [0.25, 0.9]).tolist()
    [1.0, 3.6]
    """
    return _quantile("quantile", a, q, axis, out, method, keepdims, weights)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> ndarray:
    """Do what `quantile` does, for `q` from 0 to 100."""
    return _quantile("percentile", a, q, axis, out, method, keepdims, weights)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> ndarray:
    """Do what `quantile` does, on the elements that are not NaN."""
    return _quantile("nanquantile", a, q, axis, out, method, keepdims, weights)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> ndarray:
    """Do what `percentile` does, on the elements that are not NaN."""
    return _quantile("nanpercentile", a, q, axis, out, method, keepdims, weights)
