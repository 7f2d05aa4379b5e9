"""Records the work that is defined by positions: ranges, joined arrays, gathers and scans."""

from libc.stdint cimport int64_t

from .._runtime.runtime cimport Runtime, runtime_of
from .._runtime.view cimport INT64, MAX_NDIM, View, code_of, dense_view, read_shape
from .array cimport wrap
from .graph cimport CAST, EMPTY, GATHER, IOTA, MAX_INDICES, SCAN, Node, new_node
from .ranges cimport lies_within
from .record cimport converted, defer


def iota(int64_t count, Runtime backend not None):
    """Return 0, 1, ..., `count` - 1 as int64."""
    return wrap(defer(backend, new_node(IOTA, CAST, INT64, 0, None, None, None), INT64, 1, &count))


def undefined(shape, dtype, Runtime backend not None):
    """Return a new array that the caller will fill by assignments, which may then fuse."""
    cdef int64_t[MAX_NDIM] extents
    cdef int code = code_of(dtype), ndim = read_shape(shape, extents)
    cdef Node node = new_node(EMPTY, CAST, code, 0, None, None, None)
    return wrap(defer(backend, node, code, ndim, extents))


def gather_later(View source not None, indices, indexed):
    """Record a gather, or return None unless its indices are known to be in range.

    `source` has the result's shape, and shows what indices of 0 would give. The `indices` broadcast
    to it. Each has an extent and a stride in `indexed`, by which it moves the read of `source`.
    """
    cdef Runtime runtime = runtime_of(source)
    cdef Node node = new_node(GATHER, CAST, source.code, 1 + len(indices), source, None, None)
    if not runtime.fuses or len(indices) > MAX_INDICES or source.size == 0:
        return None
    for at, (index, (extent, stride)) in enumerate(zip(indices, indexed)):
        if not lies_within(<View?>index, -extent, extent - 1):
            return None
        node.indexed[2 * at], node.indexed[2 * at + 1] = extent, stride
    node.b, node.c = (*indices, None)[:2]
    return wrap(defer(runtime, node, source.code, source.ndim, source.extents))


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
