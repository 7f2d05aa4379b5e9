from .._runtime.runtime cimport Runtime


cdef int scalar_code(type kind, Runtime backend) except -1
