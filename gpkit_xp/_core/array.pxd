cimport cython

from .._runtime.view cimport View


@cython.final
@cython.no_gc
cdef class Array:
    cdef View view
    cdef object __weakref__


cpdef Array wrap(View view)
cdef View view_of(object name, object x)
