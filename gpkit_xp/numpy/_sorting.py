"""Sorting, and searching what is sorted."""

from typing import Any

from .._api import indexing, searching, sorting
from .._spec import dtypes
from . import _ufuncs as ufuncs
from ._arguments import (
    ArrayLike,
    as_arrays,
    as_result,
    asarray,
    from_strict,
    ndarray,
    promoted,
    to_strict,
)
from ._joining import concatenate, roll
from ._shaping import ravel
from ._subscripts import as_index

__all__ = ["argsort", "searchsorted", "sort", "sort_complex"]


def _lines(name: str, a: ArrayLike, axis: int | None, order: Any) -> tuple[ndarray, int]:
    if order is not None:
        raise ValueError(f"{name}: order names the fields of records, and an array has none")
    return (ravel(a), 0) if axis is None else (asarray(a), axis)


def _orderable(x: ndarray) -> Any:
    return to_strict(asarray(x, dtypes.uint8) if x.dtype == dtypes.bool_ else x)


def _complex_order(x: ndarray, axis: int, descending: bool) -> Any:
    """Sort by one key after another, the weakest first. Numbers with a NaN come last."""
    has_nan = 2 * ufuncs.isnan(x.real) + ufuncs.isnan(x.imag)
    order = sorting.argsort(to_strict(x.imag), axis=axis, descending=descending)
    for key in (x.real, has_nan):
        taken = indexing.take_along_axis(to_strict(key), order, axis=axis)
        within = sorting.argsort(taken, axis=axis, descending=descending)
        order = indexing.take_along_axis(order, within, axis=axis)
    return order


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> ndarray:
    """Return a copy of `a` that is sorted along `axis`. NaN counts as the largest value."""
    x, axis = _lines("sort", a, axis, order)
    if x.dtype.kind == "c":
        positions = _complex_order(x, axis, descending)
        return from_strict(indexing.take_along_axis(to_strict(x), positions, axis=axis))
    return asarray(sorting.sort(_orderable(x), axis=axis, descending=descending), x.dtype)


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> ndarray:
    """Return the indices that sort `a` along `axis`. Equal values always keep their order."""
    x, axis = _lines("argsort", a, axis, order)
    x = x if x.ndim else x[None]
    if x.dtype.kind == "c":
        return from_strict(_complex_order(x, axis, descending))
    return from_strict(sorting.argsort(_orderable(x), axis=axis, descending=descending))


def sort_complex(a: ArrayLike) -> ndarray:
    """Return `a` sorted by real and then by imaginary parts, as a complex array."""
    x = sort(a)
    is_single = x.dtype == dtypes.complex64 or (x.dtype.kind in "iu" and x.itemsize <= 2)
    return asarray(x, dtypes.complex64 if is_single else dtypes.complex128)


def _differs_from_previous(x: ndarray) -> ndarray:
    """In a sorted order, one NaN ties with another."""
    previous = roll(x, 1)
    return (x != previous) & ~(ufuncs.isnan(x) & ufuncs.isnan(previous))


def _complex_ranks(a: ndarray, b: ndarray) -> tuple[ndarray, ndarray]:
    """Return integers that sort as the complex elements of both arrays do."""
    joined = concatenate([a, b], None)
    order = argsort(joined)
    ordered = joined[order]
    is_new = _differs_from_previous(ordered.real) | _differs_from_previous(ordered.imag)
    ranks = is_new.cumsum()[argsort(order)]
    return ranks[: a.size].reshape(a.shape), ranks[a.size :].reshape(b.shape)


def searchsorted(
    a: ArrayLike, v: ArrayLike, side: Any = "left", sorter: ArrayLike = None
) -> ndarray:
    """Return where each value of `v` goes in the ascending vector `a` to keep it sorted."""
    ordered, values = promoted(*as_arrays(a, v))
    if ordered.dtype.kind == "c":
        ordered, values = _complex_ranks(ordered, values)
    order = None if sorter is None else to_strict(as_index(ordered, sorter))
    found = searching.searchsorted(_orderable(ordered), _orderable(values), side=side, sorter=order)
    return as_result(found)
