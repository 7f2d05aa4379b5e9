cimport cython

from .._core.array cimport BaseArray
from .._runtime.view cimport View


@cython.final
@cython.no_gc
cdef class ndarray(BaseArray):
    cdef bint is_scalar  # NumPy would have given a scalar, which no operator changes in place


cdef ndarray show(View view)
cdef ndarray show_result(View view)
