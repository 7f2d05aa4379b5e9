"""Plans a map: chooses its kernel and its grid from the layout of its operands."""

import math

from .._runtime.expression import Request
from .._runtime.job import Launch, Plan
from .._runtime.view import View
from .._spec.shapes import ceil_div, ceil_pow2
from . import layout
from .axes import Axis, axes_of, collapse, divider
from .operands import Access, Variant, preamble
from .target import Target

BATCH = 8  # the most single elements of each operand that a thread has in flight

TILE_UNROLL = 16  # elements of a tile for each thread, if one 4-byte input is transposed
SECTOR = 32  # bytes that the memory system writes at once
TILE_BYTES = 24  # the most that the transposed inputs may take for each element


def plan(backend: Target, request: Request, wait: bool) -> Plan | None:
    """Plan `request`. Without `wait`, return None unless its kernel is built."""
    operands = [*request.outputs, *request.inputs]
    axes = axes_of(request.shape, operands)
    axes.sort(key=lambda axis: -abs(axis.strides[0]))
    axes = collapse(axes, len(operands))
    size = math.prod(request.shape)
    turn = _axis_to_transpose(axes, len(request.outputs))
    if turn is None:
        path, name = "portable/map/map.h", "gk_map_kernel"
        variant, groups, job = _straight(backend.group_size, request, operands, axes)
    else:
        axes.insert(-1, axes.pop(turn))
        path, name = "portable/map/map_tiles.h", "gk_map_tiles"
        variant, groups, job = _tiled(backend.group_size, request, operands, axes)
    kernel = layout.kernel_for(backend, path, name, preamble(variant), size, wait)
    if kernel is None:
        return None
    slots = range(len(operands) + len(request.expression.scalars))
    return Plan("map", [Launch(kernel, groups, backend.group_size, slots, job)])


def _is_flat(axes: list[Axis], k: int) -> bool:
    stride = 1
    for axis in reversed(axes):
        if axis.strides[k] != stride:
            return False
        stride *= axis.extent
    return True


def _straight(
    threads: int, request: Request, operands: list[View], axes: list[Axis]
) -> tuple[Variant, int, bytes]:
    accesses = layout.accesses_along(axes[-1])
    accesses = [Access.FLAT if _is_flat(axes, k) else access for k, access in enumerate(accesses)]
    width = layout.VECTOR_BYTES // max(view.itemsize for view in operands)
    # One vector a thread fills the memory system. A second spreads the cost of finding many views.
    unroll = 2 if accesses.count(Access.UNIT) > 2 else 1
    if Access.STRIDED in accesses:
        width, unroll = 1, min(2 * width, BATCH)
    variant = Variant(
        request.expression,
        tuple(accesses),
        len(axes),
        layout.is_wide(axes),
        width,
        unroll,
        batch=min(width * unroll, BATCH),
    )
    size = math.prod(request.shape)
    vector = layout.loads_vectors(axes, len(axes) - 1, operands, width)
    return variant, ceil_div(size, threads * width * unroll), layout.pack(axes, size, vector)


def _axis_to_transpose(axes: list[Axis], outputs: int) -> int | None:
    """Return the axis along which a transposed input is dense, if a tile would help."""
    if axes[-1].extent < TILE_UNROLL:
        return None
    for k, step in enumerate(axes[-1].strides[outputs:], outputs):
        for at, axis in enumerate(axes[:-1]):
            if abs(step) > 1 and abs(axis.strides[k]) == 1 and axis.extent >= 4:
                return at
    return None


def _tiled(
    threads: int, request: Request, operands: list[View], axes: list[Axis]
) -> tuple[Variant, int, bytes]:
    *batch, down, across = axes
    accesses = layout.accesses_along(across)
    transposed = 0
    for k, view in enumerate(request.inputs, len(request.outputs)):
        dense = accesses[k] == Access.STRIDED and abs(down.strides[k]) == 1
        if dense and transposed + view.itemsize <= TILE_BYTES:
            accesses[k] = Access.TRANSPOSED
            transposed += view.itemsize
    unroll = TILE_UNROLL // (1 if transposed <= 4 else 2 if transposed <= 8 else 4)
    area = threads * unroll
    # Each end of a row may write part of a sector, so ragged rows get wider tiles.
    ragged = down.strides[0] * operands[0].itemsize % SECTOR != 0
    rows = 1 << (area.bit_length() - 1) // 2 - ragged
    rows = max(min(rows, ceil_pow2(down.extent)), area // ceil_pow2(across.extent))
    rows = min(max(rows, unroll), threads)
    columns = area // rows
    tiles_down, tiles_across = ceil_div(down.extent, rows), ceil_div(across.extent, columns)
    variant = Variant(
        request.expression,
        tuple(accesses),
        len(axes),
        layout.is_wide(axes),
        1,
        unroll,
        batch=min(unroll, BATCH),
    )
    job = layout.pack(
        axes,
        *divider(tiles_across),
        *divider(tiles_down),
        rows.bit_length() - 1,
        columns.bit_length() - 1,
        SECTOR // operands[0].itemsize - 1,
    )
    return variant, math.prod(axis.extent for axis in batch) * tiles_down * tiles_across, job
