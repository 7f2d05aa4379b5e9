from libc.stdint cimport int64_t

from .._runtime.runtime cimport Runtime
from .._runtime.view cimport View


cdef View checked_view(object name, object x, object category=*, object argument=*)
cdef int checked_code(object name, object dtype, Runtime backend) except -1
cdef int checked_shape(object name, object shape, int itemsize, int64_t *extents) except -1
cdef int checked_axis(object name, object axis, int ndim) except -1
cdef int checked_axes(object name, object axis, int ndim, int *axes) except -1
cpdef object require_int(object name, object value, object argument)
cpdef object as_tuple(object name, object value, object argument)
cpdef tuple require_ints(object name, object value, object argument)
