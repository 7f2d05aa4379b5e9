"""Counts the integers of a vector in a table, if they span a short range."""

import numpy as np

from ..._runtime.primitives.sorts import Detail, Histogram
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.shapes import ceil_div
from .backend import KernelBackend
from .value_range import GROUPS_PER_UNIT, ITEMS, codes_of, find_range, widest

SLOTS = 1024  # values that a group counts on its own


def histogram(backend: KernelBackend, source: View, detail: Detail) -> Histogram | None:
    """Do what `Sorts.histogram` does."""
    dtype, n, threads = source.dtype, source.size, backend.group_size
    if n >> 32 and detail != Detail.PRESENCE:
        return None
    found = widest(dtype) if widest(dtype).greatest < n else find_range(backend, source)
    span, least = found.greatest - found.least + 1, np.uint64(found.least)
    if span > n:
        return None
    macros, tile = {**codes_of(dtype), "SLOTS": SLOTS}, ITEMS * threads
    share = ceil_div(n, tile * GROUPS_PER_UNIT * backend.compute_units) * tile
    if detail == Detail.PRESENCE:
        name, table, more = "mark", backend.empty((1, span), dtypes.bool_), []
    else:
        leads = detail == Detail.LEADS
        name, table, more = "histogram", backend.empty((1 + leads, span), dtypes.uint32), [leads]
    backend.fill(table, 0)
    kernel = backend.kernel("portable/sort/histogram.h", name, **macros)
    kernel(ceil_div(n, share), threads, table, source, n, share, least, span, *more)
    lowest = -(1 << 8 * dtype.itemsize - 1) if dtype.kind == "i" else 0
    return Histogram(lowest + found.least, table)
