"""Plans a reduction: the order of its fold, its kernels and their grids.

A fold that rounds gets its order from shape, axes, dtype and device alone, never from strides, so
that a fused operand gives the bits of a stored one.
"""

import math
import struct
from itertools import pairwise, takewhile
from typing import NamedTuple

from .._runtime.expression import Expression, Request, Step
from .._runtime.job import STORE_FIRST, Launch, Plan
from .._runtime.view import View
from .._spec import dtypes, folds
from .._spec.dtypes import DType
from .._spec.ops import OP, TABLE
from .._spec.shapes import ceil_div, ceil_pow2
from . import layout
from .axes import Axis, axes_of, collapse
from .operands import Access, Variant, fold_preamble, preamble
from .target import Target

IN_FLIGHT = 128  # the most bytes that a thread loads at once, over all inputs
SHORT = 128  # a lane has few elements of a row this short, so it unrolls little
FEWEST = 16  # elements of a segment for each lane
# The groups that each compute unit should get, and the most elements of a segment for each lane,
# which bounds rounding errors. Groups of columns have more lanes to merge, so they are longer.
ROW_CUT, COLUMN_CUT = (16, 64), (8, 128)
UNSPLIT = 128  # a lane folds this many to spare the second launch
TRANSPOSED = 2**19  # from this many elements on, a transposed operand is worth a launch more
COLUMN_SLOTS = 32  # the most threads that lie side by side across the results


class _Order(NamedTuple):
    """The fields of a gk_order, bar those that differ between its launches."""

    outputs: int
    length: int
    segments: int
    span: int
    lanes: int
    chunk: int = 1

    def fields(self, parts: int, divisor: int) -> tuple[int, ...]:
        return (*self[:4], self.lanes.bit_length() - 1, self.chunk.bit_length() - 1, parts, divisor)


def _floor_pow2(n: int) -> int:
    return 1 << max(n, 1).bit_length() - 1


