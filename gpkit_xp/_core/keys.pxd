cimport cython
from libc.stdint cimport int64_t, uint64_t

from .._runtime.memory cimport Buffer
from .._runtime.runtime cimport Runtime


@cython.final
@cython.no_gc
cdef class Selection:
    cdef list buffers  # of the graph's values: the stored ones, then the pending ones in order
    cdef int stored  # how many of them are stored
    cdef list scalars
    cdef bytes key
    cdef int64_t points  # the most that one op runs over
    cdef bint is_one_call  # a kernel for one call can run it
    cdef uint64_t epoch  # of the runtime, while all this holds


cdef Selection select_work(Runtime runtime, list targets)
