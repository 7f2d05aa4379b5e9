"""The manipulation functions that copy: each is assignments to a new array, which fuse."""

from libc.stdint cimport int64_t

from .._runtime.runtime cimport runtime_of
from .._runtime.view cimport MAX_NDIM, View, read_shape
from .array cimport Array, wrap
from .axes cimport at_position, narrowed
from .checks cimport as_tuple, checked_axis, checked_shape, checked_view, require_int, require_ints
from .elementwise cimport promote, require_same_device
from .graph cimport CAST, EMPTY, MAP, new_node
from .record cimport converted, defer, write

cdef enum:
    AXES_PER_ROLL = 3  # rolling k axes at once takes 2**k assignments


cdef struct Shift:
    int axis
    int64_t places  # more than 0, and less than the size of the axis


cdef View undefined(View like, int code, int ndim, const int64_t *extents):
    """Return a new array beside `like`. The caller must `put` a value into every element."""
    node = new_node(EMPTY, CAST, code, 0, None, None, None)
    return defer(runtime_of(like), node, code, ndim, extents)


cdef inline int put(View target, View source) except -1:
    return write(target, new_node(MAP, CAST, target.code, 1, source, None, None))


cdef list views_of(object name, object arrays):
    if not isinstance(arrays, (tuple, list)):
        raise TypeError(f"{name}: arrays must be a tuple or a list, got {type(arrays).__name__}")
    if not arrays:
        raise ValueError(f"{name}: at least one array is needed")
    return [checked_view(name, x, None, "each element of arrays") for x in arrays]


cdef View result_for(object name, list views, int ndim, const int64_t *extents):
    """Return a new array on the device of the `views`, with their promoted dtype."""
    cdef View view, first = <View>views[0]
    cdef int code = first.code
    for view in views:
        require_same_device(name, first, view)
    for view in views:
        code = promote(name, code, view.code)
    return undefined(first, code, ndim, extents)


cdef bint differ_beside(View a, View b, int axis) noexcept:
    cdef int at
    if a.ndim != b.ndim:
        return True
    for at in range(a.ndim):
        if at != axis and a.extents[at] != b.extents[at]:
            return True
    return False


def join(name, arrays, int axis):
    """Concatenate along `axis`, which is in range for one of the arrays, for function `name`."""
    return join_views(name, views_of(name, arrays), axis)


cdef Array join_views(object name, list views, int axis):
    cdef View view, first = <View>views[0]
    cdef int64_t[MAX_NDIM] extents
    for view in views:
        if differ_beside(first, view, axis):
            raise ValueError(
                f"{name}: the shapes may differ only along axis {axis}, "
                f"got {first.shape} and {view.shape}"
            )
    cdef list shape = list(first.shape)
    for view in views[1:]:
        shape[axis] += view.extents[axis]
    cdef View out = result_for(name, views, read_shape(shape, extents), extents)
    cdef int64_t start = 0
    for view in views:
        put(narrowed(out, axis, start, view.extents[axis]), view)
        start += view.extents[axis]
    return wrap(out)


def concat(arrays: tuple[Array, ...] | list[Array], /, *, axis: int | None = 0) -> Array:
    """Join arrays along an existing axis. With `axis=None` they are flattened first.

    >>> xp.concat([xp.ones((2, 1)), xp.zeros((2, 3))], axis=1).shape
    (2, 4)
    """
    cdef list views = views_of("concat", arrays)
    if axis is not None:
        return join_views("concat", views, checked_axis("concat", axis, (<View>views[0]).ndim))
    cdef View view
    cdef int64_t size, start = 0
    read_shape([sum([view.size for view in views])], &size)
    cdef View out = result_for("concat", views, 1, &size)
    for view in views:
        if view.size:
            put(narrowed(out, 0, start, view.size).reshaped(view.ndim, view.extents), view)
        start += view.size
    return wrap(out)


