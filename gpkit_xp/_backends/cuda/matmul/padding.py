"""Products on zero-padded copies, for operands whose rows are not aligned.

cuBLASLt has its fast tensor-core kernels only where every contiguous extent is a multiple of 16
bytes. The others are several times slower than a round trip through padded copies.
"""

import struct
from collections.abc import Callable, Sequence
from typing import TypeAlias

from ...._runtime.view import View
from ...._spec.shapes import ceil_div
from ..backend import CudaBackend

ALIGNMENT = 16
MANY_TERMS, LEAST_EXTENT = 1 << 29, 32  # from these on, the copies pay

Shape: TypeAlias = tuple[int, ...]
# Takes a result and its operands, and uses only their addresses.
Run: TypeAlias = Callable[..., None]


def _is_transposed(stack: View) -> bool:
    return abs(stack.strides[1]) < abs(stack.strides[2]) and stack.shape[1] > 1


def _transposed(stack: View) -> View:
    return stack.permute((0, 2, 1))


def _is_aligned(stack: View) -> bool:
    if _is_transposed(stack):
        stack = _transposed(stack)
    (batch, rows, columns), (plane, row, column) = stack.shape, stack.strides
    plane, row = plane if batch > 1 else 0, row if rows > 1 else columns
    bits = stack.address | (columns | row | plane) * stack.itemsize
    return column == 1 and row >= columns and plane >= 0 and bits % ALIGNMENT == 0


def pays(out: View, a: View, b: View) -> bool:
    """Whether to pad this product of stacks, which is meant for the tensor cores."""
    (_, m, n), k = out.shape, a.shape[2]
    if out.size * k < MANY_TERMS or min(m, n, k) < LEAST_EXTENT:
        return False
    return (
        out.is_contiguous
        and out.address % ALIGNMENT == 0
        and not all(map(_is_aligned, (out, a, b)))
    )


def _plan_resize(backend: CudaBackend, pairs: Sequence[tuple[View, View] | None]) -> Run:
    """Plan up to three copies, each to a contiguous stack. It takes 3 targets, then 3 sources."""
    fields, blocks, itemsize = [], 0, 0
    for pair in (*pairs, None, None)[:3]:
        if pair is None:
            fields += [blocks] + [0] * 8
            continue
        target, source = pair
        fields += [blocks, target.size, *target.shape[1:], *source.shape[1:], *source.strides]
        blocks += ceil_div(target.nbytes, ALIGNMENT * backend.group_size)
        itemsize = target.itemsize
    if not blocks:
        return lambda *views: None
    kernel = backend.kernel("cuda/linalg/resize.h", "resize", T=f"u{8 * itemsize}")
    jobs, threads = struct.pack("27q", *fields), backend.group_size
    return lambda *views: kernel(blocks, threads, jobs, *views)


def plan(
    backend: CudaBackend, stacks: Sequence[View], plan_aligned: Callable[..., Run | None]
) -> Run | None:
    """Plan a product for which padding `pays`.

    `stacks` are `out`, `a`, `b` and perhaps a bias of shape (1, 1, N). `plan_aligned` gets their
    padded versions, and its plan gets their addresses.
    """
    out, a, *_ = stacks
    dtype, unit = out.dtype, ALIGNMENT // out.itemsize
    batch, rows, columns = out.shape
    n, k = (ceil_div(extent, unit) * unit for extent in (columns, a.shape[2]))
    m = ceil_div(rows, unit) * unit if _is_transposed(a) else rows

    shapes: list[Shape | None] = [None, None, None]
    pairs: list[tuple[View, View] | None] = [None, None, None]
    padded = list(stacks)
    for at, (source, matrix) in enumerate(zip(stacks[1:], ((m, k), (k, n), (1, n)), strict=False)):
        if source.shape[1:] == matrix and _is_aligned(source):
            continue
        # A copy keeps the order of its source, and a matrix that repeats is copied once.
        transposed, count = _is_transposed(source), source.shape[0] if source.strides[0] else 1
        target = backend.empty((count, *(matrix[::-1] if transposed else matrix)), dtype)
        shapes[at], pairs[at] = (
            target.shape,
            (target, _transposed(source) if transposed else source),
        )
        target = _transposed(target) if transposed else target
        padded[at + 1] = target.broadcast((source.shape[0], *matrix))
    must_crop = (m, n) != (rows, columns)
    if must_crop:
        padded[0] = backend.empty((batch, m, n), dtype)
    multiply = plan_aligned(*padded)
    if multiply is None:
        return None
    pad, crop = _plan_resize(backend, pairs), _plan_resize(backend, [(out, padded[0])])

    def run(out: View, *operands: View) -> None:
        copies = [shape and backend.empty(shape, dtype) for shape in shapes]
        pad(*copies, *(*operands, None)[:3])
        result = backend.empty((batch, m, n), dtype) if must_crop else out
        multiply(result, *[copy or given for copy, given in zip(copies, operands, strict=False)])
        if must_crop:
            crop(out, None, None, result, None, None)

    return run
