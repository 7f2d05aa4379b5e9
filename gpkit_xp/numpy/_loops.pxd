cimport cython

from .._core.array cimport BaseArray
from .._runtime.view cimport CODES, View

# The type of an operand is the code of its dtype, or one of these for a Python number.
cdef enum:
    WEAK_INT = CODES
    WEAK_FLOAT, WEAK_COMPLEX
    TYPES


@cython.final
cdef class Loops:
    cdef readonly str name
    cdef int row, arity
    cdef signed char codes[TYPES][TYPES]

    cdef int code_for(self, object a, object b) except -2
    cdef View apply(self, object a, object b)
    cdef View select(self, View condition, object a, object b)
    cdef bint update(self, BaseArray target, object other) except -1


cdef View to_read(View view)
cdef object operand_of(object x)
