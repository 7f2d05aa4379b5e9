"""NumPy's array, over the views and the pending work of the core.

Operators and basic indexing are here. Whatever needs Python is in `_methods`.
"""

cimport cython
from cpython.object cimport PyTypeObject
from cpython.type cimport PyType_Modified

from .._core.array cimport BaseArray, item, to_host, wrap
from .._core.elementwise cimport assign_view
from .._core.indexing cimport LENIENT, select
from .._core.record cimport converted
from .._runtime.view cimport FLOAT32, SHOWN, View, is_complex
from ._loops cimport Loops, operand_of, to_read

from types import GenericAlias

import numpy as np

cdef object methods = None
cdef bint wrapping = False
cdef type NumpyInteger = np.integer

cdef Loops ABSOLUTE = Loops("absolute")
cdef Loops NEGATIVE = Loops("negative")
cdef Loops POSITIVE = Loops("positive")
cdef Loops INVERT = Loops("invert")
cdef Loops EQUAL = Loops("equal")
cdef Loops NOT_EQUAL = Loops("not_equal")
cdef Loops LESS = Loops("less")
cdef Loops LESS_EQUAL = Loops("less_equal")
cdef Loops GREATER = Loops("greater")
cdef Loops GREATER_EQUAL = Loops("greater_equal")
cdef Loops ADD = Loops("add")
cdef Loops SUBTRACT = Loops("subtract")
cdef Loops MULTIPLY = Loops("multiply")
cdef Loops DIVIDE = Loops("divide")
cdef Loops FLOOR_DIVIDE = Loops("floor_divide")
cdef Loops REMAINDER = Loops("remainder")
cdef Loops BITWISE_AND = Loops("bitwise_and")
cdef Loops BITWISE_OR = Loops("bitwise_or")
cdef Loops BITWISE_XOR = Loops("bitwise_xor")
cdef Loops LEFT_SHIFT = Loops("left_shift")
cdef Loops RIGHT_SHIFT = Loops("right_shift")
cdef Loops POWER = Loops("power")
cdef Loops RECIPROCAL = Loops("reciprocal")
cdef Loops SQRT = Loops("sqrt")
cdef Loops SQUARE = Loops("square")


cdef ndarray show(View view):
    """Return an array that shows `view`."""
    global wrapping
    if view.role != SHOWN:
        view = view.copy(SHOWN)
    wrapping = True
    cdef ndarray x = ndarray.__new__(ndarray)
    x.view = view
    return x


cdef ndarray show_result(View view):
    """Return the result of a computation. Without axes, it stands for a scalar."""
    cdef ndarray x = show(view)
    x.is_scalar = view.ndim == 0
    return x


cdef inline object operate(Loops loops, object a, object b):
    cdef View view = loops.apply(a, b)
    if view is not None:
        return show_result(view)
    return methods.operate(loops.name, *(a, b)[:loops.arity])


cdef inline object update(Loops loops, ndarray x, object other):
    if x.is_scalar:
        return operate(loops, x, other)
    return x if loops.update(x, other) else methods.operate(loops.name, x, other, out=x)


cdef object power(ndarray x, object exponent):
    """Return `x ** exponent`, by a simpler op where NumPy's operator uses one."""
    cdef bint is_inexact = x.view.code >= FLOAT32
    if type(exponent) is int and exponent == 2:
        return operate(SQUARE, x, None)
    if is_inexact and type(exponent) is int and exponent == -1:
        return operate(RECIPROCAL, x, None)
    if is_inexact and type(exponent) is float and exponent == 0.5:
        return operate(SQRT, x, None)
    return operate(POWER, x, exponent)


cdef inline BaseArray as_real(ndarray x):
    """Return `x`, or with NumPy's warning the real part of a complex scalar."""
    if x.is_scalar and is_complex(x.view.code):
        return methods.asarray(x, x.real.dtype)
    return x


cdef inline tuple as_parts(object key):
    return <tuple>key if type(key) is tuple else tuple(key) if isinstance(key, tuple) else (key,)


cdef inline bint is_basic(tuple key) noexcept:
    for part in key:
        if type(part) is not int and type(part) is not slice and part is not None:
            if part is not Ellipsis and not isinstance(part, NumpyInteger):
                return False
    return True


cdef inline bint is_assignable(object value, View target) noexcept:
    """Whether the core can write `value` into `target` as it is."""
    if type(value) is ndarray:
        if is_complex((<ndarray>value).view.code) and not is_complex(target.code):
            return False
        return (<ndarray>value).view.ndim <= target.ndim
    return type(value) is float or type(value) is int or type(value) is bool


