"""Argument checks that several chapters share. `name` is always the public function's."""

from cpython.number cimport PyIndex_Check, PyNumber_Index
from libc.stdint cimport INT64_MAX, int64_t, uint32_t, uint64_t

from .._runtime.runtime cimport Runtime, runtime_of
from .._runtime.view cimport COMPLEX128, FLOAT64, MAX_NDIM, View, code_of, dtype_of
from .array cimport Array, BaseArray
from .elementwise cimport require_same_device

import numpy as np

from .._spec import dtypes
from .._spec.errors import allow_extra
from .._spec.shapes import normalize_axis


cdef View checked_view(object name, object x, object category=None, object argument="x"):
    """Return the view of `x`, if it is one of our arrays with a dtype in `category`."""
    if type(x) is not Array:
        raise TypeError(
            f"{name}: {argument} must be a gpkit_xp array, got {type(x).__name__}; "
            "convert it with xp.asarray"
        )
    cdef View view = (<Array>x).view
    if category is not None and not <uint32_t>category.mask >> view.code & 1:
        dtypes.require_category(name, view.dtype, category, argument)
    return view


def require_array(name, x, category=None, argument="x"):
    """Raise unless `x` is one of our arrays, with a dtype in `category` if one is given."""
    checked_view(name, x, category, argument)


cdef int checked_code(object name, object dtype, Runtime backend) except -1:
    """Return the code of what `require_dtype` does."""
    cdef int code
    try:
        code = code_of(dtype)
    except TypeError:
        raise TypeError(
            f"{name}: dtype must be a dtype object such as xp.float32, got {dtype!r}"
        ) from None
    if (code == FLOAT64 or code == COMPLEX128) and backend is not None and not backend.has_float64:
        raise TypeError(
            f"{name}: {backend.device} has no {dtype_of(code)}; use single precision there"
        )
    return code


def require_dtype(name, dtype, Runtime backend=None):
    """Return `dtype` if it is one of our dtype objects and `backend`, if given, supports it."""
    return dtype_of(checked_code(name, dtype, backend))


cpdef object require_int(object name, object value, object argument):
    """Return `value` as an int, if it is an integer and not a bool."""
    if type(value) is int:
        return value
    if type(value) is not bool and PyIndex_Check(value):
        refuse_masked(name, value)
        try:
            return PyNumber_Index(value)
        except TypeError:
            pass  # an array that is not a 0-d integer
    raise TypeError(f"{name}: {argument} must be an integer, got {value!r}")


def common_backend(name, BaseArray first not None, *others):
    """Return the backend of the arrays, which must all be on one device."""
    for x in others:
        require_same_device(name, first.view, (<BaseArray?>x).view)
    return runtime_of(first.view)


cpdef object as_tuple(object name, object value, object argument):
    """Return a list as a tuple, which is one of the extras, and anything else as it is."""
    if isinstance(value, list):
        allow_extra(TypeError, name, f"a list as {argument}", "pass a tuple")
        return tuple(value)
    return value


cdef bint is_tuple_of_ints(object value) noexcept:
    if type(value) is not tuple:
        return False
    for entry in <tuple>value:
        if type(entry) is not int:
            return False
    return True


cpdef tuple require_ints(object name, object value, object argument):
    """Return `value` if it is a tuple of integers."""
    if is_tuple_of_ints(value):
        return <tuple>value
    value = as_tuple(name, value, argument)
    if not isinstance(value, tuple):
        raise TypeError(f"{name}: {argument} must be a tuple of integers, got {value!r}")
    return tuple([require_int(name, one, f"each entry of {argument}") for one in value])


cdef int checked_shape(object name, object shape, int itemsize, int64_t *extents) except -1:
    """Copy what `require_shape` returns to `extents`, and return its length."""
    cdef tuple given = require_ints(name, shape, "shape")
    cdef Py_ssize_t axis, ndim = len(given)
    if ndim > MAX_NDIM:
        raise ValueError(f"{name}: an array has at most {MAX_NDIM} axes, got {ndim}")
    nbytes = <object>itemsize  # a Python int, which cannot overflow
    for extent in given:
        if extent < 0:
            raise ValueError(f"{name}: a size must not be negative, got shape {given}")
        nbytes *= extent or 1
    if nbytes > INT64_MAX:
        raise ValueError(f"{name}: an array of shape {given} would take 2**63 bytes or more")
    for axis in range(ndim):
        extents[axis] = given[axis]
    return ndim


def require_shape(name, shape, int itemsize=1):
    """Return `shape` if an array whose elements take `itemsize` bytes can have it."""
    cdef int64_t[MAX_NDIM] extents
    shape = require_ints(name, shape, "shape")
    checked_shape(name, shape, itemsize, extents)
    return shape


cdef int checked_axis(object name, object axis, int ndim) except -1:
    """Do what `normalize_axis` does, with no call of Python for a plain axis in range."""
    if type(axis) is int and -ndim <= axis < ndim:
        return <int>axis + ndim if <int>axis < 0 else <int>axis
    return normalize_axis(name, axis, ndim)


cdef int checked_axes(object name, object axis, int ndim, int *axes) except -1:
    """Copy what `normalize_axes` returns to `axes`, and return its length."""
    cdef uint64_t seen = 0
    cdef int count = 0, at
    if axis is None:
        for at in range(ndim):
            axes[at] = at
        return ndim
    for one in axis if isinstance(axis, tuple) else (axis,):
        at = checked_axis(name, one, ndim)
        if seen >> at & 1:
            raise ValueError(f"{name}: an axis is repeated in {axis}")
        seen |= 1ULL << at
        axes[count] = at
        count += 1
    return count


def require_axes(name, axis, int ndim):
    """Return what `normalize_axes` does."""
    cdef int[MAX_NDIM] axes
    cdef int count = checked_axes(name, axis, ndim, axes)
    return tuple([one for one in axes[:count]])


def refuse_complex_to_real(name, source, target):
    """Raise if converting `source` to `target` would drop an imaginary part."""
    if source.kind == "c" and target.kind not in "cb":
        raise TypeError(
            f"{name}: converting {source} to {target} would drop the imaginary part; "
            "choose a part with xp.real or xp.imag first"
        )


def refuse_masked(name, value):
    """Raise if `value` is a NumPy array with masked elements, whose memory holds stand-ins."""
    is_subclass = type(value) is not np.ndarray and isinstance(value, np.ndarray)
    if is_subclass and np.any(getattr(value, "mask", False)):
        raise ValueError(
            f"{name}: masked elements have no value; replace them with numpy.ma.filled(a, value)"
        )
