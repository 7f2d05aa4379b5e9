"""Sums by index with csrc/portable/gather/scatter_add.h."""

import struct
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from ..._compiler.sources import Variant, variant
from ..._runtime.tuning.algorithms import ScatterAddTuning
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.dtypes import DType
from ..._spec.shapes import ceil_div
from .backend import KernelBackend

if TYPE_CHECKING:
    from .gather_scatter import Flag

_TERMS = struct.Struct("6q")


def _limbs(dtype: DType) -> int:
    return 2 if dtype == dtypes.float64 else 1


@cache
def adding(index: DType, values: DType, tuning: ScatterAddTuning) -> Variant:
    """Return what adds up `values` by an `index` of these dtypes."""
    return variant(
        "portable/gather/scatter_add.h",
        INDEX=dtypes.c_type(index),
        VALUE=dtypes.c_type(values),
        FLOATING=values.kind == "f",
        LIMBS=_limbs(values),
        ITEMS=tuning.items,
        SLOTS=tuning.slots,
    )


def variants(backend: KernelBackend, dtype: DType, indices: Iterable[DType]) -> Iterator[Variant]:
    """Yield what adds up values of `dtype` by each of `indices`."""
    for index in indices:
        yield adding(index, dtype, backend.tuning.scatter_add)


def sum_by_index(
    backend: KernelBackend, index: View, values: View, extent: int, flag: "Flag | None"
) -> View:
    """Do what `GatherScatter.sum_by_index` does, and set `flag` if an index is out of range."""
    tuning = backend.tuning.scatter_add
    threads = backend.group_size
    source = adding(index.dtype, values.dtype, tuning)
    n, width = values.shape
    size = extent * width
    limbs = _limbs(values.dtype)
    digits = 63 - n.bit_length()
    terms = _TERMS.pack(n, width, extent, *values.strides, digits)
    groups = ceil_div(n * width * limbs, tuning.least_turns * tuning.items * threads)
    groups = min(groups, tuning.groups_per_unit * backend.compute_units)
    groups = max(groups, ceil_div(width * limbs, threads))

    def add(sums: View, scales: View | None, marks: View | None) -> None:
        kernel = backend.kernel_of(source, "scatter_add")
        word = flag and flag.argument
        kernel(groups, threads, sums, scales, marks, word, index, values, terms, flag is not None)
        if flag:
            flag.close()

    if values.dtype.kind != "f":
        out = backend.empty((extent, width), dtypes.int64)
        backend.fill(out, 0)
        add(out, None, None)
        return out

    # One allocation, so that one launch clears the three tables.
    words = size * limbs
    scale_words = ceil_div(size + 1, 2)
    tables = backend.empty((2 * words + scale_words,), dtypes.int64)
    backend.fill(tables, 0)
    sums, strays = tables.slice(0, 0, words), tables.slice(0, words, words)
    scales = tables.slice(0, 2 * words, scale_words)
    out = backend.empty((extent, width), values.dtype)
    marks = backend.empty((groups * threads,), dtypes.uint32)
    add(sums, scales, marks)
    add_strays = backend.kernel_of(source, "add_strays")
    add_strays(groups, threads, strays, scales, marks, index, values, terms)
    round_sums = backend.kernel_of(source, "round_sums")
    round_sums(ceil_div(size, threads), threads, out, sums, strays, scales, size, digits)
    return out
