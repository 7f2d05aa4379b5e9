"""Weighted means, ranges and covariances."""

from typing import Any

from .._core import backend_of
from . import _ufuncs as ufuncs
from ._arguments import (
    ArrayLike,
    Axes,
    DTypeLike,
    as_arrays,
    as_axes,
    as_inexact,
    as_result,
    asarray,
    beside,
    finish,
    ndarray,
    promoted_dtype,
)
from ._joining import concatenate
from ._making import full_like
from ._shaping import atleast_2d, broadcast_to

__all__ = ["average", "corrcoef", "cov", "ptp"]


def weights_for(name: str, x: ndarray, weights: ArrayLike, axis: Axes) -> ndarray:
    """Return `weights`, which have the shape of `x` or of its `axis`, so that they broadcast."""
    given = beside(x, weights)
    if given.shape == x.shape:
        return given
    if axis is None:
        raise TypeError(f"{name}: weights of shape {given.shape} for shape {x.shape} need an axis")
    axes = as_axes(name, axis, x.ndim)
    if given.shape != (wanted := tuple(x.shape[at] for at in axes)):
        raise ValueError(
            f"{name}: weights must have shape {x.shape} or {wanted}, got {given.shape}"
        )
    given = given.transpose(sorted(range(len(axes)), key=axes.__getitem__))
    return given.reshape([n if at in axes else 1 for at, n in enumerate(x.shape)])


def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """Return the weighted mean along `axis` and, if `returned`, the sum of the weights.

    With `weights` the call waits for the device, because a sum of 0 is an error.
    """
    x = beside(weights, a)
    if weights is None:
        result = x.mean(axis, keepdims=keepdims)
        count = x.size / max(result.size, 1)
        return (result, as_result(full_like(result, count))) if returned else result
    x, given = as_inexact(x), weights_for("average", x, weights, axis)
    given = asarray(given, promoted_dtype(x, given))
    total = given.sum(axis, keepdims=keepdims)
    result = (x * given).sum(axis, keepdims=keepdims) / total
    if not total.all():
        raise ZeroDivisionError("average: the weights sum to zero")
    return (result, as_result(broadcast_to(total, result.shape).copy())) if returned else result


def ptp(
    a: ArrayLike, axis: Axes = None, out: ndarray | None = None, keepdims: bool = False
) -> ndarray:
    """Return the greatest element less the least one along `axis`."""
    x = asarray(a)
    return finish("ptp", x.max(axis, keepdims=keepdims) - x.min(axis, keepdims=keepdims), out)


def _variables(x: ndarray, rowvar: bool) -> ndarray:
    if x.ndim > 2:
        raise ValueError(f"cov: the data must have at most 2 dimensions, got shape {x.shape}")
    rows: ndarray = atleast_2d(x)
    return rows if rowvar or x.ndim < 2 else rows.T


def _observation_weights(x: ndarray, weights: ArrayLike, argument: str) -> ndarray:
    given = beside(x, weights, backend_of(x).default_float)
    if given.shape != x.shape[1:]:
        raise RuntimeError(f"cov: {argument} must have shape {x.shape[1:]}, got {given.shape}")
    if argument == "fweights" and (given != ufuncs.rint(given)).any():
        raise TypeError("cov: fweights must be whole numbers")
    if (given < 0).any():
        raise ValueError(f"cov: {argument} must not be negative")
    return given


def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    *,
    dtype: DTypeLike = None,
) -> ndarray:
    """Return the covariance matrix of the variables in `m` and `y`: rows, if `rowvar`."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof must be an integer, got {ddof}")
    ddof = (0 if bias else 1) if ddof is None else ddof
    parts = [_variables(x, rowvar) for x in as_arrays(*([m] if y is None else [m, y]))]
    x = parts[0] if y is None else concatenate(parts)
    if dtype is None:
        dtype = promoted_dtype(x, beside(x, 0, backend_of(x).default_float))
    x = asarray(x, dtype)
    if fweights is None and aweights is None:
        weighted = centred = x - x.mean(1, keepdims=True)
        freedom: Any = max(x.shape[1] - ddof, 0)
    else:
        counts: Any = 1 if fweights is None else _observation_weights(x, fweights, "fweights")
        trust: Any = 1 if aweights is None else _observation_weights(x, aweights, "aweights")
        weights = counts * trust
        centred = asarray(x - average(x, 1, weights, keepdims=True), dtype)
        weighted = centred * weights
        freedom = ufuncs.maximum(weights.sum() - ddof * (weights * trust).sum() / weights.sum(), 0)
    return asarray(centred @ weighted.T.conj() / freedom).squeeze()


def corrcoef(
    x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, *, dtype: DTypeLike = None
) -> ndarray:
    """Return Pearson's correlation of each pair of the variables that `cov` takes."""
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    deviations = ufuncs.sqrt(c.diagonal().real)
    c = c / deviations[:, None] / deviations
    for part in (c.real, c.imag) if c.dtype.kind == "c" else (c,):
        part[...] = part.clip(-1, 1)  # rounding may have carried it beyond
    return c
