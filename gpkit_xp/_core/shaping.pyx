"""The manipulation functions that return views. Those that copy are in `joining`."""

from cpython.number cimport PyIndex_Check
from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from .._runtime.view cimport MAX_NDIM, View, read_shape
from .array cimport view_of, wrap
from .axes cimport at_position, broadcast, common_shape, copy_axis, permuted
from .checks cimport as_tuple, checked_axes, checked_axis, checked_shape, checked_view, require_ints
from .elementwise cimport require_same_device
from .record cimport converted

from .._spec.errors import allow_extra
from .._spec.shapes import broadcast_shapes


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


cdef int given_axes(object name, object axis, int ndim, int *axes) except -1:
    """Do what `checked_axes` does, where None does not stand for all axes."""
    if axis is None:
        raise TypeError(f"{name}: an axis must be an integer or a tuple of integers, got None")
    return checked_axes(name, as_tuple(name, axis, "axes"), ndim, axes)


cdef uint64_t as_bits(const int *axes, int count) noexcept:
    cdef uint64_t bits = 0
    cdef int at
    for at in range(count):
        bits |= 1ULL << axes[at]
    return bits


def broadcast_view(name, x, shape):
    """Return a read-only view of `x` with `shape`, on behalf of function `name`."""
    cdef View view = checked_view(name, x)
    cdef int64_t[MAX_NDIM] extents
    shape = require_ints(name, shape, "shape")
    cdef View result = broadcast(view, checked_shape(name, shape, view.itemsize, extents), extents)
    if result is None:
        raise ValueError(f"{name}: shape {view.shape} does not broadcast to {shape}")
    result.readonly = True
    return wrap(result)


def broadcast_to(x: Array, /, shape: tuple[int, ...]) -> Array:
    """Return a read-only view of `x` that repeats it to fill `shape`."""
    return broadcast_view("broadcast_to", x, shape)


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Return the arrays with one shape. Those that had to grow are read-only views."""
    name = "broadcast_arrays"
    cdef list views = [checked_view(name, x, None, "each argument") for x in arrays]
    cdef int64_t[MAX_NDIM] extents
    for view in views:
        require_same_device(name, <View>views[0], <View>view)
    cdef int axis, ndim = common_shape(views, extents)
    if ndim < 0:
        broadcast_shapes(name, *[view.shape for view in views])
    shape = tuple([extents[axis] for axis in range(ndim)])
    return tuple([x if x.shape == shape else broadcast_view(name, x, shape) for x in arrays])


def expand_dims(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    """Return a view of `x` with new axes of size 1. `axis` gives their places in the result.

    >>> xp.expand_dims(xp.ones((2, 3)), axis=(0, -1)).shape
    (1, 2, 3, 1)
    """
    cdef View view = checked_view("expand_dims", x)
    cdef int[MAX_NDIM] axes
    axis = as_tuple("expand_dims", axis, "axes")
    cdef Py_ssize_t ndim = view.ndim + (len(axis) if isinstance(axis, tuple) else 1)
    if ndim > MAX_NDIM:
        raise ValueError(f"expand_dims: an array has at most {MAX_NDIM} axes, got {ndim}")
    cdef uint64_t added = as_bits(axes, given_axes("expand_dims", axis, ndim, axes))
    cdef int64_t[MAX_NDIM] extents
    cdef int old = 0, new
    for new in range(ndim):
        if added >> new & 1:
            extents[new] = 1
        else:
            extents[new] = view.extents[old]
            old += 1
    return wrap(view.reshaped(ndim, extents))


def flip(x: Array, /, *, axis: int | tuple[int, ...] | None = None) -> Array:
    """Return a view of `x` in reverse order along `axis`; by default, along every axis."""
    cdef View view = checked_view("flip", x), result = view.copy(view.role)
    cdef int[MAX_NDIM] axes
    cdef int one, count = checked_axes("flip", as_tuple("flip", axis, "axes"), view.ndim, axes)
    if view.size:
        for one in axes[:count]:
            result.offset += (view.extents[one] - 1) * view.steps[one] * view.itemsize
            result.steps[one] = -view.steps[one]
    result.settle()
    return wrap(result)


def moveaxis(
    x: Array, source: int | tuple[int, ...], destination: int | tuple[int, ...], /
) -> Array:
    """Return a view of `x` with axes `source` at `destination`; the others keep their order.

    >>> xp.moveaxis(xp.ones((2, 3, 4)), 0, -1).shape
    (3, 4, 2)
    """
    cdef View view = checked_view("moveaxis", x)
    cdef int[MAX_NDIM] sources, places, order
    cdef int at, old = 0, count = given_axes("moveaxis", source, view.ndim, sources)
    if given_axes("moveaxis", destination, view.ndim, places) != count:
        raise ValueError(
            "moveaxis: source and destination must name equally many axes, "
            f"got {source} and {destination}"
        )
    cdef uint64_t moved = as_bits(sources, count), taken = as_bits(places, count)
    for at in range(count):
        order[places[at]] = sources[at]
    for at in range(view.ndim):
        if not taken >> at & 1:
            while moved >> old & 1:
                old += 1
            order[at] = old
            old += 1
    return wrap(permuted(view, order))


def permute_dims(x: Array, /, axes: tuple[int, ...]) -> Array:
    """Return a view of `x` whose axis `i` is axis `axes[i]` of `x`."""
    cdef View view = checked_view("permute_dims", x)
    cdef int[MAX_NDIM] order
    axes = require_ints("permute_dims", axes, "axes")
    if len(axes) != view.ndim:
        raise ValueError(f"permute_dims: axes must name each axis of shape {x.shape}, got {axes}")
    checked_axes("permute_dims", axes, view.ndim, order)
    return wrap(permuted(view, order))


def squeeze(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    """Return a view of `x` without the given axes, which must have size 1."""
    cdef View view = checked_view("squeeze", x)
    cdef int[MAX_NDIM] axes
    cdef int old, new = 0, count = given_axes("squeeze", axis, view.ndim, axes)
    for old in axes[:count]:
        if view.extents[old] != 1:
            raise ValueError(f"squeeze: axis {old} must have size 1, got shape {view.shape}")
    cdef uint64_t dropped = as_bits(axes, count)
    cdef View result = view.derive(view.ndim - count)
    for old in range(view.ndim):
        if not dropped >> old & 1:
            copy_axis(result, new, view, old)
            new += 1
    result.settle()
    return wrap(result)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Return a view of `x` for each position along `axis`, without that axis."""
    cdef View view = checked_view("unstack", x)
    cdef int along = checked_axis("unstack", axis, view.ndim)
    cdef int64_t at
    return tuple([wrap(at_position(view, along, at)) for at in range(view.extents[along])])
