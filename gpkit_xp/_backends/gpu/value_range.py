"""Finds the range of a vector's values."""

from typing import Any, NamedTuple

import numpy as np

from ..._compiler.sources import Variant, variant
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div
from .backend import KernelBackend

# The bits of positive infinity.
INFINITY = {"f16": 0x7C00, "bf16": 0x7F80, "f32": 0xFF << 23, "f64": 0x7FF << 52}


def codes_of(dtype: DType) -> dict[str, Any]:
    """Return the macros that csrc/portable/sort/codes.h needs."""
    return {
        "BITS": f"u{8 * dtype.itemsize}",
        "FLOAT_INFINITY": INFINITY.get(dtypes.c_type(dtype), 0),
        "SIGNED": dtype.kind == "i",
        "BOOLEAN": dtype.kind == "b",
    }


class ValueRange(NamedTuple):
    """What a vector holds, in the codes of csrc/portable/sort/codes.h."""

    least: int
    greatest: int
    has_nan: bool = False
    has_negative_zero: bool = False


def widest(dtype: DType) -> ValueRange:
    """Return the range of all the codes of `dtype`."""
    return ValueRange(0, 2 ** (8 * dtype.itemsize) - 1)


def value_of_code_0(dtype: DType) -> int:
    """Return the least value of an integer dtype, from which its codes count."""
    return -(1 << (8 * dtype.itemsize - 1)) if dtype.kind == "i" else 0


def range_variant(backend: KernelBackend, dtype: DType) -> Variant:
    """Return what `find_range` needs."""
    items = backend.tuning.histogram.items
    return variant("portable/sort/value_range.h", **codes_of(dtype), ITEMS=items)


def find_range(backend: KernelBackend, source: View) -> ValueRange:
    """Read the contiguous vector `source`, and wait for what it holds."""
    tuning = backend.tuning.histogram
    dtype = source.dtype
    threads = backend.group_size
    tiles = ceil_div(source.size, tuning.items * threads)
    groups = min(tiles, tuning.groups_per_unit * backend.compute_units)
    found = backend.empty((3, groups), np.dtype(f"u{dtype.itemsize}"))
    kernel = backend.kernel_of(range_variant(backend, dtype), "find_range")
    kernel(groups, threads, found, source, source.size)
    complement, greatest, negative_zero = backend.to_numpy(found).max(1).tolist()
    ones = widest(dtype).greatest
    has_nan = greatest == ones and dtype in dtypes.FLOATING
    return ValueRange(ones - complement, greatest, has_nan, bool(negative_zero))
