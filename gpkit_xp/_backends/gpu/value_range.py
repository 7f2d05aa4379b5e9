"""Finds the range of a vector's values, and counts them in a table if it is narrow."""

from typing import Any, NamedTuple

import numpy as np

from ..._runtime.primitives.sorts import Detail, Tally
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div
from .backend import KernelBackend

ITEMS = 8
GROUPS_PER_UNIT = 8
SLOTS = 1024  # values that a group counts on its own
# The bits of positive infinity.
INFINITY = {"f16": 0x7C00, "bf16": 0x7F80, "f32": 0xFF << 23, "f64": 0x7FF << 52}


def codes_of(dtype: DType) -> dict[str, Any]:
    """Return the macros that csrc/portable/sort/codes.h and its users need."""
    return {
        "BITS": f"u{8 * dtype.itemsize}",
        "FLOAT_INFINITY": INFINITY.get(dtypes.c_type(dtype), 0),
        "SIGNED": dtype.kind == "i",
        "BOOLEAN": dtype.kind == "b",
        "ITEMS": ITEMS,
    }


class Survey(NamedTuple):
    """What a vector holds, in the codes of csrc/portable/sort/codes.h."""

    least: int
    greatest: int
    has_nan: bool = False
    has_negative_zero: bool = False


def widest(dtype: DType) -> Survey:
    """Return the range of all the codes of `dtype`."""
    return Survey(0, (1 << 8 * dtype.itemsize) - 1)


def survey(backend: KernelBackend, source: View) -> Survey:
    """Read the contiguous vector `source`, and wait for what it holds."""
    dtype, threads, ones = source.dtype, backend.group_size, widest(source.dtype).greatest
    groups = min(ceil_div(source.size, ITEMS * threads), GROUPS_PER_UNIT * backend.compute_units)
    found = backend.empty((3, groups), np.dtype(f"u{dtype.itemsize}"))
    kernel = backend.kernel("portable/sort/value_range.h", "survey", **codes_of(dtype))
    kernel(groups, threads, found, source, source.size)
    complement, greatest, negative_zero = backend.to_numpy(found).max(1).tolist()
    has_nan = greatest == ones and dtype in dtypes.FLOATING
    return Survey(ones - complement, greatest, has_nan, bool(negative_zero))


def tally(backend: KernelBackend, source: View, detail: Detail) -> Tally | None:
    """Do what `Sorts.tally` does."""
    dtype, n, threads = source.dtype, source.size, backend.group_size
    if n >> 32 and detail != Detail.PRESENCE:
        return None
    found = widest(dtype) if widest(dtype).greatest < n else survey(backend, source)
    span, least = found.greatest - found.least + 1, np.uint64(found.least)
    if span > n:
        return None
    macros, tile = {**codes_of(dtype), "SLOTS": SLOTS}, ITEMS * threads
    share = ceil_div(n, tile * GROUPS_PER_UNIT * backend.compute_units) * tile
    if detail == Detail.PRESENCE:
        name, table, more = "mark", backend.empty((1, span), dtypes.bool_), []
    else:
        leads = detail == Detail.LEADS
        name, table, more = "tally", backend.empty((1 + leads, span), dtypes.uint32), [leads]
    backend.fill(table, 0)
    kernel = backend.kernel("portable/sort/histogram.h", name, **macros)
    kernel(ceil_div(n, share), threads, table, source, n, share, least, span, *more)
    lowest = -(1 << 8 * dtype.itemsize - 1) if dtype.kind == "i" else 0
    return Tally(lowest + found.least, table)
