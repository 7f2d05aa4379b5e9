from .._runtime.runtime cimport Runtime

cdef enum:
    WINDOW = 384  # pending calls, at most


cdef int cut_window(Runtime runtime) except -1
