"""Lays a gather or a scatter out for csrc/portable/gather/gather_scatter.h, and launches it."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from math import gcd, prod
from typing import NamedTuple

from ..._runtime.view import View
from ..._spec.dtypes import c_type
from ..._spec.shapes import ceil_div
from .backend import KernelBackend

ITEMS = {1: 4, 2: 4, 4: 4, 8: 4, 16: 2}  # words that a thread has in flight, by their size
WIDEST_WORD = 16  # bytes

Axis = tuple[int, int, int, int]  # an extent, then the strides of `near`, `far` and the index


class Lookup(NamedTuple):
    """An index array, and the axis that it indexes."""

    indices: View
    extent: int
    step: int
    skip: int = 0  # from the first element of the indexed array to position 0 of that axis
    flag: object = None  # the word that the move itself sets if an index is out of range


def copy_lines(
    near: View, far: View, axis: int, count: int, lookup: Lookup, *, scatters: bool = False
) -> None:
    """Move between `near` and `far`, whose `count` axes from `axis` the lookup stands for."""
    strides, index = far.strides, lookup.indices
    before, after = strides[:axis], strides[axis + count :]
    far_strides = before + (0,) * index.ndim + after
    index_strides = (0,) * len(before) + index.strides + (0,) * len(after)
    copy_indexed(near, far, far_strides, lookup, index_strides, scatters=scatters)


def copy_indexed(
    near: View,
    far: View,
    far_strides: tuple[int, ...],
    lookup: Lookup,
    index_strides: tuple[int, ...],
    *,
    scatters: bool = False,
) -> None:
    """Gather into `near`, or scatter from it. The strides are along the axes of `near`."""
    if near.size == 0 or far.size == 0:
        return
    backend = near.backend
    assert isinstance(backend, KernelBackend)
    if lookup.skip:
        far = far.strided((), (), lookup.skip)
    layout = _lay_out(
        tuple(zip(near.shape, near.strides, far_strides, index_strides, strict=True)),
        lookup.extent,
        lookup.step,
        near.itemsize,
        gcd(near.address, far.address, WIDEST_WORD),
    )
    kernel = backend.kernel(
        "portable/gather/gather_scatter.h",
        "gather_scatter",
        INDEX=c_type(lookup.indices.dtype),
        WORD_BYTES=layout.word,
        RANK=layout.rank,
        WIDE=layout.wide,
        SCATTERS=scatters,
        ITEMS=ITEMS[layout.word],
    )
    threads = backend.group_size
    groups, flag = ceil_div(layout.size, ITEMS[layout.word] * threads), lookup.flag
    kernel(groups, threads, near, far, lookup.indices, layout.shape, flag, flag is not None)


class _Layout(NamedTuple):
    word: int
    rank: int
    wide: bool
    size: int
    shape: bytes


@lru_cache(maxsize=256)
def _lay_out(
    given: Sequence[Axis], extent: int, step: int, itemsize: int, alignment: int
) -> _Layout:
    # An element is one more axis, of bytes, which merges with a last axis that is contiguous.
    axes = _collapse([(n, near * itemsize, far * itemsize, i) for n, near, far, i in given])
    run = itemsize
    if axes and axes[-1][1:] == (itemsize, itemsize, 0):
        run *= axes.pop()[0]
    step = step * itemsize if extent > 1 else 0
    word = gcd(alignment, run, step, *(stride for axis in axes for stride in axis[1:3]))
    axes = [(n, near // word, far // word, i) for n, near, far, i in axes]
    if run > word:
        axes.append((run // word, 1, 1, 0))
    step //= word

    size = prod(axis[0] for axis in axes)
    spans = [sum(axis[0] * abs(axis[operand]) for axis in axes) for operand in (1, 2, 3)]
    wide = max(size, *spans, spans[1] + extent * abs(step)) >= 1 << 31
    axes = [(1, 0, 0, 0)] * (2 - len(axes)) + axes  # vectors share the kernel of matrices
    shape = struct.pack("3q", size, extent, step)
    for axis in axes:
        shape += struct.pack("4q2I", *axis, *((0, 0) if wide else _reciprocal(axis[0])))
    return _Layout(word, len(axes), wide, size, shape)


def _collapse(axes: Sequence[Axis]) -> list[Axis]:
    merged: list[Axis] = []
    for n, near, far, index in axes:
        if merged and merged[-1][1:] == (n * near, n * far, n * index):
            merged[-1] = (merged[-1][0] * n, near, far, index)
        elif n > 1:
            merged.append((n, near, far, index))
    return merged


def _reciprocal(divisor: int) -> tuple[int, int]:
    shift = (divisor - 1).bit_length()
    return (((1 << shift) - divisor) << 32) // divisor + 1, shift
