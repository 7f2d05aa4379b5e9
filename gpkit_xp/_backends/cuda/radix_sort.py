"""Launches the radix sort of csrc/cuda/sort/radix_sort.h."""

import numpy as np

from ..._compiler.sources import Variant, variant
from ..._runtime.tuning.algorithms import SortTuning
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div
from ..gpu.backend import KernelBackend
from ..gpu.value_range import ValueRange, codes_of

LONGEST_ROW = 2**30 - 1  # a slot keeps two bits for its marks
_DIGITS = 256


def passes_for(found: ValueRange) -> int:
    """Return how many bytes it takes to tell apart the values of this range."""
    return max(ceil_div((found.greatest - found.least).bit_length(), 8), 1)


def _items(tuning: SortTuning, dtype: DType, tagged: bool) -> int:
    if dtype.itemsize == 8:
        return tuning.radix_items_of_8_bytes
    return tuning.radix_tagged_items if tagged else tuning.radix_items


def source(tuning: SortTuning, dtype: DType, tagged: bool) -> Variant:
    """Return the kernels that sort elements of `dtype`, or with `tagged` their positions."""
    return variant(
        "cuda/sort/radix_sort.h",
        **codes_of(dtype),
        THREADS=tuning.radix_threads,
        ITEMS=_items(tuning, dtype, tagged),
        BLOCKS=tuning.radix_groups_per_unit,
        TAGGED=tagged,
    )


def sort(
    backend: KernelBackend, rows: View, found: ValueRange, descending: bool, tagged: bool
) -> View:
    """Return `rows` sorted, or with `tagged` the order that sorts them. `found` covers them all."""
    tuning = backend.tuning.sort
    count, n = rows.shape
    threads = tuning.radix_threads
    tiles = ceil_div(n, threads * _items(tuning, rows.dtype, tagged))
    passes = passes_for(found)
    # The first element of the result has the key 0.
    step, origin = (-1, found.greatest) if descending else (1, -found.least)
    coding = passes, np.uint64(step % 2**64), np.uint64(origin % 2**64)

    # One fill clears the slots of every pass and, after them, the counts of every row.
    slots_size, counts_size = count * tiles * _DIGITS, count * passes * _DIGITS
    tables = backend.empty((passes * slots_size + counts_size,), dtypes.uint32)
    backend.fill(tables, 0)
    counts = tables.slice(0, passes * slots_size, counts_size)

    kernels = source(tuning, rows.dtype, tagged)
    resident = tuning.radix_counting_groups_per_unit * backend.compute_units
    segments = min(tiles, ceil_div(resident, count))
    count_digits = backend.kernel_of(kernels, "count_digits")
    count_digits(count * segments, threads, counts, rows, n, segments, *coding)

    sweep = backend.kernel_of(kernels, "sweep")
    elements: View | None = rows
    tags: View | None = None
    for number in range(passes):
        earlier = elements, tags
        if tagged and number == passes - 1:
            elements, tags = None, backend.empty(rows.shape, dtypes.int64)
        else:
            elements = backend.empty(rows.shape, rows.dtype)
            tags = backend.empty(rows.shape, dtypes.uint32) if tagged else None
        slots = tables.slice(0, number * slots_size, slots_size)
        arrays = elements, tags, *earlier, slots, counts
        sweep(count * tiles, threads, *arrays, n, tiles, number, *coding)
    result = tags if tagged else elements
    assert result is not None
    return result
