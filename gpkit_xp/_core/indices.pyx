"""Records the work that is defined by positions: ranges, diagonals and scans."""

from libc.stdint cimport int64_t

from .._runtime.runtime cimport Runtime, runtime_of
from .._runtime.view cimport BOOL, INT64, MAX_NDIM, View, code_of, dense_view, read_shape
from .array cimport wrap
from .elementwise cimport apply
from .graph cimport CAST, IOTA, SCAN, Node, new_node
from .record cimport converted, defer


cdef View positions(int64_t count, Runtime backend):
    return defer(backend, new_node(IOTA, CAST, INT64, 0, None, None, None), INT64, 1, &count)


def iota(int64_t count, Runtime backend not None):
    """Return 0, 1, ..., `count` - 1 as int64."""
    return wrap(positions(count, backend))


def compare_diagonals(unsigned char op, int64_t rows, int64_t columns, k, Runtime backend not None):
    """Return the matrix, not empty, of the comparison `op` between `column - row` and `k`."""
    cdef int64_t[2] extents = [rows, columns]
    dense_view(BOOL, 2, extents)  # raises if it is too large
    # One range numbers the diagonals from the lower left corner. A row starts one before the last.
    cdef View numbers = positions(rows + columns - 1, backend).derive(2)
    numbers.extents[0], numbers.steps[0] = rows, -1
    numbers.extents[1], numbers.steps[1] = columns, 1
    numbers.offset = (rows - 1) * numbers.itemsize
    numbers.settle()
    return wrap(apply(op, numbers, min(max(k, -rows), columns) + (rows - 1), None))


def scan_later(View source not None, int fold, int axis, dtype, bint leaves_room):
    """Record the running fold of a view that is not empty, which is in row `fold` of the table.

    With `leaves_room`, each line of the result begins with one more element, which is undefined.
    """
    cdef int64_t[MAX_NDIM] extents
    read_shape(source.shape, extents)
    extents[axis] += leaves_room
    if not source.is_contiguous:
        source = converted(source, source.code)  # which the scheduler stores or inlines
    cdef Node node = new_node(SCAN, CAST, source.code, 1, source, None, None)
    node.fold, node.axes = fold, 1ULL << axis
    node.frame = dense_view(source.code, source.ndim, source.extents)
    return wrap(defer(runtime_of(source), node, code_of(dtype), source.ndim, extents))
