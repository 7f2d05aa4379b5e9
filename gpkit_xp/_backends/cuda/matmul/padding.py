"""Products on zero-padded copies, for operands whose rows are not aligned.

cuBLASLt has its fast tensor-core kernels only where every contiguous extent is a multiple of 16
bytes. The others are several times slower than a round trip through padded copies.
"""

import struct
from collections.abc import Callable, Sequence
from typing import TypeAlias

from ...._runtime.view import View
from ...._spec.shapes import ceil_div, round_up
from ..backend import CudaBackend

ALIGNMENT = 16
_COPIES = 3  # that one launch of resize.h makes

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
    batch, rows, columns = stack.shape
    plane, row, column = stack.strides
    # The stride of an axis of one element does not matter.
    plane = plane if batch > 1 else 0
    row = row if rows > 1 else columns
    if column != 1 or row < columns or plane < 0:
        return False
    unit = ALIGNMENT // stack.itemsize
    return stack.address % ALIGNMENT == 0 and not any(n % unit for n in (columns, row, plane))


def pays(backend: CudaBackend, out: View, a: View, b: View) -> bool:
    """Whether to pad this product of stacks, which is meant for the tensor cores."""
    tuning = backend.tuning.cuda_matmul
    _, m, n = out.shape
    k = a.shape[2]
    if out.size * k < tuning.padded_terms or min(m, n, k) < tuning.padded_extent:
        return False
    return (
        out.is_contiguous
        and out.address % ALIGNMENT == 0
        and not all(map(_is_aligned, (out, a, b)))
    )


def _plan_resize(backend: CudaBackend, pairs: Sequence[tuple[View, View] | None]) -> Run:
    """Plan up to three copies, each to a contiguous stack. It takes 3 targets, then 3 sources."""
    fields = []
    blocks = itemsize = 0
    for pair in (*pairs, None, None)[:_COPIES]:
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
    jobs = struct.pack(f"{len(fields)}q", *fields)
    threads = backend.group_size
    return lambda *views: kernel(blocks, threads, jobs, *views)


def plan(
    backend: CudaBackend, stacks: Sequence[View], plan_aligned: Callable[..., Run | None]
) -> Run | None:
    """Plan a product for which padding `pays`.

    `stacks` are `out`, `a`, `b` and perhaps a bias of shape (1, 1, N). `plan_aligned` gets their
    padded versions, and its plan gets their addresses.
    """
    out, a, *_ = stacks
    dtype = out.dtype
    unit = ALIGNMENT // out.itemsize
    batch, rows, columns = out.shape
    n = round_up(columns, unit)
    k = round_up(a.shape[2], unit)
    m = round_up(rows, unit) if _is_transposed(a) else rows

    shapes: list[Shape | None] = [None, None, None]
    pairs: list[tuple[View, View] | None] = [None, None, None]
    padded = list(stacks)
    for at, (source, matrix) in enumerate(zip(stacks[1:], ((m, k), (k, n), (1, n)), strict=False)):
        if source.shape[1:] == matrix and _is_aligned(source):
            continue
        # A copy keeps the order of its source, and a matrix that repeats is copied once.
        transposed = _is_transposed(source)
        count = source.shape[0] if source.strides[0] else 1
        target = backend.empty((count, *(matrix[::-1] if transposed else matrix)), dtype)
        shapes[at] = target.shape
        pairs[at] = target, _transposed(source) if transposed else source
        target = _transposed(target) if transposed else target
        padded[at + 1] = target.broadcast((source.shape[0], *matrix))
    must_crop = (m, n) != (rows, columns)
    if must_crop:
        padded[0] = backend.empty((batch, m, n), dtype)
    multiply = plan_aligned(*padded)
    if multiply is None:
        return None
    pad = _plan_resize(backend, pairs)
    crop = _plan_resize(backend, [(out, padded[0])])

    def run(out: View, *operands: View) -> None:
        copies = [shape and backend.empty(shape, dtype) for shape in shapes]
        pad(*copies, *(*operands, None)[:_COPIES])
        result = backend.empty((batch, m, n), dtype) if must_crop else out
        multiply(result, *[copy or given for copy, given in zip(copies, operands, strict=False)])
        if must_crop:
            crop(out, None, None, result, None, None)

    return run
