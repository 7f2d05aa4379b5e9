"""`reshape`, which is called often enough to live in the core."""

from cpython.number cimport PyIndex_Check
from libc.stdint cimport INT64_MAX, int64_t

from .._runtime.view cimport MAX_NDIM, View, read_shape
from .array cimport view_of, wrap
from .record cimport converted

from .._spec.errors import allow_extra


cdef int resolve_shape(View view, object shape, int64_t *extents) except -1:
    """Copy `shape` to `extents` with its -1 worked out, and return its length."""
    cdef int ndim, axis, unknown = -1
    cdef int64_t known = 1
    cdef bint fits = True, empty = False
    if isinstance(shape, list):
        allow_extra(TypeError, "reshape", "a list as a shape", "pass a tuple")
    elif not isinstance(shape, tuple):
        raise TypeError(f"reshape: shape must be a tuple of integers, got {shape!r}")
    for extent in shape:
        if type(extent) is not int and (type(extent) is bool or not PyIndex_Check(extent)):
            raise TypeError(f"reshape: shape must be a tuple of integers, got {shape!r}")
    ndim = read_shape(shape, extents)
    for axis in range(ndim):
        if extents[axis] == -1 and unknown < 0:
            unknown = axis
        elif extents[axis] == 0:
            empty = True
        elif extents[axis] < 0:
            fits = False
        elif (known | extents[axis]) >> 31 and extents[axis] > INT64_MAX // known:
            fits = False
        else:
            known *= extents[axis]
    if unknown >= 0:
        extents[unknown] = view.size // known
        fits &= not empty and view.size % known == 0
    else:
        fits &= view.size == (0 if empty else known)
    if not fits:
        raise ValueError(f"reshape: an array of shape {view.shape} cannot take shape {shape}")
    return ndim


def reshape(x: Array, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Array:
    """Return the elements of `x`, in row-major order, with a new shape. One size may be -1.

    The result is a view where the strides allow it. `copy=True` always copies, and `copy=False`
    raises `ValueError` rather than copy.

    >>> xp.reshape(xp.arange(6), (-1, 2)).shape
    (3, 2)
    """
    cdef View view = view_of("reshape", x), result = None
    cdef int64_t[MAX_NDIM] extents
    cdef int ndim = resolve_shape(view, shape, extents)
    if copy is None or not copy:
        result = view.reshaped(ndim, extents)
    if result is None:
        if copy is not None and not copy:
            raise ValueError(
                f"reshape: this view of shape {view.shape} cannot take shape {shape} without a "
                "copy; pass copy=None"
            )
        view = converted(view, view.code)
        result = view.reshaped(ndim, extents)
    return wrap(result)
