"""The quick way through a ufunc: one op, on arrays and scalars, promoted as NumPy would."""

cimport cython
from libc.string cimport memset

from .._core.array cimport BaseArray
from .._core.elementwise cimport apply_as, apply_in_place
from .._runtime.runtime cimport runtime_of
from .._runtime.view cimport (
    BOOL,
    COMPLEX64,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    View,
    code_of,
    dtype_of,
)

import numpy as np

from .._spec import dtypes, ops
from ._promotion import quick_dtype, row_of

cdef enum:
    SLOW = -1  # in place of a type or a code: one op will not do
    NOT_ASKED = -2

cdef int REAL = ops.OP["real"], IMAG = ops.OP["imag"]
cdef tuple WEAK_TYPES = (int, float, complex)
cdef dict SCALAR_CODES = {
    dtype.type: dtypes.code_of(dtype) for dtype in (*dtypes.STANDARD, dtypes.float16)
}
cdef type NumpyScalar = np.generic


cdef View to_read(View view):
    """Return `view`, or if it shows one part of complex numbers, that part as the result of an op.

    Reading memory as another dtype would end the chain of work that gives it.
    """
    cdef int whole = view.buffer.code, axis
    cdef int part = FLOAT32 if whole == COMPLEX64 else FLOAT64 if whole == COMPLEX128 else SLOW
    if view.code != part or view.buffer.shared or view.buffer.nbytes % (2 * view.itemsize):
        return view
    cdef View numbers = view.derive(view.ndim)
    numbers.code, numbers.itemsize = whole, 2 * view.itemsize
    numbers.offset -= view.offset % numbers.itemsize
    for axis in range(view.ndim):
        if view.steps[axis] % 2 and view.extents[axis] > 1:
            return view
        numbers.extents[axis], numbers.steps[axis] = view.extents[axis], view.steps[axis] // 2
    numbers.settle()
    return apply_as(REAL if numbers.offset == view.offset else IMAG, whole, numbers, None, None)


cdef inline int type_of(object x) except -2:
    if isinstance(x, BaseArray):
        return (<BaseArray>x).view.code
    if type(x) is float:
        return WEAK_FLOAT
    if type(x) is int:
        return WEAK_INT
    if type(x) is bool:
        return BOOL
    return WEAK_COMPLEX if type(x) is complex else SCALAR_CODES.get(type(x), SLOW)


cdef object operand_of(object x):
    """Return an array as a view, and a scalar as Python's."""
    if isinstance(x, BaseArray):
        return to_read((<BaseArray>x).view)
    return x.item() if type(x) is not float and isinstance(x, NumpyScalar) else x


cdef object python_type(int kind):
    return dtype_of(kind) if kind < WEAK_INT else WEAK_TYPES[kind - WEAK_INT]


@cython.final
cdef class Loops:
    """For `where` or the ufunc `name`, the dtype to compute in for each pair of operand types."""

    def __cinit__(self, str name):
        self.name, self.row = name, row_of(name)
        row = ops.TABLE[self.row]
        self.arity = row.arity - row.has_condition
        memset(self.codes, NOT_ASKED, sizeof(self.codes))

    cdef int code_for(self, object a, object b) except -2:
        """Return the dtype to compute in, or SLOW. An op of one operand gets it twice."""
        cdef int first = type_of(a), second = type_of(b)
        array = a if isinstance(a, BaseArray) else b
        if first == SLOW or second == SLOW or not isinstance(array, BaseArray):
            return SLOW
        cdef int code = self.codes[first][second]
        if code == NOT_ASKED:
            dtype = quick_dtype(self.name, *(python_type(first), python_type(second))[:self.arity])
            code = self.codes[first][second] = SLOW if dtype is None else code_of(dtype)
        if runtime_of((<BaseArray>array).view).has_float64:
            return code
        return FLOAT32 if code == FLOAT64 else COMPLEX64 if code == COMPLEX128 else code

    cdef View apply(self, object a, object b):
        """Return the result of the op, or None if the call has to go the slow way."""
        cdef int code = self.code_for(a, a if self.arity == 1 else b)
        if code == SLOW:
            return None
        try:
            return apply_as(self.row, code, operand_of(a), operand_of(b), None)
        except OverflowError:  # a comparison takes any Python integer
            return None

    cdef View select(self, View condition, object a, object b):
        """Do what `apply` does, for `where`."""
        cdef int code = self.code_for(a, b)
        if code == SLOW or condition.code != BOOL:
            return None
        return apply_as(self.row, code, condition, operand_of(a), operand_of(b))

    cdef bint update(self, BaseArray target, object other) except -1:
        """Apply the op in place, or return False if the call has to go the slow way."""
        cdef int code = self.code_for(target, other)
        if code != target.view.code:
            return False
        apply_in_place(self.row, target.view, operand_of(other), code)
        return True
