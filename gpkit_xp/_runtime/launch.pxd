from libc.stdint cimport int64_t

from .runtime cimport Queue, Runtime
from .view cimport View

cdef enum:
    MAX_ARGUMENTS = 256


cdef struct Geometry:
    unsigned int grid[3]
    unsigned int block[3]
    unsigned int shared


# An array, as a `Block` (or NULL) and an offset into it; or, if `data` is set, those bytes.
cdef struct Argument:
    void *block
    int64_t offset
    const void *data
    size_t nbytes


cdef Argument array_argument(View view) except *


cdef class Kernel:
    cdef readonly Runtime backend
    cdef readonly str name

    cdef int launch(self, Geometry *shape, Argument *args, int count, Queue queue) except -1
