cimport cython
from libc.stdint cimport int64_t, uint64_t

from .._runtime.memory cimport Buffer
from .._runtime.runtime cimport Runtime
from .._runtime.view cimport View, elements_in


@cython.final
@cython.no_gc
cdef class Selection:
    cdef list buffers  # of the graph's values: the stored ones, then the pending ones in order
    cdef int stored  # how many of them are stored
    cdef list scalars
    cdef bytes key
    cdef int64_t points  # that its ops run over, together
    cdef bint is_one_call  # a kernel for one call can run it
    cdef bint must_fit  # as a whole, or not start
    cdef bint spares_room  # for the pending work outside it
    cdef uint64_t epoch  # of the runtime, while all this holds


cdef Selection select_work(Runtime runtime, list targets)
cdef bint escapes(Buffer buffer, uint64_t visit) noexcept


cdef inline int64_t start_of(View view) noexcept:
    """Return the position of an operand's first element, from the origin of its buffer."""
    return elements_in(view.offset - view.buffer.origin, view.itemsize)


cdef inline bint is_dense(View view, View frame) noexcept:
    """Whether each point of `frame` reads the element at its own position."""
    return view.offset == view.buffer.origin and view.is_contiguous and view.size == frame.size
