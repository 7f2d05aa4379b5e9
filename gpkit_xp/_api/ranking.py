"""The elements of given ranks, and partitions around them. Ranks follow the order of `sort`."""

import numpy as np

from .._core import Array, backend_of, cast, for_read, unwrap, wrap
from .._core.ranges import note_range
from .._runtime.primitives.sorts import Sorts
from .._runtime.view import View
from .indexing import take_along_axis


def at_ranks(rows: Array, ranks: Array) -> Array:
    """Return what `take_along_axis(sort(rows), ranks)` does, apart from the sign of a zero.

    Both are matrices, and not empty. `ranks` is int64, and has one row or as many as `rows`. The
    caller vouches that each is in range and not negative, so there is no wait.
    """
    backend = backend_of(rows)
    sorts, source = backend.get(Sorts), _stored(rows)
    if sorts.selects(source, ranks.shape):
        return wrap(sorts.select(source, _stored(ranks)))
    note_range(unwrap(ranks), 0, rows.shape[1] - 1)
    return take_along_axis(wrap(sorts.sort(source, False)), ranks)


def columns_at(rows: Array, ranks: list[int]) -> list[Array]:
    """Do what `at_ranks` does for ranks that all rows share. Return a column for each."""
    backend = backend_of(rows)
    sorts, source = backend.get(Sorts), _stored(rows)
    if sorts.selects(source, (1, len(ranks))):
        found = sorts.select(source, backend.from_numpy(np.array([ranks], np.int64)))
        return [wrap(found.slice(1, at, 1)) for at in range(len(ranks))]
    ordered = sorts.sort(source, False)
    return [wrap(ordered.slice(1, rank, 1)) for rank in ranks]


def partitioned(rows: Array, rank: int, kept: range, *, columns: bool) -> Array:
    """Put the element of `rank` in its place in each row, with the lesser ones before it.

    Return the `kept` places of each row: their elements, or the `columns` that they came from.
    `rows` is a matrix, and not empty.
    """
    backend = backend_of(rows)
    sorts, source = backend.get(Sorts), _stored(rows)
    out = sorts.partition(source, rank, kept, columns)
    if out is None:
        out = (sorts.argsort if columns else sorts.sort)(source, False)
    if columns:
        note_range(out, 0, rows.shape[1] - 1)
    if out.shape[1] == len(kept):
        return wrap(out)
    return cast(wrap(out.slice(1, kept.start, len(kept))), out.dtype)


def _stored(x: Array) -> View:
    return backend_of(x).contiguous(for_read(x))
