"""Copies of an array with elements added or left out."""

from typing import Any

import numpy as np

from .._core import unwrap
from .._core.ranges import is_within
from .._spec import dtypes
from .._spec.shapes import normalize_axis
from ._arguments import ArrayLike, Axes, as_axes, asarray, beside, ndarray
from ._conversion import array
from ._indexing import flatnonzero, positions, take
from ._joining import concatenate
from ._making import empty
from ._shaping import broadcast_to, moveaxis, ravel, transpose
from ._subscripts import as_index

__all__ = ["apply_along_axis", "delete", "insert", "trim_zeros"]


def _along(name: str, arr: ArrayLike, axis: int | None) -> tuple[ndarray, int]:
    x = ravel(arr) if axis is None else asarray(arr)
    return x, normalize_axis(name, axis or 0, x.ndim)


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> ndarray:
    """Return `arr` without the positions along `axis` that an index selects."""
    x, axis = _along("delete", arr, axis)
    length, before = x.shape[axis], (slice(None),) * axis
    if (type(obj) is int or isinstance(obj, np.integer)) and -length <= obj < length:
        at = obj % length
        return concatenate([x[*before, :at], x[*before, at + 1 :]], axis)
    kept = broadcast_to(beside(x, True), length).copy()
    index = obj if isinstance(obj, slice) else as_index(x, obj)
    if not isinstance(index, slice) and index.dtype == dtypes.bool_ and index.shape != (length,):
        raise ValueError(f"delete: a mask must have shape ({length},), got {index.shape}")
    kept[index] = False
    return take(x, flatnonzero(kept), axis)


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> ndarray:
    """Return `arr` with `values` put in before the positions `obj` along `axis`."""
    x, axis = _along("insert", arr, axis)
    length, before = x.shape[axis], (slice(None),) * axis
    index = as_index(x, positions(x, length)[obj] if isinstance(obj, slice) else obj)
    if index.ndim > 1:
        raise ValueError(f"insert: obj must be a position or a vector, got shape {index.shape}")
    index = flatnonzero(index) if index.dtype == dtypes.bool_ else asarray(index, dtypes.int64)
    if not is_within(unwrap(index), -length, length) and (abs(index) > length).any():
        raise IndexError(f"insert: a position is out of range for an axis of {length}")
    new = beside(x, values, x.dtype)
    if index.size == 1:  # any number of layers go in at one place
        new = array(new, copy=None, ndmin=x.ndim)
        new = moveaxis(new, 0, axis) if index.ndim == 0 else new
        new = broadcast_to(new, (*x.shape[:axis], new.shape[axis], *x.shape[axis + 1 :]))
        at = obj if isinstance(obj, int | np.integer) else index.item()
        return concatenate([x[*before, :at], new, x[*before, at:]], axis)
    index = index + length * (index < 0)
    places = index + index.argsort().argsort()
    out = empty((*x.shape[:axis], length + index.size, *x.shape[axis + 1 :]), x.dtype, like=x)
    old = positions(x, length)
    out[*before, old + index[index.argsort()].searchsorted(old, "right")] = x
    out[*before, places] = new
    return out


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Axes = None) -> ndarray:
    """Return a view without the zeros at the front ("f") and the back ("b") of each axis."""
    x, trim = asarray(filt), trim.lower()
    if trim not in ("fb", "bf", "f", "b"):
        raise ValueError(f"trim_zeros: trim must be 'f', 'b' or 'fb', got {trim!r}")
    key = [slice(None)] * x.ndim
    for one in as_axes("trim_zeros", axis, x.ndim):
        used = flatnonzero(x.any(tuple(other for other in range(x.ndim) if other != one)))
        if not used.size:
            key[one] = slice(0)
        else:
            key[one] = slice(used[0] if "f" in trim else 0, used[-1] + 1 if "b" in trim else None)
    return x[*key, ...]


def apply_along_axis(func1d: Any, axis: int, arr: ArrayLike, *args: Any, **kwargs: Any) -> ndarray:
    """Call `func1d` on each line along `axis`, in a Python loop. Its axes take that one's place."""
    x = asarray(arr)
    axis = normalize_axis("apply_along_axis", axis, x.ndim)
    lines = moveaxis(x, axis, -1)
    outer = lines.shape[:-1]
    if 0 in outer:
        raise ValueError(f"apply_along_axis: an array of shape {x.shape} has no lines")
    results = [func1d(lines[at], *args, **kwargs) for at in np.ndindex(outer)]
    stacked = beside(x, results, beside(x, results[0]).dtype)
    stacked = stacked.reshape(outer + stacked.shape[1:])
    return transpose(
        stacked, [*range(axis), *range(len(outer), stacked.ndim), *range(axis, len(outer))]
    )
