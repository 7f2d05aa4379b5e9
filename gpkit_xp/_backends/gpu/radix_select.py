"""Finds the elements of given ranks, and partitions around one, without sorting."""

from collections.abc import Iterator
from functools import cache

from ..._compiler.sources import Variant, variant
from ..._runtime.tuning.algorithms import RankTuning
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div
from .backend import KernelBackend
from .value_range import codes_of

_BINS = 256


@cache
def selecting(dtype: DType, tuning: RankTuning) -> Variant:
    """Return what finds ranks among elements of `dtype`."""
    path = "portable/sort/radix_select.h"
    return variant(path, **codes_of(dtype), ITEMS=tuning.items, MOST_RANKS=tuning.most_ranks)


@cache
def partitioning(dtype: DType, tuning: RankTuning) -> Variant:
    """Return what moves elements of `dtype` to their side of a pivot."""
    return variant("portable/sort/partition.h", **codes_of(dtype), ITEMS=tuning.items)


def variants(backend: KernelBackend, dtype: DType) -> Iterator[Variant]:
    """Yield what ranks and partitions `dtype`."""
    yield selecting(dtype, backend.tuning.ranks)
    yield partitioning(dtype, backend.tuning.ranks)


def beats_sorting(backend: KernelBackend, rows: View, count: int) -> bool:
    """Whether finding `count` ranks in each row is possible here, and quicker than a sort."""
    tuning = backend.tuning.ranks
    most = min(tuning.most_ranks, backend.group_size)
    return tuning.selected_above < rows.shape[1] < 2**32 and count <= most


def select(backend: KernelBackend, rows: View, ranks: View) -> View:
    """Do what `Sorts.select` does."""
    threads = backend.group_size
    source = selecting(rows.dtype, backend.tuning.ranks)
    (height, n), count = rows.shape, ranks.shape[1]
    out = backend.empty((height, count), rows.dtype)
    operands = (rows, ranks, count if ranks.shape[0] > 1 else 0, count, n)
    share, parts = _shares(backend, rows)
    if parts == 1:
        backend.kernel_of(source, "select_in_rows")(height, threads, out, *operands)
        return out
    passes = rows.itemsize
    totals = backend.empty((height, passes, count, _BINS), dtypes.uint32)
    searches = backend.empty((height, passes, count, 2), dtypes.uint64)
    backend.fill(totals, 0)
    kernel = backend.kernel_of(source, "select_pass")
    for number in range(passes):
        kernel(height * parts, threads, out, totals, searches, *operands, share, parts, number)
    kernel(height, threads, out, totals, searches, *operands, share, 1, passes, nbytes=out.nbytes)
    return out


def partition(backend: KernelBackend, rows: View, rank: int, kept: range, columns: bool) -> View:
    """Do what `Sorts.partition` does."""
    threads = backend.group_size
    source = partitioning(rows.dtype, backend.tuning.ranks)
    height, n = rows.shape
    ranks = backend.empty((1, 1), dtypes.int64)
    backend.fill(ranks, rank)
    pivots = select(backend, rows, ranks)
    share, parts = _shares(backend, rows)
    counts = backend.empty((height, parts), dtypes.uint64)
    out = backend.empty((height, len(kept)), dtypes.int64 if columns else rows.dtype)
    operands = (counts, rows, pivots, n, share, parts)
    backend.kernel_of(source, "count_sides")(height * parts, threads, *operands)
    move = backend.kernel_of(source, "move_to_sides")
    move(height * parts, threads, out, *operands, kept.start, len(kept), columns)
    return out


def _shares(backend: KernelBackend, rows: View) -> tuple[int, int]:
    """Return how many elements of a row a group takes, and how many groups a row then has."""
    tuning = backend.tuning.ranks
    height, n = rows.shape
    tile = tuning.items * backend.group_size
    if n <= tuning.whole_row_tiles * tile:
        return n, 1
    parts = max(tuning.groups_per_unit * backend.compute_units // height, 1)
    share = ceil_div(n, parts * tile) * tile
    return share, ceil_div(n, share)
