"""The order in which a fold combines its elements.

It is a function of the shape and the axes alone, so a fold has the same bits whatever is fused into
it, whichever kernel runs it, and however its operand lies in memory.
"""

from libc.stdint cimport int64_t, uint64_t

from .._runtime.view cimport MAX_NDIM, read_shape

from collections import namedtuple

FoldOrder = namedtuple("FoldOrder", "outputs length segments span lanes chunk")
CHUNK = VECTOR


cdef inline int64_t ceil_div(int64_t a, int64_t b) noexcept:
    return (a + b - 1) // b


cdef int64_t ceil_pow2(int64_t n) noexcept:
    cdef int64_t power = 1
    while power < n:
        power *= 2
    return power


cdef inline int64_t floor_pow2(int64_t n) noexcept:
    return ceil_pow2(n + 1) // 2


cdef Limits limits_of(object target) except *:
    return {"threads": target.threads, **target.folds._asdict()}


cdef int64_t adjacent_results(int ndim, const int64_t *extents, uint64_t axes) noexcept:
    """Return how many results lie side by side after the last folded axis."""
    cdef int64_t adjacent = 1
    cdef int axis
    for axis in range(ndim):
        if extents[axis] > 1:
            adjacent = 1 if axes >> axis & 1 else adjacent * extents[axis]
    return adjacent


cdef Order order_of(Limits *limits, int ndim, const int64_t *extents, uint64_t axes) noexcept:
    cdef int64_t outputs = 1, length = 1, adjacent = adjacent_results(ndim, extents, axes)
    cdef int axis
    for axis in range(ndim):
        if axes >> axis & 1:
            length *= extents[axis]
        else:
            outputs *= extents[axis]
    if adjacent > 1:
        return by_columns(limits, outputs, length, adjacent)
    return by_rows(limits, outputs, length, VECTOR)


cdef Order by_rows(Limits *limits, int64_t outputs, int64_t length, int64_t chunk) noexcept:
    cdef int64_t lanes = ceil_pow2(length // 4)
    if outputs * length >= limits.units * limits.threads * limits.fewest_per_lane:
        # Merging lanes costs more than folding, but a lane should not lie alone in a cache line.
        lanes = max(min(floor_pow2(length // 8), 8), min(floor_pow2(length // 16), 32))
        lanes = max(lanes, floor_pow2(length // 32), 1)
    chunk = chunk if outputs == 1 or length % chunk == 0 else 1
    cdef Order order = Order(outputs, length, 1, length, min(lanes, limits.threads), chunk)
    if lanes < limits.threads:
        return order
    return cut(limits, order, outputs, limits.row_groups, limits.row_most_per_lane)


cdef Order by_columns(Limits *limits, int64_t outputs, int64_t length, int64_t adjacent) noexcept:
    cdef int64_t lanes = limits.threads // slots_across(limits, adjacent)
    lanes = min(lanes, max(floor_pow2(length // 4), 1))
    cdef int64_t groups = ceil_div(outputs, limits.threads // lanes * VECTOR)
    cdef Order order = Order(outputs, length, 1, length, lanes, 1)
    return cut(limits, order, groups, limits.column_groups, limits.column_most_per_lane)


cdef int64_t slots_across(Limits *limits, int64_t adjacent) noexcept:
    return min(ceil_pow2(ceil_div(adjacent, VECTOR)), limits.column_slots, limits.threads)


cdef Order cut(
    Limits *limits, Order order, int64_t groups, int64_t per_unit, int64_t most
) noexcept:
    """Cut the length into segments, given that all of it would take `groups` groups."""
    cdef int64_t wanted = limits.units * per_unit, fewest = limits.fewest_per_lane
    cdef int64_t per_lane = ceil_div(order.length, order.lanes), segments
    if per_lane <= (limits.unsplit_per_lane if groups * 4 >= wanted else 2 * fewest):
        return order
    per_lane = min(max(floor_pow2(per_lane * groups // wanted * 3 // 2), fewest), most)
    segments = ceil_div(order.length, order.lanes * per_lane)
    order.span = ceil_div(order.length, segments * order.lanes * fewest) * order.lanes * fewest
    order.segments = ceil_div(order.length, order.span)
    return order


cdef Order merging_order(Limits *limits, Order order) noexcept:
    """Return the order in which the segments of `order` are merged."""
    cdef int64_t lanes = min(ceil_pow2(order.segments // 4), limits.threads)
    return Order(order.outputs, order.segments, 1, order.segments, lanes, 1)


cdef object as_tuple(Order order):
    return FoldOrder(**order)


def order_by_shape(target, shape, axes):
    """Return the order for folding `axes` of `shape`."""
    cdef Limits limits = limits_of(target)
    cdef int64_t[MAX_NDIM] extents
    cdef int ndim = read_shape(shape, extents)
    return as_tuple(order_of(&limits, ndim, extents, sum([1 << axis for axis in axes])))


def row_order(target, outputs, length, chunk):
    """Return the order for rows, whose lanes take `chunk` elements at a time if they can."""
    cdef Limits limits = limits_of(target)
    return as_tuple(by_rows(&limits, outputs, length, chunk))


def column_order(target, outputs, length, adjacent):
    """Return the order for columns, `adjacent` of which lie side by side."""
    cdef Limits limits = limits_of(target)
    return as_tuple(by_columns(&limits, outputs, length, adjacent))


def column_slots(target, adjacent):
    """Return how many threads of a group lie side by side across `adjacent` results."""
    cdef Limits limits = limits_of(target)
    return slots_across(&limits, adjacent)


def order_of_merge(target, order):
    """Return the order in which the segments of `order` are merged."""
    cdef Limits limits = limits_of(target)
    return as_tuple(merging_order(&limits, order._asdict()))


def positions_by_lane(order):
    """Return the elements that each lane of an order of one segment folds."""
    assert order.segments == 1
    return tuple([
        tuple([at for at in range(order.length) if at // order.chunk % order.lanes == lane])
        for lane in range(order.lanes)
    ])
