cimport cython

from .._runtime.view cimport View


@cython.no_gc
cdef class BaseArray:
    cdef View view
    cdef object __weakref__

    cdef BaseArray showing(self, View view)


@cython.final
@cython.no_gc
cdef class Array(BaseArray):
    pass


cpdef Array wrap(View view)
cdef View view_of(object name, object x)
cdef View stored(View view)
cdef object item(BaseArray x, str name)
cdef object to_host(BaseArray x, object dtype, object copy)
