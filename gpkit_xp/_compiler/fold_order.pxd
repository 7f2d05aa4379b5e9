from libc.stdint cimport int64_t, uint64_t

cdef enum:
    VECTOR = 4  # elements of a row's chunk, and results that a thread takes across columns


# The terms are those of csrc/portable/fold/reduce.h.
cdef struct Order:
    int64_t outputs, length, segments, span, lanes, chunk


# A group's threads, and the fields of `FoldTuning` that decide an order.
cdef struct Limits:
    int64_t threads, units, fewest_per_lane, unsplit_per_lane, column_slots
    int64_t row_groups, row_most_per_lane, column_groups, column_most_per_lane


cdef Limits limits_of(object target) except *
cdef int64_t adjacent_results(int ndim, const int64_t *extents, uint64_t axes) noexcept
cdef Order order_of(Limits *limits, int ndim, const int64_t *extents, uint64_t axes) noexcept
cdef Order merging_order(Limits *limits, Order order) noexcept
