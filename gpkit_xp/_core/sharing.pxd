from .._runtime.memory cimport Buffer


cdef int note_use(Buffer buffer) except -1
cdef int share(Buffer buffer, str reason) except -1
