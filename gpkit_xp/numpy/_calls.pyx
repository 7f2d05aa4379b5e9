"""The start of a call of a ufunc, a reduction or `where`. In the usual cases it runs no Python."""

from .._core.array cimport BaseArray
from .._core.elementwise cimport apply_as, assign_view
from .._runtime.view cimport View, code_of
from ._loops cimport Loops, operand_of
from ._ndarray cimport ndarray, show, show_result

import functools
import inspect

import numpy as np

cdef Loops WHERE = Loops("where")
cdef tuple PLAIN = (BaseArray, np.ndarray, int, float, list, tuple)


cdef class QuickCall:
    """The base of `ufunc`, whose `_call` and `_store` do all that this cannot."""

    cdef Loops loops  # None unless the ufunc is a row of the op table

    def __init__(self, name):
        self.loops = None if name is None else Loops(name)

    def __call__(self, *args, **options):
        cdef View view = None
        cdef int count = len(args), arity = 0 if self.loops is None else self.loops.arity
        out = args[arity] if count == arity + 1 else options.get("out") if options else None
        if arity and count >= arity and count + len(options) == arity + (type(out) is ndarray):
            view = self.loops.apply(args[0], args[1] if arity == 2 else None)
        if view is None:
            return self._call(*args, **options)
        if out is None:
            return show_result(view)
        cdef View target = (<ndarray>out).view
        if target.code != view.code or not target.same_shape(view):
            return self._store(show(view), out)
        assign_view(target, view)
        return out

    def _apply_row(self, a, b=None):
        """Return the result if one op gives it for these arrays and scalars, or else None."""
        cdef View view = None if self.loops is None else self.loops.apply(a, b)
        return None if view is None else show_result(view)


def compute(unsigned char row, dtype, a, b=None, c=None):
    """Apply an op to arrays and Python scalars, which it first converts to `dtype`."""
    return show_result(apply_as(row, code_of(dtype), operand_of(a), operand_of(b), operand_of(c)))


def quick_where(condition, x, y):
    """Return `where(condition, x, y)`, or None if the operands have to be converted first."""
    if not isinstance(condition, BaseArray):
        return None
    cdef View view = WHERE.select((<BaseArray>condition).view, x, y)
    return None if view is None else show(view)


cpdef bint has_own_ufuncs(object x) except -1:
    """Whether `x` is a wrapper, such as a pandas column, that applies NumPy's ufuncs itself."""
    if isinstance(x, PLAIN):
        return False
    return hasattr(type(x), "__array_ufunc__") and not hasattr(type(x), "__cuda_array_interface__")


def left_to_wrappers(function):
    """Decorate a function whose namesake in NumPy calls the method of such a wrapper.

    That method keeps the labels, and may skip missing values.
    """
    dispatching = getattr(np, function.__name__)
    plain = inspect.unwrap(dispatching)  # an operand of ours would send the other one back here

    @functools.wraps(function)
    def call(*args, **options):
        if not args or type(args[0]) is ndarray or not has_own_ufuncs(args[0]):
            return function(*args, **options)
        return (dispatching if hasattr(args[0], "__array_function__") else plain)(*args, **options)

    return call
