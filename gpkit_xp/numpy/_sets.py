"""Set functions. All but `isin` wait for the device, because their shapes depend on the data."""

import math
from typing import Any, NamedTuple

from .._api import sets
from .._api._distinct import distinct
from .._spec import dtypes
from .._spec.shapes import normalize_axis
from . import _ufuncs as ufuncs
from ._arguments import ArrayLike, as_arrays, asarray, from_strict, ndarray, promoted, to_strict
from ._elementwise import where
from ._indexing import flatnonzero, positions
from ._joining import concatenate
from ._making import empty_like, full_like, ones
from ._partitions import lexsort
from ._reductions import count_nonzero, diff
from ._shaping import moveaxis, ravel
from ._sorting import searchsorted, sort

__all__ = [
    "intersect1d", "isin", "setdiff1d", "setxor1d", "union1d", "unique", "unique_all",
    "unique_counts", "unique_inverse", "unique_values",
]  # fmt: skip


class UniqueAllResult(NamedTuple):
    """What `unique_all` returns."""

    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` returns."""

    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` returns."""

    values: ndarray
    inverse_indices: ndarray


def _unique_elements(
    x: ndarray, index: bool, inverse: bool, counts: bool, equal_nan: bool
) -> list[ndarray]:
    if equal_nan and x.dtype.kind == "c":  # so that they all sort last, in their first order
        x = where(ufuncs.isnan(x), complex(math.nan, math.nan), x)
    found = distinct("unique", to_strict(x), counts=counts, indices=index, inverse=inverse)
    totals = from_strict(found.counts()) if counts else None
    firsts = from_strict(found.indices()) if index else None
    values = from_strict(found.values())
    size = len(values)
    if equal_nan and x.dtype.kind not in "biu":
        size -= max(int(count_nonzero(ufuncs.isnan(values))) - 1, 0)
    results = [values[:size]]
    if firsts is not None:
        results.append(firsts[:size])
    if inverse:
        results.append(from_strict(found.inverse()).clip(0, size - 1).reshape(x.shape))
    if totals is not None:
        if size < len(values):
            totals[size - 1] += len(values) - size
        results.append(totals[:size])
    return results


def _unique_slices(
    x: ndarray, axis: int, index: bool, inverse: bool, counts: bool
) -> list[ndarray]:
    slices = moveaxis(x, axis, 0)
    n = len(slices)
    rows = slices.reshape(n, math.prod(slices.shape[1:]))
    order = lexsort(rows.T[::-1]) if rows.size else positions(x, n)
    ordered = rows[order]
    is_new = concatenate([ones(min(n, 1), bool, like=x), (ordered[1:] != ordered[:-1]).any(1)])
    starts = flatnonzero(is_new)
    results = [moveaxis(slices[order[starts]], 0, axis)]
    if index:
        results.append(order[starts])
    if inverse:
        results.append(empty_like(order))
        results[-1][order] = is_new.cumsum() - 1
    if counts:
        results.append(diff(starts, append=n))
    return results


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Return the distinct elements, or slices along `axis`, in ascending order.

    The flags add where each first occurs, the indices that rebuild `ar`, and the counts.

    >>> [x.tolist() for x in gnp.unique([5, 2, 5], return_counts=True)]
    [[2, 5], [1, 2]]
    """
    x, wanted = asarray(ar), (return_index, return_inverse, return_counts)
    axis = None if axis is None else normalize_axis("unique", axis, x.ndim)
    if axis is None or x.ndim == 1:
        results = _unique_elements(x, *wanted, equal_nan)
    else:
        results = _unique_slices(x, axis, *wanted)
    return tuple(results) if any(wanted) else results[0]


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """Return all that `unique` can. Each NaN is a value of its own."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """Return the values of `unique_values` and their counts."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """Return the values of `unique_values` and the indices that rebuild `x`."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike, /) -> ndarray:
    """Return the distinct elements in ascending order. Each NaN is a value of its own."""
    return _unique_elements(asarray(x), False, False, False, equal_nan=False)[0]


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> ndarray:
    """Return whether each of `element` occurs in `test_elements`, or with `invert` does not."""
    x, members = as_arrays(element, test_elements)
    if x.size == 0 or members.size == 0:
        return full_like(x, bool(invert), bool)
    if {x.dtype.kind, members.dtype.kind} == {"i", "u"}:  # they may promote to a float
        found = _isin_across_signs(x, members)
        return ~found if invert else found
    x, members = promoted(x, members)
    if x.dtype.kind in "iu":
        return from_strict(sets.isin(to_strict(x), to_strict(members), invert=invert))
    ordered = sort(members, None)
    nearest = ordered[searchsorted(ordered, x).clip(0, len(ordered) - 1)]
    return (nearest != x if invert else nearest == x)[...]


def _isin_across_signs(x: ndarray, members: ndarray) -> ndarray:
    """As int64, equal bits are equal values unless they are negative."""
    x, members = asarray(x, dtypes.int64), asarray(members, dtypes.int64)
    return isin(x, members) & (x >= 0)


def _as_set(ar: ArrayLike, assume_unique: bool) -> ndarray:
    return ravel(ar) if assume_unique else asarray(unique(ar))


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> ndarray:
    """Return the distinct elements of both arrays, in ascending order."""
    return asarray(unique(concatenate(as_arrays(ar1, ar2), None)))


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """Return the elements that are in both arrays, ascending, and where each first has them."""
    a, b = promoted(*as_arrays(ar1, ar2))
    if not return_indices:
        values = unique(a)
        return values[isin(values, b)]
    (first, in_first), (second, in_second) = (unique(x, return_index=True) for x in (a, b))
    is_shared = isin(first, second)
    return first[is_shared], in_first[is_shared], in_second[isin(second, first)]


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """Return the distinct elements of `ar1` that are not in `ar2`."""
    a, b = as_arrays(ar1, ar2)
    values = _as_set(a, assume_unique)
    return values[isin(values, b, invert=True)]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """Return the elements that are in just one of the arrays, in ascending order."""
    a, b = as_arrays(ar1, ar2)
    return sort(concatenate([setdiff1d(a, b, assume_unique), setdiff1d(b, a, assume_unique)]))