@cython.final
@cython.no_gc
cdef class ndarray(BaseArray):
    """An array with NumPy's interface. Calling the class does what `empty` does."""

    __array_priority__ = 101.0

    def __cinit__(self, shape=None, dtype=None, *, order=None):
        global wrapping
        if not wrapping:
            self.view = (<ndarray>methods.empty(shape, dtype, order)).view
        wrapping = False

    cdef BaseArray showing(self, View view):
        return show(view)

    @property
    def shape(self):
        """The extent of each axis."""
        return self.view.shape

    @shape.setter
    def shape(self, shape):
        self.view = (<ndarray>self.reshape(shape, copy=False)).view

    @property
    def T(self):
        """A view with the axes in reverse order."""
        return show(self.view.permute(range(self.view.ndim - 1, -1, -1)))

    @property
    def itemsize(self):
        """The bytes of one element."""
        return self.view.itemsize

    @property
    def nbytes(self):
        """The bytes of all the elements."""
        return self.view.size * self.view.itemsize

    @property
    def strides(self):
        """The bytes from one element to the next along each axis."""
        return tuple([self.view.steps[axis] * self.view.itemsize for axis in range(self.view.ndim)])

    def __len__(self):
        if self.view.ndim == 0:
            raise TypeError("len() of unsized object")
        return self.view.extents[0]

    def __getitem__(self, key):
        cdef tuple parts = as_parts(key)
        if not is_basic(parts):
            return methods.get_indexed(self, parts)
        cdef View view = select(self.view, parts, LENIENT)
        if view.ndim == 0 and len(parts) == self.view.ndim:
            return show_result(converted(to_read(view), view.code))
        return show(view)

    def __setitem__(self, key, value):
        cdef tuple parts = as_parts(key)
        if not is_basic(parts):
            methods.set_indexed(self, parts, value)
            return
        cdef View target = select(self.view, parts, LENIENT)
        if not is_assignable(value, target):
            value = methods.assignable(value, show(target))
        assign_view(target, operand_of(value))

    def __iter__(self):
        if self.view.ndim == 0:
            raise TypeError("iteration over a 0-d array")
        return map(self.__getitem__, range(self.view.extents[0]))

    def __contains__(self, value):
        return bool(methods.asarray(self == value).any())

    def __bool__(self):
        if self.view.size != 1:
            raise ValueError(
                f"The truth value of an array with {self.view.size} elements is ambiguous. "
                "Use a.any() or a.all()"
            )
        return bool(item(show(self.view.reshaped(0, NULL)) if self.view.ndim else self, "bool"))

    def __int__(self):
        return int(item(as_real(self), "int"))

    def __float__(self):
        return float(item(as_real(self), "float"))

    def __hash__(self):
        if not self.is_scalar:
            raise TypeError("unhashable type: 'gpkit_xp.numpy.ndarray'")
        return hash(item(self, "hash"))

    def __copy__(self):
        cdef ndarray x = show(converted(self.view, self.view.code))
        x.is_scalar = self.is_scalar
        return x

    def __abs__(self):
        return operate(ABSOLUTE, self, None)

    def __neg__(self):
        return operate(NEGATIVE, self, None)

    def __pos__(self):
        return operate(POSITIVE, self, None)

    def __invert__(self):
        return operate(INVERT, self, None)

    def __eq__(self, other):
        return operate(EQUAL, self, other)

    def __ne__(self, other):
        return operate(NOT_EQUAL, self, other)

    def __lt__(self, other):
        return operate(LESS, self, other)

    def __le__(self, other):
        return operate(LESS_EQUAL, self, other)

    def __gt__(self, other):
        return operate(GREATER, self, other)

    def __ge__(self, other):
        return operate(GREATER_EQUAL, self, other)

    def __add__(self, other):
        return operate(ADD, self, other)

    def __radd__(self, other):
        return operate(ADD, other, self)

    def __iadd__(self, other):
        return update(ADD, self, other)

    def __sub__(self, other):
        return operate(SUBTRACT, self, other)

    def __rsub__(self, other):
        return operate(SUBTRACT, other, self)

    def __isub__(self, other):
        return update(SUBTRACT, self, other)

    def __mul__(self, other):
        return operate(MULTIPLY, self, other)

    def __rmul__(self, other):
        return operate(MULTIPLY, other, self)

    def __imul__(self, other):
        return update(MULTIPLY, self, other)

    def __truediv__(self, other):
        return operate(DIVIDE, self, other)

    def __rtruediv__(self, other):
        return operate(DIVIDE, other, self)

    def __itruediv__(self, other):
        return update(DIVIDE, self, other)

    def __floordiv__(self, other):
        return operate(FLOOR_DIVIDE, self, other)

    def __rfloordiv__(self, other):
        return operate(FLOOR_DIVIDE, other, self)

    def __ifloordiv__(self, other):
        return update(FLOOR_DIVIDE, self, other)

    def __mod__(self, other):
        return operate(REMAINDER, self, other)

    def __rmod__(self, other):
        return operate(REMAINDER, other, self)

    def __imod__(self, other):
        return update(REMAINDER, self, other)

    def __and__(self, other):
        return operate(BITWISE_AND, self, other)

    def __rand__(self, other):
        return operate(BITWISE_AND, other, self)

    def __iand__(self, other):
        return update(BITWISE_AND, self, other)

    def __or__(self, other):
        return operate(BITWISE_OR, self, other)

    def __ror__(self, other):
        return operate(BITWISE_OR, other, self)

    def __ior__(self, other):
        return update(BITWISE_OR, self, other)

    def __xor__(self, other):
        return operate(BITWISE_XOR, self, other)

    def __rxor__(self, other):
        return operate(BITWISE_XOR, other, self)

    def __ixor__(self, other):
        return update(BITWISE_XOR, self, other)

    def __lshift__(self, other):
        return operate(LEFT_SHIFT, self, other)

    def __rlshift__(self, other):
        return operate(LEFT_SHIFT, other, self)

    def __ilshift__(self, other):
        return update(LEFT_SHIFT, self, other)

    def __rshift__(self, other):
        return operate(RIGHT_SHIFT, self, other)

    def __rrshift__(self, other):
        return operate(RIGHT_SHIFT, other, self)

    def __irshift__(self, other):
        return update(RIGHT_SHIFT, self, other)

    def __pow__(self, other, modulus):
        return power(self, other) if modulus is None else NotImplemented

    def __rpow__(self, other, modulus):
        return operate(POWER, other, self) if modulus is None else NotImplemented

    def __ipow__(self, other):
        return update(POWER, self, other)

    def __divmod__(self, other):
        return methods.operate("divmod", self, other)

    def __rdivmod__(self, other):
        return methods.operate("divmod", other, self)

    def __matmul__(self, other):
        return methods.multiply_matrices(self, other)

    def __rmatmul__(self, other):
        return methods.multiply_matrices(other, self)

    def __imatmul__(self, other):
        return methods.multiply_matrices(self, other, self)

    def __array__(self, dtype=None, copy=None):
        """Return the values as a NumPy array. Only on `cpu` can it share their memory."""
        return to_host(self, dtype, copy)

    def __repr__(self):
        return methods.describe(self)

    def __str__(self):
        return methods.as_text(self)

    def __format__(self, str spec):
        return format(item(self, "format"), spec) if spec else str(self)

    @classmethod
    def __class_getitem__(cls, parameters):
        return GenericAlias(cls, parameters)