def stack(arrays: tuple[Array, ...] | list[Array], /, *, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis, which is axis `axis` of the result.

    >>> xp.stack([xp.ones(3), xp.zeros(3)], axis=-1).shape
    (3, 2)
    """
    cdef list views = views_of("stack", arrays)
    cdef View view, first = <View>views[0]
    cdef int at, along = checked_axis("stack", axis, first.ndim + 1)
    cdef int64_t[MAX_NDIM + 1] extents
    for view in views:
        if not view.same_shape(first):
            raise ValueError(
                f"stack: the arrays must have one shape, got {first.shape} and {view.shape}"
            )
    for at in range(first.ndim):
        extents[at + (at >= along)] = first.extents[at]
    extents[along] = len(views)
    cdef View out = result_for("stack", views, first.ndim + 1, extents)
    cdef Py_ssize_t position
    for position in range(len(views)):
        put(at_position(out, along, position), <View>views[position])
    return wrap(out)


cdef int put_rolled(View target, View source, const Shift *shifts, int count) except -1:
    if count == 0:
        return put(target, source)
    cdef int axis = shifts.axis
    cdef int64_t wrapped = shifts.places, rest = source.extents[axis] - wrapped
    cdef const Shift *others = shifts + 1
    put_rolled(
        narrowed(target, axis, wrapped, rest), narrowed(source, axis, 0, rest), others, count - 1
    )
    return put_rolled(
        narrowed(target, axis, 0, wrapped), narrowed(source, axis, rest, wrapped), others, count - 1
    )


cdef View rolled(View view, list totals):
    """Return a copy of `view`, with each axis rolled by its entry of `totals`."""
    cdef Shift[MAX_NDIM] shifts
    cdef int axis, first, count = 0
    cdef View out
    for axis in range(view.ndim if view.size else 0):
        shifts[count] = Shift(axis, totals[axis] % view.extents[axis])
        count += shifts[count].places != 0
    if count == 0:
        return converted(view, view.code)
    for first in range(0, count, AXES_PER_ROLL):
        out = undefined(view, view.code, view.ndim, view.extents)
        put_rolled(out, view, &shifts[first], min(count - first, <int>AXES_PER_ROLL))
        view = out
    return view


def roll(
    x: Array, /, shift: int | tuple[int, ...], *, axis: int | tuple[int, ...] | None = None
) -> Array:
    """Return a copy of `x` shifted cyclically along `axis`; by default, as if it were flat.

    >>> [int(n) for n in xp.roll(xp.arange(4), 1)]
    [3, 0, 1, 2]
    """
    cdef View view = checked_view("roll", x), flat
    cdef tuple steps
    axis = as_tuple("roll", axis, "axes")
    axes = axis if isinstance(axis, tuple) else (axis,)
    if not isinstance(shift, tuple):
        steps = (require_int("roll", shift, "shift"),) * len(axes)
    elif isinstance(axis, tuple) and len(axis) == len(shift):
        steps = require_ints("roll", shift, "shift")
    else:
        raise ValueError(
            f"roll: a tuple of shifts needs a tuple of as many axes, got {shift} and {axis}"
        )
    if axis is None:
        flat = view.reshaped(1, &view.size) or converted(view, view.code).reshaped(1, &view.size)
        return wrap(rolled(flat, list(steps)).reshaped(view.ndim, view.extents))
    cdef list totals = [0] * view.ndim
    cdef Py_ssize_t at
    for at in range(len(steps)):
        totals[checked_axis("roll", axes[at], view.ndim)] += steps[at]
    return wrap(rolled(view, totals))


def tile(x: Array, repetitions: tuple[int, ...], /) -> Array:
    """Return `x` repeated `repetitions[i]` times along axis `i`, both aligned at the last axis.

    >>> xp.tile(xp.ones(3), (2, 2)).shape
    (2, 6)
    """
    cdef View view = checked_view("tile", x)
    cdef tuple counts = require_ints("tile", repetitions, "repetitions")
    cdef int64_t[MAX_NDIM] extents
    cdef list axes = [], shape = []
    cdef Py_ssize_t axis
    cdef object extent  # a Python int, whose product cannot overflow
    for count in counts:
        if count < 0:
            raise ValueError(f"tile: repetitions must not be negative, got {counts}")
    counts = (1,) * (view.ndim - len(counts)) + counts
    for axis, count in enumerate(counts, view.ndim - len(counts)):
        extent = view.extents[axis] if axis >= 0 else 1
        step = view.steps[axis] if axis >= 0 else 0
        axes += [(count, 0), (extent, step)]
        shape.append(count * extent)
    cdef int ndim = checked_shape("tile", tuple(shape), view.itemsize, extents)
    if 0 in shape:
        return wrap(undefined(view, view.code, ndim, extents))
    return stretched(view, axes, shape)


def stretched(View source not None, axes, shape):
    """Return a new array of `shape`, read from `source` by an extent and a stride for each axis."""
    # Leaving out extents of 1 keeps the axes within the most that an array can have.
    cdef list long_axes = [axis for axis in axes if axis[0] > 1]
    cdef View view = source.derive(len(long_axes))
    cdef int64_t[MAX_NDIM] extents
    cdef int at
    for at in range(view.ndim):
        view.extents[at], view.steps[at] = long_axes[at]
    view.settle()
    return wrap(converted(view, view.code).reshaped(read_shape(shape, extents), extents))
