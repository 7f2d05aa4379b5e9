"""Sums by index with csrc/portable/gather/scatter_add.h."""

import struct
from typing import TYPE_CHECKING, Any

from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div
from .backend import KernelBackend

if TYPE_CHECKING:
    from ..._runtime.tuning.algorithms import ScatterAddTuning
    from .gather_scatter import Flag

SOURCE = "portable/gather/scatter_add.h"
_TERMS = struct.Struct("6q")


def defines_for(index: DType, values: DType, tuning: "ScatterAddTuning") -> dict[str, Any]:
    """Return the macros that the source needs."""
    return {
        "INDEX": dtypes.c_type(index),
        "VALUE": dtypes.c_type(values),
        "FLOATING": values.kind == "f",
        "LIMBS": 2 if values == dtypes.float64 else 1,
        "ITEMS": tuning.items,
        "SLOTS": tuning.slots,
    }


def sum_by_index(
    backend: KernelBackend, index: View, values: View, extent: int, flag: "Flag | None"
) -> View:
    """Do what `GatherScatter.sum_by_index` does, and set `flag` if an index is out of range."""
    tuning = backend.tuning.scatter_add
    threads = backend.group_size
    defines = defines_for(index.dtype, values.dtype, tuning)
    n, width = values.shape
    size = extent * width
    limbs = defines["LIMBS"]
    digits = 63 - n.bit_length()
    terms = _TERMS.pack(n, width, extent, *values.strides, digits)
    groups = ceil_div(n * width * limbs, tuning.least_turns * tuning.items * threads)
    groups = min(groups, tuning.groups_per_unit * backend.compute_units)
    groups = max(groups, ceil_div(width * limbs, threads))

    def add(sums: View, scales: View | None) -> None:
        kernel = backend.kernel(SOURCE, "scatter_add", **defines)
        word = flag and flag.argument
        kernel(groups, threads, sums, scales, word, index, values, terms, flag is not None)
        if flag:
            flag.close()

    if not defines["FLOATING"]:
        out = backend.empty((extent, width), dtypes.int64)
        backend.fill(out, 0)
        add(out, None)
        return out

    # One allocation, so that one launch clears the three tables.
    words = size * limbs
    scale_words = ceil_div(size + 1, 2)
    tables = backend.empty((2 * words + scale_words,), dtypes.int64)
    backend.fill(tables, 0)
    sums, strays = tables.slice(0, 0, words), tables.slice(0, words, words)
    scales = tables.slice(0, 2 * words, scale_words)
    out = backend.empty((extent, width), values.dtype)
    add(sums, scales)
    add_strays = backend.kernel(SOURCE, "add_strays", **defines)
    add_strays(groups, threads, strays, scales, index, values, terms)
    round_sums = backend.kernel(SOURCE, "round_sums", **defines)
    round_sums(ceil_div(size, threads), threads, out, sums, strays, scales, size, digits)
    return out