(<PyTypeObject *>ndarray).tp_name = b"gpkit_xp.numpy.ndarray"


def set_methods(delegates, dict attributes):
    """Give `ndarray` the functions that its operators call, and more `attributes`."""
    global methods
    methods = delegates
    (<dict>(<PyTypeObject *>ndarray).tp_dict).update(attributes)
    PyType_Modified(ndarray)


def from_view(View view not None):
    """Return an `ndarray` that shows `view`."""
    return show(view)


def from_strict(BaseArray x not None):
    """Return an `ndarray` over the same memory as `x`."""
    return show(x.view)


def as_result(BaseArray x not None):
    """Do what `from_strict` does, where NumPy gives a scalar in place of a 0-D array."""
    return show_result(x.view)


def to_strict(a):
    """Return anything that `asarray` takes as a strict array. It shares the memory of an array."""
    return wrap((<BaseArray>(a if isinstance(a, BaseArray) else methods.asarray(a))).view)


def is_scalar(x):
    """Whether `x` is a 0-D array in the place of one of NumPy's scalars."""
    return type(x) is ndarray and (<ndarray>x).is_scalar


def select_view(BaseArray x not None, tuple key):
    """Return what a basic index selects, as a strict array: a view, even of one element."""
    return wrap(select(x.view, key, LENIENT))


def forbid_writing(ndarray x not None):
    """Make `x` read-only. Other views of its memory stay as they are."""
    x.view = x.view.strided(x.view.shape, x.view.strides, readonly=True)


def to_operand(a):
    """Do what `to_strict` does, for an array that is only read, and at once."""
    return wrap(to_read((<BaseArray>(a if isinstance(a, BaseArray) else methods.asarray(a))).view))
