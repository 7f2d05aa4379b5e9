"""The merge sort of csrc/portable/sort/sort.h, and bisection."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from ..._compiler.sources import Variant, variant
from ..._runtime.launch import Kernel
from ..._runtime.primitives.sorts import Detail, Histogram, Sorts
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div
from . import radix_select, value_range
from .backend import KernelBackend
from .histogram import count_in_bins, histogram


def order_of(dtype: DType) -> dict[str, Any]:
    """Return the macros that csrc/portable/sort/order.h needs."""
    key = dtypes.c_type(dtype)
    infinity = value_range.INFINITY[key] if dtype in dtypes.HALF else 0
    return {"KEY": key, "HALF_INFINITY": infinity, "BOOLEAN": dtype == dtypes.bool_}


@cache
def merging(dtype: DType, tag: DType | None, descending: bool, items: int) -> Variant:
    """Return the merge sort, with tags of this dtype if any."""
    return variant(
        "portable/sort/sort.h",
        **order_of(dtype),
        TAG=dtypes.c_type(dtypes.uint32 if tag is None else tag),
        DESCENDING=descending,
        TAGGED=tag is not None,
        ITEMS=items,
    )


@cache
def _bisecting(dtype: DType) -> Variant:
    return variant("portable/sort/search.h", **order_of(dtype))


def _items(backend: KernelBackend, dtype: DType) -> int:
    tuning = backend.tuning.sort
    return tuning.items_of_8_bytes if dtype.itemsize == 8 else tuning.items


def merge_passes(backend: KernelBackend, dtype: DType, n: int) -> int:
    """Return how often the merge sort goes over a row of `n` elements once its tiles are sorted."""
    tiles = ceil_div(n, _items(backend, dtype) * backend.group_size)
    return (tiles - 1).bit_length()


def variants(backend: KernelBackend, dtype: DType, descending: bool = False) -> Iterator[Variant]:
    """Yield what sorts and searches elements of `dtype`, in rows of fewer than 2**32."""
    for tag in (None, dtypes.uint32):
        yield merging(dtype, tag, descending, _items(backend, dtype))
    yield _bisecting(dtype)


class _MergePlan(NamedTuple):
    kernels: Variant
    sort_tiles: Kernel
    tag: DType
    width: int  # of a tile, which is the first sorted run
    tiles: int  # in a row
    lanes: int  # threads for a tile
    groups: int


def _plan_merges(
    backend: KernelBackend, shape: tuple[int, ...], dtype: DType, descending: bool, tagged: bool
) -> _MergePlan:
    (rows, n), threads, items = shape, backend.group_size, _items(backend, dtype)
    tag = dtypes.uint32 if n < 2**32 else dtypes.int64
    kernels = merging(dtype, tag if tagged else None, descending, items)
    tiles, lanes = ceil_div(n, items * threads), min(ceil_div(n, items), threads)
    groups = ceil_div(rows, threads // lanes) * tiles
    sort_tiles = backend.kernel_of(kernels, "sort_tiles")
    return _MergePlan(kernels, sort_tiles, tag, items * threads, tiles, lanes, groups)


class GpuSorts(Sorts[KernelBackend]):
    def sort(self, rows: View, descending: bool) -> View:
        return self._merge_sort(rows, descending, tagged=False)

    def argsort(self, rows: View, descending: bool) -> View:
        return self._merge_sort(rows, descending, tagged=True)

    def search(self, ordered: View, values: View, right: bool) -> View:
        return self._bisect("search", dtypes.int64, ordered, values, right)

    def contains(self, ordered: View, values: View) -> View:
        return self._bisect("contains", dtypes.bool_, ordered, values)

    def histogram(self, values: View, detail: Detail) -> Histogram | None:
        return histogram(self.backend, values, detail)

    def count_in_bins(self, values: View, edges: View) -> View | None:
        return count_in_bins(self.backend, values, edges)

    def selects(self, rows: View, ranks_shape: tuple[int, ...]) -> bool:
        return radix_select.beats_sorting(self.backend, rows, ranks_shape[1])

    def select(self, rows: View, ranks: View) -> View:
        return radix_select.select(self.backend, rows, ranks)

    def partition(self, rows: View, rank: int, kept: range, columns: bool) -> View | None:
        if not radix_select.beats_sorting(self.backend, rows, 1):
            return None
        return radix_select.partition(self.backend, rows, rank, kept, columns)

    def _bisect(self, name: str, dtype: DType, ordered: View, values: View, *more: bool) -> View:
        backend = self.backend
        threads = backend.group_size
        out = backend.empty(values.shape, dtype)
        kernel = backend.kernel_of(_bisecting(values.dtype), name)
        groups = ceil_div(out.size, threads)
        kernel(groups, threads, out, ordered, values, ordered.size, out.size, *more)
        return out

    def _merge_sort(self, source: View, descending: bool, *, tagged: bool) -> View:
        backend = self.backend
        threads, shape = backend.group_size, source.shape
        rows, n = shape
        plan = backend.plan_for(_plan_merges, backend, shape, source.dtype, descending, tagged)
        kernels, sort_tiles, tag, width, tiles, lanes, groups = plan

        def results(is_last: bool) -> tuple[View | None, View | None, bool]:
            """Return where a pass puts its keys and its tags, and whether it keeps the keys."""
            if tagged and is_last:
                return None, backend.empty(shape, dtypes.int64), False
            tags = backend.empty(shape, tag) if tagged else None
            return backend.empty(shape, source.dtype), tags, True

        keys, tags, wants_keys = results(tiles == 1)
        sort_tiles(groups, threads, keys, tags, source, rows, n, tiles, lanes, wants_keys)
        if tiles > 1:
            find = backend.kernel_of(kernels, "find_splits")
            merge = backend.kernel_of(kernels, "merge_runs")
            many = groups > backend.tuning.sort.resident_groups_per_unit * backend.compute_units
            splits = backend.empty((groups,), dtypes.int64) if many else None
            while width < n:
                runs = keys, tags
                sizes = n, tiles, width
                keys, tags, wants_keys = results(2 * width >= n)
                if many:
                    find(ceil_div(groups, threads), threads, splits, runs[0], groups, *sizes)
                merge(groups, threads, keys, tags, *runs, splits, *sizes, wants_keys, many)
                width *= 2
        result = tags if tagged else keys
        assert result is not None
        return result
