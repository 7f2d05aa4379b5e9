from cpython.object cimport PyObject

from .runtime cimport Queue, Runtime

cdef enum:
    MAX_ARGUMENTS = 160


cdef struct Geometry:
    unsigned int grid[3]
    unsigned int block[3]
    unsigned int shared


cdef class Kernel:
    cdef readonly Runtime backend
    cdef readonly str name

    cdef int launch(self, Geometry *shape, PyObject **args, int count, Queue queue) except -1
