"""Counts a vector's elements in a table: integers that span a short range, or floats by bin."""

from collections.abc import Iterator

import numpy as np

from ..._compiler.sources import Variant, variant
from ..._runtime.primitives.sorts import Detail, Histogram
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div
from .backend import KernelBackend
from .value_range import codes_of, find_range, range_variant, value_of_code_0, widest

_BINNED = (dtypes.float32, dtypes.float64)


def variants(backend: KernelBackend, dtype: DType) -> Iterator[Variant]:
    """Yield what counts integers of `dtype`."""
    yield range_variant(backend, dtype)
    yield _variant(backend, dtype)


def binning_variants(backend: KernelBackend, dtype: DType) -> list[Variant]:
    """Return what counts floats of `dtype` by bin."""
    tuning = backend.tuning.histogram
    sizes = {"ITEMS": tuning.items, "SLOTS": tuning.most_even_bins}
    return [variant("portable/sort/even_bins.h", "", (), BITS=dtypes.c_type(dtype), **sizes)]


def _variant(backend: KernelBackend, dtype: DType) -> Variant:
    tuning = backend.tuning.histogram
    return variant(
        "portable/sort/histogram.h", **codes_of(dtype), ITEMS=tuning.items, SLOTS=tuning.slots
    )


def histogram(backend: KernelBackend, source: View, detail: Detail) -> Histogram | None:
    """Do what `Sorts.histogram` does."""
    dtype = source.dtype
    n = source.size
    if n >= 2**32 and detail != Detail.PRESENCE:  # the counts have 32 bits
        return None
    found = widest(dtype) if widest(dtype).greatest < n else find_range(backend, source)
    span = found.greatest - found.least + 1
    if span > n:
        return None

    share = _share(backend, n)
    arguments = [source, n, share, np.uint64(found.least), span]
    if detail == Detail.PRESENCE:
        name = "mark"
        table = backend.empty((1, span), dtypes.bool_)
    else:
        name = "histogram"
        leads = detail == Detail.LEADS
        table = backend.empty((2 if leads else 1, span), dtypes.uint32)
        arguments.append(leads)
    backend.fill(table, 0)
    kernel = backend.kernel_of(_variant(backend, dtype), name)
    kernel(ceil_div(n, share), backend.group_size, table, *arguments)
    return Histogram(value_of_code_0(dtype) + found.least, table)


def count_in_bins(backend: KernelBackend, values: View, edges: View) -> View | None:
    """Do what `Sorts.count_in_bins` does."""
    n, bins = values.size, edges.size - 1
    if values.dtype not in _BINNED or bins > backend.tuning.histogram.most_even_bins:
        return None
    table, share = backend.empty((bins,), dtypes.int64), _share(backend, n)
    backend.fill(table, 0)
    (source,) = backend.plan_for(binning_variants, backend, values.dtype)
    kernel = backend.kernel_of(source, "count_in_bins")
    kernel(ceil_div(n, share), backend.group_size, table, values, edges, n, share, bins)
    return table


def _share(backend: KernelBackend, n: int) -> int:
    """Return how many of `n` elements a group takes."""
    tuning = backend.tuning.histogram
    tile = tuning.items * backend.group_size
    return ceil_div(n, tile * tuning.groups_per_unit * backend.compute_units) * tile
