"""Orders that are less, or more, than a sort of one array."""

import operator
from typing import Any

from .._api.ranking import partitioned
from .._spec import dtypes
from .._spec.shapes import normalize_axis
from ._arguments import ArrayLike, as_arrays, as_integers, asarray, from_strict, ndarray, to_strict
from ._indexing import take_along_axis
from ._shaping import moveaxis, ravel
from ._sorting import argsort, sort

__all__ = ["argpartition", "lexsort", "partition", "top_k"]


def _lines(name: str, a: ArrayLike, axis: int | None) -> tuple[ndarray, int]:
    """Return `a` with `axis` last, and where that came from."""
    x = ravel(a) if axis is None else asarray(a)
    axis = normalize_axis(name, -1 if axis is None else axis, x.ndim)
    return moveaxis(x, axis, -1), axis


def _split(lines: ndarray, rank: int, kept: range, *, columns: bool) -> ndarray:
    """Do what `partitioned` does, along the last axis of any array."""
    if lines.size == 0 or not kept or lines.dtype.kind == "c":
        return (argsort if columns else sort)(lines)[..., kept.start : kept.stop]
    rows = to_strict(lines.reshape(-1, lines.shape[-1]))
    found = from_strict(partitioned(rows, rank, kept, columns=columns))
    return found.reshape(*lines.shape[:-1], len(kept))


def _partition(name: str, a: ArrayLike, kth: Any, axis: int | None, order: Any) -> ndarray:
    if order is not None:
        raise ValueError(f"{name}: order names the fields of records, and an array has none")
    lines, axis = _lines(name, a, axis)
    n, columns = lines.shape[-1], name == "argpartition"
    given = as_integers(kth)
    if lines.size and not all(-n <= rank < n for rank in given):
        raise ValueError(f"{name}: kth must lie from {-n} to {n - 1}, got {kth}")
    if len(given) == 1:
        found = _split(lines, given[0] % max(n, 1), range(n), columns=columns)
    else:
        found = argsort(lines) if columns else sort(lines)
    return moveaxis(found, -1, axis)


def partition(
    a: ArrayLike, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> ndarray:
    """Return a copy in which element `kth` along `axis` is in its sorted place.

    No element before it is greater, and none after it is less. Their order depends on the device,
    and is the same on every run. Several `kth` cost a sort.

    >>> int(gnp.partition([7, 1, 9, 3], 1)[1])
    3
    """
    return _partition("partition", a, kth, axis, order)


def argpartition(
    a: ArrayLike, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> ndarray:
    """Return the indices that partition `a`."""
    return _partition("argpartition", a, kth, axis, order)


def top_k(
    a: ArrayLike, k: int, /, *, axis: int | None = -1, mode: str = "largest", sorted: bool = True
) -> tuple[ndarray, ndarray]:
    """Return the `k` largest or smallest elements along `axis`, and their indices.

    If `sorted`, the most extreme comes first. NaN counts as the largest value.

    >>> [x.tolist() for x in gnp.top_k([7, 1, 9, 3], 2)]
    [[9, 7], [2, 0]]
    """
    lines, axis = _lines("top_k", a, axis)
    n, k = lines.shape[-1], operator.index(k)
    if mode not in ("largest", "smallest"):
        raise ValueError(f"top_k: mode must be 'largest' or 'smallest', got {mode!r}")
    if not 0 <= k <= n:
        raise ValueError(f"top_k: k must lie from 0 to {n}, got {k}")
    rank, kept = (n - k, range(n - k, n)) if mode == "largest" else (k - 1, range(k))
    indices = _split(lines, rank, kept, columns=True)
    values = take_along_axis(lines, indices)
    if sorted:
        order = argsort(values, descending=mode == "largest")
        values, indices = take_along_axis(values, order), take_along_axis(indices, order)
    return moveaxis(values, -1, axis), moveaxis(indices, -1, axis)


def lexsort(keys: ArrayLike, axis: int = -1) -> ndarray:
    """Return the indices that sort by the last of `keys`, then by the one before it, and so on."""
    arrays = as_arrays(*keys)
    if not arrays:
        raise TypeError("lexsort: there must be at least one key")
    if len({key.shape for key in arrays}) > 1:
        raise ValueError(f"lexsort: the keys must have one shape, got {[x.shape for x in arrays]}")
    if arrays[0].ndim == 0:
        return asarray(0, dtypes.int64, like=arrays[0])[()]
    order = argsort(arrays[0], axis)
    for key in arrays[1:]:
        order = take_along_axis(order, argsort(take_along_axis(key, order, axis), axis), axis)
    return order
