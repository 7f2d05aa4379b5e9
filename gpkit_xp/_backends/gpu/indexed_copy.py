"""Lays a gather or a scatter out for csrc/portable/gather/gather_scatter.h, and launches it."""

import struct
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from math import gcd, prod
from typing import NamedTuple

from ..._compiler.axes import Axis, collapse, divider
from ..._compiler.sources import Variant, variant
from ..._runtime.launch import Kernel
from ..._runtime.view import View
from ..._spec.dtypes import DType, c_type
from ..._spec.shapes import ceil_div
from .backend import KernelBackend

WIDEST_WORD = 16  # bytes
_USUAL_RANKS = (2, 3)  # which are in the base set, unless they are wide
_GENERAL_RANK = 8  # of the wide kernel that stands in for the others until they are built


class Lookup(NamedTuple):
    """An index array, and the axis that it indexes."""

    indices: View
    extent: int
    step: int
    skip: int = 0  # from the first element of the indexed array to position 0 of that axis
    flag: object = None  # the word that the copy itself sets if an index is out of range


def copy_lines(
    near: View, far: View, axis: int, count: int, lookup: Lookup, *, scatters: bool = False
) -> None:
    """Copy between `near` and `far`, whose `count` axes from `axis` the lookup stands for."""
    index = lookup.indices
    before, after = far.strides[:axis], far.strides[axis + count :]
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
        near.shape,
        tuple(zip(near.strides, far_strides, index_strides, strict=True)),
        lookup.extent,
        lookup.step,
        near.itemsize,
        gcd(near.address, far.address, WIDEST_WORD),
    )
    index = lookup.indices.dtype
    items = _items(backend, layout.word)
    source = _variant(index, layout.word, layout.rank, layout.wide, scatters, items)
    is_usual = layout.rank in _USUAL_RANKS and not layout.wide
    if is_usual or layout.rank > _GENERAL_RANK:
        kernel: Kernel | None = backend.kernel_of(source, "gather_scatter")
    else:
        kernel = backend.kernel_if_built(source, "gather_scatter")
    rank = layout.rank
    if kernel is None:
        rank, items = _GENERAL_RANK, 1
        source = _variant(index, layout.word, rank, True, scatters, items)
        kernel = backend.kernel_of(source, "gather_scatter")
    threads = backend.group_size
    groups = ceil_div(layout.size, items * threads)
    flag = lookup.flag
    arguments = (near, far, lookup.indices, layout.shape(rank), flag, flag is not None)
    nbytes = near.distinct_nbytes + near.nbytes + lookup.indices.distinct_nbytes
    kernel(groups, threads, *arguments, nbytes=nbytes)


def variants(backend: KernelBackend, index: DType) -> Iterator[Variant]:
    """Yield what moves elements of any dtype by indices of this one."""
    words = (8, 4, 16, 1, 2)
    for rank, scatters, word in product(_USUAL_RANKS, (False, True), words):
        yield _variant(index, word, rank, False, scatters, _items(backend, word))
    for scatters, word in product((False, True), words):
        yield _variant(index, word, _GENERAL_RANK, True, scatters, 1)


def _items(backend: KernelBackend, word: int) -> int:
    tuning = backend.tuning.gather
    return tuning.words_of_16_bytes if word == 16 else tuning.words


@cache
def _variant(index: DType, word: int, rank: int, wide: bool, scatters: bool, items: int) -> Variant:
    return variant(
        "portable/gather/gather_scatter.h",
        INDEX=c_type(index),
        WORD_BYTES=word,
        RANK=rank,
        GK_WIDE=wide,
        SCATTERS=scatters,
        ITEMS=items,
    )


def _packed(axis: Axis) -> bytes:
    return struct.pack("6q", *divider(axis.extent), *axis.strides)


_UNIT_AXIS = _packed(Axis(1, (0, 0, 0)))


class _Layout(NamedTuple):
    word: int
    rank: int
    wide: bool
    size: int
    header: bytes
    axes: bytes

    def shape(self, rank: int) -> bytes:
        """Return the `Shape` of a kernel for `rank` axes, which are no fewer than there are."""
        return self.header + _UNIT_AXIS * (rank - self.rank) + self.axes


@lru_cache(maxsize=256)
def _lay_out(
    shape: tuple[int, ...],
    strides: tuple[tuple[int, int, int], ...],
    extent: int,
    step: int,
    itemsize: int,
    alignment: int,
) -> _Layout:
    """`strides` has, for each axis, those of `near`, `far` and the index."""
    in_bytes = [(near * itemsize, far * itemsize, index) for near, far, index in strides]
    # An element is one more axis, of bytes, which joins a last axis that is contiguous.
    axes = collapse([*map(Axis, shape, in_bytes), Axis(itemsize, (1, 1, 0))], 3)
    run = axes.pop().extent if axes[-1].strides == (1, 1, 0) else 1
    step = step * itemsize if extent > 1 else 0
    word = gcd(alignment, run, step, *(stride for axis in axes for stride in axis.strides[:2]))
    axes = [Axis(n, (near // word, far // word, index)) for n, (near, far, index) in axes]
    if run > word:
        axes.append(Axis(run // word, (1, 1, 0)))
    step //= word

    size = prod(axis.extent for axis in axes)
    spans = [sum(axis.extent * abs(axis.strides[k]) for axis in axes) for k in range(3)]
    wide = max(size, *spans, spans[1] + extent * abs(step)) >= 2**31
    axes = [Axis(1, (0, 0, 0))] * (2 - len(axes)) + axes  # vectors share the kernel of matrices
    header = struct.pack("3q", size, extent, step)
    return _Layout(word, len(axes), wide, size, header, b"".join(map(_packed, axes)))
