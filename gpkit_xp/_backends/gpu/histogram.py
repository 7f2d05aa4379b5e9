"""Counts the integers of a vector in a table, if they span a short range."""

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


def variants(backend: KernelBackend, dtype: DType) -> Iterator[Variant]:
    """Yield what counts integers of `dtype`."""
    yield range_variant(backend, dtype)
    yield _variant(backend, dtype)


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

    tuning = backend.tuning.histogram
    threads = backend.group_size
    tile = tuning.items * threads
    share = ceil_div(n, tile * tuning.groups_per_unit * backend.compute_units) * tile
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
    kernel(ceil_div(n, share), threads, table, *arguments)
    return Histogram(value_of_code_0(dtype) + found.least, table)
