"""The order in which a fold combines its elements.

It is a function of the shape and the axes alone, so a fold has the same bits whatever is fused into
it, whichever kernel runs it, and however its operand lies in memory.
"""

import math
from itertools import takewhile
from typing import NamedTuple

from .._spec.shapes import ceil_div, ceil_pow2, floor_pow2
from .target import Target

VECTOR = 4  # elements of a row's chunk, and results that a thread takes across columns


class Order(NamedTuple):
    """The terms are those of csrc/portable/fold/reduce.h."""

    outputs: int
    length: int
    segments: int
    span: int
    lanes: int
    chunk: int = 1


def order_by_shape(target: Target, shape: tuple[int, ...], axes: tuple[int, ...]) -> Order:
    """Return the order for folding `axes` of `shape`."""
    length = math.prod(shape[axis] for axis in axes)
    outputs = math.prod(shape) // length
    innermost = [axis for axis in reversed(range(len(shape))) if shape[axis] > 1]
    adjacent = math.prod(shape[at] for at in takewhile(lambda at: at not in axes, innermost))
    if adjacent > 1:
        return column_order(target, outputs, length, adjacent)
    return row_order(target, outputs, length, VECTOR)


def row_order(target: Target, outputs: int, length: int, chunk: int) -> Order:
    """Return the order for rows, whose lanes take `chunk` elements at a time if they can."""
    threads, tuning = target.threads, target.folds
    if outputs * length < tuning.units * threads * tuning.fewest_per_lane:
        lanes = ceil_pow2(length // 4)
    else:
        # Merging lanes costs more than folding, but a lane should not lie alone in a cache line.
        lanes = max(
            min(floor_pow2(length // 8), 8),
            min(floor_pow2(length // 16), 32),
            floor_pow2(length // 32),
            1,
        )
    order = Order(outputs, length, 1, length, min(lanes, threads))
    if lanes >= threads:
        order = _cut(target, order, outputs, tuning.row_groups, tuning.row_most_per_lane)
    return order._replace(chunk=chunk if outputs == 1 or length % chunk == 0 else 1)


def column_order(target: Target, outputs: int, length: int, adjacent: int) -> Order:
    """Return the order for columns, `adjacent` of which lie side by side."""
    threads, tuning = target.threads, target.folds
    lanes = min(threads // column_slots(target, adjacent), floor_pow2(length // 4) or 1)
    groups = ceil_div(outputs, threads // lanes * VECTOR)
    order = Order(outputs, length, 1, length, lanes)
    return _cut(target, order, groups, tuning.column_groups, tuning.column_most_per_lane)


def column_slots(target: Target, adjacent: int) -> int:
    """Return how many threads of a group lie side by side across `adjacent` results."""
    return min(ceil_pow2(ceil_div(adjacent, VECTOR)), target.folds.column_slots, target.threads)


def _cut(target: Target, whole: Order, groups: int, groups_per_unit: int, most: int) -> Order:
    """Cut the length into segments, given that all of it would take `groups` groups."""
    tuning, length, lanes = target.folds, whole.length, whole.lanes
    wanted, fewest = tuning.units * groups_per_unit, tuning.fewest_per_lane
    per_lane = ceil_div(length, lanes)
    if per_lane <= (tuning.unsplit_per_lane if groups * 4 >= wanted else 2 * fewest):
        return whole
    per_lane = min(max(floor_pow2(per_lane * groups // wanted * 3 // 2), fewest), most)
    segments = ceil_div(length, lanes * per_lane)
    span = ceil_div(length, segments * lanes * fewest) * lanes * fewest
    return whole._replace(segments=ceil_div(length, span), span=span)


def positions_by_lane(order: Order) -> tuple[tuple[int, ...], ...]:
    """Return the elements that each lane of an order of one segment folds."""
    assert order.segments == 1
    return tuple(
        tuple([at for at in range(order.length) if at // order.chunk % order.lanes == lane])
        for lane in range(order.lanes)
    )
