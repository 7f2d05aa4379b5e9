"""Lays matrices out for csrc/portable/gather/concat.h, and launches it."""

import struct
from collections.abc import Sequence
from math import gcd

from ..._runtime.view import View
from ..._spec.shapes import ceil_div
from .backend import KernelBackend
from .indexed_copy import WIDEST_WORD

PIECES = 8  # that one launch takes
BAND = 32  # rows that fill whole warps, whatever their width
ITEMS = {1: 16, 2: 16, 4: 8, 8: 4, 16: 2}  # words that a thread has in flight, by their size


def concat(backend: KernelBackend, out: View, pieces: Sequence[View]) -> None:
    """Do what `GatherScatter.concat` does."""
    start = 0
    for first in range(0, len(pieces), PIECES):
        some = pieces[first : first + PIECES]
        width = sum(piece.shape[1] for piece in some)
        _launch(backend, out.slice(1, start, width), some)
        start += width


def _launch(backend: KernelBackend, out: View, pieces: Sequence[View]) -> None:
    word = gcd(WIDEST_WORD, *map(_word_of, (out, *pieces)))
    packed = word // out.itemsize  # elements in a word
    rows, width = out.shape[0], out.shape[1] // packed
    fields, start = [rows, width, out.strides[0] // packed], 0
    for piece in pieces:
        down, across = piece.strides
        fields += start, down // packed, across
        start += piece.shape[1] // packed
    unused = PIECES - len(pieces)
    shape = struct.pack(f"{3 + 3 * PIECES}q", *fields, *[width, 0, 0] * unused)
    items, threads = ITEMS[word], backend.group_size
    kernel = backend.kernel(
        "portable/gather/concat.h", "concat", WORD_BYTES=word, ITEMS=items, BAND=BAND
    )
    groups = ceil_div(ceil_div(rows, BAND * items) * BAND * width, threads)
    kernel(groups, threads, out, *pieces, *[None] * unused, shape)


def _word_of(matrix: View) -> int:
    """Return a number of bytes in which the rows of `matrix` can be moved."""
    size, (down, across) = matrix.itemsize, matrix.strides
    if across != 1:
        return size
    return size * gcd(matrix.address // size, down, matrix.shape[1])