def _cut(
    backend: Target,
    outputs: int,
    length: int,
    lanes: int,
    groups: int,
    cut: tuple[int, int],
) -> _Order:
    """Cut `length` into segments, given that all of it would take `groups` groups."""
    wanted, most = backend.compute_units * cut[0], cut[1]
    each = ceil_div(length, lanes)
    if each <= (UNSPLIT if groups * 4 >= wanted else 2 * FEWEST):
        return _Order(outputs, length, 1, length, lanes)
    each = min(max(_floor_pow2(each * groups // wanted * 3 // 2), FEWEST), most)
    segments = ceil_div(length, lanes * each)
    span = ceil_div(length, segments * lanes * FEWEST) * lanes * FEWEST
    return _Order(outputs, length, ceil_div(length, span), span, lanes)


def _row_order(backend: Target, outputs: int, length: int) -> _Order:
    threads = backend.group_size
    if outputs * length < backend.compute_units * threads * FEWEST:
        lanes = ceil_pow2(length // 4)
    else:
        # Merging lanes costs more than folding, but a lane should not lie alone in a cache line.
        lanes = max(
            min(_floor_pow2(length // 8), 8),
            min(_floor_pow2(length // 16), 32),
            _floor_pow2(length // 32),
        )
    if lanes < threads:
        return _Order(outputs, length, 1, length, lanes)
    return _cut(backend, outputs, length, threads, outputs, ROW_CUT)


def _slots(backend: Target, adjacent: int, width: int) -> int:
    return min(ceil_pow2(ceil_div(adjacent, width)), COLUMN_SLOTS, backend.group_size)


def _column_order(backend: Target, outputs: int, length: int, adjacent: int, width: int) -> _Order:
    threads = backend.group_size
    lanes = min(threads // _slots(backend, adjacent, width), _floor_pow2(length // 4))
    groups = ceil_div(outputs, threads // lanes * width)
    return _cut(backend, outputs, length, lanes, groups, COLUMN_CUT)


def _accumulating(expression: Expression) -> Expression:
    """Return `expression`, with a 16-bit value widened to float32."""
    if expression.output_dtypes[0] not in dtypes.HALF:
        return expression
    step = Step(TABLE[OP["cast"]], dtypes.float32, dtypes.float32, expression.outputs)
    return expression._replace(steps=(*expression.steps, step), outputs=(len(expression.dtypes),))


def _divisor_bits(request: Request, length: int, element: DType) -> int:
    divisor = length - request.correction if length > request.correction else math.nan
    if element in dtypes.DOUBLE:
        return int(struct.unpack("q", struct.pack("d", divisor))[0])
    return int(dtypes.float32.type(min(divisor, 3e38)).view("u4"))


def _dense_first(request: Request, axes: list[Axis]) -> tuple[list[int], list[int]]:
    """Return the axes with several elements, innermost first: by shape, and as they lie."""
    by_shape = [at for at in reversed(range(len(axes))) if axes[at].extent > 1]
    if not request.inputs:
        return by_shape, by_shape
    largest = max(range(len(request.inputs)), key=lambda k: request.inputs[k].size)
    return by_shape, sorted(by_shape, key=lambda at: abs(axes[at].strides[largest]) or math.inf)


def _adjacent(request: Request, dense: list[int]) -> int:
    """Return how many results lie side by side before the first folded axis."""
    kept = takewhile(lambda at: at not in request.axes, dense)
    return math.prod(request.shape[at] for at in kept)


def _reads_across(request: Request, axes: list[Axis], inner: int) -> bool:
    """Whether threads along axis `inner` would waste most of what they fetch of an input."""
    return any(
        view.size == math.prod(request.shape)
        and abs(axes[inner].strides[k]) * view.itemsize >= layout.VECTOR_BYTES
        and any(abs(axis.strides[k]) == 1 and axis.extent > 1 for axis in axes)
        for k, view in enumerate(request.inputs)
    )


def _unrolling(request: Request, width: int, most: int) -> tuple[int, int]:
    """Return how many vectors, up to `most`, or else single elements a thread loads at once."""
    size = math.prod(request.shape)
    streamed = sum(view.itemsize for view in request.inputs if view.size == size)
    if len(request.inputs) > 2 or len(request.expression.steps) > 4:
        most = 2
    unroll = max(min(IN_FLIGHT // max(streamed * width, 1), most), 1)
    return unroll, 12 if unroll > 2 else 4


class _Work(NamedTuple):
    """How threads carry out an order: the kernel of reduce_<kind>.h, and its grid."""

    kind: str
    accesses: list[Access]
    width: int  # elements in a vector
    unroll: int  # the most vectors that a thread loads at once
    groups: int
    fields: list[int]  # of the kernel's job, after its order
    shares: int = 1  # the groups among which the lanes of a segment are divided
    macros: str = ""


def _along_rows(
    threads: int, inputs: list[View], axes: list[Axis], order: _Order, width: int
) -> _Work:
    accesses = layout.accesses_along(axes[-1])
    width = 1 if Access.STRIDED in accesses else width
    unroll = 2 if order.outputs > 1 and order.length <= SHORT else 4
    groups = ceil_div(order.outputs, threads // order.lanes) * order.segments
    vector = order.chunk == width and layout.loads_vectors(axes, len(axes) - 1, inputs, width)
    return _Work("rows", accesses, width, unroll, groups, [vector])


def _along_columns(
    threads: int,
    request: Request,
    axes: list[Axis],
    inner: int,
    order: _Order,
    width: int,
    shares: int,
    lanes_first: bool,
) -> _Work:
    accesses = layout.accesses_along(axes[inner])
    unroll = 4 if _has_moments(request.fold) else 8  # their states take the registers
    bands = ceil_div(order.outputs, threads * shares // order.lanes * width)
    vector = axes[inner].extent % width == 0
    vector = vector and layout.loads_vectors(axes, inner, request.inputs, width)
    fields = [bands, shares.bit_length() - 1, vector, lanes_first]
    macros = f"#define GK_CHUNKED {int(order.chunk > 1)}\n"
    groups = bands * order.segments * shares
    return _Work("columns", accesses, width, unroll, groups, fields, shares, macros)


def _has_moments(fold: folds.Fold | None) -> bool:
    return fold is not None and fold.name in ("var", "std")


def _merges(threads: int, order: _Order, shares: int) -> list[_Order]:
    """Return the merges that follow the first launch: of a segment's shares, then of segments."""
    merges = []
    if shares > 1:
        merges.append(_Order(order.outputs * order.segments, shares, 1, 0, shares))
    if order.segments > 1:
        lanes = min(ceil_pow2(order.segments // 4), threads)
        merges.append(_Order(order.outputs, order.segments, 1, 0, lanes))
    return merges


def _arrange(
    backend: Target, request: Request, fold: folds.Fold, element: DType
) -> tuple[list[Axis], int, _Order, _Work] | None:
    """Return the axes, how many of them are kept, the order and the work; None to store first."""
    inputs, threads = request.inputs, backend.group_size
    rounds = fold.rounds and element in dtypes.FLOATING
    every = axes_of(request.shape, inputs)
    # The order follows `dense`, and the threads follow the memory.
    by_shape, lying = _dense_first(request, every)
    dense = by_shape if rounds else lying
    along = request.axes if fold.result == folds.INDEX else dense[::-1]
    folded = collapse((every[at] for at in along if at in request.axes), len(inputs))
    kept = collapse((a for at, a in enumerate(every) if at not in request.axes), len(inputs))
    axes = [*kept, *folded]
    outputs, length = (math.prod(axis.extent for axis in part) for part in (kept, folded))

    size, last_kept = outputs * length, len(kept) - 1
    lies_in_rows = _adjacent(request, lying) == 1
    worth_storing = size >= TRANSPOSED and size * element.itemsize <= backend.pool.capacity // 20
    if worth_storing and _reads_across(request, axes, -1 if lies_in_rows else last_kept):
        return None

    width, shares = 2 if _has_moments(fold) and element == dtypes.float64 else 4, 1
    if _adjacent(request, dense) > 1:
        order = _column_order(backend, outputs, length, _adjacent(request, dense), width)
    else:
        widest = max((view.itemsize for view in inputs), default=1)
        chunk = 4 if rounds else min(layout.VECTOR_BYTES // widest, FEWEST)
        if not rounds and Access.STRIDED in layout.accesses_along(axes[-1]):
            chunk = 1
        order = _row_order(backend, outputs, length)
        order = order._replace(chunk=chunk if outputs == 1 or length % chunk == 0 else 1)
        if lies_in_rows or size < TRANSPOSED:
            return axes, len(kept), order, _along_rows(threads, inputs, axes, order, chunk)
        shares = max(order.lanes * _slots(backend, _adjacent(request, lying), width) // threads, 1)
    work = _along_columns(threads, request, axes, last_kept, order, width, shares, lies_in_rows)
    return axes, len(kept), order, work


def plan(backend: Target, request: Request, wait: bool) -> Plan | None:
    """Plan `request`. Without `wait`, return None unless its kernel is built."""
    fold, threads = request.fold, backend.group_size
    assert fold is not None
    expression = _accumulating(request.expression)
    (element,) = expression.output_dtypes
    arranged = _arrange(backend, request, fold, element)
    if arranged is None:
        return STORE_FIRST
    axes, kept, order, work = arranged

    wide = layout.is_wide(axes)
    unrolling = _unrolling(request, work.width, work.unroll)
    variant = Variant(
        expression, tuple(work.accesses), len(axes), wide, work.width, *unrolling, fold, kept
    )
    source = work.macros + preamble(variant)
    source += fold_preamble(fold, element, request.outputs[0].dtype, wide)
    path, name = f"portable/fold/reduce_{work.kind}.h", f"gk_reduce_{work.kind}"
    kernel = layout.kernel_for(backend, path, name, source, math.prod(request.shape), wait)
    if kernel is None:
        return None

    # Each merge reads the scratch that the launch before it wrote, and the last writes the output.
    merges = _merges(threads, order, work.shares)
    taken = 1 + len(request.inputs) + len(expression.scalars)
    targets = [*range(taken, taken + len(merges)), 0]
    divisor = _divisor_bits(request, order.length, element)
    parts = order.segments * work.shares if merges else 0
    job = layout.pack(axes, *order.fields(parts, divisor), *work.fields)
    launches = [Launch(kernel, work.groups, threads, [targets[0], *range(1, taken)], job)]
    for merge, (states, target) in zip(merges, pairwise(targets), strict=True):
        kernel = backend.kernel(path, "gk_reduce_merge", preamble=source)
        groups = ceil_div(merge.outputs, threads // merge.lanes)
        job = layout.pack((), *merge.fields(int(target != 0), divisor))
        launches.append(Launch(kernel, groups, threads, [target, states], job))
    scratch = [merge.outputs * merge.length * _state_bytes(fold, element) for merge in merges]
    return Plan(fold.name, launches, scratch)


def _state_bytes(fold: folds.Fold, element: DType) -> int:
    """Return at least the size of a gk_state."""
    if _has_moments(fold):
        return 4 * element.itemsize
    return 16 if fold.result == folds.INDEX else element.itemsize
